//! `pace_per_key`: a gap between the starts of one key.

use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, stream};
use futures_inflight::{End, SharedLimit};

use crate::support::{Task, Timeline, assert_panics, ms, tens};

#[tokio::test(start_paused = true)]
async fn the_gap_runs_from_the_start_and_the_batch_does_not_wait_for_the_last() {
    for (k, length, times) in [
        (1, 0, [0, 100, 200]),
        (1, 30, [0, 100, 200]),
        (1, 150, [0, 150, 300]),
        (9, 150, [0, 100, 200]),
    ] {
        let t = Timeline::new(length);
        let schedule = t.schedule(0..3).limit_per_key(k, tens).pace_per_key(|_| ms(100));
        let (_, end) = t.run(schedule.buffer_completed(9)).await;
        assert_eq!((t.times(), end), (times.into(), times[2] + length));
    }
}

#[tokio::test(start_paused = true)]
async fn each_item_sets_the_gap_that_follows_it() {
    let t = Timeline::new(0);
    let schedule = t.schedule([5, 0, 9, 1]).limit_per_key_with(tens, |_| 9);
    t.run(schedule.pace_per_key(|&item| ms(10 * item as u64)).buffer_ordered(9)).await;
    assert_eq!(t.times(), [0, 50, 50, 140]);
}

#[tokio::test(start_paused = true)]
async fn an_item_that_waits_for_its_gap_holds_no_slot_or_limit_and_other_keys_pass_it() {
    let (t, limit) = (Timeline::new(10), SharedLimit::new(1));
    let schedule = t.schedule([10, 11, 20, 21, 30]).limit_per_key(1, tens).limit_shared(&limit);
    let mut window = schedule.pace_per_key(|_| ms(100)).buffer_completed(1);
    t.run_until(50, &mut window).await;
    assert_eq!((window.report().waiting, limit.in_use(), limit.waiters()), (2, 0, 0));
    t.run(window).await;
    assert_eq!(t.starts(), [(10, 0), (20, 10), (30, 20), (11, 100), (21, 110)]);
}

#[tokio::test(start_paused = true)]
async fn a_start_that_was_late_for_want_of_a_slot_or_a_limit_still_gets_its_whole_gap() {
    for (n, capacity) in [(1, 9), (9, 1)] {
        let (t, limit) = (Timeline::new(10).lasts(20, 500), SharedLimit::new(capacity));
        let schedule = t.schedule([10, 20, 11, 12]).limit_per_key(1, tens).limit_shared(&limit);
        t.run(schedule.pace_per_key(|_| ms(100)).buffer_completed(n)).await;
        assert_eq!(t.starts(), [(10, 0), (20, 10), (11, 510), (12, 610)]);
    }
}

#[tokio::test(start_paused = true)]
async fn the_gap_runs_from_the_real_start_although_the_thread_was_blocked_in_that_turn() {
    use futures::FutureExt;
    use futures_inflight::InflightExt;

    let t = Timeline::new(10);
    let mut make = t.maker();
    let job = |item| {
        let job = make(item);
        if item == 20 {
            tokio::time::advance(ms(70)).now_or_never();
        }
        job
    };
    let schedule = stream::iter([20, 10, 11]).schedule(job).limit_per_key(1, tens);
    t.run(schedule.pace_per_key(|_| ms(100)).buffer_completed(9)).await;
    assert_eq!(t.starts(), [(20, 0), (10, 70), (11, 170)]);
}

#[tokio::test(start_paused = true)]
async fn the_gap_holds_although_the_key_had_nothing_waiting_in_between() {
    let t = Timeline::new(10);
    let schedule = t.schedule([0]).limit_per_key(1, tens).pace_per_key(|_| ms(100));
    let mut window = schedule.buffer_completed(9);
    for (item, away) in [(1, 0), (2, 50), (3, 200)] {
        window.next().await.unwrap().unwrap();
        tokio::time::sleep(ms(away)).await;
        window.push(item);
    }
    t.run(window).await;
    assert_eq!(t.times(), [0, 100, 200, 410]);
}

#[tokio::test(start_paused = true)]
async fn a_key_is_forgotten_once_its_gap_is_over() {
    let (t, token) = (Timeline::new(10), Arc::new(()));
    let (weak, keys) = (Arc::downgrade(&token), || Arc::strong_count(&token) - 1);
    let schedule = t.schedule_stream(stream::iter([10, 20]).chain(stream::pending()));
    let schedule = schedule.limit_per_key(1, move |item| (tens(item), weak.upgrade()));
    let mut window = schedule.pace_per_key(|&item| ms(10 * item as u64)).buffer_completed(9);
    for (time, known) in [(99, 2), (101, 1), (201, 0)] {
        t.run_until(time, &mut window).await;
        Task::new().idle(&mut window);
        assert_eq!(keys(), known, "at {time}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_gap_that_ends_while_a_later_item_waits_for_a_limit_puts_its_item_in_front() {
    let (t, limit) = (Timeline::new(500).lasts(1, 10), SharedLimit::new(50));
    let schedule = t.schedule([1, 2, 20, 40]).limit_per_key(1, tens).pace_per_key(|_| ms(100));
    t.run(schedule.limit_weighted(&limit, |&item| item).buffer_completed(9)).await;
    assert_eq!(t.starts(), [(1, 0), (20, 0), (2, 100), (40, 500)]);
}

#[tokio::test(start_paused = true)]
async fn a_drain_leaves_paced_items_waiting_unless_an_ordered_window_would_have_a_hole() {
    for (is_ordered, outputs, end, waiting) in
        [(false, &[10, 20][..], 50, &[11, 21][..]), (true, &[10, 11, 20], 110, &[21])]
    {
        let t = Timeline::new(10);
        let items = t.schedule([10, 11, 20, 21]).limit_per_key(1, tens).pace_per_key(|_| ms(100));
        let window = if is_ordered { items.buffer_ordered(9) } else { items.buffer_completed(9) };
        let mut window = window.drain_on(t.until(50));
        assert_eq!(t.run(&mut window).await, (outputs.iter().copied().map(Ok).collect(), end));
        assert_eq!(
            (window.report().end, window.into_waiting()),
            (Some(End::Drained), waiting.into())
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_gap_too_long_for_the_clock_means_never_and_holds_up_no_other_key_and_no_end() {
    let t = Timeline::new(10);
    let paced = |items: Vec<_>| {
        t.schedule(items).limit_per_key(1, tens).pace_per_key(|_| Duration::MAX).buffer_completed(1)
    };
    assert_eq!(t.run(paced(vec![10, 20])).await.1, 20);
    let mut window = paced(vec![10, 11, 20]);
    assert_eq!(t.run_until(365 * 86_400_000, &mut window).await, [Ok(10), Ok(20)]);
    assert_eq!(window.into_waiting(), [11]);
}

#[tokio::test(start_paused = true)]
async fn a_gap_of_zero_delays_nothing_and_lets_the_window_yield() {
    let (t, task) = (Timeline::new(0), Task::new());
    let schedule = t.schedule(0..5000).limit_per_key(1, |_| ()).pace_per_key(|_| Duration::ZERO);
    let mut window = schedule.buffer_completed(9).backlog(usize::MAX);
    let mut alongside = Box::pin(window.alongside(futures::future::pending::<()>()));
    assert!(task.poll_future(alongside.as_mut()).is_pending());
    assert!((1..=2048).contains(&t.starts().len()));
    drop(alongside);
    let (outputs, end) = t.run(window).await;
    assert_eq!((outputs.len(), end), (5000, 0));
}

#[test]
fn a_pace_without_an_earlier_key_and_a_second_one_name_the_cure() {
    let schedule = || Timeline::new(0).schedule([0]);
    assert_panics(&["`pace_per_key`", "limit_per_key"], || schedule().pace_per_key(|_| ms(1)));
    let paced = schedule().limit_per_key(1, tens).pace_per_key(|_| ms(1));
    assert_panics(&["`pace_per_key`", "once"], || paced.pace_per_key(|_| ms(1)));
}
