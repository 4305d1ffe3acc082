//! Every interleaving of the races in a shared limit, checked by loom.
//!
//! A lost wake leaves a waiter parked for good, which loom reports as a deadlock.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Waker};

use futures::FutureExt;
use loom::sync::atomic::AtomicU32;
use loom::thread;

use super::{Acquire, Claim, KeyedLimit, Permit, Place, SharedLimit, Turn};
use crate::loom_support::block_on;

fn held(limit: &SharedLimit, weight: usize) -> Permit {
    block_on(limit.acquire(weight))
}

fn in_line(limit: &SharedLimit, weight: usize) -> Acquire {
    let mut acquire = limit.acquire(weight);
    assert!(Pin::new(&mut acquire).poll(&mut Context::from_waker(Waker::noop())).is_pending());
    acquire
}

#[test]
fn a_release_races_with_two_that_join_the_line() {
    loom::model(|| {
        let limit = SharedLimit::new(1);
        let (permit, other) = (held(&limit, 1), limit.clone());
        let threads =
            [thread::spawn(|| drop(permit)), thread::spawn(move || drop(held(&other, 1)))];
        let permit = held(&limit, 1);
        assert_eq!(limit.in_use(), 1);
        drop(permit);
        threads.into_iter().for_each(|thread| thread.join().unwrap());
        assert_eq!(limit.in_use(), 0);
    });
}

#[test]
fn a_dropped_waiter_races_with_its_wake() {
    loom::model(|| {
        let limit = SharedLimit::new(1);
        let (permit, first) = (held(&limit, 1), in_line(&limit, 1));
        thread::spawn(|| drop(permit));
        thread::spawn(|| drop(first));
        let _permit = held(&limit, 1);
        assert_eq!(limit.in_use(), 1);
    });
}

#[test]
fn a_pause_races_with_a_release_and_a_dropped_waiter() {
    loom::model(|| {
        let limit = SharedLimit::new(2);
        let (permit, first, other) = (held(&limit, 2), in_line(&limit, 2), limit.clone());
        thread::spawn(|| drop(permit));
        thread::spawn(|| drop(first));
        thread::spawn(move || {
            other.set_capacity(0);
            let paused_at = other.in_use();
            assert!(
                matches!((paused_at, other.in_use()), (1, _) | (_, 0 | 2)),
                "a start in a pause"
            );
            other.set_capacity(1);
        });
        let _permit = held(&limit, 1);
        assert_eq!(limit.in_use(), 1);
    });
}

#[test]
fn opposite_orders_of_naming_race_with_a_change_of_capacity() {
    fn take_both(limits: [SharedLimit; 2]) {
        let (mut claims, mut place) = (limits.map(|limit| Claim::new(limit, 1)), Place::default());
        block_on(std::future::poll_fn(|cx| {
            if place.take(&mut claims, Some(cx.waker()), &mut Turn::Due).is_ok() {
                std::task::Poll::Ready(())
            } else {
                std::task::Poll::Pending
            }
        }));
        assert!(claims.iter().all(|claim| claim.limit.in_use() == 1));
        drop(Permit::new(claims.into_iter().collect()));
    }

    // Locks are taken in the order of addresses, which must be the same in every run.
    loom::model(|| {
        let mut limits = [1, 1].map(SharedLimit::new);
        limits.sort_by_key(SharedLimit::id);
        limits[1].set_capacity(0);
        let (reversed, paused) = ([limits[1].clone(), limits[0].clone()], limits[1].clone());
        thread::spawn(|| take_both(reversed));
        thread::spawn(move || paused.set_capacity(1));
        take_both(limits);
    });
}

#[test]
fn two_takers_of_an_open_tally_race_with_a_look_under_the_lock() {
    loom::model(|| {
        let (limit, inside) = (SharedLimit::new(1), Arc::new(AtomicU32::new(0)));
        assert_eq!(limit.in_use(), 0);
        let [take, take_too] = [(); 2].map(|()| {
            let (limit, inside) = (limit.clone(), inside.clone());
            move || {
                let _permit = held(&limit, 1);
                inside.store(inside.load(Relaxed) + 1, Relaxed);
            }
        });
        let other = limit.clone();
        let threads = [thread::spawn(take), thread::spawn(move || assert!(other.in_use() <= 1))];
        take_too();
        threads.into_iter().for_each(|thread| thread.join().unwrap());
        assert_eq!((inside.load(Relaxed), limit.in_use()), (2, 0));
    });
}

#[test]
fn an_urgent_acquire_races_with_the_release_that_its_senior_waits_for() {
    loom::model(|| {
        let limit = SharedLimit::new(1);
        let (permit, mut senior) = (held(&limit, 1), in_line(&limit, 1));
        thread::spawn(|| drop(permit));
        let urgent = block_on(limit.acquire(1).urgent());
        assert!((&mut senior).now_or_never().is_none());
        thread::spawn(|| drop(urgent));
        let _permit = block_on(senior);
        assert_eq!((limit.in_use(), limit.waiters()), (1, 0));
    });
}

#[test]
fn a_settle_races_with_one_that_joins_the_line_and_with_a_release() {
    loom::model(|| {
        let limit = SharedLimit::new(3);
        let (mut permit, other, theirs) = (held(&limit, 2), held(&limit, 1), limit.clone());
        let settler = thread::spawn(move || (permit.settle(&theirs, 1), permit).1);
        thread::spawn(|| drop(other));
        let _own = held(&limit, 2);
        let _settled = settler.join().unwrap();
        assert_eq!(limit.in_use(), 3);
    });
}

#[test]
fn two_threads_that_bring_a_key_at_once_get_the_same_limit() {
    loom::model(|| {
        let limits = KeyedLimit::new(|_: &u8| SharedLimit::new(1));
        let theirs = limits.clone();
        let other = thread::spawn(move || theirs.get(&0));
        let own = limits.get(&0);
        assert_eq!(other.join().unwrap().id(), own.id());
    });
}

const KEYS_TO_SWEEP: usize = 64;

/// Key 0 is as good as new, and the next new key looks for those to forget.
fn about_to_forget() -> KeyedLimit<usize> {
    let limits = KeyedLimit::new(|_| SharedLimit::new(1));
    (0..KEYS_TO_SWEEP).for_each(|key| drop(limits.get(&key)));
    limits
}

#[test]
fn forgetting_races_with_two_gets_that_must_find_the_same_limit() {
    let mut model = loom::model::Builder::new();
    model.max_branches = 10_000;
    model.check(|| {
        let limits = about_to_forget();
        let get = |key| {
            let limits = limits.clone();
            thread::spawn(move || limits.get(&key))
        };
        let (sweeper, other) = (get(KEYS_TO_SWEEP), get(0));
        let own = limits.get(&0);
        sweeper.join().unwrap();
        assert!(format!("{limits:?}").contains("keys: 2,"), "the others are forgotten");
        assert_eq!([other.join().unwrap().id(), limits.get(&0).id()], [own.id(); 2]);
    });
}

/// Their times never come, so they need no timers, and the real clock does not show.
#[cfg(feature = "tokio")]
mod timed {
    use std::time::Duration;

    use super::*;
    use crate::clock::{self, Instant};

    #[test]
    fn three_threads_race_for_a_rate_of_two() {
        loom::model(|| {
            let rate = SharedLimit::rate(2, Duration::MAX);
            let starts = |rate: SharedLimit| move || rate.acquire(1).now_or_never().is_some();
            let threads = [(); 2].map(|()| thread::spawn(starts(rate.clone())));
            let own = starts(rate.clone())();
            let all = threads.map(|thread| thread.join().unwrap()).into_iter().chain([own]);
            assert_eq!((all.filter(|&has| has).count(), rate.in_use(), rate.waiters()), (2, 2, 0));
        });
    }

    #[test]
    fn a_sleeper_races_with_a_higher_rate_and_a_senior_that_leaves() {
        loom::model(|| {
            let rate = SharedLimit::rate(2, Duration::MAX);
            drop(held(&rate, 2));
            let (senior, other) = (in_line(&rate, 1), rate.clone());
            thread::spawn(|| drop(senior));
            thread::spawn(move || other.set_capacity(3));
            drop(held(&rate, 1));
            assert_eq!(rate.in_use(), 3);
        });
    }

    #[test]
    fn a_refund_races_with_a_sleeper_and_a_senior_that_leaves() {
        loom::model(|| {
            let rate = SharedLimit::rate(2, Duration::MAX);
            let (mut permit, senior, other) = (held(&rate, 2), in_line(&rate, 1), rate.clone());
            thread::spawn(|| drop(senior));
            thread::spawn(move || permit.settle(&other, 1));
            drop(held(&rate, 1));
            assert_eq!(rate.in_use(), 2);
        });
    }

    #[test]
    fn nothing_starts_once_a_pause_has_been_set() {
        loom::model(|| {
            let limit = SharedLimit::new(2);
            let (_permit, other) = (held(&limit, 1), limit.clone());
            let taker = thread::spawn(move || other.acquire(1).now_or_never());
            limit.pause_until(clock::after(Instant::now(), Duration::MAX));
            let at_pause = limit.in_use();
            let taken = taker.join().unwrap();
            assert_eq!(1 + usize::from(taken.is_some()), at_pause);
        });
    }
}
