//! Merging among retries, gaps, rates and items that come due.

use futures::stream;
use futures_inflight::{Monitor, SharedLimit};

use super::{Sent, arriving, newest};
use crate::support::{Timeline, again, listed, ms, tens};
use crate::withdrawing::{either_order, oks};

#[tokio::test(start_paused = true)]
async fn a_batch_is_retried_as_it_was_while_the_next_one_fills_behind_it() {
    for is_ordered in [false, true] {
        let (t, sent) = (Timeline::new(10).fails(0, 2), Sent::default());
        let source = arriving(&t, [(0, 0), (1, 0), (2, 50), (3, 150), (4, 225)]);
        let schedule = sent.schedule(source, 9, t.maker()).limit_per_key(1, |_| ());
        let window = either_order!(schedule, is_ordered, 4).retry_when(again(100));
        assert_eq!(t.run(window).await, (oks([0, 2]), 240));
        assert_eq!(sent.all(), [&[0, 1][..], &[0, 1], &[0, 1], &[2, 3, 4]]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_retry_that_comes_due_is_not_offered_to_the_open_item_and_does_not_close_it() {
    let t = Timeline::new(10).fails(0, 1).lasts(1, 200);
    let source = arriving(&t, [(0, 0), (1, 20), (2, 30), (3, 150)]);
    let window = t.schedule_stream(source).coalesce(newest).buffer_completed(1);
    assert_eq!(t.run(window.retry_when(again(100))).await, (oks([1, 0, 3]), 240));
}

#[tokio::test(start_paused = true)]
async fn an_item_that_is_not_due_is_not_open_and_is_offered_when_it_comes_due() {
    let (t, monitor) = (Timeline::new(100), Monitor::new());
    let schedule = t.schedule([10]).limit_per_key(1, tens).coalesce(newest);
    let mut window = schedule.buffer_completed(4).monitor(&monitor);
    window.push_at(13, t.at(50));
    window.push_at(14, t.at(500));
    t.run_until(10, &mut window).await;
    window.extend([11, 12]);
    assert_eq!((monitor.status().report.merged, monitor.status().report.waiting), (1, 3));
    assert_eq!(t.run(&mut window).await, (oks([10, 13, 14]), 600));
    assert_eq!(monitor.status().report.merged, 2);
}

#[tokio::test(start_paused = true)]
async fn an_item_stays_open_through_the_gap_before_it_and_has_the_gap_of_its_last_merge() {
    let t = Timeline::new(0);
    let source = arriving(&t, [(100, 0), (900, 10), (30, 90), (1, 110)]);
    let schedule = t.schedule_stream(source).limit_per_key(1, |_| ()).coalesce(newest);
    t.run(schedule.pace_per_key(|&gap| ms(gap as u64)).buffer_completed(4)).await;
    assert_eq!(t.starts(), [(100, 0), (30, 100), (1, 130)]);
}

#[tokio::test(start_paused = true)]
async fn a_batch_is_settled_as_one_charge() {
    let (t, rate) = (Timeline::new(10), SharedLimit::rate(6, ms(1000)));
    let schedule = Sent::default().schedule(listed(0..16), 4, t.maker());
    t.run(schedule.limit_weighted(&rate, Vec::len).buffer_completed(4).settle(&rate, |_| Some(1)))
        .await;
    assert_eq!(t.starts(), [(0, 0), (4, 10), (8, 20), (12, 1000)]);
}

#[tokio::test(start_paused = true)]
async fn a_batch_that_grows_while_it_waits_for_a_rate_starts_when_its_whole_weight_is_back() {
    let (t, sent, rate) = (Timeline::new(0), Sent::default(), SharedLimit::rate(4, ms(100)));
    let source = arriving(&t, [(0, 0), (1, 0), (2, 30), (3, 30), (4, 40), (5, 50), (6, 60)]);
    t.run(sent.schedule(source, 4, t.maker()).limit_weighted(&rate, Vec::len).buffer_ordered(4))
        .await;
    assert_eq!((t.starts(), rate.in_use()), (vec![(0, 0), (2, 30), (4, 130)], 3));
}

#[tokio::test(start_paused = true)]
async fn very_many_items_that_come_due_at_once_are_one_start() {
    let t = Timeline::new(0);
    let mut window = t.schedule_stream(stream::pending()).coalesce(newest).buffer_completed(4);
    (0..500).for_each(|item| window.push_at(item, t.at(10)));
    assert_eq!(t.run_until(20, &mut window).await, oks([499]));
}

#[tokio::test(start_paused = true)]
async fn take_waiting_finds_what_came_due_since_the_last_poll_merged() {
    let t = Timeline::new(0);
    let mut window = t.schedule([]).coalesce(newest).buffer_ordered(1);
    window.push(1);
    window.push_at(2, t.at(10));
    window.push_at(3, t.at(30));
    t.until(20).await;
    assert_eq!((window.take_waiting(|_| true), window.report().merged), (vec![2, 3], 1));
}
