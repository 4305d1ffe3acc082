//! What `into_rest` gives.

use std::pin::pin;
use std::sync::Arc;
use std::task::Poll::{Pending, Ready};

use futures::{StreamExt, TryStreamExt, future, stream};
use futures_inflight::{End, InflightExt, SharedLimit};

use super::{Log, either_order, numbers, oks, probes, quick, read_out};
use crate::support::{Boxing, Fault, Rig, Task, assert_panics, listed, tens};

#[test]
fn a_window_that_was_never_polled_gives_its_pushes_and_its_whole_source() {
    let mut window = quick(0..3).resumable().buffer_ordered(2);
    window.push(9);
    assert_eq!(read_out(window.into_rest()), (vec![9], Some(vec![0, 1, 2])));
}

#[test]
fn a_batch_that_ran_to_its_end_has_no_rest_although_jobs_failed() {
    for is_ordered in [false, true] {
        let rig = Rig::default();
        rig.succeed([0, 2]);
        rig.fail(1);
        let mut window = either_order!(numbers(&rig, 0..3).resumable(), is_ordered, 2);
        assert_eq!(Task::new().rest(&mut window), [Ok(0), Err(Fault::Job(1)), Ok(2)]);
        assert_eq!(read_out(window.into_rest()), (vec![], None));
    }
}

#[test]
fn items_that_wait_or_run_or_whose_outputs_were_not_taken_come_in_source_order() {
    for is_ordered in [false, true] {
        let (rig, task, limit) = (Rig::default(), Task::new(), SharedLimit::new(9));
        let schedule = numbers(&rig, [10, 20, 21, 30, 40, 50, 60]).limit_per_key(1, tens);
        let schedule = schedule.limit_shared(&limit).resumable();
        let mut window = either_order!(schedule, is_ordered, 4).backlog(0);
        task.idle(&mut window);
        rig.succeed([10, 30]);
        assert_eq!(task.poll(&mut window), Ready(Some(Ok(10))));
        // The order does not reach item 40, which is then not read.
        let (rest, left) =
            if is_ordered { (vec![], vec![40, 50, 60]) } else { (vec![40], vec![50, 60]) };
        assert_eq!(read_out(window.into_rest()), ([vec![20, 21, 30], rest].concat(), Some(left)));
        assert_eq!((rig.dropped().len(), limit.in_use()), (rig.made().len(), 0));
    }
}

#[test]
fn the_item_that_failed_the_batch_is_in_the_rest_and_one_that_stopped_it_is_not() {
    for (is_ordered, fails) in [(false, false), (false, true), (true, false), (true, true)] {
        let rig = Rig::default();
        rig.succeed([0]);
        rig.fail(1);
        let window = either_order!(numbers(&rig, 0..4).resumable(), is_ordered, 1);
        let mut window = if fails { window.fail_fast() } else { window.stop_when(Result::is_err) };
        assert_eq!(Task::new().rest(&mut window), [Ok(0), Err(Fault::Job(1))]);
        let failed = if fails { vec![1] } else { vec![] };
        assert_eq!(read_out(window.into_rest()), (failed, Some(vec![2, 3])));
    }
}

#[test]
fn an_error_that_overtakes_a_slow_job_marks_nothing_as_done_in_its_place() {
    let rig = Rig::default();
    let mut window = numbers(&rig, 0..5).resumable().buffer_ordered_failfast(9);
    rig.succeed([0, 2]);
    assert_eq!(Task::new().take(&mut window), [Ok(0)]);
    rig.fail(3);
    assert_eq!(Task::new().rest(&mut window), [Err(Fault::Job(3))]);
    assert_eq!(read_out(window.into_rest()), (vec![1, 2, 3, 4], None));
}

#[test]
fn outputs_that_try_drive_dropped_with_its_body_are_in_the_rest() {
    for is_ordered in [false, true] {
        let (rig, task) = (Rig::default(), Task::new());
        let mut window = either_order!(numbers(&rig, 0..4).resumable(), is_ordered, 9).fail_fast();
        {
            let stuck = |_| future::pending();
            let mut drive = pin!(window.try_drive(|outputs| outputs.try_for_each(stuck)));
            rig.succeed([0, 1, 2]);
            assert_eq!(task.run(drive.as_mut()), Pending);
            rig.fail(3);
            assert_eq!(task.run(drive), Ready(Err(Fault::Job(3))));
        }
        assert_eq!(read_out(window.into_rest()), (vec![1, 2, 3], None));
    }
}

#[test]
fn the_source_is_kept_and_not_polled_after_a_trigger() {
    let (task, polls) = (Task::new(), Log::default());
    let log = polls.clone();
    let source = stream::poll_fn(move |_| (log.add(()), Ready(Some(log.all().len()))).1);
    let schedule = source.boxed_schedule(future::ok::<_, Fault>).resumable();
    let mut window = schedule.buffer_completed(1).drain_when(|output| *output == Ok(2));
    assert_eq!((task.rest(&mut window), polls.all().len()), (oks([1, 2]), 2));
    let (items, source) = window.into_rest();
    assert_eq!((items, task.poll(&mut source.unwrap())), (vec![], Ready(Some(3))));
}

#[test]
fn into_waiting_gives_no_item_that_has_started_also_when_the_schedule_is_resumable() {
    let rig = Rig::default();
    let schedule = numbers(&rig, [10, 11, 20]).limit_per_key(1, tens).resumable();
    let mut window = schedule.buffer_completed(9).fail_fast();
    rig.fail(20);
    assert_eq!(Task::new().rest(&mut window), [Err(Fault::Job(20))]);
    assert_eq!(window.into_waiting(), [11]);
}

#[test]
fn an_error_from_the_source_has_no_item_in_the_rest_and_displaces_none() {
    for is_ordered in [false, true] {
        let (rig, task) = (Rig::default(), Task::new());
        let source = listed([Ok(0), Err(Fault::Job(9)), Ok(2), Ok(3), Ok(4)]);
        let mut window =
            either_order!(source.try_schedule(probes(&rig)).resumable(), is_ordered, 9);
        rig.succeed([0, 2]);
        assert_eq!(task.take(&mut window), [Ok(0), Err(Fault::Job(9)), Ok(2)]);
        assert_eq!(window.into_rest().0, [3, 4]);
    }
}

#[test]
fn the_rest_outlives_a_job_that_panics_whether_or_not_the_window_is_polled_again() {
    for (is_ordered, polls) in [(false, false), (false, true), (true, false), (true, true)] {
        let (rig, task) = (Rig::default(), Task::new());
        let mut window = either_order!(numbers(&rig, 0..6).resumable(), is_ordered, 3);
        rig.succeed([0]);
        assert_eq!(task.take(&mut window), [Ok(0)]);
        rig.panic_in_poll(2);
        assert_panics(&["job 2"], || task.poll(&mut window));
        if polls {
            assert_eq!((task.rest(&mut window), window.report().end), (vec![], Some(End::Failed)));
        }
        assert_eq!(read_out(window.into_rest()), (vec![1, 2, 3], Some(vec![4, 5])));
    }
}

#[test]
fn the_item_of_a_job_whose_destructor_panics_is_an_output_or_in_the_rest() {
    for (is_ordered, waits) in [(false, false), (false, true), (true, false), (true, true)] {
        let (rig, task) = (Rig::default(), Task::new());
        let mut window = either_order!(numbers(&rig, 0..3).resumable(), is_ordered, 3);
        if waits {
            task.idle(&mut window);
        }
        rig.panic_in_drop(0);
        rig.succeed([0]);
        assert_panics(&["job 0"], || task.poll(&mut window));
        let done = Vec::from_iter(task.rest(&mut window).into_iter().flatten());
        let (rest, source) = read_out(window.into_rest());
        assert_eq!([done, rest, source.unwrap_or_default()].concat(), [0, 1, 2]);
    }
}

#[tokio::test]
async fn items_and_jobs_may_borrow_inside_a_spawned_task_and_a_clone_goes_with_its_output() {
    let batch = tokio::spawn(async {
        let (names, clones) = (["a", "", "bb", "ccc", "dddd"].map(String::from), Arc::new(()));
        let items = stream::iter(&names).zip(stream::repeat(&clones).map(Arc::clone));
        let schedule = items.schedule(|(name, _)| future::ready(name.as_str()));
        let mut window = schedule
            .skip_when(|(name, _)| name.is_empty())
            .resumable()
            .buffer_ordered(1)
            .backlog(0);
        assert_eq!((window.next().await, window.next().await), (Some("a"), Some("bb")));
        assert_eq!(Arc::strong_count(&clones), 1);
        window.extend(names[..2].iter().map(|name| (name, clones.clone())));
        assert_eq!(window.take_waiting(|(name, _)| **name == names[1]).len(), 1);
        let (items, source) = window.into_rest();
        (items.len(), source.unwrap().count().await)
    });
    assert_eq!(batch.await.unwrap(), (1, 2));
}
