//! An item starts with the weights that it has after its last merge.

use futures_inflight::{KeyedLimit, SharedLimit};

use super::{Feed, Sent, newest};
use crate::support::{Boxing, Rig, Task, Waiter, at_once};
use crate::withdrawing::{Log, Running, numbers};

/// A window in which each item is its own weight, under a common limit of 10 or under its key's.
fn weighed(rig: &Rig, per_key: bool) -> (Feed<usize>, SharedLimit, Running<usize, usize>) {
    let ((feed, source), limits) = (Feed::new(), KeyedLimit::new(|(): &()| SharedLimit::new(10)));
    let schedule = source.boxed_schedule(rig.maker()).limit_per_key(9, |_| ()).coalesce(newest);
    let schedule = match per_key {
        true => schedule.limit_weighted_per_key(&limits, |&item| item),
        false => schedule.limit_weighted(&limits.get(&()), |&item| item),
    };
    (feed, limits.get(&()), schedule.buffer_completed(9))
}

#[test]
fn an_item_that_a_merge_makes_light_enough_starts_at_once() {
    for (per_key, pushes) in [(false, false), (false, true), (true, false), (true, true)] {
        let (rig, task) = (Rig::default(), Task::new());
        let (feed, limit, mut window) = weighed(&rig, per_key);
        let _held = at_once(&limit, 5);
        feed.send([7]);
        task.idle(&mut window);
        if pushes {
            window.push(3)
        } else {
            feed.send([3])
        }
        assert_ne!(task.wakes(), 0);
        task.idle(&mut window);
        assert_eq!((rig.made(), limit.in_use(), limit.waiters()), (vec![3], 8, 0));
    }
}

#[test]
fn an_item_that_grows_after_its_wake_waits_for_its_new_weight_in_its_old_place() {
    for per_key in [false, true] {
        let (rig, task) = (Rig::default(), Task::new());
        let (feed, limit, mut window) = weighed(&rig, per_key);
        let (first, second) = (at_once(&limit, 5), at_once(&limit, 5));
        feed.send([3]);
        task.idle(&mut window);
        let mut rival = Waiter::in_line(&limit, 4);
        drop(first);
        feed.send([8]);
        task.idle(&mut window);
        assert_eq!((rig.made(), rival.poll().is_none()), (vec![], true), "per key: {per_key}");
        drop(second);
        assert_ne!(task.wakes(), 0);
        task.idle(&mut window);
        assert_eq!((rig.made(), limit.in_use()), (vec![8], 8));
    }
}

#[test]
fn an_item_that_outgrows_the_capacity_goes_alone() {
    for per_key in [false, true] {
        let (rig, task) = (Rig::default(), Task::new());
        let (feed, limit, mut window) = weighed(&rig, per_key);
        let held = at_once(&limit, 5);
        for item in [7, 30] {
            feed.send([item]);
            task.idle(&mut window);
        }
        drop(held);
        task.idle(&mut window);
        feed.send([1]);
        task.idle(&mut window);
        assert_eq!((rig.made(), limit.in_use()), (vec![30], 30));
    }
}

#[test]
fn memory_is_charged_by_the_merged_item() {
    let (rig, task) = (Rig::default(), Task::new());
    let schedule = numbers(&rig, [5]).coalesce(newest).limit_memory(10, |&item| item);
    let mut window = schedule.buffer_ordered(9);
    for item in [7, 4, 2, 1] {
        task.idle(&mut window);
        window.push(item);
    }
    task.idle(&mut window);
    assert_eq!(rig.made(), [5, 4, 1]);
}

#[test]
fn an_item_that_no_merge_has_touched_is_not_weighed_again() {
    let (rig, task, weighed, paused) =
        (Rig::default(), Task::new(), Log::default(), SharedLimit::new(0));
    let log = weighed.clone();
    let schedule = numbers(&rig, [5]).coalesce(newest);
    let schedule = schedule.limit_weighted(&paused, move |&item| (log.add(item), item).1);
    let mut window = schedule.buffer_completed(1);
    task.idle(&mut window);
    paused.set_capacity(5);
    task.idle(&mut window);
    assert_eq!((rig.made(), weighed.all()), (vec![5], vec![5]));
}

#[test]
fn a_batch_that_trickles_in_behind_a_limit_is_weighed_a_few_times_and_charged_in_full() {
    for wait in ["common", "key", "memory"] {
        let (rig, task, sent, weighed) =
            (Rig::default(), Task::new(), Sent::default(), Log::default());
        let (feed, source) = Feed::new();
        let (log, limits) = (weighed.clone(), KeyedLimit::new(|(): &()| SharedLimit::new(100)));
        let weight = move |batch: &Vec<usize>| (log.add(batch.len()), batch.len()).1;
        let schedule = sent.schedule(source, 100, rig.maker()).limit_per_key(9, |_| ());
        let schedule = match wait {
            "common" => schedule.limit_weighted(&limits.get(&()), weight),
            "key" => schedule.limit_weighted_per_key(&limits, weight),
            _ => schedule.limit_memory(100, weight),
        };
        let mut window = schedule.buffer_completed(9);
        feed.send(0..100);
        for value in 100..160 {
            feed.send([value]);
            task.idle(&mut window);
        }
        rig.succeed([0]);
        task.take(&mut window);
        assert_eq!(sent.all(), [Vec::from_iter(0..100), Vec::from_iter(100..160)]);
        assert_eq!(weighed.all(), [100, 1, 60], "{wait}");
        assert_eq!(limits.get(&()).in_use(), if wait == "memory" { 0 } else { 60 });
    }
}

#[test]
fn a_batch_that_a_drain_starts_to_close_a_gap_is_charged_for_all_that_went_into_it() {
    let (rig, task, sent, (feed, source)) =
        (Rig::default(), Task::new(), Sent::default(), Feed::new());
    let limits = KeyedLimit::new(|_: &usize| SharedLimit::new(10));
    let held = at_once(&limits.get(&1), 10);
    let schedule = sent.schedule(source, 9, rig.maker()).limit_per_key(1, super::tens_of_batch);
    let schedule = schedule.limit_weighted_per_key(&limits, Vec::len);
    let mut window = schedule.buffer_ordered(9).drain_when(|_| true);
    rig.succeed([20]);
    for value in [10, 11, 12, 20] {
        feed.send([value]);
        task.idle(&mut window);
    }
    drop(held);
    task.idle(&mut window);
    assert_eq!((sent.all(), limits.get(&1).in_use()), (vec![vec![20], vec![10, 11, 12]], 3));
}
