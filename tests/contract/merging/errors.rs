//! An `Err` from the source, while items are open.

use futures::{StreamExt, stream};
use futures_inflight::{End, InflightExt};

use super::{Feed, newest};
use crate::support::{Fault, Rig, Task, listed};
use crate::withdrawing::{either_order, oks, probes};

#[test]
fn an_error_from_the_source_takes_the_next_position_and_closes_nothing() {
    let rig = Rig::default();
    rig.succeed([2]);
    let schedule = listed([Ok(1), Err(Fault::Job(9)), Ok(2)]).try_schedule(probes(&rig));
    let mut window = schedule.coalesce(newest).buffer_ordered(4);
    assert_eq!(Task::new().rest(&mut window), [Ok(2), Err(Fault::Job(9))]);
}

#[test]
fn an_error_that_a_full_window_reads_fails_the_batch_at_once() {
    for is_ordered in [false, true] {
        let (rig, task, (feed, source)) = (Rig::default(), Task::new(), Feed::new());
        let schedule = source.try_schedule(probes(&rig)).coalesce(newest).resumable();
        let mut window = either_order!(schedule, is_ordered, 1).backlog(0).fail_fast();
        feed.send([Ok(0)]);
        task.idle(&mut window);
        feed.send([Ok(1), Ok(2), Err(Fault::Job(9)), Ok(3)]);
        assert_eq!(task.rest(&mut window), [Err(Fault::Job(9))]);
        let report = window.report();
        assert_eq!(
            (report.end, report.peak_running, report.peak_outstanding),
            (Some(End::Failed), 1, 1)
        );
        assert_eq!(window.into_rest().0, [0, 2]);
    }
}

#[test]
fn an_error_does_not_overfill_an_ordered_window_that_has_a_free_slot_and_no_backlog_left() {
    let (rig, task, (feed, source)) = (Rig::default(), Task::new(), Feed::new());
    let schedule = source.try_schedule(probes(&rig)).coalesce(newest);
    let mut window = schedule.buffer_ordered(2).backlog(0).fail_fast();
    rig.succeed([1]);
    for item in [0, 1] {
        feed.send([Ok(item)]);
        task.idle(&mut window);
    }
    feed.send([Err(Fault::Job(9))]);
    assert_eq!(task.rest(&mut window), [Err(Fault::Job(9))]);
    assert_eq!(window.report().peak_outstanding, 2);
}

#[test]
fn a_full_window_reads_no_further_than_one_error_until_it_has_room() {
    let (rig, task, (feed, source)) = (Rig::default(), Task::new(), Feed::new());
    let mut window =
        source.try_schedule(probes(&rig)).coalesce(newest).buffer_ordered(1).backlog(0);
    feed.send([Ok(0)]);
    task.idle(&mut window);
    feed.send([Ok(1), Err(Fault::Job(8)), Err(Fault::Job(9)), Ok(2)]);
    drop(feed);
    task.idle(&mut window);
    assert_eq!((window.report().finished, window.report().merged), (1, 0));
    rig.succeed(0..3);
    let outputs = task.rest(&mut window);
    assert_eq!(outputs, [Ok(0), Ok(1), Err(Fault::Job(8)), Err(Fault::Job(9)), Ok(2)]);
}

#[test]
fn a_source_that_fails_for_ever_does_not_keep_an_open_item_from_starting() {
    for is_ordered in [false, true] {
        let (rig, task) = (Rig::default(), Task::new());
        rig.succeed([0]);
        let source = listed([Ok(0)]).chain(stream::repeat(Err(Fault::Job(9)))).boxed();
        let schedule = source.try_schedule(probes(&rig)).coalesce(newest).lookahead(10);
        let window = either_order!(schedule, is_ordered, 1);
        let outputs = task.take(&mut window.take(20));
        assert_eq!(Vec::from_iter(outputs.into_iter().filter(Result::is_ok)), oks([0]));
    }
}
