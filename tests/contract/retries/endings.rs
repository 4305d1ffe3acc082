//! Retries when a batch ends early: no item is lost, and an ordered window leaves no hole.

use std::sync::Arc;

use futures::{Stream, StreamExt, future, stream};
use futures_inflight::{End, InflightExt, Interrupted, Outcome, SharedLimit};

use crate::support::{Fault, Output, Timeline, again};

#[tokio::test(start_paused = true)]
async fn an_item_that_backs_off_has_no_outcome_and_comes_back_in_its_position() {
    let t = Timeline::new(10).fails(1, 1).lasts(2, 500);
    let mut window = t.schedule([]).buffer_completed(1).retry_when(again(100)).deadline(t.at(50));
    window.push_at(9, t.at(70));
    window.extend(0..4);
    let mut outcomes = window.outcomes();
    let finished = Outcome::Finished { id: 0, output: Ok(0) };
    let last = Outcome::Interrupted(Interrupted::Deadline);
    assert_eq!(
        t.run(&mut outcomes).await,
        (vec![finished, Outcome::Cancelled { id: 2 }, last], 50)
    );
    let report = outcomes.report();
    assert_eq!((report.started, report.finished, report.cancelled, report.retried), (3, 1, 1, 1));
    assert_eq!((report.waiting, outcomes.into_waiting()), (3, vec![1, 3, 9]));
}

#[tokio::test(start_paused = true)]
async fn a_try_that_is_cancelled_has_an_outcome_and_its_clone_does_not_come_back() {
    let t = Timeline::new(10).fails(0, 1);
    let window = t.schedule([0]).buffer_ordered(1).retry_when(again(0)).deadline(t.at(15));
    let mut outcomes = window.outcomes();
    let last = Outcome::Interrupted(Interrupted::Deadline);
    assert_eq!(t.run(&mut outcomes).await.0, [Outcome::Cancelled { id: 0 }, last]);
    assert_eq!(outcomes.into_waiting(), []);
}

#[tokio::test(start_paused = true)]
async fn a_signal_interrupts_a_batch_in_which_only_a_back_off_is_left() {
    let t = Timeline::new(10).fails(0, 1);
    let mut window =
        t.schedule([0]).buffer_ordered(1).retry_when(again(100)).cancel_on(t.until(50));
    assert_eq!(t.run(&mut window).await, (vec![Err(Interrupted::Cancelled.into())], 50));
    assert_eq!(window.into_waiting(), [0]);
}

#[tokio::test(start_paused = true)]
async fn the_rule_is_asked_during_a_drain_and_the_item_then_stays_waiting() {
    for (drain, delay) in [(5, 0), (5, 100), (15, 100)] {
        let t = Timeline::new(10).fails(0, 1).lasts(1, 30);
        let window = t.schedule(0..2).buffer_completed(2).retry_when(again(delay)).fail_fast();
        let mut window = window.drain_on(t.until(drain));
        assert_eq!(t.run(&mut window).await, (vec![Ok(1)], 30));
        assert_eq!((window.report().retried, window.report().end), (1, Some(End::Drained)));
        assert_eq!(window.into_waiting(), [0]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_ordered_drain_repeats_an_item_before_a_started_one_as_often_as_it_takes() {
    for drain in [5, 50] {
        let t = Timeline::new(10).fails(0, 2).fails(2, 1);
        let window = t.schedule(0..3).buffer_ordered(3).retry_when(again(100));
        let mut window = window.drain_on(t.until(drain));
        assert_eq!(t.run(&mut window).await, (vec![Ok(0), Ok(1)], 230));
        assert_eq!((window.report().end, window.into_waiting()), (Some(End::Drained), vec![2]));
    }
}

#[tokio::test(start_paused = true)]
async fn an_ordered_drain_repeats_nothing_once_every_later_item_backs_off_too() {
    let t = Timeline::new(10).fails(1, 1).fails(2, 1).lasts(2, 30);
    let mut window = t.schedule(0..9).buffer_ordered(3).retry_when(again(100)).drain_on(t.until(5));
    assert_eq!(t.run(&mut window).await, (vec![Ok(0)], 30));
    assert_eq!(window.into_waiting(), [1, 2]);
}

#[tokio::test(start_paused = true)]
async fn an_ordered_stop_repeats_the_items_before_the_match_and_none_after_it() {
    let t = Timeline::new(10).fails(0, 1).fails(2, 1).lasts(1, 30);
    let window = t.schedule(0..3).buffer_ordered(3).retry_when(again(100));
    let mut window = window.stop_when(|output| *output == Ok(1));
    assert_eq!(t.run(&mut window).await, (vec![Ok(0), Ok(1)], 120));
    assert_eq!((window.report().end, window.into_waiting()), (Some(End::Stopped), vec![2]));
}

#[tokio::test(start_paused = true)]
async fn a_last_try_that_fails_during_an_ordered_drain_fails_the_batch() {
    let t = Timeline::new(10).fails(0, 9);
    let window = t.schedule(0..2).buffer_ordered_failfast(2).drain_on(t.until(5));
    let mut window =
        window.retry_when(|output, tries| again(100)(output, tries).filter(|_| tries < 2));
    assert_eq!(t.run(&mut window).await, (vec![Err(Fault::Job(0))], 120));
    assert_eq!(window.report().end, Some(End::Failed));
}

#[tokio::test(start_paused = true)]
async fn size_hint_promises_no_outcome_for_a_try_that_may_be_left_waiting() {
    let t = Timeline::new(10).fails(0, 1);
    let window = t.schedule([0]).buffer_completed(1).retry_when(again(100));
    let mut outcomes = window.drain_on(t.until(5)).outcomes();
    t.run_until(2, &mut outcomes).await;
    assert_eq!((outcomes.size_hint().0, t.run(outcomes).await), (0, (vec![], 10)));
}

#[tokio::test(start_paused = true)]
async fn an_ordered_drain_leaves_a_shared_line_once_its_item_is_needed_no_more() {
    let t = Timeline::new(10).lasts(0, 500).fails(1, 1).lasts(2, 30).fails(2, 1);
    let limit = SharedLimit::new(3);
    let window = t.schedule(0..3).limit_shared(&limit).buffer_ordered(3).retry_when(again(0));
    let mut window = window.drain_on(t.until(20));
    t.run_until(5, &mut window).await;
    limit.set_capacity(1);
    for (time, waiters) in [(25, 1), (35, 0)] {
        t.run_until(time, &mut window).await;
        assert_eq!(limit.waiters(), waiters, "at {time}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_clone_of_a_cancelled_job_goes_with_it() {
    let (t, item) = (Timeline::new(0), Arc::new(()));
    let schedule = stream::iter([item.clone()]).schedule(|_| future::pending::<Output>());
    let mut window = schedule.buffer_completed(1).retry_when(again(0)).cancel_on(t.until(20));
    t.run_until(10, &mut window).await;
    assert_eq!(Arc::strong_count(&item), 2);
    assert_eq!(window.next().await, Some(Err(Interrupted::Cancelled.into())));
    assert_eq!(Arc::strong_count(&item), 1);
}
