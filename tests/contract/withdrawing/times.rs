//! Withdrawals among gaps, rates, back-offs and items that are not yet due.

use futures::StreamExt;
use futures_inflight::{Bottleneck, End, Interrupted, KeyedLimit, Monitor, SharedLimit};

use super::{Log, either_order, oks, read_out};
use crate::support::{Timeline, again, ms, tens};

#[tokio::test(start_paused = true)]
async fn a_skipped_item_costs_no_gap_and_nothing_of_a_rate() {
    for limit in ["gap", "rate", "rate of the key"] {
        let t = Timeline::new(0);
        let schedule = t.schedule(0..10).limit_per_key(1, tens).skip_when(|item| item % 4 != 1);
        let rates = KeyedLimit::new(|_: &usize| SharedLimit::rate(1, ms(100)));
        let schedule = match limit {
            "gap" => schedule.pace_per_key(|_| ms(100)),
            "rate" => schedule.limit_shared(&rates.get(&0)),
            _ => schedule.limit_shared_per_key(&rates),
        };
        assert_eq!(t.run(schedule.buffer_ordered(4)).await, (oks([1, 5, 9]), 200), "{limit}");
        assert_eq!(t.times(), [0, 100, 200]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_retry_is_asked_about_again_and_is_skipped_when_its_time_comes() {
    for is_ordered in [false, true] {
        let (t, stale) = (Timeline::new(10).fails(0, 9), Log::default());
        let schedule = t.schedule(0..2).limit_per_key(1, tens).skip_when(stale.has()).resumable();
        let mut window = either_order!(schedule, is_ordered, 2).retry_when(again(100));
        assert_eq!(t.run_until(150, &mut window).await, []);
        stale.add(0);
        assert_eq!(t.run(&mut window).await, (oks([1]), 230));
        assert_eq!(t.starts(), [(0, 0), (0, 110), (1, 220)]);
        let report = window.report();
        assert_eq!(
            (report.started, report.retried, report.finished, report.withdrawn),
            (3, 2, 1, 1)
        );
        assert_eq!(read_out(window.into_rest()), (vec![], None));
    }
}

#[tokio::test(start_paused = true)]
async fn items_that_back_off_or_are_not_due_are_taken_in_order_and_leave_no_timer() {
    for is_ordered in [false, true] {
        let t = Timeline::new(10).fails(10, 1).fails(20, 1).lasts(30, 50);
        let schedule = t.schedule([10, 11, 20, 30]).limit_per_key(1, tens);
        let mut window = either_order!(schedule, is_ordered, 9).retry_when(again(60_000));
        window.push_at(41, t.at(9000));
        window.push_at(42, t.at(8000));
        assert_eq!(t.run_until(20, &mut window).await, []);
        assert_eq!(window.take_waiting(|_| true), [10, 11, 20, 42, 41]);
        assert_eq!(t.run(&mut window).await, (oks([30]), 50));
        assert_eq!((window.report().withdrawn, window.report().end), (5, Some(End::Exhausted)));
    }
}

#[tokio::test(start_paused = true)]
async fn an_item_that_is_not_due_keeps_its_time_when_an_earlier_one_is_taken() {
    let t = Timeline::new(0);
    let mut window = t.schedule([]).buffer_ordered(1);
    [3, 1, 4, 2].into_iter().for_each(|item| window.push_at(item, t.at(item as u64 * 100)));
    assert_eq!(t.run_until(50, &mut window).await, []);
    assert_eq!(window.take_waiting(|item| item % 3 == 1), [1, 4]);
    assert_eq!(t.run(window).await, (oks([2, 3]), 300));
    assert_eq!(t.times(), [200, 300]);
}

#[tokio::test(start_paused = true)]
async fn a_key_stays_in_the_back_off_of_an_item_that_was_taken() {
    for waits in [false, true] {
        let t = Timeline::new(0).fails(10, 1).lasts(20, 50);
        let schedule = t.schedule([10, 11, 20]).limit_per_key(1, tens);
        let mut window = schedule.buffer_completed(9).retry_when(again(100));
        assert_eq!(t.run_until(20, &mut window).await, []);
        window.take_waiting(|&item| item == 10 || !waits);
        assert_eq!(t.run_until(30, &mut window).await, []);
        window.push(12);
        assert_eq!(t.run(window).await.1, 100);
        let expected = if waits { vec![(11, 100), (12, 100)] } else { vec![(12, 100)] };
        assert_eq!(t.starts()[2..], expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_key_stays_in_its_gap_when_its_items_are_taken_but_the_batch_does_not_wait_for_it() {
    for pushes in [false, true] {
        let t = Timeline::new(0);
        let schedule = t.schedule([10, 11]).limit_per_key(1, tens).pace_per_key(|_| ms(100));
        let mut window = schedule.buffer_completed(9);
        assert_eq!(t.run_until(20, &mut window).await, oks([10]));
        assert_eq!(window.take_waiting(|_| true), [11]);
        window.extend(pushes.then_some(12));
        assert_eq!(t.run(window).await, if pushes { (oks([12]), 100) } else { (vec![], 20) });
    }
}

#[tokio::test(start_paused = true)]
async fn an_ordered_drain_ends_at_once_when_the_back_off_in_its_gap_is_taken() {
    let t = Timeline::new(0).fails(0, 9);
    let window = t.schedule(0..2).buffer_ordered(2).retry_when(again(600_000));
    let mut window = window.drain_when(Result::is_ok);
    assert_eq!(t.run_until(1000, &mut window).await, []);
    assert_eq!(window.take_waiting(|_| true), [0]);
    assert_eq!(t.run(&mut window).await, (oks([1]), 1000));
}

#[tokio::test(start_paused = true)]
async fn after_a_deadline_the_rest_has_each_item_once_however_often_it_was_tried() {
    for is_ordered in [false, true] {
        let t = Timeline::new(10).fails(0, 9).fails(1, 9).lasts(1, 40).lasts(2, 900);
        let window = either_order!(t.schedule(0..3).resumable(), is_ordered, 9);
        let mut window = window.retry_when(again(30)).deadline(t.at(100));
        window.push_at(8, t.at(800));
        window.push_at(7, t.at(700));
        assert_eq!(t.run(&mut window).await, (vec![Err(Interrupted::Deadline.into())], 100));
        assert_eq!(read_out(window.into_rest()), (vec![0, 1, 2, 7, 8], None));
    }
}

#[tokio::test(start_paused = true)]
async fn a_monitor_counts_withdrawals_at_once_and_forgets_what_they_waited_for() {
    let (t, monitor) = (Timeline::new(100), Monitor::new());
    let schedule =
        t.schedule([99, 10, 11, 12]).limit_per_key(1, tens).skip_when(|&item| item == 99);
    let mut window = schedule.buffer_ordered(9).monitor(&monitor);
    let seen = || {
        let status = monitor.status();
        (status.report.withdrawn, status.report.waiting, status.held, status.bottleneck.unwrap())
    };
    assert_eq!(t.run_until(10, &mut window).await, []);
    assert_eq!(seen(), (1, 2, 0, Bottleneck::Keys));
    assert_eq!(window.take_waiting(|_| true), [11, 12]);
    assert_eq!(seen(), (3, 0, 0, Bottleneck::Consumer));
    assert_eq!(t.run_until(20, &mut window).await, []);
    assert_eq!(seen(), (3, 0, 0, Bottleneck::LastJobs));
    assert_eq!(window.next().await, Some(Ok(10)));
}
