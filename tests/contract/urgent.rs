//! Urgent acquires, and what a limit shows of its line.

use futures::FutureExt;
use futures_inflight::{InflightExt, SharedLimit};

use crate::support::{Rig, Task, Waiter, assert_panics, at_once, listed};

fn urgent(limit: &SharedLimit, weight: usize) -> Waiter {
    Waiter::of(limit.acquire(weight).urgent())
}

#[test]
fn urgent_acquires_go_before_all_others_in_their_own_order_of_arrival() {
    let limit = SharedLimit::new(1);
    let mut held = at_once(&limit, 1);
    let plain = || Waiter::in_line(&limit, 1);
    let mut line = [plain(), urgent(&limit, 1), plain(), urgent(&limit, 1)].map(Some);
    for next in [1, 3, 0, 2] {
        drop(held.take());
        let mut served = line[next].take().unwrap();
        assert_eq!(served.wakes(), 1);
        assert!(
            line.iter_mut().flatten().all(|other| other.wakes() == 0 && other.poll().is_none())
        );
        held = Some(served.poll().unwrap());
    }
    assert_eq!((limit.in_use(), limit.waiters(), held.is_some()), (1, 0, true));
}

#[test]
fn it_takes_what_was_reserved_for_another_who_is_woken_again_later() {
    let limit = SharedLimit::new(2);
    let held = at_once(&limit, 2);
    let mut plain = Waiter::in_line(&limit, 2);
    drop(held);
    assert!(plain.wakes() == 1 && at_once(&limit, 1).is_none());
    let permit = limit.acquire(1).urgent().now_or_never().unwrap();
    assert!(plain.poll().is_none());
    drop(permit);
    assert!(plain.wakes() == 1 && plain.poll().is_some());
}

#[test]
fn a_heavy_urgent_waiter_takes_back_a_reservation_and_returns_it_when_it_is_dropped() {
    let limit = SharedLimit::new(3);
    let [_kept, released] = [1, 2].map(|weight| at_once(&limit, weight));
    let mut plain = Waiter::in_line(&limit, 1);
    drop(released);
    let heavy = urgent(&limit, 3);
    assert!(plain.poll().is_none());
    assert!(limit.acquire(1).urgent().now_or_never().is_none(), "it waits behind its like");
    assert!(at_once(&limit, 0).is_some(), "it takes nothing from anybody");
    drop(heavy);
    assert!(plain.wakes() == 1 && plain.poll().is_some());
}

#[test]
fn it_obeys_the_capacity_and_does_not_hold_up_a_waiter_of_weight_0() {
    let limit = SharedLimit::new(1);
    let held = at_once(&limit, 1);
    limit.set_capacity(0);
    let mut line = [Waiter::in_line(&limit, 0), urgent(&limit, 1), urgent(&limit, 0)];
    limit.set_capacity(1);
    assert_eq!(line.each_mut().map(|waiter| waiter.poll().is_some()), [true, false, true]);
    drop(held);
    assert!(line[1].poll().is_some());
}

#[test]
fn it_passes_a_window_that_has_been_woken_for_several_limits() {
    let (rig, task, [own, common]) = (Rig::default(), Task::new(), [1, 1].map(SharedLimit::new));
    let held = at_once(&common, 1);
    let schedule = listed([0]).schedule(rig.maker()).limit_shared(&own);
    let mut window = schedule.limit_shared(&common).buffer_completed(1);
    task.idle(&mut window);
    drop(held);
    let permit = own.acquire(1).urgent().now_or_never().unwrap();
    task.idle(&mut window);
    assert!(rig.made().is_empty() && at_once(&common, 1).is_some());
    drop(permit);
    assert_eq!(task.wakes(), 1);
    task.idle(&mut window);
    assert_eq!(rig.made(), [0]);
}

#[test]
fn urgent_panics_once_the_acquire_has_been_polled_and_leaves_the_line() {
    let limit = SharedLimit::new(1);
    let mut served = limit.acquire(1);
    let _permit = (&mut served).now_or_never().unwrap();
    for polled in [served, Waiter::in_line(&limit, 1).0] {
        assert_panics(&["urgent", "polled"], || polled.urgent());
    }
    assert_eq!(limit.waiters(), 0);
}

#[test]
fn waiters_counts_each_window_and_acquire_that_stands_in_line_once() {
    let (rig, task, limit) = (Rig::default(), Task::new(), SharedLimit::new(0));
    let schedule = listed(0..9).schedule(rig.maker()).limit_shared(&limit);
    let (mut window, _unpolled) = (schedule.buffer_completed(9), limit.acquire(1));
    assert_eq!(limit.waiters(), 0);
    let mut line = [Waiter::in_line(&limit, 0), Waiter::in_line(&limit, 1), urgent(&limit, 1)];
    task.idle(&mut window);
    assert!(line.iter_mut().all(|waiter| waiter.poll().is_none()));
    assert_eq!(limit.waiters(), 4);
    window.alongside(async {}).now_or_never().unwrap();
    assert_eq!(limit.waiters(), 3);
    drop(line);
    assert_eq!(limit.waiters(), 0);
}

#[test]
fn debug_shows_the_waiters_and_what_is_reserved_for_them() {
    let limit = SharedLimit::new(5);
    let [_kept, released] = [2, 3].map(|weight| at_once(&limit, weight));
    let _line = [3, 4].map(|weight| Waiter::in_line(&limit, weight));
    drop(released);
    let text = "SharedLimit { capacity: 5, in_use: 2, waiters: 2, reserved: 3 }";
    assert_eq!(format!("{limit:?}"), text);
}
