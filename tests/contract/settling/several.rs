//! `Acquire::and`.

use allocation_counter::measure;
use futures::FutureExt;
use futures::future::join_all;
use futures_inflight::SharedLimit;

use super::rate_of_ten;
use crate::support::{Task, Timeline, Waiter, assert_panics, at_once, busiest, ms};

#[test]
fn the_permit_holds_every_limit_until_it_is_dropped() {
    let limits = [10; 6].map(SharedLimit::new);
    let all = (1..6).fold(limits[0].acquire(0), |all, index| all.and(&limits[index], index));
    let permit = all.now_or_never().unwrap();
    assert_eq!(limits.each_ref().map(SharedLimit::in_use), [0, 1, 2, 3, 4, 5]);
    drop(permit);
    assert_eq!(limits.each_ref().map(SharedLimit::in_use), [0; 6]);
}

#[tokio::test(start_paused = true)]
async fn no_rate_is_charged_before_the_work_can_begin() {
    let ((rate, clock), slots) = (rate_of_ten(), SharedLimit::new(1));
    let held = at_once(&slots, 1);
    let mut waiter = Waiter::of(rate.acquire(4).and(&slots, 1));
    clock.until(70).await;
    assert_eq!((rate.in_use(), waiter.wakes()), (0, 0));
    drop(held);
    assert_eq!(waiter.wakes(), 1);
    drop(waiter.poll().unwrap());
    assert_eq!(slots.in_use(), 0);
    assert_eq!(super::returns(&rate, &clock).await, [(70, 4), (170, 0)]);
}

#[test]
fn it_queues_for_a_later_limit_only_when_the_earlier_ones_are_ready() {
    let [first, second] = [1, 1].map(SharedLimit::new);
    let held = at_once(&first, 1);
    let mut waiter = Waiter::of(first.acquire(1).and(&second, 1));
    let passed = at_once(&second, 1).expect("nothing is reserved there");
    let mut junior = Waiter::in_line(&second, 1);
    drop(held);
    assert!(waiter.poll().is_none());
    assert!(at_once(&first, 1).is_none(), "the earlier limit is reserved");
    drop(passed);
    assert!(junior.poll().is_none(), "seniority is from the first poll, in every line");
    assert!(waiter.wakes() == 1 && waiter.poll().is_some());
}

#[test]
fn one_that_is_dropped_has_taken_nothing_and_leaves_every_line() {
    let [first, second] = [1, 1].map(SharedLimit::new);
    let _held = at_once(&second, 1);
    let waiter = Waiter::of(first.acquire(1).and(&second, 1));
    let mut behind = Waiter::in_line(&first, 1);
    drop(waiter);
    assert_eq!((first.in_use(), second.waiters(), behind.wakes()), (0, 0, 1));
    assert!(behind.poll().is_some());
}

#[test]
fn urgent_covers_every_limit_whether_it_is_called_before_or_after() {
    for is_before in [true, false] {
        let [first, second] = [1, 1].map(SharedLimit::new);
        let held = [&first, &second].map(|limit| at_once(limit, 1));
        let _seniors = [&first, &second].map(|limit| Waiter::in_line(limit, 1));
        drop(held);
        assert!(first.acquire(1).and(&second, 1).now_or_never().is_none());
        let urgent = match is_before {
            true => first.acquire(1).urgent().and(&second, 1),
            false => first.acquire(1).and(&second, 1).urgent(),
        };
        assert!(urgent.now_or_never().is_some());
    }
}

#[test]
fn opposite_orders_of_naming_are_served_by_seniority() {
    let [left, right] = [1, 1].map(SharedLimit::new);
    let held = [&left, &right].map(|limit| at_once(limit, 1));
    let mut senior = Waiter::of(left.acquire(1).and(&right, 1));
    let mut junior = Waiter::of(right.acquire(1).and(&left, 1));
    drop(held);
    assert!(junior.poll().is_none());
    drop(senior.poll().unwrap());
    assert!(junior.wakes() > 0 && junior.poll().is_some());
}

#[test]
fn the_same_limit_twice_panics_and_so_does_a_call_after_the_first_poll() {
    let [limit, other] = [0, 1].map(SharedLimit::new);
    assert_panics(&["twice"], || limit.acquire(1).and(&other, 1).and(&limit.clone(), 1));
    assert_panics(&["first poll"], || Waiter::in_line(&limit, 1).0.and(&other, 1));
    let mut served = other.acquire(1);
    drop((&mut served).now_or_never().unwrap());
    assert_panics(&["first poll"], || served.and(&limit, 1));
    assert_eq!((limit.waiters(), other.in_use()), (0, 0));
}

/// Two acquires in turn would start all twenty in the same second.
#[tokio::test(start_paused = true)]
async fn callers_that_wait_for_tokens_keep_to_the_rate_of_requests() {
    let [requests, tokens] = [10, 1000].map(|most| SharedLimit::rate(most, ms(60_000)));
    let clock = Timeline::new(0);
    drop(at_once(&tokens, 1000));
    let call = |_| requests.acquire(1).and(&tokens, 10).map(|_| clock.now());
    let times = join_all((0..20).map(call)).await;
    assert_eq!((busiest(&times, 60_000), times[0], times[19]), (10, 60_000, 120_000));
}

#[tokio::test(start_paused = true)]
async fn an_acquire_of_one_limit_allocates_only_to_wait() {
    let ((rate, _), limit, task) = (rate_of_ten(), SharedLimit::new(1), Task::new());
    let count = |action: &dyn Fn()| (action(), measure(action).count_total).1;
    let served = [&limit, &rate].map(|limit| count(&|| drop(at_once(limit, 1).unwrap())));
    let _held = (at_once(&limit, 1), at_once(&rate, 8));
    let waiting = [&limit, &rate].map(|limit| count(&|| task.stall(limit.acquire(1))));
    // The one allocation is the timer.
    assert_eq!((served, waiting), ([0, 0], [0, 1]));
}
