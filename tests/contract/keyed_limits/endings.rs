//! A batch ends while keys wait for their limits or hold them.

use futures::StreamExt;
use futures_inflight::SharedLimit;
use tokio::time::Instant;

use super::{each, key_0_taken, keyed};
use crate::support::{Fault, Task, Timeline, Waiter, again, assert_panics, at_once, ms};

#[tokio::test(start_paused = true)]
async fn a_drain_leaves_a_waiting_key_behind_and_running_jobs_hold_their_weight_to_the_end() {
    let (limits, clock) = (each(1), Timeline::new(50));
    let _held = at_once(&limits.get(&0), 1);
    let schedule = keyed(&clock, [0, 10, 11]).limit_shared_per_key(&limits);
    let mut window = schedule.buffer_completed(3).drain_on(clock.until(20));
    let state = || [0, 1].map(|key| limits.get(&key)).map(|it| (it.in_use(), it.waiters()));
    clock.run_until(30, &mut window).await;
    assert_eq!(state(), [(1, 0), (1, 0)]);
    assert_eq!(clock.run(&mut window).await, (vec![Ok(10)], 50));
    assert_eq!(state(), [(1, 0), (0, 0)]);
    assert_eq!(window.into_waiting(), [0, 11]);
}

#[tokio::test(start_paused = true)]
async fn an_ordered_drain_waits_for_a_key_only_to_leave_no_gap() {
    for (limits, clock) in key_0_taken() {
        limits.get(&2).set_capacity(0);
        let schedule = keyed(&clock, [0, 10, 20, 1]).limit_shared_per_key(&limits);
        let mut window = schedule.buffer_ordered(4).drain_on(clock.until(20));
        clock.run_until(30, &mut window).await;
        assert_eq!([0, 2].map(|key| limits.get(&key).waiters()), [1, 0]);
        assert_eq!(clock.run(&mut window).await, (vec![Ok(0), Ok(10)], 110));
        assert_eq!(window.into_waiting(), [20, 1]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_ordered_drain_ends_when_the_item_that_it_waits_for_is_taken_back() {
    for (limits, clock) in key_0_taken() {
        let schedule = keyed(&clock, [0, 10]).limit_shared_per_key(&limits);
        let mut window = schedule.buffer_ordered(2).drain_on(clock.until(20));
        clock.run_until(30, &mut window).await;
        assert_eq!(window.take_waiting(|_| true), [0]);
        assert_eq!(clock.run(&mut window).await, (vec![Ok(10)], 30));
        assert_eq!(limits.get(&0).waiters(), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn a_failure_does_not_wait_for_a_key_and_frees_every_limit() {
    let (limits, clock) = (each(1), Timeline::new(50).lasts(20, 10).fails(20, 1));
    limits.get(&0).set_capacity(0);
    let schedule = keyed(&clock, [0, 10, 11, 20]).limit_shared_per_key(&limits);
    let mut window = schedule.buffer_ordered_failfast(4);
    assert_eq!((window.next().await, clock.now()), (Some(Err(Fault::Job(20))), 10));
    let state = [0, 1, 2].map(|key| limits.get(&key)).map(|it| (it.in_use(), it.waiters()));
    assert_eq!(state, [(0, 0); 3]);
    assert_eq!(window.into_waiting(), [0, 11]);
}

#[tokio::test(start_paused = true)]
async fn a_dropped_window_gives_back_its_weight_and_its_turns_and_keeps_no_waker() {
    let (limits, clock, task) = (each(1), Timeline::new(10), Task::new());
    let held = at_once(&limits.get(&0), 1);
    let mut window = keyed(&clock, [0, 10, 11]).limit_shared_per_key(&limits).buffer_completed(3);
    task.idle(&mut window);
    let mut behind = [0, 1].map(|key| Waiter::in_line(&limits.get(&key), 1));
    drop(held);
    assert_eq!(behind.each_ref().map(Waiter::wakes), [0, 0]);
    drop(window);
    assert!(behind.iter_mut().all(|waiter| waiter.wakes() == 1 && waiter.poll().is_some()));
    assert_eq!(task.wakers_held(), 0);
}

#[test]
fn a_key_that_panics_for_want_of_a_timer_leaves_its_line_with_the_window() {
    let (limits, common, task) = (each(1), SharedLimit::new(0), Task::new());
    limits.get(&1).pause_until(Instant::now() + ms(3_600_000));
    let schedule = keyed(&Timeline::new(10), [0]).priority(|&item| item as i64);
    let mut window =
        schedule.limit_shared_per_key(&limits).limit_shared(&common).buffer_completed(1);
    task.idle(&mut window);
    window.push(10);
    assert_panics(&["runtime"], || task.poll(&mut window));
    drop(window);
    assert_eq!([0, 1].map(|key| limits.get(&key).waiters()), [0, 0]);
}

#[tokio::test(start_paused = true)]
async fn a_key_leaves_its_line_when_a_retry_means_that_a_drain_needs_it_no_more() {
    let (limits, clock) = (each(1), Timeline::new(50).lasts(20, 100).fails(10, 1));
    let _held = at_once(&limits.get(&0), 1);
    let window = keyed(&clock, [20, 0, 10]).limit_shared_per_key(&limits).buffer_ordered(3);
    let mut window = window.retry_when(again(5)).drain_on(clock.until(20));
    for (time, waiters) in [(40, 1), (60, 0)] {
        clock.run_until(time, &mut window).await;
        assert_eq!(limits.get(&0).waiters(), waiters, "at {time}");
    }
    assert_eq!(window.by_ref().collect::<Vec<_>>().await, [Ok(20)]);
    assert_eq!(window.into_waiting(), [0, 10]);
}
