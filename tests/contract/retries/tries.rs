//! What the rule sees, what a try holds and is charged, and how tries are counted.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use futures::{FutureExt, StreamExt, future, stream};
use futures_inflight::{End, InflightExt, Job, Outcome, SharedLimit};

use crate::support::{Fault, Task, Timeline, again, assert_panics, listed, ms};

#[tokio::test(start_paused = true)]
async fn the_rule_sees_every_try_with_its_number_and_the_consumer_only_the_last() {
    let (t, (seen, log)) = (Timeline::new(10).fails(1, 2), mpsc::channel());
    let mut window = t.schedule(0..3).buffer_completed(1).retry_when(move |output, tries| {
        seen.send((*output, tries)).unwrap();
        output.is_err().then(|| ms(100) * tries)
    });
    assert_eq!(t.run(&mut window).await, ([0, 2, 1].map(Ok).into(), 340));
    assert_eq!(t.starts(), [(0, 0), (1, 10), (2, 20), (1, 120), (1, 330)]);
    let failed = Err(Fault::Job(1));
    let tries = [(Ok(0), 1), (failed, 1), (Ok(2), 1), (failed, 2), (Ok(1), 3)];
    assert_eq!(Vec::from_iter(log.try_iter()), tries);
    let report = window.report();
    assert_eq!((report.started, report.finished, report.retried), (5, 3, 2));
    assert_eq!((report.peak_outstanding, report.end), (1, Some(End::Exhausted)));
}

#[tokio::test(start_paused = true)]
async fn other_rules_see_only_the_last_try_although_they_were_added_first() {
    let (t, (seen, log)) = (Timeline::new(10).fails(0, 1).fails(1, 9), mpsc::channel());
    let window = t.schedule(0..2).buffer_ordered_failfast(2);
    let window = window.drain_when(move |output| seen.send((*output, ())).is_err());
    let window = window.retry_when(|output, tries| (output.is_err() && tries < 3).then(|| ms(5)));
    assert_eq!(t.run(window).await, (vec![Ok(0), Err(Fault::Job(1))], 40));
    assert_eq!(log.try_iter().next(), Some((Ok(0), ())));
    assert!(log.try_iter().count() <= 1);
}

#[tokio::test(start_paused = true)]
async fn an_item_that_is_due_again_goes_before_later_ones_and_has_one_outcome_in_its_position() {
    let t = Timeline::new(10).fails(0, 1);
    let outcomes = t.schedule(0..3).buffer_ordered(1).outcomes().retry_when(again(5));
    let finished = [0, 1, 2].map(|id| Outcome::Finished { id, output: Ok(id) });
    assert_eq!(t.run(outcomes).await.0, finished);
    assert_eq!(t.starts(), [(0, 0), (1, 10), (0, 20), (2, 30)]);
}

#[tokio::test(start_paused = true)]
async fn job_outcomes_give_the_id_of_the_last_try() {
    let t = Timeline::new(10).fails(7, 2);
    let (mut make, mut ids) = (t.maker(), 'a'..);
    let schedule = stream::iter([7]).schedule(|item| Job::new(ids.next().unwrap(), make(item)));
    let outcomes = schedule.buffer_completed(1).retry_when(again(0)).job_outcomes();
    assert_eq!(t.run(outcomes).await, (vec![Outcome::Finished { id: 'c', output: Ok(7) }], 30));
}

#[tokio::test(start_paused = true)]
async fn an_item_that_backs_off_holds_no_slot_memory_or_shared_weight() {
    for (n, memory, capacity) in [(1, 9, 9), (9, 1, 9), (9, 9, 1)] {
        let (t, limit) = (Timeline::new(10).fails(0, 1), SharedLimit::new(capacity));
        let schedule = t.schedule(0..2).limit_memory(memory, |_| 1).limit_shared(&limit);
        let mut window = schedule.buffer_completed(n).retry_when(again(100));
        assert_eq!(t.run_until(50, &mut window).await, [Ok(1)]);
        let report = window.report();
        assert_eq!((report.running, report.waiting, limit.in_use(), limit.waiters()), (0, 1, 0, 0));
        t.run(window).await;
        assert_eq!(t.starts(), [(0, 0), (1, 10), (0, 110)]);
    }
}

#[tokio::test(start_paused = true)]
async fn each_try_waits_for_a_slot_memory_and_shared_weight() {
    for (n, memory, capacity) in [(1, 9, 9), (9, 1, 9), (9, 9, 1)] {
        let (t, limit) = (Timeline::new(10).fails(0, 1).lasts(1, 500), SharedLimit::new(capacity));
        let schedule = t.schedule(0..2).limit_memory(memory, |_| 1).limit_shared(&limit);
        t.run(schedule.buffer_completed(n).retry_when(again(100))).await;
        assert_eq!(t.starts(), [(0, 0), (1, 10), (0, 510)]);
    }
}

#[tokio::test(start_paused = true)]
async fn each_try_is_charged_its_weight_to_a_rate() {
    let (t, rate) = (Timeline::new(10).fails(4, 4), SharedLimit::rate(10, ms(100)));
    let schedule = t.schedule([4]).limit_weighted(&rate, |&item| item);
    t.run(schedule.buffer_completed(1).retry_when(again(0))).await;
    assert_eq!(t.times(), [0, 10, 100, 110, 200]);
}

#[tokio::test(start_paused = true)]
async fn an_ordered_window_keeps_its_bound_and_its_oldest_item_gets_past_the_memory_of_later_ones()
{
    for (backlog, memory) in [(1, 9), (9, 2)] {
        let t = Timeline::new(10).fails(0, 1);
        let window =
            t.schedule(0..4).limit_memory(memory, |_| 1).buffer_ordered(2).backlog(backlog);
        assert_eq!(t.run(window.retry_when(again(100))).await.0, [0, 1, 2, 3].map(Ok));
        assert_eq!(t.starts(), [(0, 0), (1, 0), (2, 10), (0, 110), (3, 120)]);
    }
}

#[tokio::test(start_paused = true)]
async fn each_try_gets_a_clone_from_before_the_last_and_an_output_is_dropped_at_once() {
    let (token, task) = (Arc::new(()), Task::new());
    let job = |mut item: Vec<u8>| future::ready((item.push(1), item, token.clone()));
    let window = stream::iter([vec![0]]).schedule(job).buffer_completed(1);
    let mut window = window.retry_when(|_, tries| (tries < 3).then(|| ms(10)));
    task.idle(&mut window);
    assert_eq!(Arc::strong_count(&token), 1);
    assert_eq!(window.next().await.unwrap().1, [0, 1]);
}

#[tokio::test(start_paused = true)]
async fn the_spare_clone_is_dropped_with_the_last_try_or_the_window() {
    let (token, task) = (Arc::new(()), Task::new());
    let job = |(ends, _)| if ends { future::ready(()).boxed() } else { future::pending().boxed() };
    let items = stream::iter([true, false].map(|ends| (ends, token.clone())));
    let mut window = items.schedule(job).buffer_completed(2).retry_when(|(), _| None);
    assert_eq!((task.take(&mut window).len(), Arc::strong_count(&token)), (1, 2));
    drop(window);
    assert_eq!(Arc::strong_count(&token), 1);
}

#[tokio::test(start_paused = true)]
async fn an_error_from_the_source_or_an_earlier_stage_is_not_retried() {
    let t = Timeline::new(0).fails(1, 1);
    let items = listed([Ok(1), Err(Fault::Job(9))]).try_schedule(t.maker());
    let (outputs, _) = t.run(items.buffer_ordered(1).retry_when(again(5))).await;
    assert_eq!(outputs, [Ok(1), Err(Fault::Job(9))]);

    for is_broken in [false, true] {
        let [a, b] = [Timeline::new(10).fails(0, 9), Timeline::new(10)];
        let first = a.schedule([0]).buffer_completed(1);
        let first = if is_broken { first.fail_fast() } else { first };
        let mut last = first.stage(b.maker()).buffer_completed(1).retry_when(again(5));
        assert_eq!(b.run(&mut last).await, (vec![Err(Fault::Job(0))], 10));
        assert_eq!(last.report().retried, 0);
    }
}

#[tokio::test(start_paused = true)]
async fn items_that_back_off_count_toward_the_lookahead() {
    let t = Timeline::new(0).fails(0, 1).fails(1, 1);
    t.run(t.schedule(0..3).lookahead(2).buffer_completed(9).retry_when(again(100))).await;
    assert_eq!(t.starts(), [(0, 0), (1, 0), (0, 100), (1, 100), (2, 100)]);
}

#[tokio::test(start_paused = true)]
async fn a_delay_too_long_for_the_clock_means_never() {
    for has_keys in [false, true] {
        let t = Timeline::new(10).fails(0, 1);
        let items = t.schedule(0..2);
        let items = if has_keys { items.limit_per_key(1, |&item| item) } else { items };
        let rule = |output: &Result<_, _>, _| output.is_err().then_some(Duration::MAX);
        let mut window = items.buffer_completed(1).retry_when(rule);
        assert_eq!(t.run_until(365 * 86_400_000, &mut window).await, [Ok(1)]);
        assert_eq!(window.into_waiting(), [0]);
    }
}

#[tokio::test(start_paused = true)]
async fn endless_retries_with_no_delay_let_a_timer_fire() {
    for has_keys in [false, true] {
        let t = Timeline::new(0);
        let items = t.schedule([0]);
        let items = if has_keys { items.limit_per_key(1, |_| ()) } else { items };
        let window = items.buffer_completed(1).retry_when(|_, tries| {
            // Two turns, since `timeout` polls the window before it looks at its timer.
            assert!(tries <= 2100, "the window does not yield");
            if tries == 100 {
                tokio::time::advance(ms(20)).now_or_never();
            }
            Some(Duration::ZERO)
        });
        let batch = tokio::spawn(tokio::time::timeout(ms(10), window.count()));
        assert!(batch.await.unwrap().is_err() && t.starts().len() >= 100);
    }
}

#[test]
fn a_rule_for_a_polled_window_and_a_second_rule_name_the_cure() {
    let window = || Timeline::new(0).schedule(0..3).buffer_completed(1);
    let mut polled = window();
    polled.next().now_or_never();
    assert_panics(&["`retry_when`", "before"], || polled.retry_when(again(1)));
    assert_panics(&["`retry_when`", "once"], || window().retry_when(again(1)).retry_when(again(1)));
    let outcomes = window().retry_when(again(1)).outcomes();
    assert_panics(&["`retry_when`", "once"], || outcomes.retry_when(again(1)));
}

#[tokio::test(start_paused = true)]
async fn an_item_that_had_waited_for_its_weight_is_weighed_anew_for_its_next_try() {
    let (t, limit) = (Timeline::new(10).fails(3, 1).lasts(1, 500), SharedLimit::new(4));
    let schedule = t.schedule([2, 3, 1]).limit_weighted(&limit, |&item| item);
    let mut window = schedule.buffer_completed(9).retry_when(again(100));
    t.run_until(50, &mut window).await;
    window.push(0);
    t.run_until(125, &mut window).await;
    assert_eq!((t.starts().pop(), limit.in_use()), (Some((3, 120)), 4));
}
