//! Faults of older versions of tokio, which a window must not show. They can fail only there, so CI also
//! runs this file on the oldest version that the crate allows.
#![cfg(feature = "tokio")]

use std::time::Duration;

use futures::stream::{BoxStream, FuturesUnordered};
use futures::{Stream, StreamExt, future, stream};
use futures_inflight::{End, InflightExt, SharedLimit};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::Mutex;
use tokio::task::yield_now;
use tokio::time::{Instant, sleep};

const HOUR: Duration = Duration::from_secs(3600);

fn runtime() -> Runtime {
    Builder::new_current_thread().enable_time().start_paused(true).build().unwrap()
}

/// Counts the items with a `block_on` for each, as an iterator over a stream does.
#[track_caller]
fn count_one_by_one(mut stream: impl Stream + Unpin) -> usize {
    let (runtime, mut count) = (runtime(), 0);
    loop {
        // The sleep is polled first, so that its wake cannot stand in for one that was lost.
        let next = async {
            tokio::select! { biased; () = sleep(HOUR) => None, item = stream.next() => Some(item) }
        };
        match runtime.block_on(next) {
            Some(Some(_)) => count += 1,
            Some(None) => return count,
            None => panic!("it hangs after {count} items"),
        }
    }
}

/// Every third is ready at once, so there is an output in the poll in which another yields.
fn some_that_yield(
    len: usize,
) -> BoxStream<'static, future::BoxFuture<'static, Result<usize, ()>>> {
    stream::iter(0..len).map(yields).boxed()
}

fn yields(item: usize) -> future::BoxFuture<'static, Result<usize, ()>> {
    Box::pin(async move {
        for _ in 0..item % 3 {
            yield_now().await;
        }
        Ok(item)
    })
}

#[test]
fn jobs_that_spend_the_budget_finish_with_a_block_on_for_each_output() {
    for n in [8, 64] {
        let lock = Mutex::new(());
        let jobs = stream::iter(0..300).map(|_| async {
            for _ in 0..3 {
                drop(lock.lock().await);
            }
        });
        assert_eq!(count_one_by_one(jobs.buffer_completed(n).backlog(n)), 300);
    }
}

#[test]
fn jobs_that_yield_finish_with_a_block_on_for_each_output() {
    assert_eq!(count_one_by_one(some_that_yield(300).buffer_completed(8)), 300);
    assert_eq!(count_one_by_one(some_that_yield(300).buffer_ordered_failfast(8)), 300);
}

#[test]
fn a_signal_that_yields_fires_with_a_block_on_for_each_output() {
    let jobs = stream::iter([future::ready(())]).chain(stream::pending());
    let mut window = jobs.buffer_completed(2).drain_on(yield_now());
    assert_eq!((count_one_by_one(&mut window), window.report().end), (1, Some(End::Drained)));
}

#[test]
fn stages_and_their_source_that_yield_finish_with_a_block_on_for_each_output() {
    let source = stream::iter(0..300).then(yields).map(|item| yields(item.unwrap())).boxed();
    let pipeline = source.buffer_completed(8).stage(yields).buffer_completed(8);
    assert_eq!(count_one_by_one(pipeline), 300);
}

#[test]
fn a_busy_window_inside_a_combinator_finishes_although_a_block_on_returns_as_it_yields() {
    let busy = stream::iter(0..20_000).map(future::ready).buffer_completed(8).count();
    let mut outer = FuturesUnordered::from_iter([busy]);
    // Five polls are enough for the window to learn that tokio polls it, and to defer its wake.
    runtime().block_on(async {
        for _ in 0..5 {
            yield_now().await;
            assert!(futures::poll!(outer.next()).is_pending());
        }
    });
    assert_eq!(count_one_by_one(outer), 1);
}

#[test]
fn a_job_that_only_waits_is_not_polled_again_for_every_output() {
    let polls = &std::cell::Cell::new(0);
    let jobs = stream::iter(0..1100).map(|job| {
        future::poll_fn(move |_| {
            polls.set(polls.get() + 1);
            if job < 100 { std::task::Poll::Pending } else { std::task::Poll::Ready(()) }
        })
    });
    assert_eq!(count_one_by_one(jobs.buffer_completed(101).take(1000)), 1000);
    assert!(polls.get() <= 2 * 1100, "{polls:?}");
}

/// Whether a sleep of an hour lasts an hour beside `wait`, at any time in the range of tokio's timers.
async fn assert_an_hour_is_on_time(wait: impl AsyncFn(Duration)) {
    const DAY: Duration = Duration::from_secs(24 * 3600);
    for days in [796, 800, 1600, 30_000] {
        let other = async {
            sleep(Duration::from_millis((1 << 30) - 1000)).await;
            for wait in [HOUR, 20 * DAY, 40 * DAY] {
                let start = Instant::now();
                sleep(wait).await;
                assert_eq!(start.elapsed(), wait, "beside a wait of {days} days");
            }
        };
        let start = Instant::now();
        let waited = async { (wait(days * DAY).await, start.elapsed()).1 };
        assert_eq!(future::join(waited, other).await.0, days * DAY);
    }
}

#[tokio::test(start_paused = true)]
async fn a_pause_of_years_makes_no_other_timer_late() {
    assert_an_hour_is_on_time(async |wait| {
        let limit = SharedLimit::new(1);
        limit.pause_until(Instant::now() + wait);
        drop(limit.acquire(1).await);
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_deadline_in_years_makes_no_other_timer_late() {
    assert_an_hour_is_on_time(async |wait| {
        let window = stream::iter([future::pending::<()>()]).buffer_completed(1);
        window.outcomes().deadline(Instant::now() + wait).count().await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn an_item_that_is_due_in_years_makes_no_other_timer_late() {
    assert_an_hour_is_on_time(async |wait| {
        let mut window = stream::empty().schedule(future::ready).buffer_completed(1);
        window.push_at((), Instant::now() + wait);
        window.count().await;
    })
    .await;
}
