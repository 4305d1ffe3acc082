//! Who is woken, and what a late wake costs.

use std::task::Poll::{Pending, Ready};

use futures::{FutureExt, StreamExt, stream};
use futures_inflight::InflightExt;
use tokio::time::{Instant, sleep};

use crate::support::{Rig, Task, after, ms};

#[test]
fn the_latest_waker_is_the_one_that_is_woken() {
    let rig = Rig::default();
    let mut window = rig.source(1).buffer_completed(1);
    let tasks = [Task::new(), Task::new(), Task::new()];
    for (earlier, latest) in [(0, 1), (1, 2), (2, 0), (1, 1), (0, 0)] {
        tasks[earlier].idle(&mut window);
        tasks[latest].idle(&mut window);
        let before = tasks.each_ref().map(Task::wakes);
        rig.wake(0);
        let woken = [0, 1, 2].map(|i| tasks[i].wakes() - before[i]);
        assert_eq!(woken, [0, 1, 2].map(|i| usize::from(i == latest)));
    }
}

#[test]
fn only_the_first_of_many_wakes_reaches_the_task() {
    let (rig, task) = (Rig::default(), Task::new());
    let mut window = rig.source(9).buffer_completed(9);
    task.idle(&mut window);
    rig.succeed(0..9);
    assert_eq!(task.wakes(), 1);
}

#[test]
fn a_job_woken_twice_is_polled_once() {
    let (rig, task) = (Rig::default(), Task::new());
    let mut window = rig.source(2).buffer_completed(2);
    rig.succeed([1]);
    // An output leaves the window awake, and the second round finds it asleep.
    assert_eq!(task.poll(&mut window), Ready(Some(Ok(1))));
    for polls in [2, 3] {
        rig.wake(0);
        rig.wake(0);
        task.idle(&mut window);
        assert_eq!(rig.polls(0), polls);
    }
}

#[test]
fn a_stale_wake_from_another_thread_costs_one_spare_poll() {
    let (rig, task) = (Rig::default(), Task::new());
    let mut window = rig.source(2).buffer_completed(1);
    rig.succeed([0]);
    assert_eq!(task.take(&mut window), [Ok(0)]);

    std::thread::scope(|scope| drop(scope.spawn(|| rig.wake(0))));
    assert_eq!((task.poll(&mut window), task.wakes(), rig.polls(1)), (Pending, 0, 2));
    rig.succeed([1]);
    assert_eq!((task.wakes(), task.poll(&mut window)), (1, Ready(Some(Ok(1)))));
}

#[test]
fn a_wake_for_an_empty_slot_polls_nothing() {
    let (rig, task) = (Rig::default(), Task::new());
    let mut window = rig.source(2).buffer_completed(2);
    task.idle(&mut window);
    rig.succeed([0]);
    assert_eq!(task.take(&mut window), [Ok(0)]);
    rig.wake(0);
    task.idle(&mut window);
    assert_eq!((rig.polls(0), rig.polls(1)), (2, 1));
}

#[test]
fn dropping_the_window_drops_every_job_newest_first_though_wakers_live_on() {
    for (rig, mut window) in Rig::both_orders(9, 3) {
        let task = Task::new();
        task.idle(&mut window);
        rig.succeed([0]);
        assert_eq!(task.take(&mut window), [Ok(0)]);
        drop(window);
        assert_eq!((rig.dropped(), rig.source_dropped()), (vec![0, 3, 2, 1], true));
        (0..4).for_each(|job| rig.wake(job));
        assert!(task.wakes() <= 1);
    }
}

#[tokio::test(start_paused = true)]
async fn abandoning_next_loses_no_output_and_restarts_no_clock() {
    let start = Instant::now();
    let mut window = stream::iter([30, 10, 20]).map(|ms| after(ms, ms)).buffer_ordered(2);
    let mut outputs = Vec::new();
    while outputs.len() < 3 {
        futures::select_biased! {
            output = window.next() => outputs.extend(output),
            () = sleep(ms(3)).fuse() => {}
        }
    }
    assert_eq!((outputs, start.elapsed()), (vec![30, 10, 20], ms(30)));
}

#[test]
fn a_stale_job_waker_does_not_keep_the_consumers_wakers_after_the_window() {
    let (rig, tasks) = (Rig::default(), [Task::new(), Task::new()]);
    let mut window = rig.source(1).buffer_completed(1);
    // The window keeps the waker of a task that it often sleeps in apart from any other.
    (0..9).for_each(|_| tasks[0].idle(&mut window));
    tasks[1].idle(&mut window);
    assert_eq!(tasks.each_ref().map(Task::wakers_held), [1, 1]);
    drop(window);
    assert_eq!(tasks.each_ref().map(Task::wakers_held), [0, 0]);
    rig.wake(0);
    assert_eq!(tasks.each_ref().map(Task::wakes), [0, 0]);
}

#[test]
fn every_slot_is_woken_by_its_first_waker_and_by_the_one_that_it_gets_later() {
    let (rig, task) = (Rig::default(), Task::new());
    let mut window = rig.source(40).buffer_completed(40);
    task.idle(&mut window);
    for round in 2..30 {
        for job in 0..40 {
            rig.wake(job);
            assert_eq!(task.wakes(), 1);
            task.idle(&mut window);
            assert_eq!(rig.polls(job), round);
        }
    }
    assert_eq!(rig.total_polls(), 40 * 29);
}
