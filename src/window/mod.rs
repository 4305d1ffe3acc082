//! The stream of outputs, and the options that it does not share with `Outcomes`.

mod constructors;
mod items;
mod options;
mod outcomes;
mod settling;
mod streams;

use std::fmt;
use std::marker::PhantomData;

pub(crate) use self::options::on_both;
pub use self::outcomes::Outcomes;
#[cfg(doc)]
pub(crate) use self::streams::impl_stream;
pub(crate) use self::streams::streams_over;
use crate::engine::{Engine, Order, Outputs, Trigger};
use crate::{Interrupted, Job};

/// The default backlog of the ordered forms, per slot. `docs/benchmarks.md` shows what other
/// values gain and lose.
const BACKLOG_PER_SLOT: usize = 16;

/// A stream of the outputs of jobs that run a few at a time. [`InflightExt`](crate::InflightExt)
/// makes one.
///
/// ```
/// # use futures::{StreamExt, stream};
/// # use futures_inflight::InflightExt;
/// # futures::executor::block_on(async {
/// let mut window = stream::iter(["1", "x", "3"])
///     .map(|text| async move { text.parse::<u8>() })
///     .buffer_completed(2)
///     .fail_fast();
///
/// assert_eq!(window.next().await, Some(Ok(1)));
/// assert!(window.next().await.unwrap().is_err());
/// assert_eq!(window.next().await, None);
/// # });
/// ```
///
/// A window is always `Unpin`. It is `Send` or `Sync` when its source, jobs and outputs are.
/// Dropping it drops every job at once.
///
/// See [which method does what](crate#which-method), [how a batch ends](crate::rules#stopping), and
/// [a window in a struct](crate::recipes#a-window-in-a-struct-or-a-signature).
///
/// **Jobs move only while the window is polled.** It is not polled in the body of a loop, nor while an
/// adapter such as `then`, `zip` or `flat_map` waits for something else. If that wait needs a lock or a
/// [`SharedLimit`](crate::SharedLimit) that a job holds, it never ends. Use [`alongside`](Self::alongside)
/// in a loop, [`drive`](Self::drive) around adapters, and [`stage`](Self::stage) before another window.
///
/// # Panics
///
/// A panic in a job, the source, a rule or a destructor reaches the consumer. If the consumer
/// catches it and polls again, the batch ends as [`End::Failed`](crate::End::Failed).
///
/// # Cancel safety
///
/// `next()` is cancel safe: abandoning it in `select!` loses no output and restarts no clock.
#[must_use = "a window starts no job until it is polled"]
pub struct Window<St, Fut, Out> {
    // The check for `Send` proves each type once, by the shortest way to it, and gives up at a depth
    // of 128. With these it reaches the stage before in a few steps, and not by way of the engine.
    source: PhantomData<St>,
    jobs: PhantomData<Fut>,
    pub(crate) engine: Engine<St, Fut, Out, (), Outputs<Out>>,
}

impl<St, Fut, Out> Unpin for Window<St, Fut, Out> {}

impl<St, Fut, Out> Window<St, Fut, Out> {
    #[inline]
    #[track_caller]
    pub(crate) fn new(source: St, order: Order, limit: usize) -> Self {
        let backlog =
            if order == Order::Source { limit.saturating_mul(BACKLOG_PER_SLOT) } else { 0 };
        let view = Outputs { interruption: None };
        let engine = Engine::new(source, view, order, limit, backlog);
        Self { source: PhantomData, jobs: PhantomData, engine }
    }

    /// Yields an [`Outcome`](crate::Outcome) for every job that starts, whatever ends the batch.
    ///
    /// ```
    /// # use futures::{StreamExt, future, stream};
    /// # use futures_inflight::{InflightExt, Outcome};
    /// # futures::executor::block_on(async {
    /// let mut source = stream::iter(0..5).map(|i| async move {
    ///     if i == 1 { Err::<(), _>("broken") } else { future::pending().await }
    /// });
    /// let outcomes: Vec<_> = source.by_ref().buffer_ordered_failfast(3).outcomes().collect().await;
    ///
    /// let failed = Outcome::Finished { id: 1, output: Err("broken") };
    /// assert_eq!(outcomes, [Outcome::Cancelled { id: 0 }, failed]);
    /// assert_eq!(source.count().await, 3); // never started
    /// # });
    /// ```
    ///
    /// A job's id is its position in the source, from 0, wrapping at `usize::MAX`.
    ///
    /// # Panics
    ///
    /// If the window has already been polled.
    #[track_caller]
    pub fn outcomes(self) -> Outcomes<St, Fut, Out, usize> {
        Outcomes { engine: self.engine.accounting(|_, position| position as usize) }
    }
}

impl<St, Fut, T, E> Window<St, Fut, Result<T, E>> {
    /// Drops the running jobs once `signal` resolves, and ends the stream with
    /// `Err(Interrupted::Cancelled.into())`.
    ///
    /// ```
    /// # use futures::{StreamExt, future, stream};
    /// # use futures_inflight::{InflightExt, Interrupted};
    /// use tokio_util::sync::CancellationToken;
    ///
    /// # futures::executor::block_on(async {
    /// let token = CancellationToken::new();
    /// let jobs = stream::iter(0..9).map(|i| async move {
    ///     if i == 0 { Ok(i) } else { future::pending().await }
    /// });
    /// let mut window = jobs.buffer_completed(4).cancel_on(token.clone().cancelled_owned());
    ///
    /// assert_eq!(window.next().await, Some(Ok(0)));
    /// token.cancel();
    /// assert_eq!(window.next().await, Some(Err(Interrupted::Cancelled)));
    /// assert_eq!(window.report().cancelled, 3);
    /// # });
    /// ```
    ///
    /// Any resolution counts, an error too: a `oneshot` receiver fires when its sender is dropped.
    /// A batch that has already finished is not interrupted. If `E` has no `From<Interrupted>`, or
    /// the outputs are not `Result`s, use [`Outcomes::cancel_on`].
    #[doc(alias = "take_until", alias = "abort")]
    pub fn cancel_on(mut self, signal: impl Future + Send + 'static) -> Self
    where
        E: From<Interrupted>,
    {
        self.engine.add_signal(Trigger::Cancel, signal);
        self.interruptible()
    }

    /// Drops the running jobs when the clock reaches `at`, and ends the stream with
    /// `Err(Interrupted::Deadline.into())`. Needs the `tokio` feature.
    ///
    /// ```
    /// # use futures::{StreamExt, stream};
    /// # use futures_inflight::{InflightExt, Interrupted};
    /// # use tokio::time::{Duration, Instant, sleep};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
    /// let jobs = stream::iter([1, 60]).map(|seconds| async move {
    ///     sleep(Duration::from_secs(seconds)).await;
    ///     Ok(seconds)
    /// });
    /// let window = jobs.buffer_completed(2).deadline(Instant::now() + Duration::from_secs(5));
    /// assert_eq!(window.collect::<Vec<_>>().await, [Ok(1), Err(Interrupted::Deadline)]);
    /// # }
    /// ```
    ///
    /// This is stricter than an outer `timeout`: the clock is read before every start, so nothing
    /// starts late even if the consumer blocks. A batch that has already finished is not
    /// interrupted. Of several deadlines the earliest counts. If `E` has no `From<Interrupted>`, or
    /// the outputs are not `Result`s, use [`Outcomes::deadline`].
    ///
    /// # Panics
    ///
    /// A poll that has to wait panics outside a tokio runtime with timers. The window may be built
    /// anywhere, and move between runtimes.
    #[doc(alias = "timeout")]
    #[cfg(feature = "tokio")]
    pub fn deadline(mut self, at: impl Into<tokio::time::Instant>) -> Self
    where
        E: From<Interrupted>,
    {
        self.engine.add_deadline(at.into());
        self.interruptible()
    }

    fn interruptible(mut self) -> Self
    where
        E: From<Interrupted>,
    {
        self.engine.view.interruption = Some(|why| Err(why.into()));
        self
    }
}

impl<St, Id, F, Out> Window<St, Job<Id, F>, Out> {
    /// Like [`outcomes`](Self::outcomes), with the id that each [`Job`] carries.
    ///
    /// ```
    /// # use futures::{StreamExt, stream};
    /// # use futures_inflight::{InflightExt, Job, Outcome};
    /// # futures::executor::block_on(async {
    /// let jobs = stream::iter(["a.txt"]).map(|name| Job::new(name, async move { name.len() }));
    /// let outcomes: Vec<_> = jobs.buffer_completed(4).job_outcomes().collect().await;
    /// assert_eq!(outcomes, [Outcome::Finished { id: "a.txt", output: 5 }]);
    /// # });
    /// ```
    ///
    /// # Panics
    ///
    /// If the window has already been polled.
    #[track_caller]
    pub fn job_outcomes(self) -> Outcomes<St, Job<Id, F>, Out, Id> {
        Outcomes { engine: self.engine.accounting(|job, _| job.take_id()) }
    }
}

impl<St, Fut, Out> fmt::Debug for Window<St, Fut, Out> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.engine.debug("Window", f)
    }
}
