//! No ending does more than a few steps for each job, and no line more than a logarithm for each waiter.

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

/// Ten times the waiters in a rate's line cost little over ten times the steps.
#[cfg(feature = "tokio")]
mod a_long_line {
    use std::task::Context;
    use std::time::Duration;

    use futures::task::ArcWake;

    use super::*;
    use crate::Acquire;

    struct Task;

    impl ArcWake for Task {
        fn wake_by_ref(_: &std::sync::Arc<Self>) {}
    }

    fn poll(acquire: &mut Acquire) -> bool {
        let waker = futures::task::waker(Task.into());
        acquire.poll_unpin(&mut Context::from_waker(&waker)).is_ready()
    }

    /// `work` gets a spent rate, and as many sleepers as its capacity.
    async fn assert_near_linear(work: impl AsyncFn(&SharedLimit, Vec<Acquire>)) {
        let mut steps = Vec::new();
        for waiters in [500, 5000] {
            let rate = SharedLimit::rate(waiters, Duration::from_secs(60));
            assert!(poll(&mut rate.acquire(waiters)));
            let mut line = Vec::from_iter((0..waiters).map(|_| rate.acquire(1)));
            assert!(!line.iter_mut().any(poll));
            STEPS.set(0);
            work(&rate, line).await;
            steps.push(STEPS.get());
        }
        assert!((8 * steps[0]..20 * steps[0]).contains(&steps[1]), "{steps:?}");
    }

    #[tokio::test(start_paused = true)]
    async fn when_all_give_up() {
        assert_near_linear(async |_, line| drop(line)).await;
    }

    #[tokio::test(start_paused = true)]
    async fn when_all_look_again() {
        assert_near_linear(async |_, mut line| assert!(!line.iter_mut().any(poll))).await;
    }

    #[tokio::test(start_paused = true)]
    async fn when_a_debt_is_taken_back_bit_by_bit() {
        let refund = async |rate: &SharedLimit, line: Vec<Acquire>| {
            let mut permit = rate.acquire(0).await;
            (0..=line.len()).rev().for_each(|weight| permit.settle(rate, weight));
        };
        assert_near_linear(refund).await;
    }

    #[tokio::test(start_paused = true)]
    async fn when_urgent_ones_come_and_go() {
        let pass = async |rate: &SharedLimit, line: Vec<Acquire>| {
            assert!(!line.iter().any(|_| poll(&mut rate.acquire(1).urgent())));
        };
        assert_near_linear(pass).await;
    }
}
