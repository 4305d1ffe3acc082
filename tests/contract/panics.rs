//! A panic reaches the consumer, and every job is still dropped exactly once.

use futures::{Stream, StreamExt};
use futures_inflight::{End, InflightExt, Outcome};

use crate::support::{Fault, Rig, Task, panic_message};

#[track_caller]
fn assert_each_dropped_once(rig: &Rig) {
    let mut dropped = rig.dropped();
    dropped.sort_unstable();
    assert_eq!(dropped, (0..rig.pulled()).collect::<Vec<_>>());
}

#[test]
fn a_panic_in_a_job_a_rule_or_a_finished_jobs_destructor() {
    let ways: [(fn(&Rig), _); 3] = [
        (|rig| rig.panic_in_poll(1), "job 1 panics"),
        (|rig| rig.fail(1), "the rule panics"),
        (|rig| (rig.panic_in_drop(1), rig.succeed([1])).1, "the destructor of job 1 panics"),
    ];
    for (provoke, message) in ways {
        for (rig, window) in Rig::both_orders(9, 3) {
            let mut window = window.stop_when(|out| out.is_err() && panic!("the rule panics"));
            let task = Task::new();
            task.idle(&mut window);
            provoke(&rig);
            assert_eq!(panic_message(|| task.poll(&mut window)), message);
            drop(window);
            assert_each_dropped_once(&rig);
        }
    }
}

#[test]
fn a_panic_in_the_source() {
    let rig = Rig::default();
    let source = rig.source(9).inspect(|_| assert!(rig.pulled() < 3, "the source panics"));
    let message = panic_message(|| Task::new().poll(&mut source.buffer_ordered(5)));
    assert_eq!(message, "the source panics");
    assert_each_dropped_once(&rig);
}

#[test]
fn a_panic_in_a_destructor_while_the_window_is_dropped() {
    for (rig, mut window) in Rig::both_orders(9, 4) {
        Task::new().idle(&mut window);
        rig.panic_in_drop(2);
        assert_eq!(panic_message(|| drop(window)), "the destructor of job 2 panics");
        assert_each_dropped_once(&rig);
    }
}

#[test]
fn a_panic_in_a_cancelled_jobs_destructor_loses_neither_jobs_nor_the_error() {
    for (rig, window) in Rig::both_orders(9, 4) {
        let (task, mut window) = (Task::new(), window.fail_fast());
        task.idle(&mut window);
        rig.panic_in_drop(2);
        rig.fail(1);
        assert_eq!(panic_message(|| task.poll(&mut window)), "the destructor of job 2 panics");
        assert_each_dropped_once(&rig);
        assert_eq!(task.rest(&mut window), [Err(Fault::Job(1))]);
    }
}

#[test]
fn polling_on_after_a_panic_ends_the_batch_and_accounts_for_it() {
    for (rig, window) in Rig::both_orders(9, 3) {
        let (task, mut outcomes) = (Task::new(), window.outcomes());
        rig.succeed([0]);
        rig.panic_in_poll(2);
        panic_message(|| task.poll(&mut outcomes));
        let finished = Outcome::Finished { id: 0, output: Ok(0) };
        let [second, third] = [1, 2].map(|id| Outcome::Cancelled { id });
        assert_eq!(task.rest(&mut outcomes), [finished, second, third]);
        assert_eq!(outcomes.report().end, Some(End::Failed));
        assert_each_dropped_once(&rig);
    }
}

#[test]
fn size_hint_promises_nothing_that_a_caught_panic_has_cost() {
    for (rig, mut window) in Rig::both_orders(9, 3) {
        let task = Task::new();
        rig.panic_in_poll(2);
        panic_message(|| task.poll(&mut window));
        assert_eq!(window.size_hint().0, 0);
        assert_eq!(task.rest(&mut window), []);
    }
}

#[test]
fn a_destructor_that_panics_during_a_cancel_makes_the_end_a_failure() {
    for (rig, window) in Rig::both_orders(9, 3) {
        let (cancel, signal) = futures::channel::oneshot::channel::<()>();
        let (task, mut window) = (Task::new(), window.cancel_on(signal));
        task.idle(&mut window);
        rig.panic_in_drop(1);
        drop(cancel);
        panic_message(|| task.poll(&mut window));
        let interrupted = Fault::Interrupted(futures_inflight::Interrupted::Cancelled);
        assert_eq!(task.rest(&mut window), [Err(interrupted)]);
        assert_eq!(window.report().end, Some(End::Failed));
    }
}
