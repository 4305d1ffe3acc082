//! `drive` keeps a window turning under any consumer, wherever that is polled.

use std::cell::RefCell;
use std::pin::{Pin, pin};
use std::task::Poll::{Pending, Ready};

use futures::stream::FusedStream;
use futures::{FutureExt, Stream, StreamExt, future, stream};
use futures_inflight::{InflightExt, Outcome, SharedLimit};

use crate::support::{Rig, Task, listed};

#[test]
fn jobs_finish_and_start_while_the_body_is_stuck_and_an_idle_drive_sleeps() {
    let (rig, task) = (Rig::default(), Task::new());
    let mut window = rig.source(9).buffer_completed(2).backlog(2);
    {
        let mut drive = pin!(window.drive(|items| items.for_each(|_| future::pending())));
        assert_eq!((task.poll_future(drive.as_mut()), task.wakes()), (Pending, 0));
        for job in 0..4 {
            rig.succeed([job]);
            assert_eq!(task.wakes(), 1);
            assert_eq!(task.run(drive.as_mut()), Pending);
        }
        assert_eq!((rig.pulled(), rig.alive()), (4, vec![]), "the item in hand is outstanding");
    }
    assert_eq!(task.take(&mut window), [Ok(1), Ok(2), Ok(3)]);
    assert_eq!(task.wakers_held(), 1, "the drive has let go of its own");
}

#[test]
fn a_body_that_finishes_leaves_the_rest_in_the_window() {
    let mut outcomes = stream::iter(0..3).map(future::ready).buffer_ordered(2).outcomes();
    let drive = outcomes.drive(|items| {
        assert_eq!((items.size_hint(), items.is_terminated()), ((3, Some(3)), false));
        items.take(2).count()
    });
    assert_eq!(format!("{drive:?}"), "Drive { .. }");
    assert_eq!(drive.now_or_never(), Some(2));
    assert_eq!(Task::new().rest(&mut outcomes), [Outcome::Finished { id: 2, output: 2 }]);
}

#[test]
fn driven_works_on_after_its_drive_is_gone() {
    let (rig, task) = (Rig::default(), Task::new());
    let mut window = rig.source(2).buffer_ordered(2);
    let mut items = window.drive(future::ready).now_or_never().unwrap();
    task.idle(&mut items);
    rig.succeed(0..2);
    assert_eq!((task.wakes(), task.rest(&mut items)), (1, vec![Ok(0), Ok(1)]));
    assert!(items.is_terminated() && format!("{items:?}") == "Driven { .. }");
    assert_eq!(window.report().finished, 2);
}

#[test]
fn drive_and_driven_in_different_tasks_are_both_woken() {
    let (rig, [driver, reader]) = (Rig::default(), [(); 2].map(|()| Task::new()));
    let (mut window, mut items) = (rig.source(9).buffer_completed(2), None);
    let mut drive = window.drive(|driven| (items = Some(driven), future::pending::<()>()).1);
    let mut items = items.unwrap();
    assert_eq!(driver.run(Pin::new(&mut drive)), Pending);
    reader.idle(&mut items);
    rig.succeed([0]);
    assert_eq!((driver.wakes(), reader.wakes()), (1, 1));

    // The handover leaves the window with no waker, so the driver has to come back.
    assert_eq!(driver.run(Pin::new(&mut drive)), Pending);
    assert_eq!((reader.poll(&mut items), driver.wakes()), (Ready(Some(Ok(0))), 1));
    assert_eq!(driver.run(Pin::new(&mut drive)), Pending);
    reader.idle(&mut items);
    drop(drive);
    assert_eq!(reader.wakes(), 1);
}

#[test]
fn a_turn_of_the_drive_that_makes_an_output_wakes_the_reader() {
    let is_open = std::cell::Cell::new(false);
    // It wakes nobody, so only the drive's own turn finds its job.
    let source =
        || stream::poll_fn(|_| if is_open.get() { Ready(Some(async {})) } else { Pending });
    macro_rules! check {
        ($window:expr) => {
            let ([driver, reader], mut window, mut items) =
                ([(); 2].map(|()| Task::new()), $window, None);
            let mut drive =
                window.drive(|driven| (items = Some(driven), future::pending::<()>()).1);
            is_open.set(false);
            reader.idle(items.as_mut().unwrap());
            assert_eq!((driver.run(Pin::new(&mut drive)), reader.wakes()), (Pending, 0));
            is_open.set(true);
            assert_eq!((driver.run(Pin::new(&mut drive)), reader.wakes()), (Pending, 1));
        };
    }
    check!(source().buffer_completed(1));
    check!(source().buffer_completed(1).outcomes());
}

#[test]
fn driven_may_be_read_inside_the_jobs_of_another_window() {
    let jobs = stream::iter(0..600).map(|_| smol::future::yield_now());
    let mut window = jobs.buffer_ordered(4);
    let all = window.drive(async |items| {
        let items = RefCell::new(items);
        let next = |_| future::poll_fn(|cx| items.borrow_mut().poll_next_unpin(cx));
        stream::iter(0..601).map(next).buffer_ordered(1).filter_map(future::ready).count().await
    });
    assert_eq!(Task::new().run(pin!(all)), Ready(600));
}

#[test]
fn under_drive_a_handover_keeps_the_place_in_line_and_a_dropped_drive_leaves_it() {
    let (rig, task, limit) = (Rig::default(), Task::new(), SharedLimit::new(3));
    let schedule = listed([1, 3]).schedule(rig.maker()).limit_weighted(&limit, |&item| item);
    let (_held, mut window) = (limit.acquire(1).now_or_never(), schedule.buffer_completed(9));
    let is_free = || limit.acquire(1).now_or_never().is_some();
    rig.succeed([1]);
    let body = |_| (assert!(!is_free()), future::pending()).1;
    assert_eq!(task.run(pin!(window.drive(|items| items.for_each(body)))), Pending);
    assert!(is_free());

    limit.set_capacity(9);
    window.extend([2, 9]);
    rig.succeed([2]);
    assert!(task.poll(&mut window).is_ready() && is_free(), "it is driven no longer");
}

#[cfg(feature = "tokio")]
#[tokio::test]
async fn neither_the_window_nor_the_body_starves_the_other_of_tokios_budget() {
    use tokio::task::coop::consume_budget;

    let spend = async |units| stream::iter(0..units).for_each(|_| consume_budget()).await;
    let mut greedy = stream::iter([spend(u64::MAX)]).buffer_completed(1);
    greedy.drive(|_| spend(1000)).await;
    assert_eq!(greedy.report().running, 1);

    let (done, finished) = tokio::sync::oneshot::channel();
    let job = spend(1000).map(|()| done.send(()));
    let mut modest = stream::iter([job]).buffer_completed(1);
    modest.drive(|_| future::select(finished, Box::pin(spend(u64::MAX)))).await;
    assert_eq!(modest.report().finished, 1);
}
