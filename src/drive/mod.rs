//! Three ways to keep a window turning while nobody reads it: beside one future, under any consumer,
//! or as a [`stage`] of a pipeline. All of them poll the window with a mode, and spawn nothing.

mod alongside;
mod driven;
mod link;
#[cfg(all(test, inflight_loom))]
mod loom_models;
mod relay;
mod stage;

use futures_core::Stream;

pub use self::alongside::Alongside;
pub use self::driven::{Drive, Driven, TryDrive};
pub use self::stage::{Adapted, Staged, Upstream};
use crate::window::on_both;
use crate::{Outcomes, Window};

on_both!(
    impl<St, Fut, Out> Both<St, Fut, Out> {
        /// Runs `work`, and keeps the jobs moving meanwhile.
        ///
        /// With a bare `log.lock().await` in the body, this would hang:
        ///
        /// ```
        /// # use futures::{StreamExt, stream};
        /// # use futures_inflight::InflightExt;
        /// # use tokio::time::{Duration, sleep};
        /// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
        /// let log = tokio::sync::Mutex::new(Vec::new());
        /// let jobs = stream::iter(0..3).map(|_| async {
        ///     let _held = log.lock().await;
        ///     sleep(Duration::from_millis(5)).await;
        ///     "done"
        /// });
        ///
        /// let mut window = jobs.buffer_completed(2);
        /// while let Some(output) = window.next().await {
        ///     window.alongside(async { log.lock().await.push(output) }).await;
        /// }
        /// assert_eq!(log.lock().await.len(), 3);
        /// # }
        /// ```
        ///
        /// A stream is not polled during the body of a `while let` loop. Its jobs stand still, their
        /// timeouts run out, and a lock that one of them holds can deadlock the body. Wrap what the body
        /// awaits in `alongside` to avoid all three.
        ///
        /// Jobs finish and start, and triggers fire, as usual. Outputs wait for the next `next()`, and
        /// the one in hand stays outstanding. A trigger does not cut `work` short.
        ///
        /// # Cancel safety
        ///
        /// Abandoning the future drops `work`. The window loses no output and restarts no clock. It
        /// keeps its place in the line of a [`SharedLimit`](crate::SharedLimit) until its next poll.
        pub fn alongside<W: IntoFuture>(&mut self, work: W) -> Alongside<'_, Self, W::IntoFuture> {
            Alongside::new(self, work.into_future())
        }

        /// Gives the window's items to `body` as a stream, and keeps the jobs moving while the future
        /// that `body` returns is busy elsewhere: in `for_each`, `forward`, `chunks`, or a later
        /// window that is full.
        ///
        /// The downloads go on during each slow write, so none runs into its timeout:
        ///
        /// ```
        /// # use futures::{StreamExt, stream};
        /// # use futures_inflight::InflightExt;
        /// # use tokio::time::{Duration, sleep, timeout};
        /// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
        /// let seconds = Duration::from_secs;
        /// let download = |part| timeout(seconds(10), async move {
        ///     sleep(seconds(part)).await;
        ///     sleep(seconds(1)).await;
        /// });
        /// let write = async |part: Result<(), _>| {
        ///     assert!(part.is_ok());
        ///     sleep(seconds(60)).await;
        /// };
        /// stream::iter(0..4).map(download).buffer_ordered(4).drive(|parts| parts.for_each(write)).await;
        /// # }
        /// ```
        ///
        /// This is [`alongside`](Self::alongside) for any consumer. Nothing is spawned, and nothing
        /// need be `Send` or `'static`. What the body does not take stays in the window. A trigger
        /// does not cut the body short: [`Window::try_drive`] does that.
        ///
        /// # Cancel safety
        ///
        /// Abandoning the future drops the body, with the items that it holds. The window loses
        /// nothing else, and restarts no clock.
        pub fn drive<'a, Work: Future>(
            &'a mut self,
            body: impl FnOnce(Driven<'a, Self>) -> Work,
        ) -> Drive<'a, Self, Work>
        where
            Self: Stream,
        {
            Drive::new(self, body)
        }
    }
);

impl<St, Fut, T, E> Window<St, Fut, Result<T, E>> {
    /// Like [`drive`](Self::drive), and ends as soon as this window ends with an error: a failure
    /// under [`fail_fast`](Self::fail_fast), a cancel or a deadline.
    ///
    /// The second stage is full of slow uploads, and the failure of the first arrives at once:
    ///
    /// ```
    /// # use futures::{StreamExt, TryStreamExt, stream};
    /// # use futures_inflight::InflightExt;
    /// # use tokio::time::{Duration, Instant, sleep};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
    /// let download = async |part: u64| {
    ///     sleep(Duration::from_secs(part)).await;
    ///     if part == 2 { Err("not found") } else { Ok(part) }
    /// };
    /// let upload = async |_part| Ok(sleep(Duration::from_secs(60)).await);
    ///
    /// let start = Instant::now();
    /// let mut parts = stream::iter(0..9).map(download).buffer_ordered_failfast(4);
    /// let sent = parts.try_drive(|parts| {
    ///     parts.map_ok(upload).try_buffer_ordered(2).fail_fast().try_collect::<Vec<()>>()
    /// });
    /// assert_eq!((sent.await, start.elapsed().as_secs()), (Err("not found"), 2));
    /// # }
    /// ```
    ///
    /// The body's future is then dropped however busy it was, with the outputs that it had not
    /// taken, and that error is returned. This holds even if the body finishes in the same poll. An
    /// error that the body has already taken is the body's to deal with, and without `fail_fast` an
    /// `Err` is just an item.
    ///
    /// If the body is only another window, [`stage`](Self::stage) is shorter, and gives a stream.
    ///
    /// # Cancel safety
    ///
    /// As for [`drive`](Self::drive).
    pub fn try_drive<'a, R, Work: Future<Output = Result<R, E>>>(
        &'a mut self,
        body: impl FnOnce(Driven<'a, Self>) -> Work,
    ) -> TryDrive<'a, Self, Work>
    where
        Self: Stream,
    {
        TryDrive(Drive::new(self, body))
    }
}

/// Calls the macro `$impls` for `Window` and for `Outcomes`, with their generics. One impl for both
/// would show a private trait as its bound.
macro_rules! for_each_window {
    ($impls:ident) => {
        $impls!([St, Fut, Out] crate::Window<St, Fut, Out>);
        $impls!([St, Fut, Out, Id] crate::Outcomes<St, Fut, Out, Id>);
    };
}
use for_each_window;
