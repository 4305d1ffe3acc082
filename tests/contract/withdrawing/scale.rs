//! Very many withdrawals take flat memory, and share the thread.

use allocation_counter::measure;
use futures::{StreamExt, stream};

use super::{either_order, numbers, quick};
use crate::support::{Boxing, Fault, Rig, Task};

#[test]
fn endless_skips_yield_and_allocate_nothing_once_warm() {
    for is_ordered in [false, true] {
        let schedule = quick(0..).limit_per_key(1, |&item| item).limit_memory(9, |_| 1);
        // The bound turns a turn that never ends into a failure.
        let schedule = schedule.resumable().skip_when(|&item| item < 100_000);
        let (mut window, task) = (either_order!(schedule, is_ordered, 4), Task::new());
        let mut skip_until = |count| {
            while window.report().withdrawn < count {
                let before = window.report().withdrawn;
                assert!(task.poll(&mut window).is_pending());
                assert_eq!(task.wakes(), 1);
                assert!((1..=1024).contains(&(window.report().withdrawn - before)));
            }
        };
        skip_until(2000);
        assert_eq!(measure(|| skip_until(12_000)).count_total, 0);
    }
}

#[test]
fn skips_of_pushed_items_yield_too() {
    let (mut window, task) = (quick([]).skip_when(|_| true).buffer_ordered(4), Task::new());
    window.extend(0..3000);
    assert!(task.poll(&mut window).is_pending());
    assert!(task.wakes() > 0 && window.report().withdrawn <= 1024);
    assert_eq!((task.take(&mut window), window.report().withdrawn), (vec![], 3000));
}

#[test]
fn a_run_of_skips_behind_a_running_job_takes_no_memory_however_large_the_backlog() {
    let (rig, task) = (Rig::default(), Task::new());
    let schedule = numbers(&rig, 0..=10_000).skip_when(|item| item % 10_000 != 0);
    let mut window =
        schedule.limit_memory(9, |_| 1).resumable().buffer_ordered(2).backlog(usize::MAX);
    let used = measure(|| task.idle(&mut window));
    assert_eq!(rig.made(), [0, 10_000]);
    assert!(used.bytes_max < 10_000, "{used:?}");
}

#[test]
fn items_and_keys_that_come_and_are_taken_behind_a_running_job_leave_nothing() {
    for is_ordered in [false, true] {
        let (rig, task) = (Rig::default(), Task::new());
        let schedule = numbers(&rig, [0]).limit_per_key(1, |&item| item / 2);
        let mut window = either_order!(schedule, is_ordered, 1);
        task.idle(&mut window);
        let mut churn = |rounds: std::ops::Range<usize>| {
            for round in rounds {
                window.extend(round * 4..round * 4 + 4);
                task.idle(&mut window);
                assert_eq!(window.take_waiting(|item| item % 2 == 1).len(), 2);
                assert_eq!(window.take_waiting(|_| true).len(), 2);
            }
        };
        churn(1..50);
        assert_eq!(measure(|| churn(50..600)).bytes_current, 0);
    }
}

#[test]
fn the_clones_of_a_resumable_schedule_do_not_pile_up_behind_a_job_that_never_ends() {
    let job = async |item| {
        if item == 0 { std::future::pending().await } else { Ok::<usize, Fault>(item) }
    };
    let mut window = stream::iter(0..).boxed_schedule(job).resumable().buffer_completed(4);
    let mut run = |outputs| futures::executor::block_on(window.by_ref().take(outputs).count());
    run(100);
    assert_eq!(measure(|| assert_eq!(run(3000), 3000)).bytes_current, 0);
}

#[test]
fn a_burst_that_is_taken_back_leaves_no_room_behind() {
    for (is_ordered, k) in [(false, 1), (false, usize::MAX), (true, 1), (true, usize::MAX)] {
        let (rig, task) = (Rig::default(), Task::new());
        let schedule = numbers(&rig, [0]).limit_per_key(k, |item| item % 2);
        let mut window = either_order!(schedule, is_ordered, 1);
        task.idle(&mut window);
        let used = measure(|| {
            window.extend(1..=5000);
            assert_eq!(window.take_waiting(|_| true).len(), 5000);
            task.idle(&mut window);
        });
        assert!(used.bytes_current < 5000, "k = {k}: {used:?}");
    }
}

#[test]
fn a_burst_that_is_taken_back_but_for_its_first_items_leaves_no_room_behind() {
    for (priority, kept) in [(0, 10), (1, 10), (1, 1)] {
        let schedule = numbers(&Rig::default(), []).coalesce(|_, item| Some(item));
        let mut window = schedule.priority(move |_| priority).buffer_completed(1);
        let used = measure(|| {
            window.extend(0..2000);
            assert_eq!(window.take_waiting(|&item| item >= kept).len(), 2000 - kept);
        });
        assert!(used.bytes_current < 4000, "priority {priority}: {used:?}");
    }
}
