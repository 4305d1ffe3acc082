//! The line of a rate: who is served when, and what a waiter costs the others.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use futures::{FutureExt, StreamExt, future};
use futures_inflight::{Acquire, SharedLimit};
use tokio::task::{JoinHandle, yield_now};

use super::spent_rate;
use crate::support::{Task, Timeline, Waiter, at_once, ms};

/// Stands in line in a task of its own, which gives the time at which it is served.
async fn queue(t: &Timeline, acquire: Acquire) -> JoinHandle<u64> {
    let t = t.clone();
    let task = tokio::spawn(async move { t.time_of(acquire).await });
    yield_now().await;
    task
}

async fn served(line: impl IntoIterator<Item = JoinHandle<u64>>) -> Vec<u64> {
    future::try_join_all(line).await.unwrap()
}

#[tokio::test(start_paused = true)]
async fn waiters_are_served_in_order_so_a_heavy_one_is_not_starved_and_weight_0_does_not_wait() {
    let (t, rate) = (Timeline::new(0), SharedLimit::rate(3, ms(100)));
    let mut line = Vec::new();
    for weight in [2, 3, 1, 0, 1, 2] {
        line.push(queue(&t, rate.acquire(weight)).await);
    }
    assert_eq!(rate.waiters(), 4);
    assert_eq!(served(line).await, [0, 100, 200, 0, 200, 300]);
}

#[tokio::test(start_paused = true)]
async fn busy_windows_get_the_same_number_of_starts_from_each_lump() {
    for (is_spawned, length) in [(true, 0), (false, 0), (true, 10), (false, 10)] {
        let (t, rate) = (Timeline::new(length), spent_rate(60));
        let batches = [0, 1, 2].map(|window| {
            let schedule = t.schedule(std::iter::repeat(window)).limit_shared(&rate);
            let batch = schedule.buffer_completed(99).drain_on(t.until(550)).count();
            if is_spawned { tokio::spawn(batch).map(Result::unwrap).boxed() } else { batch.boxed() }
        });
        let starts = future::join_all(batches).await;
        assert_eq!(starts, [100; 3], "spawned: {is_spawned}, jobs of {length} ms");
    }
}

#[tokio::test(start_paused = true)]
async fn a_start_costs_a_few_polls_with_a_thousand_in_line() {
    for capacity in [1, 10, 500] {
        let (t, rate) = (Timeline::new(0), spent_rate(capacity));
        let polls = Arc::new(AtomicUsize::new(0));
        let line = (0..1000).map(|_| {
            let (t, polls, mut acquire) = (t.clone(), polls.clone(), rate.acquire(1));
            let counted = future::poll_fn(move |cx| {
                polls.fetch_add(1, SeqCst);
                acquire.poll_unpin(cx)
            });
            tokio::spawn(counted.map(move |_| t.now()))
        });
        let times = (0..1000).map(|place| 100 * (1 + place / capacity as u64));
        assert_eq!(served(line).await, Vec::from_iter(times));
        assert!(polls.load(SeqCst) <= 4 * 1000, "{polls:?} polls at a capacity of {capacity}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_thousand_waiters_that_leave_one_by_one_wake_only_a_few_each() {
    let rate = spent_rate(500);
    let mut line: Vec<_> = (0..1000).map(|_| Waiter::in_line(&rate, 1)).rev().collect();
    let mut wakes = 0;
    while line.pop().is_some() {
        for waiter in line.iter_mut().rev().filter(|waiter| waiter.wakes() > 0) {
            wakes += 1;
            assert!(waiter.poll().is_none());
        }
    }
    assert!(wakes <= 2 * 1000, "{wakes}");
}

#[tokio::test(start_paused = true)]
async fn a_waiter_that_is_unpolled_or_forgotten_keeps_back_its_own_weight_and_no_more() {
    for (is_window, is_forgotten) in [(false, false), (false, true), (true, false), (true, true)] {
        let (t, rate) = (Timeline::new(0), spent_rate(3));
        let idler: Box<dyn Send> = if is_window {
            let mut window = t.schedule(0..9).limit_shared(&rate).buffer_completed(9);
            Task::new().idle(&mut window);
            Box::new(window)
        } else {
            Box::new(Waiter::in_line(&rate, 1))
        };
        let _kept = if is_forgotten { (std::mem::forget(idler), None).1 } else { Some(idler) };
        let mut line = Vec::new();
        for _ in 0..5 {
            line.push(queue(&t, rate.acquire(1)).await);
        }
        assert_eq!(served(line).await, [100, 100, 200, 200, 300]);
        t.run(t.schedule(0..4).limit_shared(&rate).buffer_completed(9)).await;
        assert_eq!(t.times(), [300, 400, 400, 500]);
    }
}

#[tokio::test(start_paused = true)]
async fn those_behind_a_waiter_that_is_dropped_move_up_and_wake_earlier() {
    let (t, rate) = (Timeline::new(0), SharedLimit::rate(3, ms(100)));
    for time in [0, 20, 40] {
        t.until(time).await;
        drop(at_once(&rate, 1).unwrap());
    }
    let first = Waiter::in_line(&rate, 1);
    let mut line = Vec::new();
    for _ in 0..4 {
        line.push(queue(&t, rate.acquire(1)).await);
    }
    t.until(60).await;
    drop(first);
    assert_eq!(served(line).await, [100, 120, 140, 200]);
}

#[tokio::test(start_paused = true)]
async fn an_unpolled_sleeper_does_not_keep_those_behind_it_from_waking_earlier() {
    let (t, rate) = (Timeline::new(0), SharedLimit::rate(3, ms(100)));
    for time in [0, 20, 40] {
        t.until(time).await;
        drop(at_once(&rate, 1).unwrap());
    }
    let [first, _unpolled] = [1, 1].map(|weight| Waiter::in_line(&rate, weight));
    let third = queue(&t, rate.acquire(1)).await;
    drop(first);
    assert_eq!(third.await.unwrap(), 120);
}

#[tokio::test(start_paused = true)]
async fn an_urgent_acquire_gets_the_first_weight_that_comes_back() {
    let (t, rate) = (Timeline::new(0), spent_rate(1));
    let batch = tokio::spawn(t.schedule(0..2).limit_shared(&rate).buffer_completed(9).count());
    yield_now().await;
    let plain = queue(&t, rate.acquire(1)).await;
    t.until(99).await;
    let urgent =
        [queue(&t, rate.acquire(1).urgent()).await, queue(&t, rate.acquire(1).urgent()).await];
    assert_eq!(served(urgent.into_iter().chain([plain])).await, [100, 200, 400]);
    t.time_of(batch).await;
    assert_eq!(t.times(), [300, 500]);
}

#[tokio::test(start_paused = true)]
async fn a_waiter_whose_turn_an_urgent_one_takes_and_gives_up_is_served_on_time() {
    let (t, rate) = (Timeline::new(0), spent_rate(1));
    let plain = queue(&t, rate.acquire(1)).await;
    let urgent = Waiter::of(rate.acquire(1).urgent());
    t.until(130).await;
    drop(urgent);
    assert_eq!(plain.await.unwrap(), 130);
}

#[tokio::test(start_paused = true)]
async fn a_window_whose_consumer_is_away_lets_others_have_the_rate() {
    let (t, rate) = (Timeline::new(0), SharedLimit::rate(1, ms(100)));
    let mut window = t.schedule(0..9).limit_shared(&rate).buffer_completed(9);
    assert_eq!((window.next().await, rate.waiters()), (Some(Ok(0)), 0));
    assert_eq!(t.time_of(rate.acquire(1)).await, 100);
    assert_eq!(t.time_of(window.next()).await, 200);
}

#[tokio::test(start_paused = true)]
async fn a_waiter_that_leaves_lets_go_of_its_task_and_its_timer() {
    let (t, rate, task) = (Timeline::new(0), spent_rate(1), Task::new());
    task.stall(rate.acquire(1));
    let (drain, signal) = futures::channel::oneshot::channel::<()>();
    let mut window = t.schedule(0..9).limit_shared(&rate).buffer_completed(9).drain_on(signal);
    task.idle(&mut window);
    drop(drain);
    task.rest(&mut window);
    t.until(200).await;
    assert_eq!((task.wakes(), rate.waiters()), (0, 0));
    drop(window);
    assert_eq!(task.wakers_held(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_sleeper_wakes_for_weight_that_comes_back_before_that_of_an_earlier_heavy_start() {
    let (t, rate) = (Timeline::new(0), SharedLimit::rate(1, ms(100)));
    drop(at_once(&rate, 2).unwrap());
    let mut first = Waiter::in_line(&rate, 1);
    rate.set_capacity(3);
    let second = queue(&t, rate.acquire(1)).await;
    drop(first.poll().unwrap());
    assert_eq!(second.await.unwrap(), 100);
}

/// A rate per 100 ms of which a unit was taken every 10 ms from 0 on, until none was left.
async fn staggered_rate(t: &Timeline, capacity: u64) -> SharedLimit {
    let rate = SharedLimit::rate(capacity as usize, ms(100));
    for unit in 0..capacity {
        t.until(10 * unit).await;
        drop(at_once(&rate, 1).unwrap());
    }
    rate
}

#[tokio::test(start_paused = true)]
async fn each_waiter_sleeps_until_the_weight_of_those_ahead_and_its_own_is_back() {
    let t = Timeline::new(0);
    let rate = staggered_rate(&t, 6).await;
    let line = [(); 5].map(|()| Waiter::in_line(&rate, 1));
    for due in 0..5 {
        t.until(105 + 10 * due as u64).await;
        assert_eq!(line.iter().map(Waiter::wakes).sum::<usize>(), due + 1);
    }
}

#[tokio::test(start_paused = true)]
async fn an_unpolled_sleeper_that_is_on_time_does_not_hide_a_late_one_behind_it() {
    let (t, rate) = (Timeline::new(0), SharedLimit::rate(10, ms(100)));
    drop(at_once(&rate, 4));
    t.until(50).await;
    drop(at_once(&rate, 6));
    let [_unpolled, leaves] = [2, 2].map(|weight| Waiter::in_line(&rate, weight));
    let last = queue(&t, rate.acquire(2)).await;
    drop(leaves);
    assert_eq!(served([last]).await, [100]);
}

#[tokio::test(start_paused = true)]
async fn many_that_wait_for_another_limit_do_not_hide_a_late_sleeper_behind_them() {
    let (t, rate, closed) = (Timeline::new(0), SharedLimit::rate(30, ms(100)), SharedLimit::new(0));
    let mut permit = at_once(&rate, 10).unwrap();
    let _ahead = [(); 20].map(|()| Waiter::of(rate.acquire(1).and(&closed, 1)));
    let last = queue(&t, rate.acquire(2)).await;
    t.until(10).await;
    permit.settle(&rate, 0);
    assert_eq!(served([last]).await, [10]);
}

#[tokio::test(start_paused = true)]
async fn sleepers_that_hid_a_late_one_pass_on_the_search_when_they_wait_for_another_limit() {
    let (t, rate, closed) = (Timeline::new(0), SharedLimit::rate(30, ms(100)), SharedLimit::new(0));
    drop(at_once(&rate, 21));
    t.until(50).await;
    drop(at_once(&rate, 9));
    for _ in 0..20 {
        drop(queue(&t, rate.acquire(1).and(&closed, 1)).await);
    }
    let leaves = Waiter::in_line(&rate, 1);
    let last = queue(&t, rate.acquire(1)).await;
    drop(leaves);
    assert_eq!(served([last]).await, [100]);
}

#[tokio::test(start_paused = true)]
async fn those_who_leave_wake_only_sleepers_that_are_late_and_not_all_of_them_again() {
    let t = Timeline::new(0);
    let rate = staggered_rate(&t, 6).await;
    let mut line = Vec::from_iter((0..6).map(|_| Waiter::in_line(&rate, 1)));
    let look = |line: &mut [Waiter]| {
        let look = |it: &mut Waiter| (it.wakes(), assert!(it.poll().is_none())).0;
        Vec::from_iter(line.iter_mut().map(look))
    };
    line.pop();
    assert_eq!(look(&mut line), [0; 5]);
    line.remove(0);
    assert_eq!(look(&mut line), [1; 4]);
    line.remove(0);
    assert_eq!(look(&mut line), [1, 0, 0]);
    // Each passes the news on as it starts.
    let tasks = line.into_iter().map(|waiter| {
        let t = t.clone();
        tokio::spawn(async move { t.time_of(waiter.0).await })
    });
    assert_eq!(served(tasks).await, [100, 110, 120]);
}
