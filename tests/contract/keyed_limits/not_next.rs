//! A key that could start, but whose item is not next, reserves nothing.

use futures::{StreamExt, stream};
use futures_inflight::SharedLimit;

use super::{each, keyed};
use crate::support::{Boxing, Task, Timeline, at_once, listed, tens};

#[tokio::test(start_paused = true)]
async fn when_a_higher_priority_takes_its_place_in_a_common_line() {
    let (limits, common, clock) = (each(1), SharedLimit::new(0), Timeline::new(10));
    let schedule = keyed(&clock, [0]).priority(|&item| item as i64).limit_shared(&common);
    let (mut window, task) =
        (schedule.limit_shared_per_key(&limits).buffer_completed(2), Task::new());
    let waiters = || [&limits.get(&0), &limits.get(&1), &common].map(SharedLimit::waiters);
    task.idle(&mut window);
    assert_eq!(waiters(), [1, 0, 1]);
    window.push(10);
    task.idle(&mut window);
    assert_eq!(waiters(), [0, 1, 1]);
}

#[tokio::test(start_paused = true)]
async fn when_its_turn_comes_while_a_higher_priority_waits_for_a_common_limit() {
    let (limits, common, clock) = (each(1), SharedLimit::new(0), Timeline::new(10));
    let held = at_once(&limits.get(&0), 1);
    let schedule = keyed(&clock, [0]).priority(|&item| item as i64).limit_shared(&common);
    let (mut window, task) =
        (schedule.limit_shared_per_key(&limits).buffer_completed(2), Task::new());
    task.idle(&mut window);
    window.push(10);
    drop(held);
    task.idle(&mut window);
    assert!(at_once(&limits.get(&0), 1).is_some());
    common.set_capacity(1);
    assert_eq!(clock.run(window).await.0, [Ok(10), Ok(0)]);
}

#[tokio::test(start_paused = true)]
async fn when_its_item_is_skipped_in_a_common_line_and_another_of_the_key_runs() {
    let (limits, common, clock) = (each(2), SharedLimit::new(1), Timeline::new(100));
    let theirs = clock.clone();
    let schedule = clock.schedule_stream(listed([0, 1]).chain(stream::pending()));
    let schedule =
        schedule.limit_per_key(2, tens).skip_when(move |_| theirs.now() > 0).limit_shared(&common);
    let mut window = schedule.limit_shared_per_key(&limits).buffer_completed(2);
    clock.run_until(10, &mut window).await;
    Task::new().idle(&mut window);
    assert_eq!((window.report().withdrawn, limits.get(&0).waiters(), common.waiters()), (1, 0, 0));
}

#[tokio::test(start_paused = true)]
async fn when_another_key_that_was_woken_with_it_takes_the_last_slot() {
    let (limits, clock, task) = (each(1), Timeline::new(10), Task::new());
    let held = [0, 1].map(|key| at_once(&limits.get(&key), 1));
    let mut window = keyed(&clock, [0, 10]).limit_shared_per_key(&limits).buffer_completed(1);
    task.idle(&mut window);
    drop(held);
    task.idle(&mut window);
    assert!(at_once(&limits.get(&1), 1).is_some());
    assert_eq!(clock.run(window).await, (vec![Ok(0), Ok(10)], 20));
}

#[tokio::test(start_paused = true)]
async fn when_its_turn_comes_during_the_start_that_fills_the_window() {
    let (limits, clock) = (each(1), Timeline::new(10));
    let (mut held, mut job) = (at_once(&limits.get(&0), 1), clock.maker());
    let schedule = listed([0, 10]).boxed_schedule(move |item| (drop(held.take()), job(item)).1);
    let mut window =
        schedule.limit_per_key(1, tens).limit_shared_per_key(&limits).buffer_completed(1);
    Task::new().idle(&mut window);
    assert!(at_once(&limits.get(&0), 1).is_some());
    assert_eq!(window.collect::<Vec<_>>().await, [Ok(10), Ok(0)]);
}

#[tokio::test(start_paused = true)]
async fn but_it_stays_next_while_the_higher_priority_waits_for_its_own_key() {
    let (limits, common, clock) = (each(1), SharedLimit::new(0), Timeline::new(10));
    let mut windows = [0, 10].map(|first| {
        let schedule = keyed(&clock, [first]).priority(|&item| item as i64 % 10);
        let schedule = schedule.limit_shared_per_key(&limits).limit_shared(&common);
        let (mut window, task) = (schedule.buffer_completed(2), Task::new());
        task.idle(&mut window);
        (window, task)
    });
    // Each wants the key that the other has reserved.
    for ((window, task), item) in windows.iter_mut().zip([11, 1]) {
        window.push(item);
        assert!(task.poll(window).is_pending());
    }
    for (window, task) in &mut windows {
        assert!(task.poll(window).is_pending());
    }
    assert_eq!(windows.each_ref().map(|(_, task)| task.wakes()), [0, 0]);
    common.set_capacity(1);
    let [first, second] = windows.map(|(window, _)| clock.run(window));
    let (first, second) = tokio::join!(first, second);
    assert_eq!((first.0.len(), second.0.len(), clock.now()), (2, 2, 40));
}
