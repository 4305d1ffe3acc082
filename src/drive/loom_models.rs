//! Every interleaving of the races between `Drive` and `Driven`, and between stages, checked by loom.
//!
//! They run on a real window. A lost wake leaves a side parked for good, which loom reports as a deadlock.

use futures::{FutureExt, Stream, StreamExt, future, stream};
use loom::thread;

use crate::loom_support::{block_on, made_ready_elsewhere};
use crate::{InflightExt, Staged};

/// loom's threads are not scoped, and so cannot borrow.
fn leak<T>(window: T) -> &'static mut T {
    Box::leak(Box::new(window))
}

fn one_job() -> impl Stream<Item = impl Future<Output = ()> + Send> + Send {
    stream::iter([made_ready_elsewhere()])
}

#[test]
fn a_wake_races_with_a_reader_that_goes_to_sleep_while_the_drive_stands_still() {
    loom::model(|| {
        let (mut window, mut items) = (one_job().buffer_completed(1), None);
        let _drive = window.drive(|driven| (items = Some(driven), future::ready(())).1);
        assert_eq!(block_on(items.unwrap().count()), 1);
    });
}

#[test]
fn a_wake_races_with_a_reader_on_another_thread_and_the_end_of_the_drive() {
    loom::model(|| {
        let mut reader = None;
        block_on(leak(one_job().buffer_completed(1)).drive(|items| {
            reader = Some(thread::spawn(|| block_on(items.count())));
            future::ready(())
        }));
        assert_eq!(reader.unwrap().join().unwrap(), 1);
    });
}

#[test]
fn the_drive_keeps_the_window_turning_after_a_handover_on_another_thread() {
    loom::model(|| {
        let (set, done) = futures::channel::oneshot::channel::<()>();
        let slow = async move { (made_ready_elsewhere().await, drop(set)).1 };
        let jobs = [future::Either::Left(future::ready(())), future::Either::Right(slow)];
        block_on(leak(stream::iter(jobs).buffer_completed(2)).drive(|mut items| {
            thread::spawn(move || block_on(items.next()));
            done
        }))
        .unwrap_err();
    });
}

#[test]
fn wakes_of_the_first_stages_source_and_job_race_with_a_pipeline_that_goes_to_sleep() {
    loom::model(|| {
        let source =
            stream::once(made_ready_elsewhere()).map(|()| made_ready_elsewhere().map(Ok::<_, ()>));
        let pipeline = source.buffer_completed(1).stage(future::ok).buffer_completed(1);
        assert_eq!(block_on(pipeline.count()), 1);
    });
}

#[test]
fn a_staged_that_is_read_on_another_thread_races_with_the_later_stage() {
    loom::model(|| {
        let (send, counted) = futures::channel::oneshot::channel();
        let first = stream::iter([(), ()]).map(future::ok::<(), ()>).buffer_completed(1);
        let adapt = |items: Staged<_>| {
            thread::spawn(move || send.send(block_on(items.count())));
            stream::once(counted).map(Result::unwrap)
        };
        let pipeline = first.stage_with(adapt, future::ok).buffer_completed(1);
        assert_eq!(block_on(pipeline.collect::<Vec<_>>()), [Ok(2)]);
    });
}
