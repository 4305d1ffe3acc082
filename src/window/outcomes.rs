//! The stream that accounts for every job.

use std::fmt;

#[cfg(doc)]
use crate::Outcome;
use crate::engine::{Engine, EveryJob, Trigger};

/// A window that yields exactly one [`Outcome`] for each job that started, whatever ended the
/// batch. Of an item's tries only the last has one. [`Window::outcomes`](crate::Window::outcomes) and
/// [`Window::job_outcomes`](crate::Window::job_outcomes) make one.
///
/// ```
/// # use futures::{StreamExt, future, stream};
/// # use futures_inflight::{InflightExt, Outcome};
/// # futures::executor::block_on(async {
/// let mirrors = stream::iter([false, true]).map(|answers| async move {
///     if answers { "the file" } else { future::pending().await }
/// });
/// let outcomes: Vec<_> = mirrors.buffer_completed(2).stop_when(|_| true).outcomes().collect().await;
///
/// let winner = Outcome::Finished { id: 1, output: "the file" };
/// assert_eq!(outcomes, [winner, Outcome::Cancelled { id: 0 }]);
/// # });
/// ```
///
/// The ordered forms give outcomes strictly in source order. `buffer_completed` gives the finished
/// jobs in completion order, then the cancelled ones in source order. A cancel or a deadline adds
/// one last [`Outcome::Interrupted`], so that the batch does not look whole.
///
/// The window's options stay in force, and more can be added here. Rules see a job's output, not its
/// outcome. Memory is held only for outstanding jobs. It is always `Unpin`,
/// and `Send` or `Sync` when its source, jobs, outputs and ids are.
///
/// # Panics
///
/// As for a [`Window`](crate::Window#panics). A job that panicked is then `Cancelled`.
///
/// # Cancel safety
///
/// `next()` is cancel safe: abandoning it in `select!` loses no outcome and restarts no clock.
#[must_use = "a window starts no job until it is polled"]
pub struct Outcomes<St, Fut, Out, Id> {
    pub(crate) engine: Engine<St, Fut, Out, Id, EveryJob<Fut, Id>>,
}

impl<St, Fut, Out, Id> Outcomes<St, Fut, Out, Id> {
    /// Like [`Window::cancel_on`](crate::Window::cancel_on), for any output type. The stream ends
    /// with [`Outcome::Interrupted`].
    ///
    /// ```
    /// # use futures::{StreamExt, stream};
    /// # use futures_inflight::{InflightExt, Interrupted, Outcome};
    /// # use tokio_util::sync::CancellationToken;
    /// # futures::executor::block_on(async {
    /// let token = CancellationToken::new();
    /// token.cancel();
    ///
    /// let window = stream::iter([async { 1 }]).buffer_completed(4);
    /// let outcomes: Vec<_> = window.outcomes().cancel_on(token.cancelled_owned()).collect().await;
    /// assert_eq!(outcomes, [Outcome::Interrupted(Interrupted::Cancelled)]);
    /// # });
    /// ```
    pub fn cancel_on(mut self, signal: impl Future + Send + 'static) -> Self {
        self.engine.add_signal(Trigger::Cancel, signal);
        self
    }

    /// Like [`Window::deadline`](crate::Window::deadline), for any output type. The stream ends
    /// with [`Outcome::Interrupted`]. Needs the `tokio` feature.
    ///
    /// ```
    /// # use futures::{StreamExt, future, stream};
    /// # use futures_inflight::{InflightExt, Interrupted, Outcome};
    /// # use tokio::time::{Duration, Instant};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
    /// let window = stream::iter([future::pending::<u8>()]).buffer_completed(4);
    /// let at = Instant::now() + Duration::from_secs(5);
    /// let outcomes: Vec<_> = window.outcomes().deadline(at).collect().await;
    /// assert_eq!(outcomes, [Outcome::Cancelled { id: 0 }, Outcome::Interrupted(Interrupted::Deadline)]);
    /// # }
    /// ```
    ///
    /// # Panics
    ///
    /// As for [`Window::deadline`](crate::Window::deadline).
    #[cfg(feature = "tokio")]
    pub fn deadline(mut self, at: impl Into<tokio::time::Instant>) -> Self {
        self.engine.add_deadline(at.into());
        self
    }
}

impl<St, Fut, Out, Id> fmt::Debug for Outcomes<St, Fut, Out, Id> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.engine.debug("Outcomes", f)
    }
}
