//! Every interleaving of a key's turn with its window, checked by loom.
//!
//! A lost wake, or a turn that an absent window keeps, leaves a thread parked for good, which loom reports
//! as a deadlock.

use futures::{FutureExt, Stream, StreamExt, future, stream};
use loom::thread;

use crate::loom_support::block_on;
use crate::{InflightExt, KeyedLimit, SharedLimit};

/// Each item is its own key, and that of item 0 is taken until another thread gives it back.
fn contested(items: &'static [u8]) -> (impl Stream<Item = u8> + Unpin, SharedLimit) {
    let limits = KeyedLimit::new(|_: &u8| SharedLimit::new(1));
    let limit = limits.get(&0);
    let permit = block_on(limit.acquire(1));
    thread::spawn(|| drop(permit));
    let schedule =
        stream::iter(items.iter().copied()).schedule(future::ready).limit_per_key(1, |&item| item);
    (schedule.limit_shared_per_key(&limits).buffer_completed(1), limit)
}

#[test]
fn the_turn_of_a_key_races_with_a_window_that_goes_to_sleep() {
    loom::model(|| assert_eq!(block_on(contested(&[0]).0.count()), 1));
}

#[test]
fn the_turn_of_a_key_races_with_a_handover_and_a_loop_body_that_acquires() {
    loom::model(|| {
        let (mut window, limit) = contested(&[0, 1]);
        while block_on(window.next()).is_some() {
            drop(block_on(limit.acquire(1)));
        }
        assert_eq!((limit.in_use(), limit.waiters()), (0, 0));
    });
}

#[test]
fn the_turn_of_a_key_races_with_a_window_that_leaves_and_comes_back() {
    loom::model(|| assert_eq!(block_on(contested(&[0, 1, 2]).0.count()), 3));
}

#[test]
fn the_turn_of_a_key_races_with_the_drop_of_its_window() {
    loom::model(|| {
        let (mut window, limit) = contested(&[0]);
        window.next().now_or_never();
        drop(window);
        let _permit = block_on(limit.acquire(1));
        assert_eq!((limit.in_use(), limit.waiters()), (1, 0));
    });
}
