//! Every interleaving of the races in a shared limit, checked by loom.
//!
//! A lost wake leaves a waiter parked for good, which loom reports as a deadlock.

use std::pin::Pin;
use std::task::{Context, Waker};

use loom::thread;

use super::{Acquire, Claim, Permit, Place, SharedLimit};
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
        let (claims, mut place) =
            (limits.map(|limit| Claim { limit, weight: 1 }), Place::default());
        block_on(std::future::poll_fn(|cx| {
            if place.take(&claims, Some(cx.waker())).is_ok() {
                std::task::Poll::Ready(())
            } else {
                std::task::Poll::Pending
            }
        }));
        assert!(claims.iter().all(|claim| claim.limit.in_use() == 1));
        drop(claims.map(Permit));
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
