//! The line of a shared limit, seen through `acquire`.

use std::sync::Arc;
use std::task::{Context, Wake, Waker};

use futures::FutureExt;
use futures_inflight::{Acquire, SharedLimit};

use crate::support::{Task, Waiter, at_once, panic_message};

#[test]
fn a_release_wakes_only_those_that_it_can_serve() {
    let limit = SharedLimit::new(4);
    let [first, _second] = [3, 1].map(|weight| at_once(&limit, weight).unwrap());
    let mut line = [1, 2, 1, 1].map(|weight| Waiter::in_line(&limit, weight));
    drop(first);
    assert_eq!((line.each_ref().map(Waiter::wakes), limit.in_use()), ([1, 1, 0, 0], 1));
    let permits = [3, 2, 1, 0].map(|at| line[at].poll());
    assert_eq!(permits.each_ref().map(Option::is_some), [false, false, true, true]);
    assert_eq!((limit.in_use(), line[0].1.wakers_held()), (4, 0));
}

#[test]
fn nobody_takes_what_an_earlier_waiter_needs_but_the_rest_is_free() {
    let limit = SharedLimit::new(10);
    let held = at_once(&limit, 5).unwrap();
    let _never_polled_again = Waiter::in_line(&limit, 6);
    assert!(at_once(&limit, 1).is_none());
    assert!(at_once(&limit, 0).is_some(), "it takes nothing from anybody");
    drop(held);
    assert!(at_once(&limit, 5).is_none() && at_once(&limit, 4).is_some());
}

#[test]
fn a_waiter_that_is_dropped_passes_its_turn_on() {
    let limit = SharedLimit::new(1);
    let held = at_once(&limit, 1).unwrap();
    let [first, mut second] = [1, 1].map(|weight| Waiter::in_line(&limit, weight));
    drop((held, first));
    assert_eq!((second.wakes(), limit.in_use()), (1, 0));
    assert!(second.poll().is_some());
}

#[test]
fn the_latest_waker_is_the_one_that_is_woken() {
    let limit = SharedLimit::new(0);
    let mut waiter = Waiter::in_line(&limit, 1);
    let earlier = std::mem::replace(&mut waiter.1, Task::new());
    assert!(waiter.poll().is_none());
    limit.set_capacity(1);
    assert_eq!((earlier.wakes(), waiter.wakes()), (0, 1));
}

#[test]
fn a_weight_beyond_the_capacity_goes_alone_and_is_not_starved() {
    for capacity in [3, usize::MAX - 1] {
        let limit = SharedLimit::new(capacity);
        let held = at_once(&limit, 1).unwrap();
        let mut line = [usize::MAX, usize::MAX, 1].map(|weight| Waiter::in_line(&limit, weight));
        drop(held);
        for (at, weight) in [usize::MAX, usize::MAX, 1].into_iter().enumerate() {
            let _permit = line[at].poll().unwrap();
            assert_eq!(limit.in_use(), weight);
            assert!(line[at + 1..].iter_mut().all(|later| later.poll().is_none()));
        }
    }
}

#[test]
fn a_lower_capacity_takes_back_what_was_reserved_and_0_pauses_every_weight() {
    let limit = SharedLimit::new(0);
    let mut line = [0, 2, 2].map(|weight| Waiter::in_line(&limit, weight));
    limit.set_capacity(4);
    assert_eq!(limit.update_capacity(|capacity| capacity - 1), 3);
    assert!(line[2].poll().is_none());
    let held = line[1].poll().unwrap();
    limit.set_capacity(1);
    assert!(line[0].poll().is_none(), "more than the capacity is in use");
    drop(held);
    let shown = "SharedLimit { capacity: 1, in_use: 0, waiters: 2, reserved: 2 }";
    assert_eq!(format!("{limit:?}"), shown);
    assert_eq!(format!("{:?}", line[0].poll().unwrap()), "Permit { weight: 0, .. }");
    assert_eq!(format!("{:?}", line[0].0), "Acquire { .. }");
    assert!(panic_message(|| line[0].poll()).contains("call `acquire`"));
}

#[test]
fn a_panic_in_update_capacity_leaves_the_limit_usable() {
    let limit = SharedLimit::new(2);
    panic_message(|| limit.update_capacity(|_| panic!("broken")));
    assert!(limit.capacity() == 2 && at_once(&limit, 2).is_some());
}

/// Each of these would deadlock under the lock.
#[test]
fn a_waker_may_use_the_limit_when_it_is_woken_or_dropped() {
    struct Nosy(SharedLimit, Arc<()>);

    impl Wake for Nosy {
        fn wake(self: Arc<Self>) {
            self.0.set_capacity(2);
        }
    }

    impl Drop for Nosy {
        fn drop(&mut self) {
            assert!(self.0.in_use() <= 2 && Arc::strong_count(&self.1) > 1);
        }
    }

    let (limit, alive) = (SharedLimit::new(0), Arc::new(()));
    let poll = |acquire: &mut Acquire| {
        let waker = Waker::from(Arc::new(Nosy(limit.clone(), alive.clone())));
        acquire.poll_unpin(&mut Context::from_waker(&waker)).is_ready()
    };
    let [mut kept, mut dropped] = [2, 2].map(|weight| limit.acquire(weight));
    assert!(!poll(&mut kept) && !poll(&mut kept) && !poll(&mut dropped));
    drop(dropped);
    limit.set_capacity(1);
    assert!(poll(&mut kept));
    assert_eq!((limit.capacity(), Arc::strong_count(&alive)), (2, 1));
}

#[test]
fn debug_names_no_waiters_if_there_are_none() {
    assert_eq!(format!("{:?}", SharedLimit::new(2)), "SharedLimit { capacity: 2, in_use: 0 }");
}

#[test]
fn a_crowd_that_was_served_leaves_no_room_behind() {
    let limit = SharedLimit::new(0);
    let used = allocation_counter::measure(|| {
        let crowd = Vec::from_iter((0..200).map(|_| Waiter::in_line(&limit, 1)));
        limit.set_capacity(200);
        assert!(crowd.into_iter().all(|mut waiter| waiter.poll().is_some()));
    });
    assert!(used.bytes_current < 4000, "{used:?}");
}
