//! The later window keeps the earlier ones turning, and is an ordinary window itself.

use std::pin::Pin;
use std::task::Poll::Ready;

use futures::stream::FusedStream;
use futures::{Stream, StreamExt, future};
use futures_inflight::{End, InflightExt, Outcome};

use super::{rigs, running};
use crate::support::{Task, listed};

#[test]
fn nothing_happens_before_the_first_poll_and_then_one_poll_carries_an_item_through() {
    let ([a, b, c], task) = (rigs(), Task::new());
    [&a, &b, &c].iter().for_each(|rig| rig.succeed(0..5));
    let second = a.source(5).buffer_ordered(2).stage(b.maker()).buffer_ordered(2);
    let mut last = second.stage(c.maker()).buffer_ordered(2);
    assert_eq!(a.source_polls(), 0);
    assert_eq!(task.poll(&mut last), Ready(Some(Ok(0))));
    assert_eq!(task.rest(&mut last), [1, 2, 3, 4].map(Ok));
    assert_eq!([&a, &b, &c].map(|rig| (rig.total_polls(), rig.dropped().len())), [(5, 5); 3]);
    assert!(last.is_terminated() && last.report().end == Some(End::Exhausted));
}

#[test]
fn an_earlier_stage_runs_as_far_as_its_backlog_while_the_later_one_is_full() {
    let ([a, b], task) = (rigs(), Task::new());
    let mut last = a.source(99).buffer_ordered(2).backlog(3).stage(b.maker()).buffer_completed(1);
    a.succeed([0]);
    task.idle(&mut last);
    assert_eq!((a.alive(), b.made()), (vec![1, 2], vec![0]));
    a.succeed([1]);
    assert_eq!(task.wakes(), 1);
    a.succeed(2..99);
    task.idle(&mut last);
    assert_eq!((a.pulled(), a.alive(), b.made(), b.polls(0)), (1 + 2 + 3, vec![], vec![0], 1));
}

#[test]
fn stages_with_one_slot_and_no_backlog_overlap() {
    let ([a, b, c], task) = (rigs(), Task::new());
    let second = a.source(9).buffer_completed(1).stage(b.maker()).buffer_completed(1);
    let mut last = second.stage(c.maker()).buffer_completed(1);
    a.succeed([0, 1]);
    b.succeed([0]);
    task.idle(&mut last);
    assert_eq!([a.alive(), running(&b), running(&c)], [[2], [1], [0]]);
}

#[test]
fn an_output_that_the_next_stage_has_taken_no_longer_counts_as_memory() {
    let ([a, b], task) = (rigs(), Task::new());
    let first = listed(0..9).schedule(a.maker()).limit_memory(2, |_| 1);
    let mut last = first.buffer_completed(9).stage(b.maker()).buffer_completed(1);
    a.succeed(0..9);
    task.idle(&mut last);
    assert_eq!((a.made(), b.made()), (vec![0, 1, 2], vec![0]));
}

#[test]
fn earlier_stages_turn_under_alongside_a_drive_and_the_next_stage() {
    for way in 0..4 {
        let ([a, b, c], task) = (rigs(), Task::new());
        let first = a.source(9).buffer_completed(1).backlog(9);
        let mut second = first.stage(b.maker()).buffer_completed(1);
        a.succeed([0, 1]);
        b.succeed([0]);
        let mut kept_turning: future::LocalBoxFuture<()> = match way {
            0 => Box::pin(second.alongside(future::pending())),
            1 => Box::pin(second.drive(|_| future::pending())),
            2 => Box::pin(async { second.try_drive(|_| future::pending()).await.unwrap() }),
            _ => Box::pin(second.stage(c.maker()).buffer_completed(1).for_each(async |_| ())),
        };
        assert!(task.run(Pin::new(&mut kept_turning)).is_pending());
        assert_eq!(a.alive(), [2], "{way}");
        a.succeed([2]);
        assert_eq!(task.wakes(), 1, "{way}");
        assert!(task.run(Pin::new(&mut kept_turning)).is_pending());
        assert_eq!(a.alive(), [3], "{way}");
    }
}

#[test]
fn a_window_that_has_been_read_from_can_become_a_stage() {
    let ([a, b], task) = (rigs(), Task::new());
    let mut first = a.source(3).buffer_completed(2);
    a.succeed([1]);
    assert_eq!(Task::new().poll(&mut first), Ready(Some(Ok(1))));
    let mut last = first.stage(b.maker()).buffer_completed(2);
    task.idle(&mut last);
    b.succeed(0..3);
    a.succeed([0, 2]);
    assert_eq!((task.wakes(), task.rest(&mut last)), (1, vec![Ok(0), Ok(2)]));
}

#[test]
fn the_first_stage_wakes_the_task_that_polled_last_and_a_drop_lets_go_of_it() {
    let ([a, b, c], earlier, later) = (rigs(), Task::new(), Task::new());
    let second = a.source(9).buffer_completed(1).stage(b.maker()).buffer_completed(1);
    let mut last = second.stage(c.maker()).buffer_completed(1);
    earlier.idle(&mut last);
    later.idle(&mut last);
    a.wake(0);
    assert_eq!((earlier.wakes(), later.wakes()), (0, 1));
    later.idle(&mut last);
    drop(last);
    assert_eq!((earlier.wakers_held(), later.wakers_held(), a.dropped()), (0, 0, vec![0]));
}

#[test]
fn the_later_window_has_keys_memory_priority_and_pushes() {
    let ([a, b], task) = (rigs(), Task::new());
    let schedule = a.source(4).buffer_ordered(4).stage(b.maker()).limit_per_key(1, |item| item / 2);
    let mut last =
        schedule.limit_memory(2, |_| 1).priority(|&item| item as i64).buffer_completed(9);
    a.succeed(0..4);
    task.idle(&mut last);
    assert_eq!((b.made(), last.report().waiting), (vec![3, 1], 2));
    last.push(7);
    b.succeed([3]);
    assert_eq!(task.take(&mut last), [Ok(3)]);
    assert_eq!((b.made(), last.into_waiting()), (vec![3, 1, 7], vec![0, 2]));
}

#[test]
fn positions_in_the_later_window_are_in_the_order_of_arrival() {
    let ([a, b], task) = (rigs(), Task::new());
    let mut last = a.source(2).buffer_completed(2).stage(b.maker()).buffer_ordered(2).outcomes();
    task.idle(&mut last);
    a.succeed([1, 0]);
    b.succeed([0, 1]);
    let finished = |id, item| Outcome::Finished { id, output: Ok(item) };
    assert_eq!(task.rest(&mut last), [finished(0, 1), finished(1, 0)]);
}

#[test]
fn size_hint_brackets_what_a_pipeline_yields_also_when_a_stage_fails() {
    for failing in [None, Some(0), Some(3), Some(5)] {
        let ([a, b], task) = (rigs(), Task::new());
        [&a, &b].iter().for_each(|rig| rig.succeed(0..6));
        failing.inspect(|&job| a.fail(job));
        let first = a.source(6).buffer_ordered_failfast(1).backlog(1);
        let mut last = first.stage(b.maker()).buffer_ordered(1).backlog(0);
        let mut hints = vec![last.size_hint()];
        while let Ready(Some(_)) = task.poll(&mut last) {
            hints.push(last.size_hint());
        }
        assert!(last.is_terminated());
        for (left, (least, most)) in hints.into_iter().rev().enumerate() {
            assert!((least..=most.unwrap_or(usize::MAX)).contains(&left), "{failing:?}");
        }
    }
}
