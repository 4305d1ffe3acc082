//! Work on other threads that ends with the future that stands for it.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;
use std::{error, fmt};

use tokio::sync::oneshot;
use tokio::task::{JoinError, JoinHandle};
use tokio_util::sync::CancellationToken;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

/// Makes jobs that run on other threads and still end with their window. Needs the `tokio` feature.
///
/// ```
/// use futures::{StreamExt, TryStreamExt, stream};
/// use futures_inflight::{InflightExt, Tasks};
/// use std::{io, time::Duration};
///
/// # #[tokio::main] async fn main() -> anyhow::Result<()> {
/// let tasks = Tasks::new();
/// let squares: io::Result<Vec<u64>> = stream::iter(1..=4)
///     .map(|i| tasks.run_blocking(move |_token| Ok(i * i)))
///     .buffer_ordered_failfast(2)
///     .try_collect()
///     .await;
///
/// tasks.wait(Duration::from_secs(5)).await?;
/// assert_eq!(squares?, [1, 4, 9, 16]);
/// # Ok(()) }
/// ```
///
/// Dropping a `JoinHandle` cancels nothing, so a window of bare `tokio::spawn` or `spawn_blocking`
/// calls leaves work behind when it ends early. A [`Task`] stops its work when it is dropped, and
/// [`wait`](Self::wait) tells whether that work has really ended.
///
/// Clones share one count. The runtime is the caller's, and is never shut down.
#[doc(alias = "JoinSet", alias = "spawn", alias = "spawn_blocking")]
#[derive(Clone)]
pub struct Tasks {
    /// Closed from the start. A closed tracker still takes tasks, and its `wait` ends whenever it
    /// is empty, so waiters need not agree on when to close and reopen it.
    tracker: TaskTracker,
}

impl Tasks {
    /// Makes a `Tasks` with no work. This needs no runtime.
    ///
    /// ```
    /// assert_eq!(futures_inflight::Tasks::new().running(), 0);
    /// ```
    #[must_use]
    pub fn new() -> Self {
        let tracker = TaskTracker::new();
        tracker.close();
        Self { tracker }
    }

    /// A job that spawns `work` as a tokio task on its first poll, and aborts it when dropped.
    ///
    /// ```
    /// # use futures_inflight::Tasks;
    /// # #[tokio::main] async fn main() {
    /// let tasks = Tasks::new();
    /// let fine = tasks.run(async { Ok::<_, anyhow::Error>(1) });
    /// let broken = tasks.run::<u8, anyhow::Error>(async { panic!("a bug") });
    ///
    /// assert_eq!(fine.await.unwrap(), 1);
    /// assert!(broken.await.unwrap_err().to_string().contains("a bug"));
    /// # }
    /// ```
    ///
    /// A panic in `work` becomes the job's `Err`. `io::Error` and `anyhow::Error` both convert from
    /// a [`JoinError`].
    ///
    /// # Panics
    ///
    /// The first poll panics outside a tokio runtime.
    ///
    /// # Cancel safety
    ///
    /// Dropping the job stops `work` at its next `.await` that yields.
    pub fn run<T, E>(&self, work: impl Future<Output = Result<T, E>> + Send + 'static) -> Task<T, E>
    where
        T: Send + 'static,
        E: From<JoinError> + Send + 'static,
    {
        let tracker = self.tracker.clone();
        Task(Box::pin(join(move |result| {
            tracker.spawn(async move { drop(result.send(work.await)) })
        })))
    }

    /// A job that hands `work` to tokio's blocking pool on its first poll, and cancels the token
    /// when it is dropped or done.
    ///
    /// ```
    /// # use futures_inflight::Tasks;
    /// # use std::{io, thread, time::Duration};
    /// # #[tokio::main] async fn main() {
    /// let tasks = Tasks::new();
    /// let endless = tasks.run_blocking(|token| {
    ///     while !token.is_cancelled() {
    ///         thread::sleep(Duration::from_millis(1));
    ///     }
    ///     io::Result::Ok(())
    /// });
    ///
    /// assert!(tokio::time::timeout(Duration::from_millis(10), endless).await.is_err());
    /// assert!(tasks.wait(Duration::from_secs(5)).await.is_ok());
    /// # }
    /// ```
    ///
    /// A thread cannot be aborted, so long work should check the token as it goes. A panic in `work`
    /// becomes the job's `Err`.
    ///
    /// # Panics
    ///
    /// The first poll panics outside a tokio runtime.
    ///
    /// # Cancel safety
    ///
    /// If the job is dropped while `work` still waits for a thread, `work` never runs. Otherwise it
    /// goes on until it returns, and counts as running until its result has been dropped.
    pub fn run_blocking<T, E>(
        &self,
        work: impl FnOnce(CancellationToken) -> Result<T, E> + Send + 'static,
    ) -> Task<T, E>
    where
        T: Send + 'static,
        E: From<JoinError> + Send + 'static,
    {
        let tracker = self.tracker.clone();
        Task(Box::pin(async move {
            let token = CancellationToken::new();
            let _cancel_on_drop = token.clone().drop_guard();
            join(move |result| {
                // A tuple drops its fields in order, so the work counts until all of it is gone.
                // Not `TaskTracker::spawn_blocking`, which wasm targets lack.
                let counted = (move || drop(result.send(work(token))), tracker.token());
                tokio::task::spawn_blocking(move || {
                    let (work, _count) = { counted };
                    work();
                })
            })
            .await
        }))
    }

    /// How much work has been spawned and has not really ended, whether or not its job was dropped.
    ///
    /// ```
    /// # use futures::{future, poll};
    /// # use futures_inflight::Tasks;
    /// # #[tokio::main] async fn main() {
    /// let tasks = Tasks::new();
    /// let mut job = tasks.run(future::pending::<std::io::Result<()>>());
    /// assert_eq!(tasks.running(), 0);
    /// assert!(poll!(&mut job).is_pending());
    /// assert_eq!(tasks.running(), 1);
    /// # }
    /// ```
    ///
    /// A blocking closure that was dropped in the queue counts until a thread is free to discard it.
    #[must_use]
    pub fn running(&self) -> usize {
        self.tracker.len()
    }

    /// Waits until no work is running, but no longer than `grace`.
    ///
    /// ```
    /// # use futures::{future, poll};
    /// # use futures_inflight::Tasks;
    /// # use std::time::Duration;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
    /// let (tasks, grace) = (Tasks::new(), Duration::from_secs(1));
    /// let mut job = tasks.run(future::pending::<std::io::Result<()>>());
    /// assert!(poll!(&mut job).is_pending());
    ///
    /// assert_eq!(tasks.wait(grace).await.unwrap_err().count, 1);
    /// drop(job);
    /// assert_eq!(tasks.wait(grace).await, Ok(()));
    /// # }
    /// ```
    ///
    /// Waiting stops nothing, so end or drop the window first. The `Tasks` stays usable.
    ///
    /// # Errors
    ///
    /// [`StillRunning`], if some work outlasts `grace`.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime with timers.
    ///
    /// # Cancel safety
    ///
    /// Abandoning the wait changes nothing.
    pub async fn wait(&self, grace: Duration) -> Result<(), StillRunning> {
        let timed_out = tokio::time::timeout(grace, self.tracker.wait()).await.is_err();
        // The last of the work can end just after the timer, and a count of 0 is no error.
        match self.running() {
            count @ 1.. if timed_out => Err(StillRunning { count }),
            _ => Ok(()),
        }
    }
}

/// Spawns work and waits for it. The result comes by a channel and not as the task's output, which
/// tokio would drop only after the work has ceased to count as running.
async fn join<T, E: From<JoinError>>(
    spawn: impl FnOnce(oneshot::Sender<Result<T, E>>) -> JoinHandle<()>,
) -> Result<T, E> {
    let (sender, mut result) = oneshot::channel();
    AbortOnDropHandle::new(spawn(sender)).await?;
    result.try_recv().expect("work that ran to its end has sent its result")
}

impl Default for Tasks {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Tasks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tasks").field("running", &self.running()).finish()
    }
}

/// The job that [`Tasks::run`] and [`Tasks::run_blocking`] make. Needs the `tokio` feature.
///
/// Both kinds can share a window:
///
/// ```
/// # use futures::{TryStreamExt, stream};
/// use futures_inflight::{InflightExt, Task, Tasks};
///
/// # #[tokio::main] async fn main() -> std::io::Result<()> {
/// let tasks = Tasks::new();
/// let jobs: [Task<u8, std::io::Error>; 2] = [tasks.run(async { Ok(1) }), tasks.run_blocking(|_| Ok(2))];
/// assert_eq!(stream::iter(jobs).buffer_ordered(2).try_collect::<Vec<_>>().await?, [1, 2]);
/// # Ok(()) }
/// ```
///
/// It borrows nothing, and is `Send` and `Unpin`.
#[must_use = "nothing is spawned until this is polled"]
pub struct Task<T, E>(Pin<Box<dyn Future<Output = Result<T, E>> + Send>>);

impl<T, E> Future for Task<T, E> {
    type Output = Result<T, E>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        self.0.as_mut().poll(cx)
    }
}

impl<T, E> fmt::Debug for Task<T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Task").finish_non_exhaustive()
    }
}

/// The error of [`Tasks::wait`]: some work outlasted the grace time. Needs the `tokio` feature.
///
/// ```
/// # use futures_inflight::Tasks;
/// # use std::{io, sync::mpsc, time::Duration};
/// # #[tokio::main] async fn main() {
/// let (tasks, (_release, blocked)) = (Tasks::new(), mpsc::channel::<()>());
/// let mut job = tasks.run_blocking(move |_ignored| io::Result::Ok(blocked.recv()));
/// assert!(futures::poll!(&mut job).is_pending());
///
/// let error = tasks.wait(Duration::from_millis(10)).await.unwrap_err();
/// assert_eq!(error.to_string(), "1 task is still running");
/// # }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct StillRunning {
    /// How many tasks and blocking closures had not ended. Never 0.
    pub count: usize,
}

impl fmt::Display for StillRunning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.count {
            1 => f.write_str("1 task is still running"),
            count => write!(f, "{count} tasks are still running"),
        }
    }
}

impl error::Error for StillRunning {}
