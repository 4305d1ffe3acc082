//! What the adapter of `stage_with` sees, and what its end does to the stages before it.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::task::Poll::{Pending, Ready};

use futures::stream::{FusedStream, LocalBoxStream};
use futures::{StreamExt, future, stream};
use futures_inflight::{End, InflightExt};

use super::{rigs, running};
use crate::support::{Fault, Output, Rig, Task};

type Items<'a> = LocalBoxStream<'a, usize>;

/// The window `$first`, then `$adapt` on its boxed items, then `$n` jobs of the rig `$b` at a time.
macro_rules! adapted {
    ($first:expr, $adapt:expr, $b:expr, $n:expr) => {
        $first.stage_with(|staged| boxed(staged, $adapt), $b.maker()).buffer_ordered($n)
    };
}

fn boxed<'a, S: futures::Stream<Item = usize> + 'a>(
    staged: impl futures::Stream<Item = usize> + 'a,
    adapt: impl FnOnce(Items<'a>) -> S,
) -> Items<'a> {
    adapt(staged.boxed_local()).boxed_local()
}

fn sums(items: Items<'_>, size: usize) -> Items<'_> {
    items.chunks(size).map(|chunk| chunk.iter().sum()).boxed_local()
}

fn ready_rig() -> Rig {
    let rig = Rig::default();
    rig.succeed(0..99);
    rig
}

#[test]
fn chunks_are_whole_but_for_the_last_which_a_drain_flushes_too() {
    for (len, drain_at) in [(5, 99), (99, 4)] {
        let (a, b) = (ready_rig(), ready_rig());
        let first = a.source(len).buffer_ordered(1).drain_when(move |out| *out == Ok(drain_at));
        let mut last = adapted!(first, |items| sums(items, 3), b, 2);
        assert_eq!(Task::new().rest(&mut last), [Ok(1 + 2), Ok(3 + 4)]);
        assert_eq!(last.report().end, Some(End::Exhausted));
    }
}

#[test]
fn an_error_goes_round_the_adapter_and_passes_what_it_holds() {
    let (a, b) = (ready_rig(), ready_rig());
    a.fail(2);
    let mut last = adapted!(a.source(4).buffer_ordered(1), |items| sums(items, 3), b, 2);
    assert_eq!(Task::new().take(&mut last), [Err(Fault::Job(2)), Ok(1 + 3)]);
    assert_eq!(last.report().end, Some(End::Exhausted));
}

#[test]
fn a_run_of_errors_keeps_its_order_round_an_adapter_with_wakers_of_its_own() {
    let (a, b, task) = (ready_rig(), ready_rig(), Task::new());
    (1..600).for_each(|job| a.fail(job));
    a.succeed([600]);
    b.succeed([600]);
    let adapt = |items| stream::select_all([items]);
    let mut last = adapted!(a.source(601).buffer_ordered(8), adapt, b, 1);
    let errors = (1..600).map(|job| Err(Fault::Job(job)));
    let all: Vec<Output> = [Ok(0)].into_iter().chain(errors).chain([Ok(600)]).collect();
    assert_eq!(task.take(&mut last), all);
    assert!(last.is_terminated());
}

#[test]
fn a_failure_flushes_no_half_chunk_even_if_the_pull_itself_causes_it() {
    for backlog in [0, 9] {
        let (a, b) = (ready_rig(), ready_rig());
        a.fail(2);
        let first = a.source(9).buffer_ordered_failfast(1).backlog(backlog);
        let mut last = adapted!(first, |items| sums(items, 3), b, 2);
        assert_eq!(Task::new().rest(&mut last), [Err(Fault::Job(2))]);
        assert_eq!((b.made(), last.report().end), (vec![], Some(End::Failed)));
    }
}

#[test]
fn a_failure_drops_what_the_adapter_and_the_earlier_stage_hold() {
    let ([a], task, token) = (rigs(), Task::new(), Rc::new(()));
    let jobs = a.source(9).map(|job| async { job.await.map(|_| token.clone()) });
    let first = jobs.buffer_ordered_failfast(4);
    let mut last = first.stage_with(|rows| rows.chunks(9), future::ok).buffer_ordered(1);
    a.succeed([0, 1, 3]);
    task.idle(&mut last);
    assert_eq!(Rc::strong_count(&token), 1 + 3);
    a.fail(2);
    assert_eq!(task.poll(&mut last), Ready(Some(Err(Fault::Job(2)))));
    assert_eq!(Rc::strong_count(&token), 1);
}

#[test]
fn the_earlier_stage_turns_and_its_failure_is_seen_while_the_adapter_is_stuck() {
    let ([a, b], task) = (rigs(), Task::new());
    let stuck = |items: Items<'static>| items.then(|_| future::pending());
    let mut last = adapted!(a.source(9).buffer_ordered_failfast(1), stuck, b, 2);
    a.succeed([0]);
    task.idle(&mut last);
    a.succeed([1]);
    task.idle(&mut last);
    assert_eq!(a.alive(), [2]);
    a.fail(2);
    assert_eq!(task.rest(&mut last), [Err(Fault::Job(2))]);
}

#[test]
fn take_drops_the_earlier_stages_whether_or_not_the_later_one_is_full() {
    for n in [2, 9] {
        let ([a, b], task) = (rigs(), Task::new());
        let mut last = adapted!(a.source(99).buffer_ordered_failfast(3), |s| s.take(2), b, n);
        task.idle(&mut last);
        a.succeed([0, 1]);
        task.idle(&mut last);
        assert_eq!((a.alive(), a.source_dropped(), running(&b)), (vec![], true, vec![0, 1]), "{n}");
        a.fail(2);
        b.succeed([0, 1]);
        assert_eq!(task.rest(&mut last), [Ok(0), Ok(1)]);
        assert_eq!(last.report().end, Some(End::Exhausted));
    }
}

#[test]
fn an_adapter_whose_size_hint_wrongly_says_empty_loses_no_item() {
    struct Modest<'a>(Items<'a>);

    impl futures::Stream for Modest<'_> {
        type Item = usize;

        fn poll_next(
            mut self: std::pin::Pin<&mut Self>,
            cx: &mut std::task::Context<'_>,
        ) -> std::task::Poll<Option<usize>> {
            self.0.poll_next_unpin(cx)
        }

        fn size_hint(&self) -> (usize, Option<usize>) {
            (0, Some(0))
        }
    }

    let (a, [b], task) = (ready_rig(), rigs(), Task::new());
    let mut last = adapted!(a.source(5).buffer_ordered(1), Modest, b, 1);
    task.idle(&mut last);
    assert_eq!(b.made(), [0]);
    b.succeed(0..5);
    assert_eq!(task.take(&mut last), [0, 1, 2, 3, 4].map(Ok));
}

#[test]
fn an_adapter_that_drops_its_input_ends_the_earlier_stages_and_is_still_read() {
    let ([a, b], task) = (rigs(), Task::new());
    let first_then_more = |mut items: Items<'static>| {
        stream::once(async move { items.next().await.unwrap() }).chain(stream::iter([7, 8]))
    };
    let mut last = adapted!(a.source(99).buffer_ordered(3), first_then_more, b, 1);
    task.idle(&mut last);
    a.succeed([0]);
    task.idle(&mut last);
    assert_eq!((a.alive(), a.source_dropped(), b.made()), (vec![], true, vec![0]));
    b.succeed(0..9);
    assert_eq!(task.rest(&mut last), [0, 7, 8].map(Ok));
}

#[test]
fn an_adapter_that_ignores_its_input_starts_nothing_there() {
    let (a, b) = (ready_rig(), ready_rig());
    let mut last = adapted!(a.source(9).buffer_ordered(3), |_| stream::iter([7]), b, 1);
    assert_eq!(Task::new().rest(&mut last), [Ok(7)]);
    assert_eq!((a.pulled(), a.source_dropped()), (0, true));
}

#[test]
fn staged_is_fused() {
    let (a, b, ends) = (ready_rig(), ready_rig(), Cell::new(0));
    let stage = a.source(1).buffer_ordered(1).stage_with(
        |mut staged| {
            let ends = &ends;
            stream::poll_fn(move |cx| {
                assert!(!staged.is_terminated());
                let item = std::task::ready!(staged.poll_next_unpin(cx));
                if item.is_none() {
                    assert!(staged.is_terminated() && staged.poll_next_unpin(cx) == Ready(None));
                    ends.set(ends.get() + 1);
                }
                Ready(item)
            })
        },
        b.maker(),
    );
    assert_eq!((Task::new().rest(&mut stage.buffer_ordered(1)), ends.get()), (vec![Ok(0)], 1));
}

#[test]
fn a_staged_that_is_smuggled_out_keeps_no_job_alive_after_the_pipeline() {
    let ([a, b], task, kept) = (rigs(), Task::new(), RefCell::new(None));
    let smuggle = |items| (kept.replace(Some(items)), stream::poll_fn(|_| Pending)).1;
    let mut last = adapted!(a.source(9).buffer_ordered(2), smuggle, b, 1);
    task.idle(&mut last);
    assert_eq!(a.alive(), [0, 1]);
    drop(last);
    assert_eq!(a.alive(), []);
}
