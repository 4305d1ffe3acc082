//! What a monitor shows of a window, and that looking changes nothing.

use std::sync::{Arc, Barrier};
use std::thread;

use futures::executor::block_on;
use futures::{StreamExt, future, stream};
use futures_inflight::{Bottleneck, End, InflightExt, Monitor};

use super::times;
use crate::support::{Boxing, Rig, Task, Timeline, again, ms, panic_message};

/// Started, finished, cancelled, running, waiting and held.
fn counts(monitor: &Monitor) -> [u64; 6] {
    let status = monitor.status();
    let report = status.report;
    let [running, waiting, held] = [report.running, report.waiting, status.held].map(|n| n as u64);
    [report.started, report.finished, report.cancelled, running, waiting, held]
}

#[test]
fn a_monitor_without_a_window_shows_nothing() {
    for monitor in [Monitor::new(), Monitor::default()] {
        let status = monitor.status();
        assert_eq!((counts(&monitor), times(&monitor)), ([0; 6], vec![]));
        assert_eq!(
            (status.bottleneck, status.longest_running, status.report.end),
            (None, None, None)
        );
    }
}

#[test]
fn every_monitor_and_clone_has_the_counts_of_the_last_poll_or_push() {
    let (rig, task, monitors) = (Rig::default(), Task::new(), [Monitor::new(), Monitor::new()]);
    let all = [monitors[0].clone(), monitors[0].clone(), monitors[1].clone()];
    let assert_counts = |expected| assert_eq!(all.each_ref().map(counts), [expected; 3]);
    let mut window = stream::empty().boxed().schedule(rig.maker()).buffer_ordered(2);
    window.push(0);
    let mut window = window.monitor(&monitors[0]).monitor(&monitors[1]);
    window.extend(1..4);
    assert_counts([0, 0, 0, 0, 4, 0]);
    rig.succeed([1, 2]);
    task.idle(&mut window);
    assert_counts([4, 2, 0, 2, 0, 2]);
    rig.succeed([0]);
    assert_counts([4, 2, 0, 2, 0, 2]);
    assert!(task.poll(&mut window).is_ready());
    assert_counts([4, 3, 0, 1, 0, 2]);
    rig.succeed([3]);
    task.rest(&mut window);
    assert_counts([4, 4, 0, 0, 0, 0]);
    let status = all[2].status();
    assert_eq!((status.report, status.bottleneck), (window.report(), None));
}

#[test]
fn looking_neither_polls_nor_wakes_and_a_dropped_window_has_cancelled_what_ran() {
    let (rig, task, monitor) = (Rig::default(), Task::new(), Monitor::new());
    let mut window = rig.source(9).buffer_ordered(2).monitor(&monitor);
    rig.succeed([1]);
    task.idle(&mut window);
    assert_eq!(thread::scope(|s| s.spawn(|| counts(&monitor)).join().unwrap()), [3, 1, 0, 2, 0, 1]);
    assert_eq!((task.wakes(), rig.total_polls(), rig.source_polls()), (0, 3, 3));
    drop(window);
    assert_eq!((rig.alive(), rig.source_dropped(), task.wakers_held()), (vec![], true, 0));
    let status = monitor.status();
    assert_eq!(counts(&monitor), [3, 1, 2, 0, 0, 0]);
    assert_eq!((status.bottleneck, status.longest_running), (None, None));
}

#[tokio::test(start_paused = true)]
async fn a_monitor_shows_only_the_last_window_that_it_was_given_to() {
    let ([old, new], task, monitor) =
        ([(); 2].map(|()| Rig::default()), Task::new(), Monitor::new());
    let mut first = old.source(9).buffer_completed(5).monitor(&monitor);
    task.idle(&mut first);
    tokio::time::sleep(ms(50)).await;
    let mut second = new.source(9).buffer_completed(2).monitor(&monitor);
    assert_eq!((counts(&monitor), times(&monitor)), ([0; 6], vec![]));
    task.idle(&mut second);
    old.succeed([0]);
    assert!(task.poll(&mut first).is_ready());
    drop(first);
    assert_eq!(counts(&monitor), [2, 0, 0, 2, 0, 0]);
    assert_eq!(monitor.status().bottleneck, Some(Bottleneck::Slots));
}

#[test]
fn a_monitor_can_come_late_and_before_or_after_outcomes() {
    let (rig, task, monitors) = (Rig::default(), Task::new(), [(); 2].map(|()| Monitor::new()));
    let mut outcomes =
        rig.source(9).buffer_completed(2).monitor(&monitors[0]).fail_fast().outcomes();
    task.idle(&mut outcomes);
    let mut outcomes = outcomes.monitor(&monitors[1]);
    assert_eq!(monitors.each_ref().map(counts), [[2, 0, 0, 2, 0, 0]; 2]);
    rig.fail(1);
    assert_eq!(task.rest(&mut outcomes).len(), 2);
    assert_eq!(monitors.each_ref().map(counts), [[2, 1, 1, 0, 0, 0]; 2]);
}

#[tokio::test(start_paused = true)]
async fn the_longest_running_job_is_named_by_position_and_its_age_is_that_of_its_try() {
    let (t, monitor) =
        (Timeline::new(100).lasts(11, 150).lasts(12, 300).fails(11, 1), Monitor::new());
    let window = t.schedule(10..13).buffer_completed(2).retry_when(again(0)).monitor(&monitor);
    let batch = tokio::spawn(window.count());
    for (time, position, age) in [(30, 0, 30), (120, 1, 120), (170, 2, 70), (390, 2, 290)] {
        t.until(time).await;
        assert_eq!(monitor.status().longest_running, Some((position, ms(age))), "at {time}");
    }
    batch.await.unwrap();
    assert_eq!((monitor.status().longest_running, monitor.status().report.retried), (None, 1));
}

#[test]
fn status_answers_from_another_thread_and_from_the_job_itself_while_a_job_blocks() {
    let (monitor, barrier) = (Monitor::new(), Arc::new(Barrier::new(2)));
    let job = |item| {
        let (monitor, barrier) = (&monitor, &barrier);
        future::lazy(move |_| {
            if item == 1 {
                barrier.wait();
                barrier.wait();
            }
            monitor.status().report.finished
        })
    };
    thread::scope(|scope| {
        let window = stream::iter(0..2).map(job).boxed_jobs().buffer_completed(1).monitor(&monitor);
        let batch = scope.spawn(|| block_on(window.collect::<Vec<_>>()));
        barrier.wait();
        let status = monitor.status();
        barrier.wait();
        assert!(status.report.finished == 1 && status.bottleneck.is_some());
        assert_eq!(batch.join().unwrap(), [0, 1]);
    });
}

#[test]
fn a_status_from_another_thread_is_whole_and_never_goes_back() {
    let monitor = Monitor::new();
    let jobs = stream::iter(0..5000).map(|_| smol::future::yield_now());
    let window = jobs.boxed_jobs().buffer_ordered(8).monitor(&monitor);
    thread::scope(|scope| {
        let (batch, mut finished) = (scope.spawn(|| block_on(window.count())), 0);
        while !batch.is_finished() {
            let report = monitor.status().report;
            assert_eq!(report.started, report.finished + report.running as u64);
            assert!(std::mem::replace(&mut finished, report.finished) <= report.finished);
            thread::yield_now();
        }
    });
    assert_eq!(counts(&monitor), [5000, 5000, 0, 0, 0, 0]);
}

#[test]
fn a_monitor_outlasts_a_panic_in_its_window() {
    for polls_again in [false, true] {
        let (rig, task, monitor) = (Rig::default(), Task::new(), Monitor::new());
        let mut window = rig.source(9).buffer_completed(3).monitor(&monitor);
        rig.panic_in_poll(2);
        panic_message(|| task.poll(&mut window));
        if polls_again {
            task.rest(&mut window);
            assert_eq!(monitor.status().report.end, Some(End::Failed));
        }
        drop(window);
        assert_eq!((counts(&monitor), monitor.status().bottleneck), ([3, 0, 3, 0, 0, 0], None));
    }
}

#[tokio::test(start_paused = true)]
async fn a_timer_beside_a_busy_monitored_window_fires_promptly() {
    use crate::tokio_yields::{assert_timer_is_prompt, busy};

    assert_timer_is_prompt(1000, |habit, started| {
        let window = busy(habit, started).buffer_completed(8).monitor(&Monitor::new());
        tokio::time::timeout(ms(10), window.count())
    })
    .await;
}
