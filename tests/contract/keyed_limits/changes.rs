//! The item that a key waits for is withdrawn, merged, overtaken or put behind a retry.

use futures::{StreamExt, stream};
use futures_inflight::{InflightExt, Permit, SharedLimit};

use super::{Limits, each, key_0_taken, keyed, ones, rates};
use crate::support::{Task, Timeline, Waiter, after, again, at_once, listed, ms, tens};

/// Limits of 5, of which key 0 has 2 left.
fn partly_taken() -> (Limits, Permit, Timeline) {
    let limits = each(5);
    let permit = at_once(&limits.get(&0), 3).unwrap();
    (limits, permit, Timeline::new(10))
}

#[tokio::test(start_paused = true)]
async fn when_it_is_taken_back_a_lighter_item_of_the_key_starts_at_once() {
    let ((limits, _held, clock), task) = (partly_taken(), Task::new());
    let mut window = keyed(&clock, [5, 2]).limit_weighted_per_key(&limits, ones).buffer_ordered(2);
    task.idle(&mut window);
    assert_eq!(window.take_waiting(|&item| item == 5), [5]);
    assert!(task.wakes() > 0);
    assert_eq!(clock.run(window).await, (vec![Ok(2)], 10));
}

#[tokio::test(start_paused = true)]
async fn a_key_leaves_its_line_with_its_last_item_also_if_its_turn_has_come() {
    for has_turn in [false, true] {
        let (limits, held, clock) = partly_taken();
        let mut window =
            keyed(&clock, [5]).limit_weighted_per_key(&limits, ones).buffer_completed(1);
        Task::new().idle(&mut window);
        let mut behind = Waiter::in_line(&limits.get(&0), 1);
        let _held = (!has_turn).then_some(held);
        assert_eq!(window.take_waiting(|_| true), [5]);
        assert!(behind.wakes() == 1 && behind.poll().is_some());
        // Another key must not come into the turn of the one that has gone.
        limits.get(&1).set_capacity(0);
        window.push(11);
        clock.run_until(50, &mut window).await;
        assert_eq!((clock.starts(), limits.get(&0).waiters()), (vec![], 0));
    }
}

#[tokio::test(start_paused = true)]
async fn a_key_keeps_its_seniority_for_the_item_behind_one_that_is_withdrawn() {
    for is_skipped in [false, true] {
        let ((limits, held, clock), task) = (partly_taken(), Task::new());
        let schedule = keyed(&clock, [5, 4]).limit_weighted_per_key(&limits, ones);
        let theirs = clock.clone();
        let is_stale = move |&item: &usize| item == 5 && theirs.now() > 0;
        let mut window = schedule.skip_when(is_stale).buffer_completed(2);
        task.idle(&mut window);
        let mut junior = Waiter::in_line(&limits.get(&0), 5);
        clock.until(5).await;
        window.take_waiting(|&item| item == 5 && !is_skipped);
        task.idle(&mut window);
        drop(held);
        task.idle(&mut window);
        assert!(junior.poll().is_none());
        assert_eq!((clock.starts(), limits.get(&0).in_use()), (vec![(4, 5)], 4));
    }
}

#[tokio::test(start_paused = true)]
async fn one_that_has_gone_stale_by_its_turn_is_charged_nothing_and_hands_the_turn_on() {
    for (limits, clock) in key_0_taken() {
        let clock = clock.lasts(10, 500);
        let (theirs, limit) = (clock.clone(), limits.get(&0));
        let schedule = keyed(&clock, [0, 10]).limit_shared_per_key(&limits);
        let schedule = schedule.skip_when(move |_| theirs.now() > 50);
        let mut window = schedule.buffer_completed(2);
        Task::new().idle(&mut window);
        assert_eq!(clock.time_of(window.alongside(limit.acquire(1))).await, 100);
        assert_eq!((clock.starts(), window.report().withdrawn), (vec![(10, 0)], 1));
    }
}

#[tokio::test(start_paused = true)]
async fn after_a_merge_it_waits_for_its_new_weight() {
    for (first, merged, start) in [(5, 2, 20), (3, 4, 100), (4, 3, 50)] {
        let (limits, mut held, clock) = partly_taken();
        let schedule = clock.schedule_stream(stream::pending()).limit_per_key(1, tens);
        let schedule = schedule.coalesce(|open, newer| (*open = newer, None).1);
        let mut window = schedule.limit_weighted_per_key(&limits, ones).buffer_completed(1);
        window.push(first);
        clock.run_until(20, &mut window).await;
        window.push(merged);
        clock.run_until(50, &mut window).await;
        held.settle(&limits.get(&0), 2);
        clock.run_until(100, &mut window).await;
        drop(held);
        clock.run_until(200, &mut window).await;
        assert_eq!((clock.starts(), limits.get(&0).in_use()), (vec![(merged, start)], 0));
    }
}

#[tokio::test(start_paused = true)]
async fn a_batch_fills_while_its_key_waits_and_is_charged_for_all_of_it() {
    let (limits, clock) = (rates(5), Timeline::new(0));
    drop(at_once(&limits.get(&0), 5));
    let values = listed([1, 2, 11, 3]).then(|value| after(20, value)).boxed();
    let mut job = clock.maker();
    let schedule = values.schedule_batches(9, move |batch: Vec<usize>| job(batch.iter().sum()));
    let schedule = schedule.limit_per_key(1, |batch| tens(&batch[0]));
    clock.run(schedule.limit_weighted_per_key(&limits, Vec::len).buffer_completed(2)).await;
    assert_eq!((clock.starts(), limits.get(&0).in_use()), (vec![(11, 60), (6, 100)], 3));
}

#[tokio::test(start_paused = true)]
async fn a_lighter_item_of_a_higher_priority_overtakes_it_at_once() {
    let (limits, _held, clock) = partly_taken();
    let schedule = keyed(&clock, [5]).priority(|&item| -(item as i64));
    let mut window = schedule.limit_weighted_per_key(&limits, ones).buffer_completed(2);
    clock.run_until(20, &mut window).await;
    window.push(2);
    window.push_at(1, clock.at(40));
    clock.run_until(100, &mut window).await;
    assert_eq!(clock.starts(), [(2, 20), (1, 40)]);
}

#[tokio::test(start_paused = true)]
async fn a_key_that_backs_off_reserves_nothing_and_its_retry_goes_first() {
    let (limits, clock) = (each(5), Timeline::new(10).fails(3, 1));
    let schedule = keyed(&clock, [3, 5]).limit_weighted_per_key(&limits, ones);
    let mut window = schedule.buffer_completed(2).retry_when(again(50));
    clock.run_until(30, &mut window).await;
    assert!(at_once(&limits.get(&0), 5).is_some());
    clock.run(window).await;
    assert_eq!(clock.starts(), [(3, 0), (3, 60), (5, 70)]);
}

#[tokio::test(start_paused = true)]
async fn a_retry_is_charged_to_its_key_again_and_other_keys_pass_it() {
    let (limits, clock) = (rates(1), Timeline::new(10).fails(0, 2));
    let common = SharedLimit::rate(9, ms(1000));
    let schedule = keyed(&clock, [0, 10]).limit_shared_per_key(&limits).limit_shared(&common);
    clock.run(schedule.buffer_completed(1).retry_when(again(0))).await;
    assert_eq!(clock.starts(), [(0, 0), (10, 10), (0, 100), (0, 200)]);
    assert_eq!(common.in_use(), 4);
}

#[tokio::test(start_paused = true)]
async fn a_retry_that_fits_does_not_wait_for_the_heavier_item_that_its_key_stood_in_line_for() {
    let (limits, clock) = (rates(5), Timeline::new(10).fails(2, 1));
    let schedule = keyed(&clock, [2, 5]).limit_weighted_per_key(&limits, ones);
    clock.run(schedule.buffer_completed(2).retry_when(again(20))).await;
    assert_eq!(clock.starts(), [(2, 0), (2, 30), (5, 130)]);
}

#[tokio::test(start_paused = true)]
async fn a_key_loses_its_seniority_with_its_last_item() {
    let ((limits, held, clock), task) = (partly_taken(), Task::new());
    let mut window = keyed(&clock, [5]).limit_weighted_per_key(&limits, ones).buffer_completed(1);
    task.idle(&mut window);
    let mut other = Waiter::in_line(&limits.get(&0), 5);
    window.take_waiting(|_| true);
    window.push(4);
    task.idle(&mut window);
    drop(held);
    assert!(other.poll().is_some());
}
