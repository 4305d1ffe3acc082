//! The options and methods that [`Window`] and [`Outcomes`] share, each written once.

use crate::engine::Trigger;
use crate::{Outcomes, Report, Window};

/// Puts the same items on `Window` and on `Outcomes`. Both keep their engine in the field `engine`.
macro_rules! on_both {
    (
        impl<$($generic:ident),* $(; const $flag:ident)?> Both<$source:ty, $job:ty, $output:ty>
        { $($item:item)* }
    ) => {
        impl<$($generic,)* $(const $flag: bool)?> Window<$source, $job, $output> { $($item)* }
        impl<$($generic,)* Id, $(const $flag: bool)?> Outcomes<$source, $job, $output, Id>
        { $($item)* }
    };
}
pub(crate) use on_both;

on_both!(
    impl<St, Fut, Out> Both<St, Fut, Out> {
        /// Lets up to `n + k` jobs be outstanding, of which at most `n` run.
        ///
        /// ```
        /// # use futures::{StreamExt, stream};
        /// # use futures_inflight::InflightExt;
        /// # futures::executor::block_on(async {
        /// let parts = stream::iter(0..100).map(|_| async { vec![0_u8; 1 << 20] });
        /// let mut window = parts.buffer_ordered(4).backlog(2);
        /// while window.next().await.is_some() {}
        /// assert_eq!(window.report().peak_outstanding, 6);
        /// # });
        /// ```
        ///
        /// This is the bound on outputs in memory. The default is 0 for `buffer_completed` and `16 * n`
        /// for the ordered forms. With 0 an ordered window holds as little as futures' `buffered`, and
        /// with `usize::MAX` any window is a plain worker pool.
        pub fn backlog(mut self, k: usize) -> Self {
            self.engine.counters.set_backlog(k);
            self
        }

        /// Ends the stream with the first output that matches `rule`, and drops the other jobs.
        ///
        /// Pages up to the first empty one:
        ///
        /// ```
        /// # use futures::{StreamExt, stream};
        /// # use futures_inflight::InflightExt;
        /// # futures::executor::block_on(async {
        /// let fetch = |page| async move { if page < 2 { vec![page] } else { vec![] } };
        /// let pages = stream::iter(0..).map(fetch).buffer_ordered(4).stop_when(Vec::is_empty);
        /// assert_eq!(pages.collect::<Vec<_>>().await, [vec![0], vec![1], vec![]]);
        /// # });
        /// ```
        ///
        /// An ordered window leaves no gap: earlier jobs finish, and the stream is everything up to the
        /// first match in source order. The rule itself sees each output when its job finishes, which
        /// need not be in source order.
        pub fn stop_when(mut self, rule: impl FnMut(&Out) -> bool + Send + 'static) -> Self {
            self.engine.rules.add(Trigger::Stop, Box::new(rule));
            self
        }

        /// Starts nothing more once an output matches `rule`, and lets the running jobs finish.
        ///
        /// ```
        /// # use futures::{StreamExt, stream};
        /// # use futures_inflight::InflightExt;
        /// # use tokio::time::{Duration, sleep};
        /// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
        /// let writes = stream::iter([30, 10, 20]).map(|ms| async move {
        ///     sleep(Duration::from_millis(ms)).await;
        ///     if ms == 10 { Err(ms) } else { Ok(ms) }
        /// });
        /// let outputs: Vec<_> = writes.buffer_completed(2).drain_when(Result::is_err).collect().await;
        /// assert_eq!(outputs, [Err(10), Ok(30)]);
        /// # }
        /// ```
        ///
        /// Use it instead of [`fail_fast`](Self::fail_fast) when a job must not be cut off half-way.
        pub fn drain_when(mut self, rule: impl FnMut(&Out) -> bool + Send + 'static) -> Self {
            self.engine.rules.add(Trigger::Drain, Box::new(rule));
            self
        }

        /// Starts nothing more once `signal` resolves, and lets the running jobs finish.
        ///
        /// ```
        /// # use futures::{StreamExt, stream};
        /// # use futures_inflight::{End, InflightExt};
        /// # use tokio_util::sync::CancellationToken;
        /// # futures::executor::block_on(async {
        /// let shutdown = CancellationToken::new();
        /// let jobs = stream::iter(0..).map(|i| async move { i });
        /// let mut window = jobs.buffer_completed(3).drain_on(shutdown.clone().cancelled_owned());
        ///
        /// assert_eq!(window.next().await, Some(0));
        /// shutdown.cancel();
        /// assert_eq!(window.by_ref().collect::<Vec<_>>().await, [1, 2]);
        /// assert_eq!(window.report().end, Some(End::Drained));
        /// # });
        /// ```
        ///
        /// Any resolution counts, an error too: a `oneshot` receiver fires when its sender is dropped.
        /// The stream then ends without an error, so ask [`report`](Self::report) whether it was whole.
        ///
        /// The source is dropped, with whatever a channel still holds, unless you lend it with `by_ref()`
        /// or the schedule is [resumable](crate::recipes#stop-and-resume).
        ///
        /// In a pipeline, call this on the first [`stage`](Window::stage). On a later one it drops the stages
        /// before it.
        #[doc(alias = "graceful_shutdown")]
        pub fn drain_on(mut self, signal: impl Future + Send + 'static) -> Self {
            self.engine.add_signal(Trigger::Drain, signal);
            self
        }

        /// The most jobs that may run at once: `n`.
        ///
        /// ```
        /// # use futures::stream;
        /// # use futures_inflight::InflightExt;
        /// assert_eq!(stream::iter([async {}]).buffer_completed(8).limit(), 8);
        /// ```
        pub fn limit(&self) -> usize {
            self.engine.counters.limit()
        }

        /// Changes `n` from the next poll on. Lowering it cancels nothing, and the backlog stays as it
        /// is.
        ///
        /// ```
        /// # use futures::{StreamExt, stream};
        /// # use futures_inflight::InflightExt;
        /// # futures::executor::block_on(async {
        /// let mut window = stream::iter([200, 429, 200]).map(|s| async move { s }).buffer_completed(8);
        /// while let Some(status) = window.next().await {
        ///     if status == 429 {
        ///         window.set_limit(window.limit().div_ceil(2));
        ///     }
        /// }
        /// assert_eq!(window.limit(), 4);
        /// # });
        /// ```
        ///
        /// # Panics
        ///
        /// If `n` is 0.
        #[track_caller]
        pub fn set_limit(&mut self, n: usize) {
            self.engine.counters.set_limit(n);
        }

        /// The counts so far, and why the batch ended.
        ///
        /// ```
        /// # use futures::{StreamExt, stream};
        /// # use futures_inflight::{End, InflightExt};
        /// # futures::executor::block_on(async {
        /// let mut window = stream::iter(0..5).map(|i| async move { i }).buffer_completed(2);
        /// window.by_ref().count().await;
        ///
        /// let report = window.report();
        /// assert_eq!((report.finished, report.end), (5, Some(End::Exhausted)));
        /// # });
        /// ```
        pub fn report(&self) -> Report {
            self.engine.report()
        }

        /// Lets `monitor` show this window, in place of any that it showed before. Needs the `tokio`
        /// feature.
        ///
        /// ```
        /// # use futures::{StreamExt, stream};
        /// # use futures_inflight::{InflightExt, Monitor};
        /// # futures::executor::block_on(async {
        /// let monitor = Monitor::new();
        /// stream::iter(0..5).map(async |i| i).buffer_completed(2).monitor(&monitor).count().await;
        /// assert_eq!(monitor.status().report.finished, 5);
        /// # });
        /// ```
        ///
        /// A window may have several monitors, and each stage of a pipeline its own. A monitored window
        /// reads the clock in every poll. Times and ages count from its first monitor on.
        ///
        /// [Troubleshooting](crate::troubleshooting#it-is-slow) says what to change for each bottleneck.
        #[cfg(feature = "tokio")]
        pub fn monitor(mut self, monitor: &crate::Monitor) -> Self {
            monitor.show(self.engine.monitor_state());
            self
        }
    }
);

on_both!(
    impl<St, Fut, T, E> Both<St, Fut, Result<T, E>> {
        /// Ends the stream with the first `Err` in time, at any position, and drops the other jobs.
        ///
        /// ```
        /// # use futures::{StreamExt, future, stream};
        /// # use futures_inflight::InflightExt;
        /// # futures::executor::block_on(async {
        /// let jobs = stream::iter(0..).map(|i| async move {
        ///     if i == 2 { Err::<(), _>(i) } else { future::pending().await }
        /// });
        /// assert_eq!(jobs.buffer_completed(4).fail_fast().collect::<Vec<_>>().await, [Err(2)]);
        /// # });
        /// ```
        ///
        /// They are dropped before any further item is handed over, so what they held is free by the
        /// time the error arrives. An ordered window also drops the outputs that waited behind an
        /// unfinished job; [`outcomes`](Window::outcomes) keeps them.
        pub fn fail_fast(mut self) -> Self {
            self.engine.rules.fail_when(Result::is_err);
            self
        }
    }
);
