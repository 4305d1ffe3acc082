//! A broken stage ends all later ones at once. Any other `Err` is an item.

use std::task::Poll::Ready;

use futures::channel::oneshot;
use futures::{Stream, StreamExt, TryStreamExt, future, stream};
use futures_inflight::{End, InflightExt, Interrupted, Outcome, SharedLimit};

use super::{rigs, running};
use crate::support::{Fault, Task};

#[test]
fn a_failure_or_a_cancel_ends_every_later_stage_in_that_poll_full_or_not_with_a_rule_or_not() {
    for case in 0..8 {
        let [is_cancel, is_full, has_rule] = [1, 2, 4].map(|bit| case & bit != 0);
        let ([a, b, c], task) = (rigs(), Task::new());
        let (cancel, signal) = oneshot::channel::<()>();
        let n = if is_full { 1 } else { 9 };
        let first = a.source(99).buffer_completed(2).fail_fast().cancel_on(signal);
        let second = first.stage(b.maker()).buffer_completed(n);
        let last = second.stage(c.maker()).buffer_completed(n);
        let mut last = if has_rule { last.fail_fast() } else { last };
        a.succeed([0, 1]);
        b.succeed([0]);
        task.idle(&mut last);
        assert_eq!((a.alive(), running(&b), running(&c)), (vec![2, 3], vec![1], vec![0]));

        let error = if is_cancel {
            (drop(cancel), Interrupted::Cancelled.into()).1
        } else {
            (a.fail(3), Fault::Job(3)).1
        };
        assert_eq!((task.wakes(), task.poll(&mut last)), (1, Ready(Some(Err(error)))), "{case}");
        assert_eq!((a.alive(), b.dropped(), c.dropped()), (vec![], vec![0, 1], vec![0]), "{case}");
        assert!(a.source_dropped() && task.rest(&mut last).is_empty());
        assert_eq!((last.report().end, a.pulled()), (Some(End::Failed), 4), "{case}");
    }
}

#[test]
fn the_last_stage_hands_over_what_it_had_ready_and_counts_the_error_toward_no_peak() {
    let ([a, b], task) = (rigs(), Task::new());
    let first = a.source(9).buffer_completed(2).fail_fast();
    let mut last = first.stage(b.maker()).buffer_completed(3);
    a.succeed(0..4);
    task.idle(&mut last);
    b.succeed([1]);
    task.stall(last.alongside(future::pending::<()>()));
    a.fail(4);
    assert_eq!(task.rest(&mut last), [Ok(1), Err(Fault::Job(4))]);
    assert_eq!((b.made(), b.dropped()), (vec![0, 1, 2], vec![1, 2, 0]), "3 was still in `a`");
    let report = last.report();
    assert_eq!((report.started, report.finished, report.cancelled), (4, 2, 2));
    assert_eq!((report.peak_running, report.peak_outstanding), (3, 3));
}

#[test]
fn the_error_is_one_failed_job_in_the_position_after_the_waiting_items() {
    let ([a, b], task) = (rigs(), Task::new());
    let schedule = a.source(9).buffer_completed(1).fail_fast().stage(b.maker());
    let mut last = schedule.limit_per_key(2, |_| ()).buffer_ordered(9).outcomes();
    a.succeed(0..4);
    b.succeed([1]);
    task.idle(&mut last);
    a.fail(4);
    let finished = |id, output| Outcome::Finished { id, output };
    let cancelled = |id| Outcome::Cancelled { id };
    let error = finished(4, Err(Fault::Job(4)));
    assert_eq!(task.rest(&mut last), [cancelled(0), finished(1, Ok(1)), cancelled(2), error]);
    assert_eq!(last.into_waiting(), [3]);
}

#[test]
fn a_failure_passes_a_later_stage_that_waits_for_a_limit_or_a_stuck_first_job() {
    let ([a, b], task, limit) = (rigs(), Task::new(), SharedLimit::new(1));
    let schedule = a.source(9).buffer_completed(1).fail_fast().stage(b.maker());
    let mut last = schedule.limit_shared(&limit).buffer_ordered(9);
    a.succeed([0, 1]);
    task.idle(&mut last);
    a.fail(2);
    assert_eq!(task.rest(&mut last), [Err(Fault::Job(2))]);
    assert_eq!((b.made(), limit.in_use(), limit.waiters()), (vec![0], 0, 0));
}

#[test]
fn a_listing_with_a_stage_of_its_own_ends_a_full_pipeline_at_once() {
    let ([b], task) = (rigs(), Task::new());
    let (pages, listing) = futures::channel::mpsc::unbounded();
    let first = listing.map_ok(future::ok).try_buffer_ordered(1).fail_fast();
    let items = first.stage_with(|pages| pages.flat_map(stream::iter), b.maker());
    let mut last = items.buffer_ordered_failfast(2);
    pages.unbounded_send(Ok(0..9)).unwrap();
    task.idle(&mut last);
    pages.unbounded_send(Err(Fault::Job(99))).unwrap();
    assert_eq!((task.wakes(), task.rest(&mut last)), (1, vec![Err(Fault::Job(99))]));
    assert_eq!(b.dropped(), [1, 0]);
}

#[test]
fn a_failure_drops_the_later_jobs_during_alongside_and_the_body_of_try_drive() {
    for is_driven in [false, true] {
        let ([a, b], task) = (rigs(), Task::new());
        let first = a.source(9).buffer_completed(1).fail_fast();
        let mut last = first.stage(b.maker()).buffer_completed(1);
        a.succeed([0]);
        task.idle(&mut last);
        a.fail(1);
        if is_driven {
            let drive = last.try_drive(|_| future::pending::<Result<(), _>>());
            assert_eq!(task.run(std::pin::pin!(drive)), Ready(Err(Fault::Job(1))));
        } else {
            task.stall(last.alongside(future::pending::<()>()));
        }
        assert_eq!((b.dropped(), last.report().end), (vec![0], Some(End::Failed)));
    }
}

#[test]
fn no_stage_starts_a_job_in_the_poll_that_sees_a_trigger_in_any_other() {
    for (broken, by_signal) in (0..3).flat_map(|stage| [(stage, false), (stage, true)]) {
        let (rigs, task) = (rigs::<3>(), Task::new());
        let [a, b, c] = &rigs;
        let [(to_a, on_a), (to_b, on_b), (to_c, on_c)] = [(); 3].map(|()| oneshot::channel::<()>());
        let first = a.source(99).buffer_completed(2).backlog(9).fail_fast().cancel_on(on_a);
        let second = first.stage(b.maker()).buffer_completed(2).backlog(9);
        let last = second.fail_fast().cancel_on(on_b).stage(c.maker()).buffer_completed(2);
        let mut last = last.backlog(9).fail_fast().cancel_on(on_c);
        a.succeed(0..6);
        b.succeed(0..3);
        task.idle(&mut last);
        let starts = || [a.pulled(), b.made().len(), c.made().len()];
        assert_eq!(starts(), [8, 5, 2]);

        // Each stage gets a free slot, and has an item for it.
        let (freed, other) = ([6, 3, 0], [7, 4, 1]);
        (0..3).for_each(|stage| rigs[stage].succeed([freed[stage]]));
        let mut signals = [Some(to_a), Some(to_b), Some(to_c)];
        if by_signal {
            signals[broken] = None;
        } else {
            rigs[broken].fail(other[broken]);
        }
        assert!(task.rest(&mut last).last().unwrap().is_err());
        assert_eq!(starts(), [8, 5, 2], "stage {broken}, by a signal: {by_signal}");
    }
}

#[test]
fn any_other_error_is_a_job_of_each_later_stage_that_failed_in_its_own_position() {
    let ([a, b, c], task) = (rigs(), Task::new());
    let second = a.source(3).buffer_ordered(3).stage(b.maker()).buffer_ordered(3);
    let mut last = second.stage(c.maker()).buffer_ordered(3);
    [&a, &b].iter().for_each(|rig| rig.succeed(0..3));
    a.fail(1);
    task.idle(&mut last);
    c.succeed([2, 0]);
    assert_eq!(task.rest(&mut last), [Ok(0), Err(Fault::Job(1)), Ok(2)]);
    assert_eq!([b.made(), c.made()], [[0, 2]; 2]);
    assert_eq!((last.report().finished, last.report().end), (3, Some(End::Exhausted)));
}

#[test]
fn such_an_error_waits_for_room_and_then_meets_the_later_stages_rule() {
    let ([a, b], task) = (rigs(), Task::new());
    let mut last = a.source(9).buffer_ordered(3).stage(b.maker()).buffer_ordered_failfast(1);
    a.succeed([0]);
    a.fail(1);
    task.idle(&mut last);
    assert_eq!(running(&b), [0]);
    b.succeed([0]);
    assert_eq!(task.rest(&mut last), [Ok(0), Err(Fault::Job(1))]);
    assert_eq!((a.alive(), last.report().end), (vec![], Some(End::Failed)));
}

#[test]
fn size_hint_promises_no_output_of_a_job_that_an_earlier_failure_may_drop() {
    let ([a, b], task) = (rigs(), Task::new());
    let mut last = a.source(9).buffer_completed(1).fail_fast().stage(b.maker()).buffer_completed(3);
    a.succeed(0..3);
    task.idle(&mut last);
    let least = last.size_hint().0;
    a.fail(3);
    assert!(task.rest(&mut last).len() == 1 && least <= 1, "{least}");
}
