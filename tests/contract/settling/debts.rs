//! `Permit::settle` to a higher weight under a rate.

use allocation_counter::measure;
use futures::FutureExt;

use super::{rate_of_ten, returns};
use crate::support::{Waiter, at_once, paused_runtime};

/// Takes `taken` at 0 ms, and settles to each of `weights` at 30 ms.
async fn settled(taken: usize, weights: &[usize]) -> Vec<(u64, usize)> {
    let (rate, clock) = rate_of_ten();
    let mut permit = at_once(&rate, taken).unwrap();
    clock.until(30).await;
    weights.iter().for_each(|&weight| permit.settle(&rate, weight));
    drop(permit);
    returns(&rate, &clock).await
}

#[tokio::test(start_paused = true)]
async fn a_debt_that_there_is_room_for_comes_back_a_period_from_now() {
    assert_eq!(settled(4, &[10]).await, [(30, 10), (100, 6), (130, 0)]);
    assert_eq!(settled(0, &[3]).await, [(30, 3), (130, 0)]);
}

#[tokio::test(start_paused = true)]
async fn a_debt_is_out_from_now_and_comes_back_a_period_after_there_is_room_for_it() {
    assert_eq!(settled(4, &[11]).await, [(30, 11), (100, 7), (200, 0)]);
    assert_eq!(settled(10, &[20, 25]).await, [(30, 25), (100, 15), (200, 5), (300, 0)]);
}

#[tokio::test(start_paused = true)]
async fn a_debt_over_the_capacity_comes_back_later_in_proportion() {
    assert_eq!(settled(4, &[29]).await, [(30, 29), (100, 25), (350, 0)]);
}

#[tokio::test(start_paused = true)]
async fn a_debt_can_be_taken_back_in_whole_or_in_part() {
    assert_eq!(settled(4, &[29, 4]).await, [(30, 4), (100, 0)]);
    assert_eq!(settled(4, &[8, 29, 1]).await, [(30, 1), (100, 0)]);
    assert_eq!(settled(4, &[29, 12]).await, [(30, 12), (100, 8), (200, 0)]);
    assert_eq!(settled(4, &[usize::MAX, 4]).await, [(30, 4), (100, 0)]);
}

#[tokio::test(start_paused = true)]
async fn a_debt_after_the_charge_has_come_back_is_only_the_difference() {
    let (rate, clock) = rate_of_ten();
    let mut permit = at_once(&rate, 6).unwrap();
    clock.until(250).await;
    permit.settle(&rate, 8);
    assert_eq!(returns(&rate, &clock).await, [(250, 2), (350, 0)]);
}

#[tokio::test(start_paused = true)]
async fn a_debt_keeps_its_time_when_room_comes_sooner() {
    let (rate, clock) = rate_of_ten();
    let [mut debtor, mut other] = [2, 8].map(|weight| at_once(&rate, weight).unwrap());
    debtor.settle(&rate, 5);
    other.settle(&rate, 0);
    assert_eq!(returns(&rate, &clock).await, [(0, 5), (100, 3), (200, 0)]);
}

#[tokio::test(start_paused = true)]
async fn charges_that_come_back_before_an_older_debt_keep_their_own_times() {
    let (rate, clock) = rate_of_ten();
    at_once(&rate, 4).unwrap().settle(&rate, 11);
    rate.set_capacity(20);
    clock.until(30).await;
    drop([1, 2].map(|weight| at_once(&rate, weight).unwrap()));
    assert_eq!(returns(&rate, &clock).await, [(30, 14), (100, 10), (130, 7), (200, 0)]);
}

#[tokio::test(start_paused = true)]
async fn a_debt_holds_up_a_sleeper_that_had_set_its_timer() {
    let (rate, clock) = rate_of_ten();
    let mut permit = at_once(&rate, 10).unwrap();
    let sleeper = Waiter::in_line(&rate, 5);
    permit.settle(&rate, 16);
    assert_eq!(clock.time_of(sleeper.0).await, 200);
}

#[tokio::test(start_paused = true)]
async fn under_a_capacity_of_0_a_debt_is_not_stretched() {
    let (rate, clock) = rate_of_ten();
    let mut permit = at_once(&rate, 4).unwrap();
    rate.set_capacity(0);
    permit.settle(&rate, usize::MAX);
    assert_eq!(returns(&rate, &clock).await, [(0, usize::MAX), (100, usize::MAX - 4), (200, 0)]);
}

#[tokio::test(start_paused = true)]
async fn the_largest_debts_close_the_rate_until_they_are_taken_back() {
    let (rate, clock) = rate_of_ten();
    let mut permits = [1; 5].map(|weight| at_once(&rate, weight).unwrap());
    permits.iter_mut().for_each(|permit| permit.settle(&rate, usize::MAX));
    let mut sleeper = Waiter::in_line(&rate, 10);
    clock.until(1_000_000).await;
    assert!(rate.in_use() == usize::MAX && sleeper.poll().is_none());
    permits.iter_mut().for_each(|permit| permit.settle(&rate, 1));
    assert_eq!((rate.in_use(), sleeper.wakes()), (0, 1));
    assert!(sleeper.poll().is_some());
}

#[test]
fn a_permit_that_is_raised_for_ever_keeps_only_what_is_still_out() {
    let runtime = paused_runtime();
    let most_bytes = |raises| {
        let raise = async {
            let (rate, clock) = rate_of_ten();
            let mut permit = rate.acquire(1).now_or_never().unwrap();
            for weight in 2..raises {
                clock.until(clock.now() + 20).await;
                permit.settle(&rate, weight);
            }
            assert_eq!(rate.in_use(), 5);
        };
        measure(|| runtime.block_on(raise)).bytes_max
    };
    assert!(most_bytes(100) >= most_bytes(1000));
}

#[test]
fn the_starts_of_one_millisecond_share_their_room_also_before_a_debt() {
    let starts = async {
        let (rate, _clock) = rate_of_ten();
        at_once(&rate, 1).unwrap().settle(&rate, 50);
        rate.set_capacity(1000);
        for _ in 0..500 {
            tokio::time::advance(std::time::Duration::from_micros(1)).await;
            drop(rate.acquire(1).await);
        }
    };
    let runtime = paused_runtime();
    let used = measure(|| runtime.block_on(starts));
    assert!(used.bytes_max < 4000, "{used:?}");
}
