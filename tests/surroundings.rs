//! A window behaves in odd surroundings: inside another executor, at the end of a thread, and over a
//! source that is wrong about its length.

use std::cell::Cell;
use std::pin::Pin;
use std::sync::mpsc;
use std::task::{Context, Poll};

use futures::channel::oneshot;
use futures::executor::block_on;
use futures::{FutureExt, Stream, StreamExt, TryStreamExt, future, stream};
use futures_inflight::{InflightExt, Interrupted, Outcome, SharedLimit};

#[cfg(feature = "tokio")]
mod on_a_budget_that_nobody_renews {
    use tokio::task::LocalSet;
    use tokio::task::coop::consume_budget;

    use super::*;

    /// Gives the units that are left. With none, a free lock would never be granted.
    fn budget_after_many_windows() -> usize {
        block_on(async {
            for _ in 0..200 {
                let window = stream::iter(0..300).map(future::ready).buffer_completed(4);
                assert_eq!(window.count().await, 300);
            }
            assert!(tokio::sync::Mutex::new(()).lock().now_or_never().is_some());
            (0..1000).take_while(|_| consume_budget().now_or_never().is_some()).count()
        })
    }

    #[tokio::test(flavor = "multi_thread", worker_threads = 1)]
    async fn windows_leave_it_to_others_in_a_task() {
        assert_eq!(tokio::spawn(async { budget_after_many_windows() }).await.unwrap(), 126);
    }

    /// Each poll of a signal has a fresh budget, which must not pass for tokio's refill.
    #[test]
    fn a_busy_window_inside_a_signal_does_not_wait_for_tokio() {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).build().unwrap();
        let (done, ended) = mpsc::channel();
        runtime.spawn(async move {
            let busy = stream::iter(0..5000).map(|_| consume_budget()).buffer_completed(4).count();
            let idle = stream::pending::<future::Ready<()>>().buffer_completed(1);
            done.send(block_on(idle.drain_on(busy).count())).unwrap();
        });
        let outputs = ended.recv_timeout(std::time::Duration::from_secs(10));
        runtime.shutdown_background();
        assert_eq!(outputs, Ok(0));
    }

    #[tokio::test(flavor = "multi_thread", worker_threads = 1)]
    async fn windows_leave_it_to_others_in_a_local_set() {
        let tasks = LocalSet::new();
        let task = tasks.spawn_local(async { budget_after_many_windows() });
        assert_eq!(tasks.run_until(task).await.unwrap(), 126);
    }
}

#[test]
fn a_signal_that_is_woken_again_and_again_allocates_nothing() {
    let used = allocation_counter::measure(|| {
        let signal = future::poll_fn(|cx| (cx.waker().wake_by_ref(), Poll::<()>::Pending).1);
        let window = stream::iter(0..1000).map(future::ready).buffer_completed(1).drain_on(signal);
        assert_eq!(block_on(window.count()), 1000);
    });
    assert!(used.count_total < 100, "{used:?}");
}

type Batch = fn() -> usize;

/// Runs a batch when it is dropped.
struct Last(Batch, mpsc::Sender<Option<usize>>);

impl Drop for Last {
    fn drop(&mut self) {
        self.1.send(std::panic::catch_unwind(self.0).ok()).unwrap();
    }
}

/// Not with `block_on`, whose own thread-local may be gone.
fn count(window: impl Stream) -> usize {
    window.count().now_or_never().unwrap()
}

#[test]
fn a_window_runs_in_the_destructor_of_a_thread_local() {
    thread_local!(static LAST: Cell<Option<Last>> = const { Cell::new(None) });

    let jobs: Batch = || count(stream::iter(0..3).map(future::ready).buffer_completed(2));
    let signalled: Batch = || {
        let window = stream::iter(0..3).map(future::ready).buffer_completed(2);
        count(window.drain_on(future::pending::<()>()))
    };
    let limited: Batch = || {
        let items = stream::iter(0..3).schedule(future::ready).limit_shared(&SharedLimit::new(1));
        count(items.limit_shared(&SharedLimit::new(2)).buffer_completed(2))
    };
    for first in [jobs, signalled, limited] {
        for last in [jobs, signalled, limited] {
            let (sender, counted) = mpsc::channel();
            std::thread::spawn(move || (LAST.set(Some(Last(last, sender))), first()));
            assert_eq!(counted.recv().unwrap(), Some(3));
        }
    }
}

type Row = Result<u8, String>;

/// Like a hand-written reader, it counts only the rows that it was told of.
struct Listing(Vec<Row>, usize);

impl Stream for Listing {
    type Item = Row;

    fn poll_next(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Option<Row>> {
        self.1 = self.1.saturating_sub(1);
        Poll::Ready(self.0.pop())
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.1, Some(self.1))
    }
}

fn one_row_and(unannounced: Row) -> Listing {
    Listing(vec![unannounced, Ok(1)], 1)
}

/// Takes the first output, fires the signal, and takes the rest.
fn rest_after_signal<S: Stream + Unpin>(
    window: impl FnOnce(oneshot::Receiver<()>) -> S,
) -> (Vec<S::Item>, S) {
    let (fire, signal) = oneshot::channel();
    let mut window = window(signal);
    assert!(block_on(window.next()).is_some());
    drop(fire);
    (block_on(window.by_ref().collect()), window)
}

#[test]
fn an_error_that_the_size_hint_left_out_is_an_output() {
    let broken: Row = Err("broken".into());
    let plain = || one_row_and(broken.clone()).map_ok(future::ok).try_buffer_completed(1);
    let scheduled = || one_row_and(broken.clone()).try_schedule(future::ok).buffer_completed(1);
    let drained = [broken.clone()];
    assert_eq!(rest_after_signal(|signal| plain().drain_on(signal)).0, drained);
    assert_eq!(rest_after_signal(|signal| scheduled().drain_on(signal)).0, drained);
    let cancelled = [broken.clone(), Err(Interrupted::Cancelled.into())];
    assert_eq!(rest_after_signal(|signal| plain().cancel_on(signal)).0, cancelled);
    assert_eq!(rest_after_signal(|signal| scheduled().cancel_on(signal)).0, cancelled);
}

#[test]
fn a_row_that_the_size_hint_left_out_has_an_outcome_or_waits() {
    let plain = one_row_and(Ok(2)).map(future::ready).buffer_completed(1).outcomes();
    let finished = Outcome::Finished { id: 1, output: Ok(2) };
    assert_eq!(rest_after_signal(|signal| plain.drain_on(signal)).0, [finished]);

    let scheduled = one_row_and(Ok(2)).try_schedule(future::ok).buffer_completed(1);
    let (rest, window) = rest_after_signal(|signal| scheduled.drain_on(signal));
    assert_eq!((rest, window.into_waiting()), (vec![], vec![2]));
}
