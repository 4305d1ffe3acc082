//! Every interleaving of a monitor with its window, checked by loom.
//!
//! The shared state stands between a wake and the task. A wake that it loses shows as a deadlock.

use std::cell::Cell;
use std::task::Poll;

use futures::{FutureExt, StreamExt, future, stream};
use loom::thread;

use super::{Bottleneck, Monitor};
use crate::InflightExt;
use crate::loom_support::{block_on, made_ready_elsewhere};

#[test]
fn a_status_races_with_a_poll_a_wake_and_the_drop() {
    loom::model(|| {
        let monitor = Monitor::new();
        let window = stream::iter([made_ready_elsewhere()]).buffer_completed(1).monitor(&monitor);
        let other = monitor.clone();
        thread::spawn(move || {
            let status = other.status();
            let report = status.report;
            assert_eq!(report.started, report.finished + report.running as u64);
            assert_eq!(status.longest_running.is_some(), report.running == 1);
        });
        assert_eq!(block_on(window.count()), 1);
        assert_eq!((monitor.status().report.finished, monitor.status().bottleneck), (1, None));
    });
}

#[test]
fn a_wake_of_the_source_races_with_going_to_sleep() {
    loom::model(|| {
        let jobs = stream::once(made_ready_elsewhere()).map(future::ready);
        assert_eq!(block_on(jobs.buffer_completed(1).monitor(&Monitor::new()).count()), 1);
    });
}

#[test]
fn a_window_that_is_woken_as_it_goes_to_sleep_waits_for_its_consumer() {
    loom::model(|| {
        let (monitor, waking) = (Monitor::new(), Cell::new(None));
        let job = future::poll_fn(|cx| {
            let waker = cx.waker().clone();
            waking.set(Some(thread::spawn(|| waker.wake())));
            Poll::<()>::Pending
        });
        let mut window = stream::iter([job]).buffer_completed(1).monitor(&monitor);
        assert!(window.next().now_or_never().is_none());
        waking.take().unwrap().join().unwrap();
        assert_eq!(monitor.status().bottleneck, Some(Bottleneck::Consumer));
    });
}
