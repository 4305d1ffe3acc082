//! A rate's weight comes back a period after the start, and no sooner or later.

use std::time::Duration;

use futures::{StreamExt, future, stream};
use futures_inflight::{InflightExt, SharedLimit};
use tokio::time::{Instant, advance};

use super::spent_rate;
use crate::support::{Fault, Task, Timeline, assert_panics, at_once, busiest, listed, ms};

#[tokio::test(start_paused = true)]
async fn weight_comes_back_a_period_after_the_start_however_long_the_job_takes() {
    for length in [0, 10, 1000] {
        let (t, rate) = (Timeline::new(length), SharedLimit::rate(3, ms(100)));
        let (_, end) = t.run(t.schedule(0..8).limit_shared(&rate).buffer_completed(9)).await;
        assert_eq!((t.times(), end), (vec![0, 0, 0, 100, 100, 100, 200, 200], 200 + length));
        assert_eq!(rate.in_use(), if length < 100 { 2 } else { 0 });
    }
}

#[tokio::test(start_paused = true)]
async fn the_period_slides_and_a_permit_gives_nothing_back() {
    let (t, rate) = (Timeline::new(0), SharedLimit::rate(3, ms(100)));
    let kept = at_once(&rate, 1).unwrap();
    t.until(60).await;
    drop(at_once(&rate, 2).unwrap());
    assert_eq!((rate.in_use(), rate.capacity()), (3, 3));
    t.run(t.schedule(0..4).limit_shared(&rate).buffer_completed(9)).await;
    drop(kept);
    assert_eq!((t.times(), rate.in_use()), (vec![100, 160, 160, 200], 3));
    t.until(260).await;
    assert_eq!(rate.in_use(), 1);
}

#[tokio::test(start_paused = true)]
async fn idle_periods_save_nothing_up() {
    let (t, rate) = (Timeline::new(0), SharedLimit::rate(2, ms(100)));
    t.until(1050).await;
    t.run(t.schedule(0..5).limit_shared(&rate).buffer_completed(9)).await;
    assert_eq!(t.times(), [1050, 1050, 1150, 1150, 1250]);
}

#[tokio::test(start_paused = true)]
async fn weights_add_up_and_one_over_the_capacity_is_kept_longer_in_proportion() {
    for (weights, times) in [
        (vec![6, 3, 4, 1, 10, 0], vec![0, 0, 100, 100, 200, 200]),
        (vec![1, 25, 1], vec![0, 100, 350]),
        (vec![11, 30, 10], vec![0, 110, 410]),
    ] {
        let (t, rate) = (Timeline::new(0), SharedLimit::rate(10, ms(100)));
        t.run(t.schedule(weights).limit_weighted(&rate, |&item| item).buffer_ordered(9)).await;
        assert_eq!(t.times(), times);
    }
}

#[tokio::test(start_paused = true)]
async fn a_start_between_two_milliseconds_is_never_rounded_in_its_favour() {
    for period in [ms(100), Duration::from_micros(2_500), Duration::from_nanos(1)] {
        let rate = SharedLimit::rate(1, period);
        advance(Duration::from_micros(700)).await;
        drop(rate.acquire(1).await);
        let first = Instant::now();
        drop(rate.acquire(1).await);
        assert!((period..period + ms(2)).contains(&first.elapsed()), "{:?}", first.elapsed());
    }
}

#[tokio::test(start_paused = true)]
async fn a_new_capacity_holds_from_the_next_start_and_counts_what_has_started() {
    for (capacity, times) in [(1, [100, 200, 300]), (3, [50, 100, 100]), (9, [50; 3])] {
        let (t, rate) = (Timeline::new(0), spent_rate(2));
        let window = t.schedule(0..3).limit_shared(&rate).buffer_completed(9);
        let batch = tokio::spawn(window.count());
        t.until(50).await;
        rate.set_capacity(capacity);
        t.time_of(batch).await;
        assert_eq!(t.times(), times);
    }
}

#[tokio::test(start_paused = true)]
async fn a_capacity_of_0_pauses_a_rate_even_for_weight_0() {
    let (t, rate) = (Timeline::new(0), SharedLimit::rate(0, ms(100)));
    let window = t.schedule([0, 1, 1]).limit_weighted(&rate, |&item| item).buffer_completed(9);
    let batch = tokio::spawn(window.count());
    t.until(1000).await;
    rate.set_capacity(1);
    t.time_of(batch).await;
    assert_eq!(t.times(), [1000, 1000, 1100]);
}

#[tokio::test(start_paused = true)]
async fn a_job_takes_from_two_rates_in_one_step() {
    let t = Timeline::new(0);
    let (requests, tokens) = (SharedLimit::rate(2, ms(100)), SharedLimit::rate(10, ms(250)));
    let schedule = t.schedule([1, 1, 1, 9, 1, 1]).limit_shared(&requests);
    t.run(schedule.limit_weighted(&tokens, |&item| item).buffer_ordered(9)).await;
    assert_eq!(t.times(), [0, 0, 100, 250, 350, 500]);
}

#[tokio::test(start_paused = true)]
async fn what_never_starts_is_charged_nothing() {
    let (t, task) = (Timeline::new(0), Task::new());
    let (rate, closed) = (SharedLimit::rate(2, ms(100)), SharedLimit::new(0));
    task.idle(&mut t.schedule(0..9).limit_shared(&rate).limit_shared(&closed).buffer_ordered(9));
    let drained = t.schedule(0..9).limit_shared(&rate).buffer_ordered(9);
    assert_eq!(task.rest(&mut drained.drain_on(future::ready(()))), []);
    let errors = listed([Err(Fault::Job(0)); 3]).try_schedule(t.maker());
    assert_eq!(task.rest(&mut errors.limit_shared(&rate).buffer_ordered(9)).len(), 3);
    drop(rate.acquire(2));
    assert_eq!((rate.in_use(), rate.waiters(), t.starts()), (0, 0, vec![]));
}

#[tokio::test(start_paused = true)]
async fn a_job_that_is_cancelled_stays_charged() {
    let (t, rate) = (Timeline::new(1000), SharedLimit::rate(2, ms(100)));
    let window = t.schedule(0..9).limit_shared(&rate).buffer_ordered(9).deadline(t.at(30));
    assert_eq!((t.run(window).await.1, rate.in_use(), rate.waiters()), (30, 2, 0));
    assert_eq!(t.time_of(rate.acquire(2)).await, 100);
}

#[tokio::test(start_paused = true)]
async fn a_window_that_waits_for_a_rate_reserves_only_the_limits_that_it_named_earlier() {
    for is_rate_first in [true, false] {
        let (t, rate, plain) = (Timeline::new(0), spent_rate(1), SharedLimit::new(1));
        let [first, second] = if is_rate_first { [&rate, &plain] } else { [&plain, &rate] };
        let mut window = t.schedule([0]).limit_shared(first).limit_shared(second).buffer_ordered(1);
        Task::new().idle(&mut window);
        assert_eq!(at_once(&plain, 1).is_some(), is_rate_first);
        assert_eq!(t.run(window).await.1, 100);
    }
}

#[tokio::test(start_paused = true)]
async fn windows_and_acquires_of_any_weight_keep_to_one_rate_together() {
    for seed in 0..20 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (t, rate) = (Timeline::new(random.u64(0..300)), SharedLimit::rate(10, ms(100)));
        let mut tasks = tokio::task::JoinSet::new();
        for _ in 0..4 {
            let weights = Vec::from_iter((0..20).map(|_| random.usize(0..=10)));
            let schedule = t.schedule(weights).limit_weighted(&rate, |&item| item);
            let pause = ms(random.u64(0..50));
            let window = schedule.buffer_ordered(random.usize(1..9));
            tasks.spawn(window.for_each(move |_| tokio::time::sleep(pause)));

            let (weight, arrival) = (random.usize(1..=10), t.until(random.u64(0..2000)));
            let (acquire, mut job) = (rate.acquire(weight), t.maker());
            let acquire = if random.bool() { acquire.urgent() } else { acquire };
            tasks.spawn(async move { drop((arrival.await, acquire.await, job(weight))) });
        }
        t.time_of(tasks.join_all()).await;
        let units = t.starts().into_iter().flat_map(|(weight, time)| vec![time; weight]);
        assert_eq!((t.starts().len(), busiest(&Vec::from_iter(units), 100)), (84, 10), "{seed}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_job_may_not_wait_for_its_own_rate() {
    let rate = SharedLimit::rate(99, ms(100));
    let schedule = stream::iter([1]).schedule(|weight| rate.acquire(weight));
    let mut window = schedule.limit_shared(&rate).buffer_ordered(1);
    assert_panics(&["inner work only"], || Task::new().poll(&mut window));
}

#[tokio::test(start_paused = true)]
async fn a_period_or_a_weight_too_large_for_the_clock_means_never() {
    let year = Duration::from_secs(365 * 86_400);
    for (period, weight) in [(Duration::MAX, 1), (Duration::MAX, usize::MAX), (year, usize::MAX)] {
        let rate = SharedLimit::rate(1, period);
        drop(rate.acquire(weight).await);
        assert!(tokio::time::timeout(year, rate.acquire(1)).await.is_err());
        assert_eq!((rate.in_use(), rate.waiters()), (weight, 0));
        assert!(format!("{rate:?}").contains("period"));
    }
}

#[tokio::test(start_paused = true)]
async fn the_largest_capacity_can_be_spent_again_and_again() {
    let (t, rate) = (Timeline::new(0), SharedLimit::rate(usize::MAX, ms(100)));
    t.run(t.schedule(0..4).limit_weighted(&rate, |_| usize::MAX).buffer_ordered(9)).await;
    assert_eq!(t.times(), [0, 100, 200, 300]);
}

#[test]
fn a_period_of_zero_panics() {
    assert_panics(&["period"], || SharedLimit::rate(1, Duration::ZERO));
}

#[tokio::test(start_paused = true)]
async fn starts_a_millisecond_apart_come_back_a_millisecond_apart() {
    let rate = SharedLimit::rate(9, ms(100));
    for (wait, in_use) in [(0, 0), (1, 1), (99, 1)] {
        advance(ms(wait)).await;
        assert_eq!(rate.in_use(), in_use);
        drop(at_once(&rate, 1).unwrap());
    }
}
