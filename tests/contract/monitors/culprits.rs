//! The line of a status points at what the window waits for.

use futures::{Stream, stream};
use futures_inflight::{KeyedLimit, Monitor, SharedLimit};

use crate::support::{Timeline, again, ms, tens};
use crate::withdrawing::either_order;

const HOUR: u64 = 3_600_000;

/// What the line says of the bottleneck after a minute.
async fn after_a_minute<S: Stream + Unpin>(
    t: &Timeline,
    window: impl FnOnce(&Monitor) -> S,
) -> String {
    let monitor = Monitor::new();
    let mut window = window(&monitor);
    t.run_until(60_000, &mut window).await;
    monitor.status().to_string().split_once("; waiting ").unwrap().1.to_owned()
}

#[tokio::test(start_paused = true)]
async fn a_hung_job_is_named_if_its_key_or_the_order_or_the_end_waits_for_it() {
    let hangs = || Timeline::new(0).lasts(1, HOUR);
    let behind = ", behind job 1, which has run for 60.0s";
    for (lookahead, bottleneck) in [(99, "busy keys"), (2, "room in the lookahead")] {
        let t = hangs();
        let keyed = t.schedule(0..9).limit_per_key(1, tens).lookahead(lookahead);
        let line = after_a_minute(&t, |it| keyed.buffer_completed(8).monitor(it)).await;
        assert_eq!(line, format!("60.0s for {bottleneck}{behind}"));
    }
    for (items, bottleneck) in [(99, "the oldest job, to keep the order"), (3, "the last jobs")] {
        let t = hangs();
        let line =
            after_a_minute(&t, |it| t.schedule(0..items).buffer_ordered(2).monitor(it)).await;
        assert_eq!(line, format!("60.0s for {bottleneck}{behind}"));
    }
}

#[tokio::test(start_paused = true)]
async fn the_oldest_job_is_not_named_if_nobody_waits_for_it() {
    let t = Timeline::new(HOUR);
    let keyed = t.schedule([0, 10, 11]).limit_per_key(1, tens);
    assert_eq!(
        after_a_minute(&t, |it| keyed.buffer_completed(8).monitor(it)).await,
        "60.0s for busy keys"
    );
}

#[tokio::test(start_paused = true)]
async fn a_job_is_named_if_it_has_the_only_slot_but_not_if_it_has_one_of_two() {
    for (n, is_named) in [(1, true), (2, false)] {
        let t = Timeline::new(HOUR);
        let line = after_a_minute(&t, |it| t.schedule(0..9).buffer_completed(n).monitor(it)).await;
        assert_eq!(line.contains("behind job 0"), is_named, "{line}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_job_that_has_the_memory_is_named_only_if_the_order_waits_for_it() {
    for is_ordered in [false, true] {
        let t = Timeline::new(HOUR);
        let window = either_order!(t.schedule(0..9).limit_memory(2, |_| 1), is_ordered, 8);
        let line = after_a_minute(&t, |it| window.monitor(it)).await;
        assert_eq!(line.contains("behind job 0"), is_ordered, "{line}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_banned_key_that_fills_the_lookahead_is_said_to_be_paused() {
    let expected = "60.0s for room in the lookahead (5 of the waiting are paused)";
    let t = Timeline::new(0).fails(0, 1);
    let keyed = t.schedule(0..9).limit_per_key(1, tens).lookahead(5).buffer_completed(8);
    assert_eq!(after_a_minute(&t, |it| keyed.retry_when(again(HOUR)).monitor(it)).await, expected);

    let (t, hosts) = (Timeline::new(0), KeyedLimit::new(|_: &usize| SharedLimit::new(1)));
    hosts.get(&0).pause_until(t.at(HOUR));
    let keyed = t.schedule(0..9).limit_per_key(1, tens).limit_shared_per_key(&hosts).lookahead(5);
    assert_eq!(after_a_minute(&t, |it| keyed.buffer_completed(8).monitor(it)).await, expected);
}

#[tokio::test(start_paused = true)]
async fn a_job_is_named_if_it_holds_the_limit_of_its_key_but_not_if_that_is_a_rate() {
    let limits = [
        (SharedLimit::new(1), ", behind job 0, which has run for 60.0s"),
        (SharedLimit::rate(1, ms(HOUR)), " (1 of the waiting are paused)"),
    ];
    for (limit, culprit) in limits {
        let (t, hosts) = (Timeline::new(HOUR), KeyedLimit::new(move |_: &usize| limit.clone()));
        let keyed = t.schedule(0..2).limit_per_key(9, tens).limit_shared_per_key(&hosts);
        let line = after_a_minute(&t, |it| keyed.buffer_completed(8).monitor(it)).await;
        assert_eq!(line, format!("60.0s for busy keys{culprit}"));
    }
}

#[tokio::test(start_paused = true)]
async fn the_paused_are_counted_as_they_come_with_keys_and_without() {
    for has_keys in [false, true] {
        let t = Timeline::new(10).fails(0, 1).fails(1, 1);
        let schedule = t.schedule_stream(stream::pending()).lookahead(1);
        let schedule = if has_keys { schedule.limit_per_key(1, tens) } else { schedule };
        let mut window = schedule.buffer_completed(8).retry_when(again(HOUR));
        for (item, time) in [(0, 0), (1, 20), (2, HOUR)] {
            window.push_at(item, t.at(time));
        }
        let line = after_a_minute(&t, |it| window.monitor(it)).await;
        assert!(line.ends_with("lookahead (3 of the waiting are paused)"), "{line}");
    }
}
