//! When `skip_when` is asked, and what a skipped item is spared.

use futures::{Stream, future};
use futures_inflight::{End, SharedLimit};

use super::{Log, Maker, either_order, finished, numbers, oks, quick};
use crate::support::{Fault, Rig, Task, at_once, tens};

#[test]
fn a_skipped_item_has_no_job_and_no_outcome_and_counts_as_withdrawn() {
    for is_ordered in [false, true] {
        let rig = Rig::default();
        rig.succeed(0..7);
        let schedule = numbers(&rig, 0..7).skip_when(|item| item % 3 == 0);
        let mut outcomes = either_order!(schedule, is_ordered, 2).outcomes();
        let expected = [1, 2, 4, 5].map(|item| finished(item, item));
        assert_eq!(Task::new().rest(&mut outcomes), expected);
        let report = outcomes.report();
        assert_eq!((report.started, report.finished, report.withdrawn), (4, 4, 3));
        assert_eq!((report.waiting, report.end), (0, Some(End::Exhausted)));
        assert_eq!(rig.made(), [1, 2, 4, 5]);
    }
}

#[test]
fn an_item_is_asked_about_when_its_slot_is_free_and_not_when_it_arrives() {
    let (rig, task, stale) = (Rig::default(), Task::new(), Log::default());
    let mut window = numbers(&rig, []).skip_when(stale.has()).buffer_completed(1);
    window.extend(0..4);
    task.idle(&mut window);
    [0, 1, 2].into_iter().for_each(|item| stale.add(item));
    task.idle(&mut window);
    assert_eq!((window.report().waiting, window.report().withdrawn), (3, 0));
    rig.succeed([0, 3]);
    assert_eq!(task.rest(&mut window), oks([0, 3]), "a job that runs is not taken back");
    assert_eq!(window.report().withdrawn, 2);
}

#[test]
fn an_item_that_goes_stale_while_it_waits_for_a_limit_does_not_start() {
    let (task, stale, limit) = (Task::new(), Log::default(), SharedLimit::new(1));
    let held = at_once(&limit, 1);
    let mut window = quick(0..2).skip_when(stale.has()).limit_shared(&limit).buffer_completed(4);
    task.idle(&mut window);
    stale.add(0);
    assert_eq!((task.wakes(), window.report().waiting), (0, 1));
    drop(held);
    assert_eq!(task.rest(&mut window), oks([1]));
}

#[test]
fn an_item_behind_a_busy_key_is_asked_about_when_the_key_is_free_and_does_not_keep_it() {
    let (rig, task, stale) = (Rig::default(), Task::new(), Log::default());
    let schedule = numbers(&rig, [10, 11, 12, 13, 20]).limit_per_key(1, tens);
    let mut window = schedule.skip_when(stale.has()).buffer_completed(4);
    task.idle(&mut window);
    [11, 12].into_iter().for_each(|item| stale.add(item));
    rig.succeed([10]);
    assert_eq!((task.take(&mut window), rig.made()), (oks([10]), vec![10, 20, 13]));
}

#[test]
fn a_stale_item_needs_neither_memory_nor_shared_capacity_to_be_dropped() {
    let (rig, task, limit) = (Rig::default(), Task::new(), SharedLimit::new(10));
    let schedule = numbers(&rig, [4, 9, 5, 8]).skip_when(|&item| item > 5);
    let schedule = schedule.limit_memory(10, |&item| item).limit_weighted(&limit, |&item| item);
    let mut window = schedule.buffer_completed(3);
    task.idle(&mut window);
    assert_eq!((rig.made(), window.report().withdrawn), (vec![4, 5], 2));
    assert_eq!((limit.in_use(), limit.waiters()), (9, 0));
}

#[test]
fn the_item_after_a_skipped_one_is_charged_its_own_weights() {
    let (rig, task, stale) = (Rig::default(), Task::new(), Log::default());
    let limit = SharedLimit::new(10);
    let schedule = numbers(&rig, [4, 9, 3, 2]).skip_when(stale.has());
    let mut window = schedule.limit_weighted(&limit, |&item| item).buffer_completed(9);
    task.idle(&mut window);
    stale.add(9);
    task.idle(&mut window);
    assert_eq!((rig.made(), limit.in_use()), (vec![4, 3, 2], 9));
}

#[test]
fn items_are_asked_about_by_priority() {
    let asked = Log::default();
    let log = asked.clone();
    let schedule = quick([1, 4, 2, 3]).priority(|&item| item as _);
    let mut window =
        schedule.skip_when(move |&item| (log.add(item), item % 2 == 0).1).buffer_completed(1);
    assert_eq!((Task::new().rest(&mut window), asked.all()), (oks([3, 1]), vec![4, 3, 2, 1]));
}

#[test]
fn nothing_is_skipped_after_a_trigger() {
    let schedule = quick([]).skip_when(|_| true);
    let mut window = schedule.buffer_completed(1).drain_on(future::ready(()));
    window.extend([1, 2]);
    assert_eq!((Task::new().rest(&mut window), window.report().withdrawn), (vec![], 0));
    assert_eq!(window.into_waiting(), [1, 2]);
}

#[test]
fn size_hint_promises_no_item_that_may_be_skipped() {
    for is_ordered in [false, true] {
        let mut window = either_order!(quick(0..5).skip_when(|&item| item > 1), is_ordered, 1);
        window.push(9);
        assert_eq!(window.size_hint(), (0, None));
        assert_eq!(Task::new().rest(&mut window), oks([0, 1]));
        assert_eq!(window.size_hint(), (0, Some(0)));
    }
}

#[test]
fn each_stage_skips_for_itself_and_an_earlier_error_is_not_asked_about() {
    for is_ordered in [false, true] {
        let rig = Rig::default();
        rig.succeed(0..8);
        rig.fail(3);
        let first = numbers(&rig, 0..8).skip_when(|&item| item == 1).buffer_ordered(1);
        let job: Maker<usize> = Box::new(|item| Box::pin(future::ok(item)));
        let second = first.stage(job).skip_when(|item| (2..=5).contains(item));
        let mut window = either_order!(second, is_ordered, 1);
        assert_eq!(Task::new().take(&mut window), [Ok(0), Err(Fault::Job(3)), Ok(6), Ok(7)]);
        assert_eq!((window.report().withdrawn, window.report().end), (3, Some(End::Exhausted)));
    }
}
