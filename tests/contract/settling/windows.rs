//! `settle` and `settle_per_key` on a window.

use std::sync::{Arc, Mutex};

use futures::{FutureExt, StreamExt, future};
use futures_inflight::{InflightExt, KeyedLimit, SharedLimit};

use super::{rate_of_ten, returns};
use crate::support::{Fault, Output, again, assert_panics, listed, ms, panic_message, tens};

/// A job's number is what it has used.
fn used(output: &Output) -> Option<usize> {
    output.ok()
}

#[tokio::test(start_paused = true)]
async fn a_refund_comes_before_the_next_start() {
    let (rate, clock) = rate_of_ten();
    let schedule = clock.schedule([1, 2, 3, 4]).limit_weighted(&rate, |_| 6);
    clock.run(schedule.buffer_completed(4).settle(&rate, used)).await;
    assert_eq!(clock.times(), [0, 10, 20, 110]);
}

#[tokio::test(start_paused = true)]
async fn a_debt_comes_before_the_next_start() {
    let (rate, clock) = rate_of_ten();
    let schedule = clock.schedule([10, 1]).limit_shared(&rate);
    clock.run(schedule.buffer_completed(1).settle(&rate, used)).await;
    assert_eq!(clock.times(), [0, 100]);
}

#[tokio::test(start_paused = true)]
async fn each_job_settles_its_own_charge_when_it_ends_and_none_leaves_it() {
    let (rate, clock) = rate_of_ten();
    let clock = clock.lasts(0, 50).fails(2, 1);
    let schedule = clock.schedule(0..3).limit_weighted(&rate, |item| [4, 3, 2][*item]);
    let mut window = schedule.buffer_ordered(2).settle(&rate, used);
    assert_eq!(clock.run_until(40, &mut window).await, []);
    assert_eq!(rate.in_use(), 4 + 1 + 2);
    clock.run(window).await;
    assert_eq!(returns(&rate, &clock).await, [(50, 3), (100, 2), (110, 0)]);
}

#[tokio::test(start_paused = true)]
async fn every_try_is_settled_before_the_retry_rule_sees_it() {
    let (rate, clock) = rate_of_ten();
    let (clock, seen) = (clock.fails(3, 2), Arc::new(Mutex::new(Vec::new())));
    let (mut rule, theirs, log) = (again(0), rate.clone(), seen.clone());
    let window = clock.schedule([3]).limit_weighted(&rate, |_| 8).buffer_completed(1);
    let window = window.retry_when(move |output, tries| {
        log.lock().unwrap().push(theirs.in_use());
        rule(output, tries)
    });
    let window = window.settle(&rate, |output| Some(output.unwrap_or(1)));
    assert_eq!(clock.run(window).await, (vec![Ok(3)], 30));
    assert_eq!(*seen.lock().unwrap(), [1, 2, 5]);
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_job_keeps_its_charge_and_the_one_that_ends_the_batch_is_settled() {
    let (rate, clock) = rate_of_ten();
    let clock = clock.lasts(0, 50).fails(1, 1);
    let window = clock.schedule(0..2).limit_weighted(&rate, |_| 5).buffer_completed(2);
    let window = window.fail_fast().settle(&rate, |_| Some(1));
    assert_eq!(clock.run(window).await.0, [Err(Fault::Job(1))]);
    assert_eq!(returns(&rate, &clock).await, [(10, 6), (100, 0)]);
}

#[tokio::test(start_paused = true)]
async fn jobs_that_end_in_a_drain_are_settled() {
    let ((rate, clock), (of_key, _)) = (rate_of_ten(), rate_of_ten());
    let (clock, theirs) = (clock.lasts(2, 30), of_key.clone());
    let limits = KeyedLimit::new(move |_: &usize| theirs.clone());
    let schedule = clock.schedule(1..4).limit_weighted(&rate, |_| 5).limit_per_key(2, tens);
    let window = schedule.limit_weighted_per_key(&limits, |_| 4).buffer_completed(2);
    let window = window.settle(&rate, used).settle_per_key(&limits, |_| Some(1));
    assert_eq!(clock.run(window.drain_on(clock.until(5))).await.0, [Ok(1), Ok(2)]);
    assert_eq!((rate.in_use(), of_key.in_use()), (3, 2));
}

#[tokio::test(start_paused = true)]
async fn an_error_from_the_source_or_an_earlier_stage_is_not_shown_to_it() {
    let (rate, clock) = rate_of_ten();
    let only_ok = |output: &Output| Some(output.expect("no job fails"));
    let items = listed([Ok(1), Err(Fault::Job(7)), Ok(2)]);
    let schedule = items.try_schedule(clock.maker()).limit_weighted(&rate, |_| 4);
    let outputs = clock.run(schedule.buffer_ordered(1).settle(&rate, only_ok)).await.0;
    assert_eq!((outputs, rate.in_use()), (vec![Ok(1), Err(Fault::Job(7)), Ok(2)], 3));

    let first = clock.clone().fails(7, 1).schedule([7, 2]).buffer_ordered(1);
    let second = first.stage(clock.maker()).limit_weighted(&rate, |_| 4).buffer_ordered(1);
    let outputs = clock.run(second.settle(&rate, only_ok)).await.0;
    assert_eq!((outputs, rate.in_use()), (vec![Err(Fault::Job(7)), Ok(2)], 5));
}

#[tokio::test(start_paused = true)]
async fn each_closure_settles_its_own_limit_whatever_the_order_of_the_calls() {
    let [(first, clock), (second, _)] = [rate_of_ten(), rate_of_ten()];
    let [early, late] = [(); 2].map(|()| KeyedLimit::new(|_: &usize| rate_of_ten().0));
    let schedule = clock.schedule([0]).limit_shared(&first).limit_per_key(1, tens);
    let schedule = schedule.limit_shared_per_key(&early).limit_shared(&second);
    let window = schedule.limit_shared_per_key(&late).buffer_completed(1);
    let window = window.settle(&second, |_| Some(3)).settle_per_key(&late, |_| Some(5));
    clock.run(window.settle(&first, |_| Some(2)).settle_per_key(&early, |_| Some(4))).await;
    assert_eq!([first, second, early.get(&0), late.get(&0)].map(|it| it.in_use()), [2, 3, 4, 5]);
}

#[tokio::test(start_paused = true)]
async fn settle_per_key_corrects_the_key_of_the_job_and_leaves_a_limit_that_is_no_rate_alone() {
    let clock = rate_of_ten().1;
    let limits = KeyedLimit::new(|&key: &usize| match key {
        2 => SharedLimit::new(10),
        _ => SharedLimit::rate(10, ms(100)),
    });
    let schedule = clock.schedule([1, 2, 19, 13, 29, 25]).limit_per_key(9, tens);
    let window = schedule.limit_weighted_per_key(&limits, |_| 6).buffer_completed(9);
    let mut window = window.settle_per_key(&limits, |output| Some(output.ok()? % 10));
    clock.run_until(50, &mut window).await;
    assert_eq!([0, 1, 2].map(|key| limits.get(&key).in_use()), [3, 9, 0]);
    clock.run(window).await;
    let mut starts = clock.starts();
    starts.sort();
    assert_eq!(starts, [(1, 0), (2, 10), (13, 100), (19, 0), (25, 10), (29, 0)]);
}

#[tokio::test(start_paused = true)]
async fn a_closure_that_panics_leaks_no_weight() {
    let ((rate, clock), slots) = (rate_of_ten(), SharedLimit::new(5));
    let limits = KeyedLimit::new(|_: &usize| SharedLimit::new(5));
    let schedule = clock.clone().lasts(0, 0).schedule([0, 1]).limit_shared(&rate);
    let schedule = schedule.limit_shared(&slots).limit_per_key(2, tens);
    let window = schedule.limit_shared_per_key(&limits).buffer_completed(2);
    let mut window = window.settle(&rate, |_| panic!("no usage"));
    assert_eq!(panic_message(|| window.next().now_or_never()), "no usage");
    drop(window);
    assert_eq!((slots.in_use(), limits.get(&0).in_use()), (0, 0));
    assert_eq!(returns(&rate, &clock).await.last(), Some(&(100, 0)));
}

#[tokio::test(start_paused = true)]
async fn it_panics_unless_it_settles_a_named_rate_once_and_before_the_first_poll() {
    let ((rate, clock), (unnamed, _), slots) = (rate_of_ten(), rate_of_ten(), SharedLimit::new(1));
    let [limits, others] = [(); 2].map(|()| KeyedLimit::new(|_: &usize| rate_of_ten().0));
    let window = || {
        let schedule = clock.schedule([0]).limit_shared(&rate).limit_shared(&slots);
        schedule.limit_per_key(1, tens).limit_shared_per_key(&limits).buffer_completed(1)
    };
    let polled = || {
        let mut window = window();
        window.alongside(future::pending::<()>()).now_or_never();
        window
    };
    assert_panics(&["no rate"], || window().settle(&slots, used));
    assert_panics(&["does not name"], || window().settle(&unnamed, used));
    assert_panics(&["does not name"], || window().settle_per_key(&others, used));
    assert_panics(&["twice"], || window().settle(&rate, used).settle(&rate.clone(), used));
    assert_panics(&["twice"], || {
        window().settle_per_key(&limits, used).settle_per_key(&limits.clone(), used)
    });
    assert_panics(&["first poll"], || polled().settle(&rate, used));
    assert_panics(&["first poll"], || polled().settle_per_key(&limits, used));
}
