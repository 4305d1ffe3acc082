//! A window that is full or has handed over an output passes up the turns of its keys, with no poll.

use futures::{FutureExt, StreamExt, stream};
use futures_inflight::SharedLimit;

use super::{each, key_0_taken, keyed, ones};
use crate::support::{Task, Timeline, Waiter, at_once, tens};

#[tokio::test(start_paused = true)]
async fn a_loop_body_can_acquire_the_limit_of_a_key_that_waits() {
    for asks_at in [10, 150] {
        for (limits, clock) in key_0_taken() {
            let schedule = keyed(&clock, [0, 10]).limit_shared_per_key(&limits);
            let mut window = schedule.buffer_completed(2);
            assert_eq!(window.next().await, Some(Ok(10)));
            clock.until(asks_at).await;
            assert_eq!(clock.time_of(limits.get(&0).acquire(1)).await, asks_at.max(100));
            assert_eq!(clock.run(window).await.0, [Ok(0)]);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_loop_body_can_acquire_the_limit_of_a_key_that_is_paused() {
    let (limits, clock) = (each(1), Timeline::new(10));
    limits.get(&0).pause_until(clock.at(100));
    let mut window = keyed(&clock, [0, 10]).limit_shared_per_key(&limits).buffer_completed(2);
    assert_eq!(window.next().await, Some(Ok(10)));
    assert_eq!(clock.time_of(limits.get(&0).acquire(1)).await, 100);
    assert_eq!(clock.run(window).await, (vec![Ok(0)], 110));
}

#[tokio::test(start_paused = true)]
async fn a_key_whose_turn_came_just_before_the_handover_reserves_nothing() {
    let (limits, clock, task) = (each(1), Timeline::new(10), Task::new());
    let (limit, common) = (limits.get(&0), SharedLimit::new(1));
    let mut held = at_once(&limit, 1);
    let schedule = keyed(&clock, [0, 10]).limit_shared_per_key(&limits);
    let window = schedule.limit_shared(&common).buffer_completed(2);
    let mut window = window.stop_when(move |_| held.take().is_some_and(|_| false));
    task.idle(&mut window);
    common.set_capacity(0);
    assert_eq!(window.next().await, Some(Ok(10)));
    assert!(at_once(&limit, 1).is_some());
    common.set_capacity(1);
    assert_eq!(clock.run(window).await.0, [Ok(0)]);
}

#[tokio::test(start_paused = true)]
async fn a_full_window_lets_others_by_without_a_wake_and_keeps_its_seniority() {
    // One that merges goes on reading while it is full.
    for merges in [false, true] {
        let (limits, clock, task) = (each(1), Timeline::new(10), Task::new());
        let (limit, items) = (limits.get(&0), stream::iter([0, 10]));
        let held = at_once(&limit, 1);
        let schedule = clock.schedule_stream(items.chain(stream::pending()));
        let schedule = schedule.limit_per_key(1, tens).limit_shared_per_key(&limits);
        let schedule = if merges { schedule.coalesce(|_, item| Some(item)) } else { schedule };
        let mut window = schedule.buffer_completed(1);
        task.idle(&mut window);
        let [mut second, mut third] = [(); 2].map(|()| Waiter::in_line(&limit, 1));
        drop(held);
        assert_eq!((task.wakes(), second.wakes()), (0, 1));
        let held = second.poll().unwrap();
        assert_eq!(clock.run_until(20, &mut window).await, [Ok(10)]);
        drop(held);
        assert!(third.poll().is_none());
        assert_eq!(clock.run_until(40, &mut window).await, [Ok(0)]);
        assert!(third.poll().is_some());
    }
}

#[tokio::test(start_paused = true)]
async fn a_key_that_has_passed_up_its_turn_waits_for_the_weight_that_others_took_meanwhile() {
    let (limits, clock, task) = (each(2), Timeline::new(10), Task::new());
    let (limit, held) = (limits.get(&0), at_once(&limits.get(&0), 2));
    let mut window =
        keyed(&clock, [2, 10]).limit_weighted_per_key(&limits, ones).buffer_completed(1);
    task.idle(&mut window);
    let [mut served, _woken] = [(); 2].map(|()| Waiter::in_line(&limit, 1));
    drop(held);
    let held = served.poll().unwrap();
    window.set_limit(2);
    task.idle(&mut window);
    assert_eq!((clock.starts(), limit.in_use()), (vec![(10, 0)], 1));
    drop(held);
    task.idle(&mut window);
    assert_eq!((clock.starts(), limit.in_use()), (vec![(10, 0), (2, 0)], 2));
}

#[tokio::test(start_paused = true)]
async fn a_window_that_is_still_full_after_a_job_has_ended_passes_up_its_turn() {
    for (limits, clock) in key_0_taken() {
        let clock = clock.lasts(10, 500);
        let schedule = keyed(&clock, [10, 0, 20]).limit_shared_per_key(&limits);
        let (mut window, task) = (schedule.buffer_ordered(3), Task::new());
        task.idle(&mut window);
        window.set_limit(1);
        clock.until(50).await;
        task.idle(&mut window);
        assert_eq!(clock.time_of(limits.get(&0).acquire(1)).await, 100);
        assert_eq!(clock.run(window).await, (vec![Ok(10), Ok(0), Ok(20)], 510));
    }
}

#[tokio::test(start_paused = true)]
async fn a_higher_limit_starts_a_key_that_had_passed_up_its_turn() {
    for (limits, clock) in key_0_taken() {
        let clock = clock.lasts(10, 500);
        let mut window = keyed(&clock, [0, 10]).limit_shared_per_key(&limits).buffer_completed(1);
        clock.run_until(200, &mut window).await;
        window.set_limit(2);
        clock.run(window).await;
        assert_eq!(clock.starts(), [(10, 0), (0, 200)]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_key_keeps_its_turn_during_alongside_and_passes_it_up_afterwards() {
    for (until, start) in [(150, Some(100)), (50, None)] {
        for (limits, clock) in key_0_taken() {
            let mut window = keyed(&clock, [0]).limit_shared_per_key(&limits).buffer_completed(1);
            window.alongside(clock.until(until)).await;
            assert!(clock.time_of(limits.get(&0).acquire(1)).await <= 200);
            assert_eq!(clock.times().first().copied(), start);
            assert_eq!(clock.run(window).await.0, [Ok(0)]);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_driven_window_keeps_the_turn_of_a_key_through_a_handover() {
    for (limits, clock) in key_0_taken() {
        let mut window = keyed(&clock, [0, 10]).limit_shared_per_key(&limits).buffer_completed(2);
        let drive = window.drive(async |mut outputs| {
            assert_eq!(outputs.next().await, Some(Ok(10)));
            drop(limits.get(&0).acquire(1).await);
            assert_eq!(clock.starts(), [(10, 0), (0, 100)]);
        });
        assert!(clock.time_of(drive).await <= 200);
    }
}

#[tokio::test(start_paused = true)]
async fn the_body_of_a_pipeline_can_acquire_the_limit_of_a_key_that_waits_in_an_earlier_stage() {
    for (limits, clock) in key_0_taken() {
        let first = keyed(&clock, [0, 10]).limit_shared_per_key(&limits).buffer_completed(2);
        let mut pipeline = first.stage(clock.maker()).buffer_completed(2);
        assert_eq!(pipeline.next().await, Some(Ok(10)));
        assert_eq!(clock.time_of(limits.get(&0).acquire(1)).await, 100);
        assert_eq!(clock.run(pipeline).await.0, [Ok(0)]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_turn_passes_thousands_of_absent_windows_on_a_small_stack() {
    let (limits, clock, task) = (each(1), Timeline::new(10), Task::new());
    let (limit, others) = (limits.get(&0), (1..=2000).map(|key| 10 * key));
    let held = at_once(&limit, 1);
    let full = |other| keyed(&clock, [0, other]).limit_shared_per_key(&limits).buffer_completed(1);
    let mut windows = Vec::from_iter(others.map(full));
    windows.iter_mut().for_each(|window| task.idle(window));
    let mut last = Waiter::in_line(&limit, 1);
    assert_eq!(limit.waiters(), 2001);
    let release = std::thread::Builder::new().stack_size(128 << 10).spawn(|| drop(held));
    release.unwrap().join().unwrap();
    assert_eq!((limit.waiters(), last.wakes(), task.wakes()), (1, 1, 0));
    assert!(last.poll().is_some());
}

#[tokio::test(start_paused = true)]
async fn an_earlier_stage_that_had_not_waited_before_leaves_its_lines_at_a_handover_and_returns() {
    for (has_keys, has_common) in [(true, false), (false, true), (true, true)] {
        let (limits, common) = (each(1), SharedLimit::new(1));
        let (quick, clock) = (Timeline::new(0), Timeline::new(10).lasts(1, 50));
        let late = clock.until(20).map(|()| 10).into_stream();
        let mut first = quick.schedule_stream(stream::iter([0, 1]).chain(late));
        if has_keys {
            first = first.limit_per_key(1, tens).limit_shared_per_key(&limits);
        }
        if has_common {
            first = first.limit_shared(&common);
        }
        let mut pipeline = first.buffer_completed(9).stage(clock.maker()).buffer_completed(9);
        assert_eq!(pipeline.next().await, Some(Ok(0)));
        let limit = if has_common { common } else { limits.get(&1) };
        let held = at_once(&limit, 1);
        clock.run_until(30, &mut pipeline).await;
        assert_eq!((limit.waiters(), pipeline.next().await), (1, Some(Ok(1))));
        drop(held);
        assert!(at_once(&limit, 1).is_some());
        assert_eq!(clock.run(pipeline).await, (vec![Ok(10)], 60));
    }
}

#[tokio::test(start_paused = true)]
async fn an_earlier_stage_returns_to_a_key_s_line_and_a_common_one_after_a_handover() {
    let (limits, common, clock) = (each(1), SharedLimit::new(1), Timeline::new(10));
    let _held = at_once(&limits.get(&0), 1);
    let first = keyed(&clock, [20, 0, 10]).limit_shared_per_key(&limits).limit_shared(&common);
    let mut pipeline = first.buffer_completed(9).stage(clock.maker()).buffer_completed(9);
    clock.run_until(5, &mut pipeline).await;
    common.set_capacity(0);
    assert_eq!(clock.run_until(25, &mut pipeline).await, [Ok(20)]);
    assert_eq!((limits.get(&0).waiters(), common.waiters()), (1, 1));
}
