//! A wait needs a runtime with timers, and a limit belongs to none.

use std::thread;
use std::time::{Duration, Instant};

use futures::executor::block_on;
use futures::{StreamExt, future, stream};
use futures_inflight::{InflightExt, SharedLimit};
use tokio::runtime::Builder;

use super::spent_rate;
use crate::support::{Task, Timeline, Waiter, assert_panics, at_once, ms, paused_runtime};

const HOUR: Duration = Duration::from_secs(3600);

/// A rate and a paused limit of 2, which serve nobody for an hour.
fn closed_for_an_hour() -> [SharedLimit; 2] {
    let (rate, paused) = (SharedLimit::rate(2, HOUR), SharedLimit::new(2));
    drop(at_once(&rate, 2).unwrap());
    paused.pause_until(tokio::time::Instant::now() + HOUR);
    [rate, paused]
}

#[test]
fn a_rate_with_room_and_a_wait_for_a_plain_limit_need_no_runtime() {
    let (rate, plain) = (SharedLimit::rate(9, HOUR), SharedLimit::new(1));
    let jobs = stream::iter(0..9).schedule(|_| smol::future::yield_now());
    let window = jobs.limit_shared(&rate).limit_shared(&plain).buffer_completed(9);
    assert_eq!((block_on(window.count()), rate.in_use()), (9, 9));
}

#[test]
fn a_wait_without_a_runtime_or_without_timers_panics_with_the_cause_and_loses_no_item() {
    let without_timers = Builder::new_current_thread().build().unwrap();
    for (runtime, cause) in [(None, "runtime"), (Some(&without_timers), "timers")] {
        let _inside = runtime.map(|runtime| runtime.enter());
        for limit in closed_for_an_hour() {
            assert_panics(&[cause], || Task::new().stall(limit.acquire(1)));
            let schedule = Timeline::new(0).schedule([0]).limit_shared(&limit);
            let mut window = schedule.buffer_completed(1);
            assert_panics(&[cause], || Task::new().idle(&mut window));
            assert_eq!((window.into_waiting(), limit.waiters()), (vec![0], 0));
        }
    }
}

#[test]
fn a_waiter_whose_runtime_is_idle_or_gone_holds_only_its_weight_and_can_move_to_another() {
    for (kind, is_gone) in [(0, false), (0, true), (1, false), (1, true)] {
        let first = paused_runtime();
        let (limit, mut window, waiter) = first.block_on(async {
            let limit = closed_for_an_hour()[kind].clone();
            limit.set_capacity(3);
            let schedule = Timeline::new(0).schedule([7]).limit_shared(&limit);
            let _taken = at_once(&limit, 1);
            let mut window = schedule.buffer_completed(1);
            Task::new().idle(&mut window);
            (limit.clone(), window, Waiter::in_line(&limit, 1))
        });
        let _idle = (!is_gone).then_some(first);
        paused_runtime().block_on(async {
            // This clock began a little later than the first, in real time.
            let (t, about_an_hour) = (Timeline::new(0), 3_500_000..=3_600_002);
            assert!(about_an_hour.contains(&t.time_of(limit.acquire(1)).await));
            assert_eq!(limit.waiters(), 2);
            let end = t.time_of(future::join(waiter.0, window.next())).await;
            assert!(about_an_hour.contains(&end) && window.report().finished == 1);
        });
    }
}

#[test]
fn a_waiter_that_moves_before_its_time_sleeps_on_the_new_runtime() {
    for is_gone in [false, true] {
        let (first, second) = (paused_runtime(), paused_runtime());
        let waiters = first
            .block_on(async { closed_for_an_hour().map(|limit| Waiter::in_line(&limit, 1).0) });
        let _idle = (!is_gone).then_some(first);
        let end =
            second.block_on(async { Timeline::new(0).time_of(future::join_all(waiters)).await });
        assert!((3_500_000..=3_600_002).contains(&end), "{end}");
    }
}

#[test]
fn a_waiter_can_be_dropped_outside_its_runtime_and_after_it() {
    let runtime = paused_runtime();
    let rate = runtime.block_on(async { spent_rate(2) });
    let [early, late] =
        runtime.block_on(async { [1, 1].map(|weight| Waiter::in_line(&rate, weight)) });
    drop((early, runtime, late));
    assert_eq!(rate.waiters(), 0);
}

/// On the real clock, where a start is logged a little late. So this checks only that none is early.
#[test]
fn runtimes_on_several_threads_keep_to_one_rate() {
    let (origin, rate) = (Instant::now(), SharedLimit::rate(20, ms(20)));
    let batch = || {
        let runtime = Builder::new_current_thread().enable_time().build().unwrap();
        let schedule = stream::iter(0..25).schedule(|_| future::ready(origin.elapsed()));
        let starts = schedule.limit_shared(&rate).buffer_completed(4).collect::<Vec<_>>();
        runtime.block_on(async { tokio::time::timeout(ms(60_000), starts).await.unwrap() })
    };
    let mut starts = thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(batch)).map(|thread| thread.join().unwrap()).concat()
    });
    starts.sort_unstable();
    assert_eq!(starts.len(), 100);
    assert!(starts.iter().zip(0..).all(|(&start, nth)| start >= ms(nth / 20 * 20)), "{starts:?}");
}
