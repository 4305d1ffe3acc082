//! No ending does more than a few steps for each job.

use std::cell::Cell;

use futures::channel::oneshot;
use futures::executor::block_on;
use futures::{FutureExt, Stream, StreamExt, stream};

use crate::{InflightExt, SharedLimit};

thread_local! {
    pub(super) static STEPS: Cell<usize> = const { Cell::new(0) };
}

const JOBS: usize = 1000;

/// Starts all jobs, and lets them finish one by one, from the last to the first.
#[track_caller]
fn assert_linear<S: Stream + Unpin>(window: impl FnOnce(Vec<oneshot::Receiver<()>>) -> S) {
    let (senders, jobs): (Vec<_>, Vec<_>) = (0..JOBS).map(|_| oneshot::channel()).unzip();
    let mut window = window(jobs);
    assert!(window.next().now_or_never().is_none());
    STEPS.set(0);
    for sender in senders.into_iter().rev() {
        drop(sender);
        window.next().now_or_never();
    }
    block_on(window.count());
    assert!((JOBS / 2..12 * JOBS).contains(&STEPS.get()), "{} steps", STEPS.get());
}

#[test]
fn endings_that_every_output_triggers_take_linear_work() {
    let limit = SharedLimit::new(JOBS);
    let limited = |jobs| {
        stream::iter(jobs).schedule(|job| job).limit_shared(&limit).limit_memory(JOBS, |_| 1)
    };
    let all = usize::MAX;
    assert_linear(|jobs| limited(jobs).buffer_completed(all).drain_when(|_| true));
    assert_linear(|jobs| limited(jobs).buffer_ordered(all).drain_when(|_| true));
    assert_linear(|jobs| limited(jobs).buffer_ordered(all).stop_when(|_| true));
    assert_linear(|jobs| limited(jobs).buffer_ordered(all).stop_when(|_| true).outcomes());
    assert_linear(|jobs| stream::iter(jobs).buffer_ordered(all).stop_when(|_| true));
}

#[test]
fn endings_that_come_once_take_linear_work_however_often_the_window_is_polled() {
    let limit = SharedLimit::new(JOBS);
    let limited = |jobs| stream::iter(jobs).schedule(|job| job).limit_shared(&limit);
    assert_linear(|jobs| limited(jobs).buffer_ordered_failfast(usize::MAX));
    assert_linear(|jobs| limited(jobs).buffer_ordered_failfast(usize::MAX).outcomes());
    assert_linear(|jobs| limited(jobs).buffer_completed(usize::MAX).stop_when(|_| true));
}
