//! What a withdrawal does to the window's place in the line of a shared limit, or of a key's.

use futures_inflight::{End, KeyedLimit, Permit, SharedLimit};

use super::{Log, Running, numbers};
use crate::support::{Rig, Task, Waiter, at_once, tens};

/// A window that waits first in a line, with a rival behind it. Each item weighs its last digit.
struct Queued {
    rig: Rig,
    task: Task,
    stale: Log<usize>,
    limit: SharedLimit,
    window: Running<usize, usize>,
    rival: Waiter,
}

/// The line is that of key 1, or a common one. The permit holds `held` of its capacity of 5.
fn queued(per_key: bool, items: &[usize], held: usize) -> (Queued, Permit) {
    let (rig, task, stale) = (Rig::default(), Task::new(), Log::default());
    let limits = KeyedLimit::new(|_: &usize| SharedLimit::new(5));
    let limit = limits.get(&1);
    let permit = at_once(&limit, held).unwrap();
    let schedule = numbers(&rig, []).skip_when(stale.has()).limit_per_key(9, tens);
    let schedule = match per_key {
        true => schedule.limit_weighted_per_key(&limits, |item| item % 10),
        false => schedule.limit_weighted(&limit, |item| item % 10),
    };
    let mut window = schedule.buffer_completed(9);
    window.extend(items.iter().copied());
    task.idle(&mut window);
    let rival = Waiter::in_line(&limit, 2);
    assert_eq!(limit.waiters(), 2);
    (Queued { rig, task, stale, limit, window, rival }, permit)
}

#[test]
fn a_window_that_skips_an_item_is_still_ahead_of_later_waiters() {
    for per_key in [false, true] {
        let (mut q, permit) = queued(per_key, &[15, 13, 14], 5);
        [15, 13].into_iter().for_each(|item| q.stale.add(item));
        drop(permit);
        q.task.idle(&mut q.window);
        assert_eq!((q.rig.made(), q.limit.in_use()), (vec![14], 4), "per key: {per_key}");
        assert!(q.rival.poll().is_none());
    }
}

#[test]
fn a_window_whose_item_is_taken_is_still_ahead_of_later_waiters() {
    for per_key in [false, true] {
        let (mut q, permit) = queued(per_key, &[15, 14], 5);
        assert_eq!(q.window.take_waiting(|&item| item == 15), [15]);
        q.task.idle(&mut q.window);
        drop(permit);
        assert!(q.rival.poll().is_none(), "per key: {per_key}");
        q.task.idle(&mut q.window);
        assert_eq!((q.rig.made(), q.limit.in_use()), (vec![14], 4));
    }
}

#[test]
fn skipping_the_last_item_passes_the_capacity_on() {
    for per_key in [false, true] {
        let (mut q, permit) = queued(per_key, &[15], 5);
        q.stale.add(15);
        drop(permit);
        assert_eq!(q.task.rest(&mut q.window), []);
        assert_eq!((q.rival.wakes(), q.limit.waiters(), q.limit.in_use()), (1, 1, 0));
        assert!(q.rival.poll().is_some());
    }
}

#[test]
fn taking_the_last_item_frees_what_was_reserved_for_it_without_a_poll() {
    for per_key in [false, true] {
        let (mut q, _permit) = queued(per_key, &[15], 3);
        assert_eq!(q.window.take_waiting(|_| true), [15]);
        assert_eq!((q.rival.wakes(), q.limit.waiters()), (1, 1), "per key: {per_key}");
        assert!(q.rival.poll().is_some());
        assert_ne!(q.task.wakes(), 0);
        assert_eq!(q.task.rest(&mut q.window), []);
        assert_eq!(q.window.report().end, Some(End::Exhausted));
    }
}

#[test]
fn a_light_item_starts_as_soon_as_the_heavy_one_before_it_is_taken() {
    for per_key in [false, true] {
        let (mut q, _permit) = queued(per_key, &[15, 11], 4);
        assert_eq!(q.window.take_waiting(|&item| item == 15), [15]);
        assert_ne!(q.task.wakes(), 0);
        q.task.idle(&mut q.window);
        assert_eq!((q.rig.made(), q.limit.in_use()), (vec![11], 5), "per key: {per_key}");
    }
}

#[test]
fn an_item_can_be_taken_between_the_wake_for_its_limit_and_the_poll() {
    for per_key in [false, true] {
        let (mut q, permit) = queued(per_key, &[15, 21], 5);
        drop(permit);
        assert_eq!(q.window.take_waiting(|&item| item == 15), [15]);
        assert!(q.rival.poll().is_some(), "per key: {per_key}");
        q.task.idle(&mut q.window);
        assert_eq!((q.rig.made(), q.limit.waiters()), (vec![21], 0));
    }
}
