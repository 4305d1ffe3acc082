//! Wakes from real threads: none is lost, whatever it races with.
//!
//! `INFLIGHT_JOBS` sets how many jobs the first test runs in all, and the others scale with it. Use
//! 10000000 with `--release` for the long run, and a few thousand under a sanitizer.

mod drive;
mod helpers;
mod naming_orders;
mod shared_limit;
mod watch;

use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc;
use std::task::Poll;
use std::thread;
use std::time::Duration;

use futures::channel::oneshot;
use futures::{StreamExt, future, stream};
use futures_inflight::{End, InflightExt, Interrupted};
use smol::Timer;

use helpers::Helpers;
use watch::{resident_kib, watched};

#[test]
fn no_wake_from_another_thread_is_lost_and_memory_stays_flat() {
    // Whether each window is ordered, and its limit.
    const WINDOWS: [(bool, usize); 8] = [
        (true, 1024),
        (false, 1024),
        (true, 64),
        (false, 64),
        (true, 4),
        (false, 4),
        (true, 1),
        (false, 1),
    ];
    watched(|progress| {
        let (runtime, helpers) = (runtime(), Helpers::new());
        let each = jobs().div_ceil(WINDOWS.len() as u64);
        for (ordered, limit) in WINDOWS {
            let source = helpers.source(each);
            let mut window =
                if ordered { source.buffer_ordered(limit) } else { source.buffer_completed(limit) };
            let progress = progress.clone();
            let task = runtime.spawn(async move {
                let (mut tally, mut early) = (Tally::default(), None);
                while let Some(job) = window.next().await {
                    assert!(!ordered || job == tally.count, "outputs come in source order");
                    tally.add(job);
                    progress.store(tally.count, Relaxed);
                    if tally.count == each / 10 {
                        early = resident_kib();
                    }
                }
                // Measured while the window lives, since its drop would hide what it had hoarded.
                if let Some((early, late)) = early.zip(resident_kib()) {
                    assert!(late <= early + 4_096, "memory stays flat: {early} KiB, then {late}");
                }
                assert_eq!(tally, Tally::of(each), "every job gives its output once");
                assert!(window.report().peak_running <= limit, "the limit holds");
            });
            runtime.block_on(task).unwrap();
        }
    });
}

#[test]
fn a_window_that_moves_between_tasks_wakes_the_one_that_has_it() {
    watched(|progress| {
        let (runtime, helpers) = (runtime(), Helpers::new());
        let total = jobs().div_ceil(20);
        let mut state = (helpers.source(total).buffer_completed(3), Tally::default());
        while state.1.count < total {
            let task = runtime.spawn(async move {
                let (window, tally) = &mut state;
                tally.add(window.next().await.expect("the stream goes on to its last job"));
                // Leaves this task's waker behind, with jobs under way that will fire it.
                if let Poll::Ready(Some(job)) = futures::poll!(window.next()) {
                    tally.add(job);
                }
                state
            });
            state = runtime.block_on(task).unwrap();
            progress.store(state.1.count, Relaxed);
        }
        assert_eq!(state.1, Tally::of(total), "every job gives its output once");
    });
}

#[test]
fn a_cancel_that_races_with_going_to_sleep_is_seen() {
    watched(|progress| {
        let runtime = runtime();
        let (to_canceller, signals) = mpsc::channel::<oneshot::Sender<()>>();
        let canceller = thread::spawn(move || signals.into_iter().for_each(drop));
        let task = runtime.spawn(async move {
            for round in 0..jobs().div_ceil(50) {
                let (signal, fired) = oneshot::channel();
                // The first job has the signal fired. The number of starts between that and the
                // sleep varies, so that the signal lands before, on and after it.
                let mut first = Some((signal, &to_canceller));
                let source = stream::repeat_with(move || {
                    first.take().map(|(signal, to)| to.send(signal)).transpose().unwrap();
                    future::pending::<io::Result<()>>()
                });
                let mut window = source.buffer_completed(1 + round as usize % 97).cancel_on(fired);
                assert!(matches!(window.next().await, Some(Err(_))), "the cancel is the last item");
                let report = window.report();
                assert_eq!(report.end, Some(End::Interrupted(Interrupted::Cancelled)));
                assert_eq!(report.cancelled, report.started, "a cancel drops every job");
                progress.store(round, Relaxed);
            }
        });
        runtime.block_on(task).unwrap();
        canceller.join().unwrap();
    });
}

#[test]
fn wakes_that_race_with_the_drop_of_the_window_do_no_harm() {
    watched(|progress| {
        let helpers = Helpers::new();
        for round in 0..jobs().div_ceil(200) {
            let mut window = helpers.source(u64::MAX).buffer_ordered(16);
            assert_eq!(futures::executor::block_on(window.next()), Some(0));
            progress.store(round, Relaxed);
        }
    });
}

#[test]
fn timers_signals_and_failures_work_on_smol() {
    /// Ends after `millis`, or never. A negative time is a failure.
    async fn job(millis: Option<i64>) -> Result<i64, String> {
        let Some(millis) = millis else { return future::pending().await };
        Timer::after(Duration::from_millis(millis.unsigned_abs())).await;
        if millis < 0 { Err("broken".into()) } else { Ok(millis) }
    }
    watched(|_| {
        smol::block_on(smol::spawn(async {
            let window = stream::iter([9, 1, 5, 2].map(Some)).map(job).buffer_ordered(2);
            assert_eq!(window.collect::<Vec<_>>().await, [9, 1, 5, 2].map(Ok));

            let mut window =
                stream::iter([None, Some(-2), None]).map(job).buffer_ordered(2).fail_fast();
            assert_eq!(window.by_ref().collect::<Vec<_>>().await, [Err("broken".into())]);
            assert_eq!((window.report().started, window.report().cancelled), (2, 1));

            let signal = Timer::after(Duration::from_millis(5));
            let window = stream::repeat(None).map(job).buffer_completed(3).cancel_on(signal);
            assert_eq!(window.collect::<Vec<_>>().await, [Err(Interrupted::Cancelled.into())]);
        }));
    });
}

fn jobs() -> u64 {
    jobs_or(120_000)
}

fn jobs_or(default: u64) -> u64 {
    std::env::var("INFLIGHT_JOBS").map_or(default, |text| text.parse().unwrap())
}

fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_multi_thread().worker_threads(2).build().unwrap()
}

#[derive(Debug, Default, PartialEq)]
struct Tally {
    count: u64,
    checksum: u64,
}

impl Tally {
    fn add(&mut self, job: u64) {
        self.count += 1;
        // Scrambled, so that a lost output and a doubled one cannot cancel out.
        self.checksum = self.checksum.wrapping_add(fastrand::Rng::with_seed(job).u64(..));
    }

    fn of(jobs: u64) -> Self {
        let mut tally = Self::default();
        (0..jobs).for_each(|job| tally.add(job));
        tally
    }
}
