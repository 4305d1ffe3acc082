//! `cancel_on` and `drain_on`.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::task::Poll;
use std::{error::Error, io};

use futures::channel::oneshot;
use futures::{StreamExt, future, stream};
use futures_inflight::{End, InflightExt, Interrupted, Outcome};
use tokio_util::sync::CancellationToken;

use crate::support::{Boxing, Fault, Output, Rig, Task};

const CANCELLED: Output = Err(Fault::Interrupted(Interrupted::Cancelled));

#[test]
fn a_token_wakes_the_task_and_drops_the_jobs() {
    for (rig, window) in Rig::both_orders(9, 3) {
        let (task, token) = (Task::new(), CancellationToken::new());
        let mut window = window.cancel_on(token.clone().cancelled_owned());
        Task::new().idle(&mut window);
        task.idle(&mut window);
        token.cancel();
        assert_eq!(task.wakes(), 1);
        assert_eq!(task.poll(&mut window), Poll::Ready(Some(CANCELLED)));
        assert_eq!((rig.dropped(), rig.source_dropped()), (vec![2, 1, 0], true));
        assert_eq!(task.rest(&mut window), []);
        assert_eq!(window.report().end, Some(End::Interrupted(Interrupted::Cancelled)));
    }
}

#[test]
fn deliverable_outputs_come_before_the_cancellation() {
    let [completed, ordered] = Rig::both_orders(9, 4);
    for ((rig, window), rest) in
        [(completed, &[Ok(1), Ok(3), CANCELLED][..]), (ordered, &[Ok(1), CANCELLED])]
    {
        // A sender that is dropped resolves its receiver with an error, which counts.
        let (sender, signal) = oneshot::channel::<()>();
        let (task, mut window) = (Task::new(), window.cancel_on(signal));
        rig.succeed([0, 1, 3]);
        assert_eq!(task.poll(&mut window), Poll::Ready(Some(Ok(0))));
        rig.succeed([2]);
        drop(sender);
        assert_eq!(task.rest(&mut window), rest);
    }
}

#[test]
fn a_signal_that_a_job_fires_stops_the_very_next_start() {
    for in_first_poll in [true, false] {
        let token = &CancellationToken::new();
        let jobs = stream::iter(0..9).map(|_| async move {
            if !in_first_poll {
                smol::future::yield_now().await;
            }
            token.cancel();
        });
        let mut window =
            jobs.boxed_jobs().buffer_ordered(1).drain_on(token.clone().cancelled_owned());
        assert_eq!(Task::new().take(&mut window), [()]);
    }
}

#[test]
fn a_signal_that_fires_as_the_window_goes_to_sleep_is_not_lost() {
    let token = CancellationToken::new();
    let job = async { (token.cancel(), future::pending::<()>().await) };
    let window = stream::iter([job]).boxed_jobs().buffer_completed(1).outcomes();
    let outcomes = Task::new().take(&mut window.cancel_on(token.clone().cancelled_owned()));
    assert_eq!(outcomes.last(), Some(&Outcome::Interrupted(Interrupted::Cancelled)));
}

#[test]
fn a_drain_lets_jobs_finish_and_a_cancel_can_follow() {
    for (rig, window) in Rig::both_orders(9, 2) {
        let (drain, cancel) = (CancellationToken::new(), CancellationToken::new());
        let window = window.drain_on(drain.clone().cancelled_owned());
        let (task, mut window) = (Task::new(), window.cancel_on(cancel.clone().cancelled_owned()));
        task.idle(&mut window);
        drain.cancel();
        rig.succeed([0]);
        assert_eq!(task.take(&mut window), [Ok(0)]);
        assert_eq!((rig.alive(), window.report().end), (vec![1], Some(End::Drained)));
        cancel.cancel();
        assert_eq!(task.rest(&mut window), [CANCELLED]);
        assert_eq!(window.report().end, Some(End::Interrupted(Interrupted::Cancelled)));
    }
}

#[test]
fn cancel_beats_a_failure_and_a_drain_in_the_same_turn() {
    for (rig, window) in Rig::both_orders(9, 2) {
        let (task, token) = (Task::new(), CancellationToken::new());
        let signal = || token.clone().cancelled_owned();
        let window = window.fail_fast().cancel_on(future::pending::<()>());
        let mut window = window.drain_on(signal()).cancel_on(signal()).drain_on(signal());
        task.idle(&mut window);
        rig.fail(0);
        token.cancel();
        assert_eq!(task.rest(&mut window), [CANCELLED]);
    }
}

#[test]
fn a_finished_batch_is_not_interrupted() {
    // With n = 2 the window is full, and has not seen the end of its source.
    for n in [2, 3] {
        for (rig, window) in Rig::both_orders(2, n) {
            let (task, token) = (Task::new(), CancellationToken::new());
            let mut window = window.cancel_on(token.clone().cancelled_owned());
            rig.succeed([0, 1]);
            assert_eq!(task.poll(&mut window), Poll::Ready(Some(Ok(0))));
            token.cancel();
            assert_eq!(task.rest(&mut window), [Ok(1)]);
            assert_eq!(window.report().end, Some(End::Exhausted));
        }
    }
}

#[test]
fn a_source_that_does_not_confirm_its_end_is_interrupted() {
    let silent = stream::pending::<future::Ready<Output>>();
    assert_eq!(futures::Stream::size_hint(&silent), (0, Some(0)));
    assert_eq!(Task::new().rest(&mut silent.buffer_completed(1).cancel_on(async {})), [CANCELLED]);
}

#[test]
fn a_signal_is_polled_only_when_woken_and_dropped_at_the_end() {
    let polls = Arc::new(AtomicUsize::new(0));
    let counted = polls.clone();
    let signal = future::poll_fn(move |_| (counted.fetch_add(1, SeqCst), Poll::<()>::Pending).1);
    let mut window = stream::iter(0..99).map(future::ready).buffer_completed(2).drain_on(signal);
    assert_eq!(Task::new().take(&mut window).len(), 99);
    assert_eq!((polls.load(SeqCst), Arc::strong_count(&polls)), (1, 1));
}

#[test]
fn a_signal_can_be_added_to_a_running_window() {
    for (_, window) in Rig::both_orders(9, 2) {
        let (task, mut window) = (Task::new(), window.drain_on(future::pending::<()>()));
        task.idle(&mut window);
        assert_eq!(task.rest(&mut window.cancel_on(async {})), [CANCELLED]);
    }
}

#[test]
fn an_interruption_converts_to_errors_that_nobody_retries() {
    for (why, kind, text) in [
        (Interrupted::Cancelled, io::ErrorKind::Other, "the batch was cancelled"),
        (Interrupted::Deadline, io::ErrorKind::TimedOut, "the batch reached its deadline"),
    ] {
        let error = io::Error::from(why);
        assert_eq!(error.kind(), kind);
        assert_eq!(error.get_ref().unwrap().downcast_ref(), Some(&why));
        assert_eq!(String::from(why), text);
        assert_eq!(Box::<dyn Error>::from(why).to_string(), text);
    }
}
