//! Exactly one outcome for every job that started.

use futures::channel::oneshot;
use futures::stream::FusedStream;
use futures::{StreamExt, stream};
use futures_inflight::Outcome::{Cancelled, Finished};
use futures_inflight::{End, InflightExt, Interrupted, Job, Outcome};

use crate::support::{Fault, Output, Rig, Task, panic_message};

fn ok(id: usize) -> Outcome<usize, Output> {
    Finished { id, output: Ok(id) }
}

#[test]
fn a_failure_leaves_no_job_unreported() {
    let failed = Finished { id: 3, output: Err(Fault::Job(3)) };
    let [completed, ordered] = Rig::both_orders(9, 5);
    for ((rig, window), expected) in [
        (completed, [ok(4), ok(1), failed, Cancelled { id: 0 }, Cancelled { id: 2 }]),
        (ordered, [Cancelled { id: 0 }, ok(1), Cancelled { id: 2 }, failed, ok(4)]),
    ] {
        let (task, mut outcomes) = (Task::new(), window.fail_fast().outcomes());
        task.idle(&mut outcomes);
        rig.succeed([4, 1]);
        rig.fail(3);
        assert!(!outcomes.is_terminated());
        assert_eq!(task.rest(&mut outcomes), expected);
        assert!(outcomes.is_terminated());
        let report = outcomes.report();
        assert_eq!(
            (report.started, report.finished, report.cancelled, report.running),
            (5, 3, 2, 0)
        );
        assert_eq!(report.end, Some(End::Failed));
    }
}

#[test]
fn cancelled_jobs_come_in_source_order_whatever_their_slots() {
    for before_outcomes in [true, false] {
        let (rig, task) = (Rig::default(), Task::new());
        let (cancel, signal) = oneshot::channel::<()>();
        let window = rig.source(9).buffer_completed(3);
        let mut outcomes = match before_outcomes {
            true => window.cancel_on(signal).outcomes(),
            false => window.outcomes().cancel_on(signal),
        };
        task.idle(&mut outcomes);
        rig.succeed([0]);
        assert_eq!(task.take(&mut outcomes), [ok(0)]);
        drop(cancel);
        let rest = task.rest(&mut outcomes);
        assert_eq!(rest[..3], [1, 2, 3].map(|id| Cancelled { id }));
        assert_eq!(rest[3..], [Outcome::Interrupted(Interrupted::Cancelled)]);
        assert_eq!(
            rest.iter().map(Outcome::id).collect::<Vec<_>>(),
            [Some(&1), Some(&2), Some(&3), None]
        );
    }
}

#[test]
fn an_ordered_stop_reports_the_jobs_after_the_match_too() {
    let (rig, task) = (Rig::default(), Task::new());
    let mut outcomes = rig.source(9).buffer_ordered(4).stop_when(|out| *out == Ok(1)).outcomes();
    task.idle(&mut outcomes);
    rig.succeed([3, 1]);
    task.idle(&mut outcomes);
    rig.succeed([0]);
    assert_eq!(task.rest(&mut outcomes), [ok(0), ok(1), Cancelled { id: 2 }, ok(3)]);
}

#[test]
fn ids_may_repeat_and_need_no_traits() {
    struct Opaque(char);
    let rig = Rig::default();
    let jobs =
        rig.source(3).zip(stream::iter("aba".chars())).map(|(job, id)| Job::new(Opaque(id), job));
    rig.succeed([1]);
    rig.fail(2);
    let outcomes = Task::new().rest(&mut jobs.buffer_ordered_failfast(3).job_outcomes());
    let seen = outcomes
        .iter()
        .map(|outcome| (outcome.id().unwrap().0, matches!(outcome, Finished { .. })));
    assert_eq!(seen.collect::<Vec<_>>(), [('a', false), ('b', true), ('a', true)]);
}

#[test]
fn a_polled_window_refuses_to_account() {
    let polled = || {
        let mut window = Rig::default().source(1).map(|job| Job::new((), job)).buffer_completed(1);
        Task::new().idle(&mut window);
        window
    };
    assert!(panic_message(|| polled().outcomes()).contains("before the first poll"));
    assert!(panic_message(|| polled().job_outcomes()).contains("before the first poll"));
}

#[test]
fn options_work_after_outcomes_as_they_do_before() {
    let task = Task::new();
    let outcomes = || stream::iter(0..9).map(std::future::ready).buffer_ordered(1).outcomes();
    let mut stopped = outcomes().backlog(1).stop_when(|&output| output == 3);
    assert_eq!((task.take(&mut stopped).len(), stopped.report().peak_outstanding), (4, 2));
    assert_eq!(task.take(&mut outcomes().drain_when(|&output| output == 4)).len(), 5);
    assert_eq!(task.take(&mut outcomes().drain_on(async {})), []);
}

#[test]
fn every_end_has_words() {
    let ends = [End::Exhausted, End::Failed, End::Drained, End::Interrupted(Interrupted::Deadline)];
    let words = ["ran to its end", "failed", "was drained", "reached its deadline"];
    assert_eq!(ends.map(|end| end.to_string()), words.map(|words| format!("the batch {words}")));
}
