//! Each bottleneck but `Consumer` is reached and left on time, and the first that holds is named.

use futures::{StreamExt, stream};
use futures_inflight::Bottleneck::{self, *};
use futures_inflight::{InflightExt, Monitor, SharedLimit, Window};

use super::{assert_phases, unsized_source};
use crate::support::{Timeline, after, again, ms, tens};

/// With a consumer that is never away.
async fn assert_waits<St, Fut, Out>(window: Window<St, Fut, Out>, phases: &[(Bottleneck, u64)])
where
    Window<St, Fut, Out>: futures::Stream + Send + 'static,
{
    let monitor = Monitor::new();
    assert_phases(&monitor, window.monitor(&monitor).count(), phases).await;
}

#[tokio::test(start_paused = true)]
async fn slots_until_the_source_ends_and_then_the_last_jobs() {
    let phases = [(Slots, 200), (LastJobs, 100)];
    assert_waits(Timeline::new(100).schedule(0..5).buffer_completed(2), &phases).await;
    assert_waits(stream::iter(0..5).map(|_| after(100, ())).buffer_completed(2), &phases).await;
}

#[tokio::test(start_paused = true)]
async fn last_jobs_from_a_trigger_on_although_every_slot_is_taken_and_items_wait() {
    let t = Timeline::new(100);
    let mut window = t.schedule(0..9).buffer_completed(2).drain_on(t.until(30));
    window.extend(10..15);
    assert_waits(window, &[(Slots, 30), (LastJobs, 70)]).await;
}

#[tokio::test(start_paused = true)]
async fn an_ordered_drain_shows_what_the_items_that_it_still_needs_wait_for() {
    let t = Timeline::new(100);
    let window = t.schedule([10, 11, 20]).limit_per_key(1, tens).buffer_ordered(9);
    assert_waits(window.drain_on(t.until(30)), &[(Keys, 100), (LastJobs, 100)]).await;
}

#[tokio::test(start_paused = true)]
async fn order_while_a_slow_first_job_uses_up_the_backlog() {
    let phases = [(Slots, 20), (Order, 80), (LastJobs, 10)];
    let t = Timeline::new(10).lasts(0, 100);
    assert_waits(t.schedule(0..4).buffer_ordered(2).backlog(1), &phases).await;
    let plain = stream::iter([100, 10, 10, 10]).map(|length| after(length, ()));
    assert_waits(plain.buffer_ordered(2).backlog(1), &phases).await;
}

#[tokio::test(start_paused = true)]
async fn memory_while_jobs_or_outputs_behind_a_slow_one_take_it_up() {
    let schedule = Timeline::new(100).schedule(0..2).limit_memory(1, |_| 1);
    assert_waits(schedule.buffer_completed(9), &[(Memory, 100), (LastJobs, 100)]).await;
    let schedule = Timeline::new(10).lasts(0, 100).schedule(0..3).limit_memory(2, |_| 1);
    assert_waits(schedule.buffer_ordered(9), &[(Memory, 100), (LastJobs, 10)]).await;
}

#[tokio::test(start_paused = true)]
async fn shared_names_the_first_limit_that_is_not_ready_in_the_order_of_naming() {
    let limits = || (SharedLimit::new(1), SharedLimit::rate(1, ms(300)));
    let (plain, rate) = limits();
    let schedule = Timeline::new(100).schedule(0..2).limit_shared(&plain).limit_shared(&rate);
    let phases = [(Shared(0), 100), (Shared(1), 200), (LastJobs, 100)];
    assert_waits(schedule.buffer_completed(9), &phases).await;

    let (plain, rate) = limits();
    let schedule = Timeline::new(400).schedule(0..2).limit_shared(&rate).limit_shared(&plain);
    let phases = [(Shared(0), 300), (Shared(1), 100), (LastJobs, 400)];
    assert_waits(schedule.buffer_completed(9), &phases).await;
}

#[tokio::test(start_paused = true)]
async fn slots_come_before_memory_and_memory_before_a_paused_limit() {
    let (t, limit) = (Timeline::new(100).lasts(2, 200), SharedLimit::new(9));
    let schedule = t.schedule([1, 2, 3]).limit_shared(&limit).limit_memory(3, |&item| item);
    let at = t.at(300);
    let window = schedule.buffer_completed(2).stop_when(move |_| (limit.pause_until(at), false).1);
    assert_waits(window, &[(Slots, 100), (Memory, 100), (Shared(0), 100), (LastJobs, 100)]).await;
}

#[tokio::test(start_paused = true)]
async fn lookahead_until_the_source_has_ended_and_then_keys() {
    let schedule = Timeline::new(100).schedule_stream(unsized_source(4)).limit_per_key(1, tens);
    let phases = [(Lookahead, 200), (Keys, 100), (LastJobs, 100)];
    assert_waits(schedule.lookahead(2).buffer_completed(9), &phases).await;
}

#[tokio::test(start_paused = true)]
async fn a_shared_limit_comes_before_a_full_lookahead() {
    let (t, limit) = (Timeline::new(100), SharedLimit::new(1));
    let schedule = t.schedule_stream(unsized_source(3)).lookahead(1).limit_shared(&limit);
    assert_waits(schedule.buffer_completed(9), &[(Shared(0), 200), (LastJobs, 100)]).await;
}

#[tokio::test(start_paused = true)]
async fn keys_during_a_gap_and_before_time() {
    let t = Timeline::new(100);
    let schedule = t.schedule(0..2).limit_per_key(1, tens).pace_per_key(|_| ms(300));
    let mut window = schedule.buffer_completed(9);
    window.push_at(10, t.at(500));
    assert_waits(window, &[(Keys, 300), (Time, 200), (LastJobs, 100)]).await;
}

#[tokio::test(start_paused = true)]
async fn time_while_an_item_backs_off_and_others_are_behind_it() {
    let t = Timeline::new(100).fails(0, 1);
    let window = t.schedule(0..2).limit_per_key(1, tens).buffer_completed(9).retry_when(again(200));
    assert_waits(window, &[(Keys, 100), (Time, 200), (Keys, 100), (LastJobs, 100)]).await;

    let window = Timeline::new(100).fails(0, 1).schedule([0]).buffer_ordered(9);
    let phases = [(LastJobs, 100), (Time, 200), (LastJobs, 100)];
    assert_waits(window.retry_when(again(200)), &phases).await;
}

#[tokio::test(start_paused = true)]
async fn an_item_behind_a_gap_and_a_longer_back_off_shows_keys_and_then_time() {
    let schedule = Timeline::new(100).fails(0, 1).schedule([0]).limit_per_key(1, tens);
    let window = schedule.pace_per_key(|_| ms(200)).buffer_completed(9).retry_when(again(300));
    assert_waits(window, &[(LastJobs, 100), (Keys, 100), (Time, 200), (LastJobs, 100)]).await;
}

#[tokio::test(start_paused = true)]
async fn source_while_it_has_nothing_ready_whether_or_not_jobs_run() {
    let slow = || stream::iter([(200, 0), (30, 1)]).then(|(wait, item)| after(wait, item));
    let phases = [(Source, 230), (Slots, 70), (LastJobs, 30)];
    let open = || slow().chain(unsized_source(0));
    assert_waits(Timeline::new(100).schedule_stream(open()).buffer_completed(2), &phases).await;
    assert_waits(open().map(|item| after(100, item)).buffer_ordered(2), &phases).await;
}

#[tokio::test(start_paused = true)]
async fn time_comes_before_a_source_with_nothing_ready() {
    let t = Timeline::new(100);
    let mut window =
        t.schedule_stream(stream::pending().take_until(t.until(250))).buffer_ordered(9);
    window.push_at(0, t.at(200));
    assert_waits(window, &[(Time, 200), (Source, 50), (LastJobs, 50)]).await;
}

#[tokio::test(start_paused = true)]
async fn a_full_lookahead_is_no_cause_once_the_earlier_stage_has_ended() {
    let first = Timeline::new(0).schedule(0..3).buffer_completed(9);
    let schedule = first.stage(Timeline::new(100).maker()).limit_per_key(1, tens).lookahead(2);
    assert_waits(schedule.buffer_completed(9), &[(Keys, 200), (LastJobs, 100)]).await;
}

#[tokio::test(start_paused = true)]
async fn an_ordered_stop_shows_the_back_off_of_an_item_before_the_match() {
    let t = Timeline::new(100).fails(10, 1).lasts(30, 900).lasts(20, 150);
    let window = t.schedule([10, 20, 30]).limit_per_key(1, tens).buffer_ordered(9);
    let window = window.retry_when(again(200)).stop_when(|output| *output == Ok(20));
    assert_waits(window, &[(LastJobs, 100), (Time, 200), (LastJobs, 100)]).await;
}
