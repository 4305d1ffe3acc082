//! `pause_until`, on limits of both kinds.

use std::time::Duration;

use futures::{FutureExt, StreamExt, future, stream};
use futures_inflight::{InflightExt, Interrupted, SharedLimit};

use super::spent_rate;
use crate::support::{Timeline, Waiter, at_once, ms};

fn both_kinds(capacity: usize) -> [SharedLimit; 2] {
    [SharedLimit::new(capacity), SharedLimit::rate(capacity, ms(100))]
}

#[tokio::test(start_paused = true)]
async fn a_pause_holds_up_every_start_and_acquire_of_any_weight_even_an_urgent_one() {
    for limit in both_kinds(9) {
        let t = Timeline::new(0);
        limit.pause_until(t.at(500));
        let acquires = [limit.acquire(0), limit.acquire(1), limit.acquire(1).urgent()];
        let acquires = future::join_all(acquires.map(|acquire| t.time_of(acquire)));
        let window = t.schedule([0, 1]).limit_weighted(&limit, |&item| item).buffer_completed(9);
        assert_eq!(future::join(acquires, t.run(window)).await.0, [500; 3]);
        assert_eq!((t.times(), limit.capacity()), (vec![500; 2], 9));
    }
}

#[tokio::test(start_paused = true)]
async fn a_pause_cancels_nothing_and_leaves_the_capacity_alone() {
    let (t, limit) = (Timeline::new(100), SharedLimit::new(2));
    let mut window = t.schedule(0..5).limit_shared(&limit).buffer_ordered(9);
    t.run_until(50, &mut window).await;
    limit.pause_until(t.at(500));
    assert_eq!((limit.capacity(), limit.in_use()), (2, 2));
    assert_eq!((t.run_until(400, &mut window).await, limit.in_use()), (vec![Ok(0), Ok(1)], 0));
    limit.set_capacity(3);
    t.run(window).await;
    assert_eq!(t.times(), [0, 0, 500, 500, 500]);
}

#[tokio::test(start_paused = true)]
async fn a_later_call_can_only_lengthen_the_pause_also_for_those_asleep() {
    for (second, end) in [(60, 300), (0, 300), (700, 700)] {
        for limit in both_kinds(1) {
            let t = Timeline::new(0);
            limit.pause_until(t.at(300));
            let waiter = tokio::spawn(limit.acquire(1));
            t.until(50).await;
            limit.pause_until(t.at(second).into_std());
            assert_eq!(t.time_of(waiter).await, end);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_pause_that_is_over_holds_up_nothing() {
    for limit in both_kinds(2) {
        let t = Timeline::new(0);
        t.until(50).await;
        for time in [10, 50] {
            limit.pause_until(t.at(time));
            assert!(at_once(&limit, 1).is_some());
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_pause_binds_a_waiter_that_was_already_woken_or_gets_capacity_during_it() {
    for is_woken_first in [true, false] {
        let (t, limit) = (Timeline::new(0), SharedLimit::new(1));
        let mut held = at_once(&limit, 1);
        let waiter = tokio::spawn(limit.acquire(1));
        t.until(10).await;
        drop(held.take_if(|_| is_woken_first));
        limit.pause_until(t.at(300));
        t.until(20).await;
        drop(held);
        assert_eq!(t.time_of(waiter).await, 300);
    }
}

#[tokio::test(start_paused = true)]
async fn a_pause_from_a_job_binds_the_very_next_start() {
    for limit in both_kinds(9) {
        let t = Timeline::new(10);
        let mut make = t.maker();
        let job = |item| {
            let (job, limit, t) = (make(item), &limit, &t);
            async move {
                if item == 1 {
                    limit.pause_until(t.at(300));
                }
                job.await
            }
        };
        t.run(stream::iter(0..4).schedule(job).limit_shared(&limit).buffer_completed(9)).await;
        assert_eq!(t.times(), [0, 0, 300, 300]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_pause_from_a_rule_binds_the_very_next_start() {
    for limit in both_kinds(9) {
        let t = Timeline::new(10).fails(0, 1);
        let window = t.schedule(0..2).limit_shared(&limit).buffer_ordered(1);
        let at = t.at(300);
        t.run(window.retry_when(move |output, _| {
            output.is_err().then(|| (limit.pause_until(at), Duration::ZERO).1)
        }))
        .await;
        assert_eq!(t.starts(), [(0, 0), (0, 300), (1, 310)]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_start_waits_for_the_later_of_the_rate_and_the_pause_and_no_burst_follows() {
    for (pause, times) in [(50, [100, 100, 200]), (950, [950, 950, 1050])] {
        let (t, rate) = (Timeline::new(0), spent_rate(2));
        rate.pause_until(t.at(pause));
        t.run(t.schedule(0..3).limit_shared(&rate).buffer_completed(9)).await;
        assert_eq!(t.times(), times);
    }
}

#[tokio::test(start_paused = true)]
async fn the_line_keeps_its_order_through_a_pause_and_an_unpolled_waiter_holds_only_its_weight() {
    let (t, limit) = (Timeline::new(10), SharedLimit::new(2));
    limit.pause_until(t.at(300));
    let _unpolled = Waiter::in_line(&limit, 1);
    let line = [0, 1, 2].map(|item| {
        let (acquire, mut make) = (limit.acquire(1), t.maker());
        tokio::spawn(acquire.then(move |permit| make(item).map(|_| drop(permit))))
    });
    t.time_of(future::join_all(line)).await;
    assert_eq!(t.starts(), [(0, 300), (1, 310), (2, 320)]);
}

#[tokio::test(start_paused = true)]
async fn a_pause_of_centuries_gives_way_to_a_deadline() {
    let (t, limit) = (Timeline::new(0), SharedLimit::new(1));
    limit.pause_until(t.at(0) + Duration::from_secs(u64::MAX / 4));
    let mut window = t.schedule(0..3).limit_shared(&limit).buffer_ordered(1).deadline(t.at(70));
    assert_eq!(t.run(window.by_ref()).await, (vec![Err(Interrupted::Deadline.into())], 70));
    assert_eq!((window.into_waiting(), limit.waiters()), (vec![0], 0));
}

#[tokio::test(start_paused = true)]
async fn debug_shows_a_period_and_what_is_left_of_a_pause() {
    let (t, rate) = (Timeline::new(0), spent_rate(2));
    rate.pause_until(t.at(300));
    t.until(50).await;
    let text = format!("{rate:?}");
    assert!(
        ["in_use: 2", "period: 100ms", "paused_for: 250ms"].iter().all(|f| text.contains(f)),
        "{text}"
    );
    t.until(300).await;
    assert!(!format!("{rate:?}").contains("paused"));
}

#[test]
fn a_pause_of_centuries_needs_no_timer() {
    let limit = SharedLimit::new(1);
    limit.pause_until(std::time::Instant::now() + Duration::from_secs(200 * 365 * 86_400));
    assert_eq!(Waiter::in_line(&limit, 1).wakes(), 0);
}
