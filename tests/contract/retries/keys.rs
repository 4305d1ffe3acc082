//! A back-off pauses the item's key, and no other.

use crate::support::{Fault, Timeline, again, ms, tens};

#[tokio::test(start_paused = true)]
async fn nothing_of_the_key_starts_during_the_delay_while_running_jobs_and_other_keys_go_on() {
    let t = Timeline::new(10).fails(10, 1).lasts(11, 30);
    let window = t.schedule([10, 11, 12, 20]).limit_per_key(2, tens).buffer_completed(2);
    assert_eq!(t.run(window.retry_when(again(100))).await.0, [20, 11, 10, 12].map(Ok));
    assert_eq!(t.starts(), [(10, 0), (11, 0), (20, 10), (10, 110), (12, 110)]);
}

#[tokio::test(start_paused = true)]
async fn an_item_that_had_only_a_slot_to_wait_for_or_comes_later_is_paused_too() {
    let t = Timeline::new(10).fails(10, 1);
    let mut window = t.schedule([]).limit_per_key(9, tens).buffer_completed(1);
    window.extend([10, 11]);
    let mut window = window.retry_when(again(100));
    t.run_until(50, &mut window).await;
    window.extend([12, 20]);
    t.run(window).await;
    assert_eq!(t.starts(), [(10, 0), (20, 50), (10, 110), (11, 120), (12, 130)]);
}

#[tokio::test(start_paused = true)]
async fn an_item_that_stood_in_a_shared_line_leaves_it_when_its_key_is_paused() {
    let (t, limit) = (Timeline::new(10).fails(10, 1), futures_inflight::SharedLimit::new(1));
    let schedule = t.schedule([10, 11]).limit_per_key(2, tens).limit_shared(&limit);
    let mut window = schedule.buffer_completed(9).retry_when(again(100));
    t.run_until(50, &mut window).await;
    assert_eq!((limit.in_use(), limit.waiters()), (0, 0));
    t.run(window).await;
    assert_eq!(t.starts(), [(10, 0), (10, 110), (11, 120)]);
}

#[tokio::test(start_paused = true)]
async fn the_item_goes_first_in_its_key_whatever_the_priority_but_has_its_own_against_other_keys() {
    let t = Timeline::new(10).fails(13, 1).lasts(30, 100);
    let schedule = t.schedule([13, 30]).limit_per_key(1, tens).priority(|item| *item as i64 % 10);
    let mut window = schedule.buffer_completed(1).retry_when(again(20));
    t.run_until(50, &mut window).await;
    window.extend([19, 25, 41]);
    t.run(window).await;
    assert_eq!(t.starts(), [(13, 0), (30, 10), (25, 110), (13, 120), (19, 130), (41, 140)]);
}

#[tokio::test(start_paused = true)]
async fn of_several_delays_on_one_key_the_last_to_end_counts() {
    for (delays, resumes) in [([100, 5], 110), ([50, 100], 120)] {
        let t = Timeline::new(10).fails(0, 1).fails(1, 1).lasts(1, 20);
        let window = t.schedule(0..3).limit_per_key(2, tens).buffer_completed(9);
        t.run(window.retry_when(move |output, _| match output {
            Err(Fault::Job(item)) => Some(ms(delays[*item])),
            _ => None,
        }))
        .await;
        assert_eq!(t.starts(), [(0, 0), (1, 0), (0, resumes), (1, resumes), (2, resumes + 10)]);
    }
}

#[tokio::test(start_paused = true)]
async fn retries_of_one_key_go_by_position_whichever_failed_first() {
    let t = Timeline::new(10).fails(0, 1).fails(1, 1).lasts(0, 20);
    t.run(t.schedule(0..2).limit_per_key(2, tens).buffer_completed(9).retry_when(again(50))).await;
    assert_eq!(t.starts(), [(0, 0), (1, 0), (0, 70), (1, 70)]);
}

#[tokio::test(start_paused = true)]
async fn a_try_waits_for_the_later_of_its_delay_and_its_keys_gap_and_sets_a_gap_itself() {
    for (delay, second_try) in [(0, 100), (50, 100), (200, 210)] {
        let t = Timeline::new(10).fails(0, 1);
        let schedule = t.schedule(0..2).limit_per_key(1, tens).pace_per_key(|_| ms(100));
        t.run(schedule.buffer_completed(9).retry_when(again(delay))).await;
        assert_eq!(t.starts(), [(0, 0), (0, second_try), (1, second_try + 100)]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_paused_key_can_fill_the_lookahead() {
    let t = Timeline::new(10).fails(0, 1);
    let schedule = t.schedule([0, 1, 2, 10]).limit_per_key(1, tens).lookahead(3);
    t.run(schedule.buffer_completed(1).retry_when(again(100))).await;
    assert_eq!(t.starts(), [(0, 0), (0, 110), (1, 120), (2, 130), (10, 140)]);
}

#[tokio::test(start_paused = true)]
async fn push_at_sends_an_item_to_the_back_of_its_key_where_it_counts_its_tries_anew() {
    let t = Timeline::new(10).fails(0, 3);
    let window = t.schedule(0..2).limit_per_key(1, tens).buffer_completed(9);
    let mut window =
        window.retry_when(|output, tries| (output.is_err() && tries < 2).then(|| ms(5)));
    assert_eq!(t.run_until(30, &mut window).await, [Err(Fault::Job(0))]);
    window.push_at(0, t.at(31));
    assert_eq!(t.run(window).await.0, [Ok(1), Ok(0)]);
    assert_eq!(t.starts(), [(0, 0), (0, 15), (1, 25), (0, 35), (0, 50)]);
}

#[tokio::test(start_paused = true)]
async fn with_no_delay_the_item_is_next_at_once_also_if_it_failed_in_its_first_poll() {
    for (length, has_keys) in [(10, false), (10, true), (0, false), (0, true)] {
        let t = Timeline::new(length).fails(0, 2);
        let items = t.schedule([0, 10]);
        let items = if has_keys { items.limit_per_key(1, tens) } else { items };
        assert_eq!(t.run(items.buffer_completed(1).retry_when(again(0))).await.0, [Ok(0), Ok(10)]);
    }
}

#[tokio::test(start_paused = true)]
async fn the_delay_holds_for_the_key_also_after_its_item_was_taken_back() {
    let t = Timeline::new(10).fails(10, 1);
    let window = t.schedule([10]).limit_per_key(1, tens).buffer_completed(2);
    let mut window = window.retry_when(again(100));
    t.run_until(50, &mut window).await;
    assert_eq!(window.take_waiting(|_| true), [10]);
    window.extend([20, 11]);
    t.run(window).await;
    assert_eq!(t.starts(), [(10, 0), (20, 50), (11, 110)]);
}
