//! What a pipeline costs, in polls and in bytes.

use std::cell::Cell;
use std::task::Poll::Pending;

use allocation_counter::measure;
use futures::executor::block_on;
use futures::stream::LocalBoxStream;
use futures::{FutureExt, StreamExt, future, stream};
use futures_inflight::InflightExt;

use super::rigs;
use crate::support::{Output, Rig, Task};

/// A stage for each rig, all with room to spare. The source counts its polls once it has run dry.
fn pipeline<'a>(rigs: &[Rig], dry_polls: &'a Cell<usize>) -> LocalBoxStream<'a, Output> {
    let dry = stream::poll_fn(|_| (dry_polls.set(dry_polls.get() + 1), Pending).1);
    let window = rigs[0].source(9).chain(dry).buffer_completed(99);
    macro_rules! with_stages {
        ($($stage:literal)*) => {$(
            let window = window.stage(rigs[$stage].maker()).buffer_completed(99);
            if rigs.len() == $stage + 1 {
                return window.boxed_local();
            }
        )*};
    }
    with_stages!(1 2 3 4 5);
    unreachable!("two to six stages")
}

#[test]
fn a_poll_gives_each_stage_a_number_of_turns_that_does_not_grow_with_their_count() {
    let polls = [2, 3, 4, 5, 6].map(|stages| {
        let (all, task, dry_polls) = (rigs::<6>(), Task::new(), Cell::new(0));
        let rigs = &all[..stages];
        // Job i stays busy in stage i, and job 8 passes through them all.
        for (stage, rig) in rigs.iter().enumerate() {
            rig.succeed(stage + 1..stages);
            rig.keep_busy([stage]);
        }
        let mut pipeline = pipeline(rigs, &dry_polls);
        (0..9).for_each(|_| assert!(task.poll(&mut pipeline).is_pending()));
        let busy_polls = || Vec::from_iter((0..stages).map(|stage| rigs[stage].polls(stage)));
        let before = busy_polls();
        dry_polls.set(0);
        rigs.iter().for_each(|rig| rig.succeed([8]));
        assert_eq!(task.poll(&mut pipeline), Some(Ok(8)).into());
        assert_eq!(busy_polls(), Vec::from_iter(before.iter().map(|polls| polls + 1)));
        dry_polls.get()
    });
    assert!(polls[0] <= 3 && polls == [polls[0]; 5], "{polls:?}");
}

#[test]
fn a_stage_with_nothing_to_do_gets_no_turn() {
    let (rigs, task, dry_polls) = (rigs::<3>(), Task::new(), Cell::new(0));
    let mut pipeline = pipeline(&rigs, &dry_polls);
    rigs[0].succeed([0, 1]);
    rigs[1].succeed([0]);
    task.idle(&mut pipeline);
    dry_polls.set(0);
    for _ in 0..50 {
        rigs[1].wake(1);
        rigs[2].wake(0);
        task.idle(&mut pipeline);
    }
    assert_eq!((dry_polls.get(), rigs[0].total_polls()), (0, 9));
    assert_eq!((rigs[1].polls(1), rigs[2].polls(0)), (51, 51));
}

#[test]
fn a_poll_is_bounded_although_the_adapter_swallows_an_endless_stage() {
    let (task, pulled) = (Task::new(), Cell::new(0));
    let jobs = stream::repeat(future::ok::<_, ()>(())).inspect(|_| pulled.set(pulled.get() + 1));
    let first = jobs.buffer_completed(8);
    let stage = first.stage_with(|items| items.filter(|()| future::ready(false)), future::ok);
    let mut last = stage.buffer_completed(8);
    for _ in 0..5 {
        assert!(task.poll(&mut last).is_pending() && task.wakes() > 0);
        assert!((1..=1024).contains(&pulled.take()));
    }
}

#[test]
fn memory_does_not_grow_with_the_items_however_slow_the_consumer() {
    let peak = |items: usize, pauses: usize| {
        let job = |item: usize| smol::future::yield_now().map(move |()| Ok::<_, ()>(item));
        let run = async {
            let first = stream::iter(0..items).map(job).buffer_ordered_failfast(4);
            let second = first.stage(job).buffer_completed(4);
            let chunks = second.stage_with(|rows| rows.chunks(10), |rows| job(rows.len()));
            let (mut last, mut rows) = (chunks.buffer_ordered_failfast(2), 0);
            while let Some(chunk) = last.next().await {
                rows += chunk.unwrap();
                for _ in 0..pauses {
                    last.alongside(smol::future::yield_now()).await;
                }
            }
            rows
        };
        measure(|| assert_eq!(block_on(run), items)).bytes_max
    };
    for pauses in [0, 5] {
        let (few, many) = (peak(2_000, pauses), peak(20_000, pauses));
        assert!(many <= few, "{few} bytes, and then {many}");
    }
}

#[test]
fn a_late_signal_or_wake_in_a_stage_that_has_finished_lets_the_pipeline_sleep() {
    let ([a, b], task) = (rigs(), Task::new());
    let (cancel, signal) = futures::channel::oneshot::channel::<()>();
    let first = a.source(9).buffer_completed(3).drain_when(Result::is_ok).cancel_on(signal);
    let mut last = first.stage(b.maker()).buffer_completed(1);
    task.idle(&mut last);
    a.succeed(0..3);
    task.idle(&mut last);
    drop(cancel);
    a.wake(0);
    task.idle(&mut last);
    b.succeed(0..3);
    assert_eq!(task.rest(&mut last), [0, 1, 2].map(Ok));
}

#[test]
fn one_turn_takes_at_most_256_outputs_from_a_stage() {
    let taken = Cell::new(0);
    let earlier = stream::iter(0..900).map(future::ok::<_, ()>).buffer_completed(900);
    let count = |_: &u32| future::ready(taken.replace(taken.get() + 1) > 900);
    let pipeline = earlier.stage_with(|items| items.filter(count), future::ok);
    assert_eq!((Task::new().poll(&mut pipeline.buffer_completed(1)), taken.get()), (Pending, 256));
}

#[test]
fn the_work_of_earlier_stages_counts_toward_the_next_yield() {
    for (chunk, in_a_row) in [(1, 100..140), (50, 3..8)] {
        let earlier = stream::repeat(0).map(future::ok::<u32, ()>).buffer_completed(4);
        let schedule = earlier.stage_with(|items| items.chunks(chunk), future::ok);
        let (mut pipeline, task) = (schedule.buffer_completed(1), Task::new());
        let outputs = (0..).take_while(|_| task.poll(&mut pipeline).is_ready()).count();
        assert!(in_a_row.contains(&outputs), "{outputs} chunks of {chunk}");
    }
}

#[test]
fn a_stage_begins_no_new_pass_while_a_later_one_is_in_the_middle_of_its_own() {
    let ([first, second], task) = (rigs(), Task::new());
    let earlier = first.source(200).buffer_completed(9);
    let mut pipeline = earlier.stage(second.maker()).buffer_completed(100);
    first.succeed(0..100);
    task.idle(&mut pipeline);
    (0..100).for_each(|job| second.wake(job));
    assert_eq!(task.poll(&mut pipeline), Pending);
    first.wake(100);
    assert_eq!((task.poll(&mut pipeline), first.polls(100)), (Pending, 1));
    task.idle(&mut pipeline);
    assert_eq!(first.polls(100), 2);
}

#[test]
fn a_handover_costs_an_idle_first_stage_no_poll_of_its_source() {
    let (polls, task) = (Cell::new(0), Task::new());
    let idle = stream::poll_fn(|_| (polls.set(polls.get() + 1), Pending).1);
    let earlier = idle.map(future::ok::<u32, ()>).buffer_completed(1);
    let mut pipeline = earlier.stage(future::ok).buffer_completed(1);
    pipeline.extend(0..20);
    assert_eq!((task.take(&mut pipeline).len(), polls.get()), (20, 1));
}
