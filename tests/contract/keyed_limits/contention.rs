//! Windows and acquires that want the limit of the same key.

use futures::future::{join, join_all};
use futures::{FutureExt, StreamExt};
use futures_inflight::{KeyedLimit, SharedLimit};

use super::{each, keyed, rates};
use crate::support::{Task, Timeline, Waiter, at_once, busiest, ms};

#[tokio::test(start_paused = true)]
async fn in_the_line_of_a_key_the_window_is_one_waiter_like_any_other() {
    let (limits, clock) = (each(1), Timeline::new(10));
    let window = |items| keyed(&clock, items).limit_shared_per_key(&limits).buffer_completed(9);
    let (long, short, mut job) = (window(0..4), window(5..7), clock.maker());
    let handler = limits.get(&0).acquire(1).then(async |_permit| job(9).await);
    let all = join(join(clock.run(long), clock.run(short)), handler);
    assert_eq!(clock.time_of(all).await, 70);
    let order = Vec::from_iter(clock.starts().into_iter().map(|start| start.0));
    assert_eq!(order, [0, 1, 5, 9, 2, 6, 3]);
}

#[tokio::test(start_paused = true)]
async fn an_urgent_acquire_takes_the_turn_of_a_key_which_is_next_after_it() {
    let (limits, clock, task) = (each(1), Timeline::new(10), Task::new());
    let (limit, held) = (limits.get(&0), at_once(&limits.get(&0), 1));
    let mut window = keyed(&clock, [0]).limit_shared_per_key(&limits).buffer_completed(1);
    task.idle(&mut window);
    let mut junior = Waiter::in_line(&limit, 1);
    drop(held);
    let urgent = limit.acquire(1).urgent().now_or_never().unwrap();
    task.idle(&mut window);
    drop(urgent);
    assert!(task.wakes() == 1 && junior.poll().is_none());
    assert_eq!(clock.run(window).await.0, [Ok(0)]);
}

#[tokio::test(start_paused = true)]
async fn an_acquire_that_names_the_common_limit_first_does_not_deadlock_with_a_window() {
    for (is_senior, frees_key_first) in [(true, true), (true, false), (false, true), (false, false)]
    {
        let (limits, common, clock) = (each(1), SharedLimit::new(1), Timeline::new(10));
        let (limit, task) = (limits.get(&0), Task::new());
        let mut held = vec![at_once(&limit, 1), at_once(&common, 1)];
        let schedule = keyed(&clock, [0]).limit_shared(&common).limit_shared_per_key(&limits);
        let mut window = schedule.buffer_completed(1);
        if !is_senior {
            task.idle(&mut window);
        }
        let mut waiter = Waiter::of(common.acquire(1).and(&limit, 1));
        task.idle(&mut window);
        held.remove(usize::from(!frees_key_first));
        task.idle(&mut window);
        assert!(waiter.poll().is_none());
        held.clear();
        let (outputs, served_at) = join(clock.run(window), clock.time_of(waiter.0)).await;
        assert_eq!((outputs.1, served_at), (10, if is_senior { 0 } else { 10 }));
    }
}

#[tokio::test(start_paused = true)]
async fn the_window_keeps_its_seniority_in_a_common_line_when_another_key_is_next() {
    let (limits, common, clock) = (each(1), SharedLimit::new(1), Timeline::new(10));
    let (held, task) = (at_once(&common, 1), Task::new());
    let schedule = keyed(&clock, [0, 10]).limit_shared(&common).limit_shared_per_key(&limits);
    let mut window = schedule.buffer_completed(2);
    task.idle(&mut window);
    let mut junior = Waiter::in_line(&common, 1);
    window.take_waiting(|&item| item == 0);
    task.idle(&mut window);
    drop(held);
    assert!(junior.poll().is_none());
    task.idle(&mut window);
    assert_eq!(clock.starts(), [(10, 0)]);
}

#[tokio::test(start_paused = true)]
async fn two_windows_that_name_the_limits_of_a_key_in_opposite_orders_both_finish() {
    let (left, right, clock) = (each(1), each(1), Timeline::new(10));
    let held = [&left, &right].map(|limits| at_once(&limits.get(&0), 1));
    let mut windows = [(&left, &right), (&right, &left)].map(|(first, second)| {
        let schedule = keyed(&clock, 0..3).limit_shared_per_key(first);
        schedule.limit_shared_per_key(second).buffer_completed(3)
    });
    windows.iter_mut().for_each(|window| Task::new().idle(window));
    drop(held);
    join_all(windows.map(|window| clock.run(window))).await;
    assert_eq!(clock.times(), [0, 10, 20, 30, 40, 50]);
}

#[tokio::test(start_paused = true)]
async fn windows_and_a_loop_of_acquires_share_the_rate_of_a_key_evenly() {
    for (capacity, length) in [(1, 0), (12, 0), (12, 10)] {
        let (limits, clock) = (rates(capacity), Timeline::new(length));
        let (limit, mut job) = (limits.get(&0), clock.maker());
        drop(at_once(&limit, capacity));
        let tasks = [0, 1].map(|item| {
            let schedule = keyed(&clock, std::iter::repeat(item)).limit_shared_per_key(&limits);
            tokio::spawn(schedule.lookahead(4).buffer_completed(16).count())
        });
        let handlers = tokio::spawn(async move {
            loop {
                drop((limit.acquire(1).await, job(2)));
            }
        });
        clock.until(950).await;
        tasks.iter().for_each(|task| task.abort());
        handlers.abort();
        let shares = [0, 1, 2].map(|who| clock.starts().iter().filter(|it| it.0 == who).count());
        assert_eq!(shares.iter().sum::<usize>(), 9 * capacity);
        assert!(
            shares.iter().all(|share| share.abs_diff(3 * capacity) <= capacity / 4),
            "{shares:?}"
        );
        assert_eq!(busiest(&clock.times(), 100), capacity);
    }
}

#[tokio::test(start_paused = true)]
async fn keys_that_are_given_clones_of_one_limit_take_turns_under_it() {
    for (limit, gap) in [(SharedLimit::new(1), 10), (SharedLimit::rate(1, ms(100)), 100)] {
        for n in [1, 9] {
            let (theirs, clock) = (limit.clone(), Timeline::new(10));
            let limits = KeyedLimit::new(move |_: &usize| theirs.clone());
            let schedule = keyed(&clock, [0, 1, 10, 11, 20, 21]).limit_shared_per_key(&limits);
            clock.run(schedule.buffer_ordered(n)).await;
            assert_eq!(clock.times(), [0, 1, 2, 3, 4, 5].map(|turn| turn * gap));
            clock.until(1000).await;
            assert_eq!((limit.in_use(), limit.waiters()), (0, 0));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn in_a_common_line_a_window_with_many_keys_is_one_waiter() {
    let (limits, common, clock) = (each(1), SharedLimit::new(1), Timeline::new(10));
    let run = |items| {
        let schedule = keyed(&clock, items).limit_shared(&common).limit_shared_per_key(&limits);
        clock.run(schedule.buffer_completed(9))
    };
    join(run(vec![0, 10, 20, 30]), run(vec![40, 50])).await;
    let order = Vec::from_iter(clock.starts().into_iter().map(|start| start.0));
    assert_eq!(order, [0, 10, 40, 20, 50, 30]);
}
