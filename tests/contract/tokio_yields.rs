//! A busy window lets tokio's timers run, and a spent budget hides nothing, however it is polled.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use futures::executor::block_on;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, Stream, StreamExt, future, stream};
use futures_inflight::{End, InflightExt, Interrupted};
use tokio::sync::{mpsc, oneshot};
use tokio::task::coop::consume_budget;
use tokio::time::{advance, sleep, timeout};

use crate::support::{Boxing, Task, ms, spend_budget};

#[derive(Clone, Copy, Debug)]
pub enum Habit {
    Ready,
    SpendsBudget,
    WakesItself,
}

const HABITS: [Habit; 3] = [Habit::Ready, Habit::SpendsBudget, Habit::WakesItself];

/// Endless jobs. The hundredth moves the clock as a blocked thread would, so a timer of 10 ms is due
/// from then on, but fires only when tokio gets to look at it.
pub fn busy(
    habit: Habit,
    started: Arc<AtomicUsize>,
) -> impl Stream<Item = impl Future<Output = ()>> {
    stream::repeat_with(move || {
        if started.fetch_add(1, SeqCst) == 100 {
            advance(ms(20)).now_or_never();
        }
        async move {
            match habit {
                Habit::Ready => {}
                Habit::SpendsBudget => consume_budget().await,
                Habit::WakesItself => smol::future::yield_now().await,
            }
        }
    })
}

/// Runs `batch` for each habit in a spawned task, where a plain wake passes the timers by.
pub async fn assert_timer_is_prompt<F>(most: usize, batch: impl Fn(Habit, Arc<AtomicUsize>) -> F)
where
    F: Future<Output: Send> + Send + 'static,
{
    for habit in HABITS {
        let started = Arc::<AtomicUsize>::default();
        tokio::spawn(batch(habit, started.clone())).await.unwrap();
        assert!(started.load(SeqCst) <= most, "{habit:?}: {started:?} starts");
    }
}

#[tokio::test(start_paused = true)]
async fn an_outer_timeout_ends_a_busy_window_promptly() {
    for n in [8, 256] {
        assert_timer_is_prompt(1000, |habit, started| {
            timeout(ms(10), busy(habit, started).buffer_completed(n).count())
        })
        .await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_timer_drains_a_busy_window_promptly() {
    assert_timer_is_prompt(1000, |habit, started| {
        busy(habit, started).buffer_ordered(8).drain_on(sleep(ms(10))).count()
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_timer_alongside_a_busy_window_fires_promptly() {
    // Two turns that nothing bounds, since the window turns before the work is polled.
    assert_timer_is_prompt(2048, async |habit, started| {
        let mut window = busy(habit, started).buffer_completed(8).backlog(usize::MAX);
        window.alongside(sleep(ms(10))).await;
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_busy_window_under_another_combinators_waker_lets_timers_run() {
    assert_timer_is_prompt(1000, |habit, started| {
        let inner = FuturesUnordered::from_iter([busy(habit, started).buffer_completed(8).count()]);
        timeout(ms(10), inner.count())
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_chain_of_busy_windows_lets_timers_run() {
    assert_timer_is_prompt(1000, |habit, started| {
        let first = busy(habit, started).buffer_completed(8);
        timeout(ms(10), first.map(future::ready).buffer_ordered(3).count())
    })
    .await;
}

#[tokio::test]
async fn a_window_that_tokio_has_polled_still_finishes_in_a_nested_block_on() {
    let batch = async {
        let mut window = stream::iter(0..9000).map(future::ready).buffer_completed(8);
        assert_eq!(window.by_ref().take(3000).count().await, 3000);
        for _ in 0..3 {
            assert_eq!(block_on(window.by_ref().take(1000).count()), 1000);
            tokio::task::yield_now().await;
        }
        window.count().await
    };
    assert_eq!(tokio::spawn(batch).await.unwrap(), 3000);
}

#[tokio::test]
async fn a_nested_block_on_keeps_its_budget_for_the_jobs_and_the_consumer() {
    let window = stream::iter(0..100_000).map(future::ready).buffer_completed(8);
    assert_eq!(block_on(window.count()), 100_000);
    assert!((0..120).all(|_| consume_budget().now_or_never().is_some()));
}

#[tokio::test]
async fn windows_within_windows_finish_in_a_nested_block_on_with_no_budget() {
    spend_budget();
    let inner = || stream::iter(0..3000).map(future::ready).buffer_completed(8).count();
    let counts = stream::repeat_with(inner).take(3).buffer_ordered(2).collect::<Vec<_>>();
    assert_eq!(block_on(counts), [3000; 3]);
}

#[tokio::test]
async fn nothing_starts_past_a_failure_beside_a_sibling_that_is_always_ready() {
    for spent_from_the_start in [false, true] {
        let (fail, failure) = oneshot::channel::<()>();
        let others = stream::repeat_with(|| future::ready(Ok(())).right_future());
        let jobs = stream::iter([failure.left_future()]).chain(others);
        let mut window = jobs.boxed_jobs().buffer_completed(4).fail_fast();
        if spent_from_the_start {
            spend_budget();
        }
        stream::select(&mut window, stream::repeat(Ok(()))).take(10).count().await;
        let started = window.report().started;
        assert!(started >= 4);

        spend_budget();
        drop(fail);
        stream::select(&mut window, stream::repeat(Ok(()))).take(2000).count().await;
        assert_eq!((window.report().started, window.report().end), (started, Some(End::Failed)));
        tokio::task::yield_now().await;
    }
}

#[tokio::test]
async fn nothing_starts_past_a_job_whose_budget_ran_out_just_before_its_failure() {
    for wakes_first in [false, true] {
        let failing = async move {
            if wakes_first {
                smol::future::yield_now().await;
            }
            spend_budget();
            consume_budget().await;
            Err::<(), ()>(())
        };
        let others = stream::repeat_with(|| future::ready(Ok(())).right_future());
        let jobs = stream::iter([failing.left_future()]).chain(others);
        let mut window = jobs.boxed_jobs().buffer_completed(2).fail_fast();
        // Under a waker that is not tokio's, the window is back before the job's deferred wake.
        let batch = async move {
            FuturesUnordered::from_iter([window.by_ref().count()]).count().await;
            window.report().started
        };
        assert_eq!(tokio::spawn(batch).await.unwrap(), 1 + u64::from(wakes_first));
    }
}

async fn spin_on_the_budget<T>() -> T {
    loop {
        consume_budget().await;
    }
}

async fn outputs_beside_a_job_that_yields_only_through_the_budget(has_sibling: bool) -> usize {
    let others = stream::repeat_with(|| future::ready(Ok::<_, ()>(())).right_future());
    let jobs = stream::iter([spin_on_the_budget().left_future()]).chain(others);
    let window = jobs.buffer_completed(4).fail_fast().map(|_| true);
    let sibling = stream::repeat(false).take(if has_sibling { usize::MAX } else { 0 });
    stream::select(window, sibling).filter(|&ours| future::ready(ours)).take(500).count().await
}

/// A deferred wake comes at once in `main`, and later in a spawned task.
#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_job_that_yields_only_through_the_budget_yields_and_starves_no_start() {
    for has_sibling in [false, true] {
        let batch = || outputs_beside_a_job_that_yields_only_through_the_budget(has_sibling);
        assert_eq!((batch().await, tokio::spawn(batch()).await.unwrap()), (500, 500));
    }
}

#[tokio::test]
async fn two_windows_in_a_select_do_not_live_on_fresh_budgets() {
    let window = |n| stream::repeat_with(consume_budget).boxed_jobs().buffer_completed(n);
    let other_task = tokio::spawn(async {});
    let both = stream::select(window(3), window(8));
    let outputs = both.take_while(|()| future::ready(!other_task.is_finished())).take(5000).count();
    assert!(outputs.await < 1000);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_signal_that_yields_only_through_the_budget_holds_up_no_job() {
    for is_spent in [false, true] {
        let (sender, mut receiver) = mpsc::unbounded_channel();
        let never_empty =
            async move { while sender.send(()).is_ok() && receiver.recv().await.is_some() {} };
        let jobs = stream::iter(0..300).map(|_| consume_budget());
        let window = jobs.boxed_jobs().buffer_completed(4).drain_on(spin_on_the_budget::<()>());
        if is_spent {
            spend_budget();
        }
        assert_eq!(window.drain_on(never_empty).count().await, 300);
    }
}

#[tokio::test]
async fn a_busy_signal_hides_no_other() {
    let (fire, signal) = oneshot::channel();
    fire.send(()).unwrap();
    let jobs = stream::repeat(future::ready(Ok(())));
    let mut window = jobs
        .boxed_jobs()
        .buffer_completed(4)
        .drain_on(spin_on_the_budget::<()>())
        .cancel_on(signal);
    assert_eq!(Task::new().rest(&mut window), [Err(Interrupted::Cancelled)]);
}

#[tokio::test]
async fn new_jobs_that_spend_the_budget_do_not_keep_a_failure_from_being_polled() {
    let (fail, failure) = oneshot::channel::<()>();
    let others = stream::repeat_with(|| async {
        spend_budget();
        consume_budget().await;
        Ok(())
    });
    let jobs = stream::iter([failure.left_future()]).chain(others.map(FutureExt::right_future));
    let mut window = jobs.boxed_jobs().buffer_ordered(1000).fail_fast();
    assert!(futures::poll!(window.next()).is_pending());
    drop(fail);
    assert!(window.next().await.unwrap().is_err());
    assert_eq!(window.report().started, 2);
}

#[tokio::test]
async fn fresh_budgets_come_in_runs_with_a_pause_that_outlasts_any_other_windows_outputs() {
    let task = Task::new();
    let mut window = stream::repeat(future::ready(())).buffer_completed(1);
    spend_budget();
    let mut waits = || (0..).take_while(|_| task.poll(&mut window).is_pending()).count();
    for first in [1, 1 + 257] {
        assert_eq!((waits(), [(); 31].map(|()| waits())), (first, [1; 31]));
    }
}
