//! Every interleaving of the races between `Drive` and `Driven`, checked by loom.
//!
//! They run on a real window. Its job is a relaxed flag that another thread sets just before it
//! wakes the job. A lost wake leaves a side parked for good, which loom reports as a deadlock.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Poll;

use futures::{Stream, StreamExt, future, stream};
use loom::sync::atomic::AtomicBool;
use loom::thread;

use crate::InflightExt;
use crate::loom_support::block_on;

fn made_ready_elsewhere() -> impl Future<Output = ()> + Send {
    let mut flag = None::<Arc<AtomicBool>>;
    future::poll_fn(move |cx| {
        let flag = flag.get_or_insert_with(|| {
            let (flag, waker) = (Arc::<AtomicBool>::default(), cx.waker().clone());
            let set = flag.clone();
            thread::spawn(move || (set.store(true, Relaxed), waker.wake()));
            flag
        });
        if flag.load(Relaxed) { Poll::Ready(()) } else { Poll::Pending }
    })
}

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
