//! A panic anywhere in a pipeline reaches the consumer, and leaks no job and no weight.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicIsize, Ordering::SeqCst};

use futures::{StreamExt, stream};
use futures_inflight::{End, InflightExt, SharedLimit};

use super::{rigs, running};
use crate::support::{Task, at_once, listed, panic_message};

/// Returns whether there was such a call. The sites are the source, each stage's closure, job, weight
/// and rule, and the adapter.
fn run_with_a_panic_at(call: isize, polls_again: bool) -> bool {
    let (task, limit, jobs) = (Task::new(), SharedLimit::new(4), Arc::new(()));
    let left = Arc::new(AtomicIsize::new(call));
    let trap = move || {
        if left.fetch_sub(1, SeqCst) == 1 {
            // Without the panic hook, which would flood the output.
            resume_unwind(Box::new("trapped"));
        }
    };
    let job = |item: usize| {
        trap();
        let (trap, alive) = (trap.clone(), jobs.clone());
        async move {
            let _alive = alive;
            smol::future::yield_now().await;
            trap();
            Ok::<_, ()>(item)
        }
    };
    macro_rules! window {
        ($schedule:expr) => {{
            let (weight, rule) = (trap.clone(), trap.clone());
            let window = $schedule.limit_weighted(&limit, move |_| (weight(), 1).1);
            window.buffer_ordered(2).stop_when(move |_| (rule(), false).1)
        }};
    }
    let first = window!(stream::iter(0..4).inspect(|_| trap()).schedule(job));
    let second = window!(first.stage_with(|items| items.inspect(|_| trap()), job));
    let mut last = window!(second.stage(job));

    let Err(panic) = catch_unwind(AssertUnwindSafe(|| task.take(&mut last))) else { return false };
    assert_eq!(panic.downcast_ref(), Some(&"trapped"));
    if polls_again {
        assert!(task.rest(&mut last).iter().all(Result::is_ok));
        let report = last.report();
        assert_eq!(report.end, Some(End::Failed), "call {call}");
        assert_eq!(report.started, report.finished + report.cancelled, "call {call}");
    }
    let _kept = polls_again.then_some(last);
    assert_eq!((Arc::strong_count(&jobs), limit.waiters()), (1, 0), "call {call}");
    assert!(at_once(&limit, 4).is_some(), "call {call}");
    true
}

#[test]
fn a_panic_at_any_call_in_any_stage_fails_the_pipeline_and_leaks_nothing() {
    for polls_again in [false, true] {
        let calls = (1..).take_while(|&call| run_with_a_panic_at(call, polls_again)).count();
        assert_eq!(calls, 4 * (2 + 3 * 4));
    }
}

#[test]
fn a_destructor_that_panics_in_any_stage_keeps_no_other_job_from_being_dropped_once() {
    for (stage, is_failure) in (0..3).flat_map(|stage| [(stage, false), (stage, true)]) {
        let (rigs, task, limit) = (rigs::<3>(), Task::new(), SharedLimit::new(9));
        let [a, b, c] = &rigs;
        let first = listed(0..9).schedule(a.maker()).limit_shared(&limit);
        let second = first.buffer_completed(2).fail_fast().stage(b.maker()).limit_shared(&limit);
        let last = second.buffer_completed(2).stage(c.maker()).limit_shared(&limit);
        let mut last = last.buffer_completed(2);
        a.succeed(0..4);
        b.succeed(0..2);
        task.idle(&mut last);
        assert_eq!(rigs.each_ref().map(running), [[4, 5], [2, 3], [0, 1]]);

        let job = [5, 3, 1][stage];
        rigs[stage].panic_in_drop(job);
        let message = if is_failure {
            a.fail(4);
            let message = panic_message(|| task.poll(&mut last));
            task.rest(&mut last);
            assert_eq!((last.report().end, limit.in_use()), (Some(End::Failed), 0));
            message
        } else {
            panic_message(|| drop(last))
        };
        assert_eq!(message, format!("the destructor of job {job} panics"));
        assert_eq!(
            (rigs.each_ref().map(|rig| rig.dropped().len()), limit.in_use()),
            ([6, 4, 2], 0)
        );
    }
}

#[test]
fn a_window_that_has_panicked_fails_the_stage_that_it_is_given_to() {
    let ([a, b], task) = (rigs(), Task::new());
    let mut first = a.source(9).buffer_completed(2);
    a.panic_in_poll(1);
    panic_message(|| task.poll(&mut first));
    let mut last = first.stage(b.maker()).buffer_completed(2);
    assert_eq!((task.rest(&mut last), last.report().end), (vec![], Some(End::Failed)));
}
