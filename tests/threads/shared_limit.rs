//! Weighted jobs through one limit, from several runtimes at once.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use futures::{StreamExt, stream};
use futures_inflight::{InflightExt, SharedLimit};

use crate::watch::{resident_kib, watched};
use crate::{Tally, jobs_or, runtime};

const WINDOWS: u64 = 4;
const CAPACITY: usize = 24;

#[test]
fn no_job_is_lost_and_no_limit_passed_while_the_capacity_changes() {
    watched(|progress| {
        let (rig, is_over) = (Rig::new(progress), AtomicBool::new(false));
        thread::scope(|scope| {
            scope.spawn(|| rig.keep_changing(&is_over));
            let windows = scope.spawn(|| rig.run_windows(jobs_or(16_000))).join();
            is_over.store(true, Relaxed);
            windows.unwrap();
        });
    });
}

/// A change of capacity wakes the line, and so would make up for a wake that was lost.
#[test]
fn no_wake_is_lost_while_the_capacity_stays_as_it_is() {
    watched(|progress| Rig::new(progress).run_windows(jobs_or(32_000).div_ceil(4)));
}

struct Rig {
    limit: SharedLimit,
    gauge: Mutex<Gauge>,
    progress: Arc<AtomicU64>,
}

/// Kept by the jobs. It lags behind the limit on the way up and leads on the way down, so it never
/// reads more than is really in use.
struct Gauge {
    used: usize,
    /// No capacity that a job may still have started under is higher.
    ceiling: usize,
}

impl Rig {
    fn new(progress: Arc<AtomicU64>) -> Arc<Self> {
        let gauge = Mutex::new(Gauge { used: 0, ceiling: CAPACITY });
        Arc::new(Self { limit: SharedLimit::new(CAPACITY), gauge, progress })
    }

    fn run_windows(self: &Arc<Self>, jobs: u64) {
        let consume = |ordered| self.clone().consume(ordered, jobs.div_ceil(WINDOWS));
        let (one_thread, two_threads) =
            (tokio::runtime::Builder::new_current_thread().build().unwrap(), runtime());
        thread::scope(|scope| {
            scope.spawn(|| one_thread.block_on(consume(true)));
            scope.spawn(|| futures::executor::block_on(consume(false)));
            let tasks = [true, false].map(|ordered| two_threads.spawn(consume(ordered)));
            tasks.into_iter().for_each(|task| two_threads.block_on(task).unwrap());
        });
        assert_eq!(self.limit.in_use(), 0, "all weight is given back");
    }

    async fn consume(self: Arc<Self>, ordered: bool, len: u64) {
        let schedule = stream::iter(0..len).schedule(|job| self.job(job));
        let schedule = schedule.limit_weighted(&self.limit, weight);
        let mut window =
            if ordered { schedule.buffer_ordered(8) } else { schedule.buffer_completed(8) };
        let (mut tally, mut early) = (Tally::default(), None);
        while let Some(job) = window.next().await {
            assert!(!ordered || job == tally.count, "outputs come in source order");
            tally.add(job);
            self.progress.fetch_add(1, Relaxed);
            if tally.count == len / 10 {
                early = resident_kib();
            }
            if job % 50 == 0 {
                let _permit = window.alongside(self.limit.acquire(3)).await;
                self.enter(3);
                self.leave(3);
            }
        }
        // Measured while the window lives, since its drop would hide what it had hoarded.
        if let Some((early, late)) = early.zip(resident_kib()) {
            assert!(late <= early + 4_096, "memory stays flat: {early} KiB, then {late}");
        }
        assert_eq!(tally, Tally::of(len), "every job gives its output once");
    }

    fn job(&self, job: u64) -> impl Future<Output = u64> {
        self.enter(weight(&job));
        async move {
            for _ in 0..job % 3 {
                smol::future::yield_now().await;
            }
            self.leave(weight(&job));
            job
        }
    }

    fn enter(&self, weight: usize) {
        let mut gauge = self.gauge.lock().unwrap();
        gauge.used += weight;
        let Gauge { used, ceiling } = *gauge;
        drop(gauge);
        // A job without weight does not show in `in_use`, so it may come here long after its grant.
        let is_excused = weight == 0 || used == weight && ceiling > 0;
        assert!(used <= ceiling || is_excused, "{used} are in use, of at most {ceiling}");
    }

    fn leave(&self, weight: usize) {
        self.gauge.lock().unwrap().used -= weight;
    }

    fn keep_changing(&self, is_over: &AtomicBool) {
        let mut rng = fastrand::Rng::with_seed(0);
        while !is_over.load(Relaxed) {
            let capacity = rng.usize(..=2 * CAPACITY).saturating_sub(2);
            let mut gauge = self.gauge.lock().unwrap();
            gauge.ceiling = gauge.ceiling.max(capacity);
            drop(gauge);
            if rng.bool() {
                self.limit.set_capacity(capacity);
            } else {
                self.limit.update_capacity(|_| capacity);
            }
            for _ in 0..3 {
                // Lowering cancels nothing, so it binds only once the use has come down to it.
                if self.limit.in_use() <= capacity {
                    self.gauge.lock().unwrap().ceiling = capacity;
                }
                thread::sleep(Duration::from_micros(100));
            }
        }
    }
}

/// Now and then, more than any capacity.
fn weight(job: &u64) -> usize {
    if job % 199 == 0 { 1_000 } else { (job % 7) as usize }
}
