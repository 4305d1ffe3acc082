//! `stage_batches` gathers what the stage before it gives.

use futures::future;
use futures_inflight::End;

use super::Sent;
use crate::support::{Fault, Rig, Task};
use crate::withdrawing::{either_order, numbers, oks};

#[test]
fn a_stage_gathers_one_batch_while_it_writes_the_last_and_then_holds_the_earlier_one_back() {
    let (first, second, sent, task) =
        (Rig::default(), Rig::default(), Sent::default(), Task::new());
    let rows = numbers(&first, 0..).buffer_ordered(1).backlog(0);
    let mut window = rows.stage_batches(3, sent.maker(second.maker())).buffer_ordered(1);
    for row in 0..9 {
        first.succeed([row]);
        task.idle(&mut window);
    }
    assert_eq!((sent.all(), first.made()), (vec![vec![0]], vec![0, 1, 2, 3, 4]));
    second.succeed([0]);
    assert_eq!((task.take(&mut window), sent.all()), (oks([0]), vec![vec![0], vec![1, 2, 3]]));
    assert_eq!(window.into_waiting(), [[4, 5, 6]]);
}

#[test]
fn outputs_that_the_earlier_stage_can_give_at_once_make_whole_batches() {
    for n in [1, 4] {
        let (rig, sent) = (Rig::default(), Sent::default());
        rig.succeed(0..1100);
        let rows = numbers(&rig, 0..1100).buffer_completed(n);
        let mut window = rows.stage_batches(500, sent.maker(future::ok)).buffer_completed(2);
        assert_eq!(Task::new().take(&mut window), oks([0, 500, 1000]), "n = {n}");
        assert_eq!(sent.all().concat(), Vec::from_iter(0..1100));
    }
}

#[test]
fn an_error_that_does_not_end_the_earlier_stage_goes_round_the_open_batch() {
    let (rig, sent) = (Rig::default(), Sent::default());
    rig.succeed(0..5);
    rig.fail(1);
    let rows = numbers(&rig, 0..5).buffer_ordered(5);
    let mut window = rows.stage_batches(3, sent.maker(future::ok)).buffer_ordered(1);
    assert_eq!(Task::new().take(&mut window), [Ok(0), Err(Fault::Job(1)), Ok(4)]);
    assert_eq!(sent.all(), [vec![0, 2, 3], vec![4]]);
}

#[test]
fn a_failure_of_the_earlier_stage_leaves_the_half_batch_waiting() {
    for is_ordered in [false, true] {
        let (first, second, sent, task) =
            (Rig::default(), Rig::default(), Sent::default(), Task::new());
        let rows = numbers(&first, 0..10).buffer_ordered_failfast(1);
        let mut window =
            either_order!(rows.stage_batches(5, sent.maker(second.maker())), is_ordered, 1);
        first.succeed(0..7);
        task.idle(&mut window);
        first.fail(7);
        assert_eq!(task.rest(&mut window), [Err(Fault::Job(7))]);
        assert_eq!(
            (sent.all(), window.report().end),
            (vec![vec![0, 1, 2, 3, 4]], Some(End::Failed))
        );
        assert_eq!(window.into_waiting(), [[5, 6]]);
    }
}

#[test]
fn a_drain_of_the_earlier_stage_sends_the_half_batch() {
    let (rig, sent) = (Rig::default(), Sent::default());
    rig.succeed(0..10);
    let rows = numbers(&rig, 0..10).buffer_completed(1).drain_when(|row| *row == Ok(6));
    let mut window = rows.stage_batches(5, sent.maker(future::ok)).buffer_ordered(1);
    assert_eq!(Task::new().take(&mut window), oks([0, 5]));
    assert_eq!((sent.all().concat().len(), window.report().end), (7, Some(End::Exhausted)));
}

#[test]
fn earlier_jobs_that_always_wake_themselves_do_not_keep_a_batch_from_starting() {
    for busy in [1, 1500] {
        let (rig, sent, task) = (Rig::default(), Sent::default(), Task::new());
        rig.succeed([0]);
        rig.keep_busy(1..=busy);
        let rows = numbers(&rig, 0..=busy).buffer_completed(2000);
        let mut window = rows.stage_batches(5, sent.maker(future::ok)).buffer_ordered(1);
        assert!((0..40).any(|_| task.poll(&mut window).is_ready()), "{busy} are busy");
        assert_eq!(sent.all(), [[0]]);
    }
}

#[test]
fn a_long_run_of_errors_from_the_earlier_stage_does_not_keep_a_half_batch_from_starting() {
    let (rig, sent) = (Rig::default(), Sent::default());
    rig.succeed([0]);
    (1..50).for_each(|row| rig.fail(row));
    let rows = numbers(&rig, 0..50).buffer_ordered(50);
    let schedule = rows.stage_batches(5, sent.maker(future::ok)).lookahead(10);
    let outputs = Task::new().take(&mut schedule.buffer_completed(1));
    assert_eq!((outputs.iter().position(Result::is_ok), outputs.len()), (Some(10), 50));
}
