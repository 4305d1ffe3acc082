//! `Permit::settle` under an ordinary limit, and to a lower weight under a rate.

use futures::FutureExt;
use futures_inflight::SharedLimit;

use super::{rate_of_ten, returns};
use crate::support::{Waiter, assert_panics, at_once};

#[test]
fn under_an_ordinary_limit_the_permit_holds_the_new_weight_also_above_the_capacity() {
    let limit = SharedLimit::new(10);
    let (mut permit, _other) = (at_once(&limit, 4).unwrap(), at_once(&limit, 1));
    for weight in [9, 0, 25, 25, 3, 1 << 31, 11] {
        permit.settle(&limit, weight);
        assert_eq!((limit.in_use(), at_once(&limit, 1).is_some()), (weight + 1, weight < 9));
    }
    drop(permit);
    assert_eq!(limit.in_use(), 1);
}

#[test]
fn a_lower_weight_wakes_those_that_then_fit_and_a_higher_one_takes_their_room_again() {
    let limit = SharedLimit::new(10);
    let mut permit = at_once(&limit, 10).unwrap();
    let mut line = [3, 3, 3].map(|weight| Waiter::in_line(&limit, weight));
    permit.settle(&limit, 4);
    assert_eq!(line.each_ref().map(Waiter::wakes), [1, 1, 0]);
    permit.settle(&limit, 7);
    let permits = line.each_mut().map(Waiter::poll);
    assert_eq!(permits.each_ref().map(Option::is_some), [true, false, false]);
}

#[tokio::test(start_paused = true)]
async fn each_limit_of_a_permit_is_settled_by_itself() {
    let ((rate, clock), (other, _), slots) = (rate_of_ten(), rate_of_ten(), SharedLimit::new(10));
    let mut permit = slots.acquire(5).and(&rate, 6).and(&other, 7).now_or_never().unwrap();
    let in_use = || [&slots, &rate, &other].map(SharedLimit::in_use);
    permit.settle(&other.clone(), 1);
    assert_eq!(in_use(), [5, 6, 1]);
    permit.settle(&slots, 8);
    permit.settle(&rate, 2);
    assert_eq!(in_use(), [8, 2, 1]);
    drop(permit);
    assert_eq!(in_use(), [0, 2, 1]);
    assert_eq!(returns(&rate, &clock).await, [(0, 2), (100, 0)]);
}

#[test]
fn a_limit_that_the_permit_did_not_take_from_panics_and_changes_nothing() {
    let [limit, other] = [5, 5].map(SharedLimit::new);
    let mut permit = at_once(&limit, 2).unwrap();
    assert_panics(&["took nothing"], || permit.settle(&other, 1));
    assert_eq!((limit.in_use(), other.in_use()), (2, 0));
    drop(permit);
    assert_eq!(limit.in_use(), 0);
}

#[test]
fn weights_saturate_and_all_of_them_come_back() {
    let limit = SharedLimit::new(3);
    let mut permits = [1; 3].map(|weight| at_once(&limit, weight).unwrap());
    permits.iter_mut().for_each(|permit| permit.settle(&limit, usize::MAX));
    assert_eq!(limit.in_use(), usize::MAX);
    let [first, second, mut last] = permits;
    drop((first, second));
    assert!(limit.in_use() == usize::MAX && at_once(&limit, 1).is_none());
    last.settle(&limit, 2);
    assert!(limit.in_use() == 2 && at_once(&limit, 1).is_some());
}

#[tokio::test(start_paused = true)]
async fn a_refund_comes_at_once_and_the_rest_a_period_after_the_start() {
    let (rate, clock) = rate_of_ten();
    let mut permits = Vec::new();
    for time in [0, 10, 20] {
        clock.until(time).await;
        permits.push(at_once(&rate, 3).unwrap());
    }
    clock.until(30).await;
    permits[0].settle(&rate, 1);
    permits[1].settle(&rate, 0);
    permits[2].settle(&rate, 2);
    assert_eq!(returns(&rate, &clock).await, [(30, 3), (100, 2), (120, 0)]);
}

#[tokio::test(start_paused = true)]
async fn what_a_refund_has_left_can_be_refunded_too() {
    let (rate, clock) = rate_of_ten();
    let mut permit = at_once(&rate, 9).unwrap();
    permit.settle(&rate, 6);
    permit.settle(&rate, 2);
    assert_eq!(returns(&rate, &clock).await, [(0, 2), (100, 0)]);
}

#[tokio::test(start_paused = true)]
async fn weight_that_has_come_back_already_is_not_refunded_out_of_a_later_charge() {
    let (rate, clock) = rate_of_ten();
    let mut permit = at_once(&rate, 8).unwrap();
    clock.until(100).await;
    drop(at_once(&rate, 10).unwrap());
    permit.settle(&rate, 0);
    assert_eq!(returns(&rate, &clock).await, [(100, 10), (200, 0)]);
}

#[tokio::test(start_paused = true)]
async fn a_refund_starts_the_sleepers_that_then_fit_and_brings_the_others_forward() {
    let (rate, clock) = rate_of_ten();
    drop(at_once(&rate, 2));
    clock.until(50).await;
    let mut permit = at_once(&rate, 8).unwrap();
    let sleepers = [3, 2, 5].map(|weight| {
        let clock = clock.clone();
        tokio::spawn(rate.acquire(weight).map(move |_| clock.now()))
    });
    clock.until(60).await;
    permit.settle(&rate, 5);
    let times = futures::future::try_join_all(sleepers).await.unwrap();
    assert_eq!(times, [60, 100, 150]);
}

#[tokio::test(start_paused = true)]
async fn what_is_left_of_a_heavy_charge_comes_back_as_if_it_had_been_taken_at_that_weight() {
    let cases: [(_, _, &[_]); 4] = [
        (50, 20, &[(50, 20), (200, 0)]),
        (50, 5, &[(50, 5), (100, 0)]),
        (150, 20, &[(150, 20), (200, 0)]),
        (150, 5, &[(150, 0)]),
    ];
    for (time, weight, expected) in cases {
        let (rate, clock) = rate_of_ten();
        let mut permit = at_once(&rate, 40).unwrap();
        clock.until(time).await;
        permit.settle(&rate, weight);
        assert_eq!(returns(&rate, &clock).await, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_refund_finds_its_charge_after_a_change_of_capacity() {
    for (taken, capacity, until) in [(8, 2, 100), (30, 100, 100), (8, 0, 100)] {
        let (rate, clock) = rate_of_ten();
        let mut permit = at_once(&rate, taken).unwrap();
        rate.set_capacity(capacity);
        permit.settle(&rate, 6);
        assert_eq!(returns(&rate, &clock).await, [(0, 6), (until, 0)]);
    }
}
