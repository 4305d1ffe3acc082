//! `linger` holds an open item back for a while, and nothing else.

use std::time::Duration;

use futures::{StreamExt, future, stream};
use futures_inflight::{Bottleneck, End, KeyedLimit, Monitor, SharedLimit};

use super::{Sent, arriving, newest, tens_of_batch};
use crate::support::{Timeline, at_once, listed, ms, tens};
use crate::withdrawing::{Scheduled, either_order, oks};

/// Batches of up to 3 for each key, which linger for 100 ms. The source does not end.
fn lingering(t: &Timeline, sent: &Sent, values: &[(usize, u64)]) -> Scheduled<usize, Vec<usize>> {
    let source = arriving(t, values.to_vec()).chain(stream::pending());
    sent.schedule(source, 3, t.maker()).limit_per_key(9, tens_of_batch).linger(ms(100))
}

#[tokio::test(start_paused = true)]
async fn the_wait_runs_from_the_first_value_and_each_batch_has_its_own() {
    for is_ordered in [false, true] {
        let (t, sent) = (Timeline::new(0), Sent::default());
        let schedule = lingering(&t, &sent, &[(10, 5), (20, 50), (11, 90), (12, 120)]);
        t.run_until(1000, either_order!(schedule, is_ordered, 4)).await;
        assert_eq!(t.starts(), [(10, 105), (20, 150), (12, 220)]);
        assert_eq!(sent.all()[0], [10, 11]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_batch_that_reaches_a_bound_starts_at_once_and_its_timer_starts_no_other() {
    let (t, sent) = (Timeline::new(0), Sent::default());
    let values = [
        (10, 0),
        (11, 10),
        (12, 20),
        (13, 30),
        (29, 200),
        (38, 300),
        (31, 310),
        (48, 400),
        (42, 410),
    ];
    let schedule = lingering(&t, &sent, &values).limit_batch(9, |value| value % 10);
    t.run_until(1000, schedule.buffer_completed(4)).await;
    assert_eq!(t.starts(), [(10, 20), (13, 130), (29, 200), (38, 310), (48, 410), (42, 510)]);
}

#[tokio::test(start_paused = true)]
async fn the_end_of_the_source_ends_all_lingering_also_that_of_later_pushes() {
    let (t, sent) = (Timeline::new(0), Sent::default());
    let schedule = sent.schedule(arriving(&t, [(10, 0), (20, 30)]), 3, t.maker());
    let mut window =
        schedule.limit_per_key(1, tens_of_batch).linger(Duration::MAX).buffer_ordered(4);
    assert_eq!(window.next().await, Some(Ok(10)));
    window.push(vec![30]);
    assert_eq!(t.run(window).await, (oks([20, 30]), 30));
    assert_eq!(t.times(), [30; 3]);
}

#[tokio::test(start_paused = true)]
async fn a_pushed_item_lingers_from_its_push_or_from_when_it_came_due() {
    let t = Timeline::new(0);
    let schedule = t.schedule_stream(stream::pending()).limit_per_key(1, tens).coalesce(newest);
    let mut window = schedule.linger(ms(100)).buffer_completed(4);
    window.push(10);
    window.push_at(20, t.at(60));
    window.push_at(21, t.at(150));
    t.until(40).await;
    t.run_until(1000, window).await;
    assert_eq!(t.starts(), [(10, 100), (21, 160)]);
}

#[tokio::test(start_paused = true)]
async fn a_wait_of_zero_holds_nothing_back() {
    let (t, sent) = (Timeline::new(0), Sent::default());
    let schedule = sent.schedule(listed(0..4).chain(stream::pending()), 3, t.maker());
    t.run_until(10, schedule.linger(Duration::ZERO).buffer_completed(4)).await;
    assert_eq!(t.starts(), [(0, 0), (3, 0)]);
}

#[tokio::test(start_paused = true)]
async fn a_lingering_batch_has_no_slot_or_place_in_line_and_other_keys_pass_it() {
    for per_key in [false, true] {
        let (t, sent, monitor) = (Timeline::new(10), Sent::default(), Monitor::new());
        let limits = KeyedLimit::new(|_: &usize| SharedLimit::new(1));
        let schedule = lingering(&t, &sent, &[(10, 0), (20, 5), (21, 5), (22, 5)]);
        let limit = limits.get(&1);
        let schedule = if per_key {
            schedule.limit_shared_per_key(&limits)
        } else {
            schedule.limit_shared(&limit)
        };
        let mut window = schedule.buffer_completed(1).monitor(&monitor);
        assert_eq!(t.run_until(20, &mut window).await, oks([20]));
        let _held = at_once(&limit, 1).unwrap();
        t.run_until(50, &mut window).await;
        assert_eq!((limit.waiters(), monitor.status().bottleneck), (0, Some(Bottleneck::Time)));
        t.run_until(150, &mut window).await;
        assert_eq!(limit.waiters(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_batch_whose_wait_is_over_stays_open_until_it_has_a_slot() {
    let (t, sent) = (Timeline::new(500), Sent::default());
    t.run_until(2000, lingering(&t, &sent, &[(10, 0), (20, 10), (21, 400)]).buffer_completed(1))
        .await;
    assert_eq!((sent.all(), t.times()), (vec![vec![10], vec![20, 21]], vec![100, 600]));
}

#[tokio::test(start_paused = true)]
async fn the_oldest_batch_stops_lingering_when_the_lookahead_is_full_and_a_slot_is_free() {
    let (t, sent) = (Timeline::new(30), Sent::default());
    let schedule = lingering(&t, &sent, &[(10, 0), (20, 0), (30, 10), (40, 20)]).lookahead(2);
    t.run_until(1000, schedule.buffer_completed(1)).await;
    assert_eq!(t.starts(), [(10, 10), (20, 40), (30, 110), (40, 140)]);
}

#[tokio::test(start_paused = true)]
async fn a_full_lookahead_ends_no_lingering_while_every_slot_is_taken() {
    let (t, sent) = (Timeline::new(50), Sent::default());
    let values = [(10, 0), (11, 0), (12, 0), (20, 10), (30, 10)];
    let mut window = lingering(&t, &sent, &values).lookahead(1).buffer_completed(1);
    t.run_until(20, &mut window).await;
    assert_eq!(window.take_waiting(|batch| batch[0] == 30), [[30]]);
    t.run_until(1000, window).await;
    assert_eq!(t.starts(), [(10, 0), (20, 110)]);
}

#[tokio::test(start_paused = true)]
async fn the_oldest_batch_stops_lingering_when_the_order_holds_up_a_later_one() {
    let (t, sent) = (Timeline::new(0), Sent::default());
    let values = [(10, 0), (20, 10), (21, 10), (22, 10), (23, 20), (24, 20), (25, 20)];
    t.run_until(1000, lingering(&t, &sent, &values).buffer_ordered(2).backlog(0)).await;
    assert_eq!(t.starts(), [(20, 10), (10, 20), (23, 20)]);
}

#[tokio::test(start_paused = true)]
async fn a_trigger_leaves_a_lingering_batch_waiting_unless_it_is_in_a_gap_and_does_not_wait() {
    for (is_ordered, stops) in [(false, false), (false, true), (true, false), (true, true)] {
        let (t, sent) = (Timeline::new(0), Sent::default());
        let schedule = lingering(&t, &sent, &[(10, 0), (20, 5), (30, 5), (21, 5), (22, 10)]);
        let window = either_order!(schedule, is_ordered, 4);
        let rule = |output: &_| *output == Ok(20);
        let mut window = if stops { window.stop_when(rule) } else { window.drain_when(rule) };
        let (outputs, waiting) = if is_ordered { (oks([10, 20]), 1) } else { (oks([20]), 0) };
        assert_eq!(t.run(&mut window).await, (outputs, 10));
        assert_eq!(window.into_waiting(), [[10], [30]][waiting..]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_lingering_batch_that_is_taken_leaves_no_timer_for_its_successor() {
    let (t, sent) = (Timeline::new(0), Sent::default());
    let mut window =
        lingering(&t, &sent, &[(10, 0), (20, 10), (11, 60), (21, 60)]).buffer_ordered(4);
    t.run_until(50, &mut window).await;
    assert_eq!(window.take_waiting(|batch| batch[0] == 10), [[10]]);
    assert_eq!(t.run_until(1000, window).await, oks([20, 11]));
    assert_eq!((sent.all(), t.times()), (vec![vec![20, 21], vec![11]], vec![110, 160]));
}

#[tokio::test(start_paused = true)]
async fn an_arrival_of_another_priority_ends_the_lingering_of_the_item_that_it_closes() {
    let (t, sent) = (Timeline::new(0), Sent::default());
    let schedule = lingering(&t, &sent, &[(10, 0), (11, 20)]).priority(|batch| batch[0] as _);
    t.run_until(1000, schedule.buffer_completed(4)).await;
    assert_eq!(t.starts(), [(10, 20), (11, 120)]);
}

#[tokio::test(start_paused = true)]
async fn a_stage_stops_lingering_when_the_one_before_it_ends() {
    let (t, sent) = (Timeline::new(10), Sent::default());
    let schedule = t.schedule(0..7).buffer_ordered(1).stage_batches(5, sent.maker(future::ok));
    let mut window = schedule.linger(ms(1000)).buffer_ordered(1);
    assert_eq!(t.run(&mut window).await, (oks([0, 5]), 70));
    assert_eq!(window.report().end, Some(End::Exhausted));
}

#[tokio::test(start_paused = true)]
async fn a_key_whose_job_ends_while_its_next_batch_lingers_keeps_that_batch_to_itself() {
    let (t, sent) = (Timeline::new(20), Sent::default());
    let values = [(10, 0), (11, 0), (12, 0), (13, 10), (20, 30), (14, 40)];
    t.run_until(1000, lingering(&t, &sent, &values).buffer_completed(4)).await;
    assert_eq!(sent.all(), [&[10, 11, 12][..], &[13, 14], &[20]]);
    assert_eq!(t.times(), [0, 110, 130]);
}
