//! Stages: a window that the next one owns, and keeps turning.

mod adapted;
mod upstream;

use futures_core::Stream;

pub use self::adapted::{Adapted, Staged};
pub use self::upstream::Upstream;
use crate::window::streams_over;
use crate::{Schedule, TryJob, Window};

impl<St, Fut, T, E> Window<St, Fut, Result<T, E>> {
    /// Makes this window a stage of a pipeline, and `job` the work of the next one.
    ///
    /// ```
    /// # use futures::{StreamExt, TryStreamExt, stream};
    /// # use futures_inflight::InflightExt;
    /// # use tokio::time::{Duration, Instant, sleep};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
    /// let download = async |part: u64| {
    ///     sleep(Duration::from_secs(part)).await;
    ///     if part == 3 { Err("not found") } else { Ok(part) }
    /// };
    /// let upload = async |_part| Ok(sleep(Duration::from_secs(60)).await);
    ///
    /// let start = Instant::now();
    /// let sent = stream::iter(0..9).map(download).buffer_ordered_failfast(4)
    ///     .stage(upload).buffer_ordered_failfast(1);
    /// // The first upload had 57 s to go.
    /// assert_eq!((sent.try_collect::<()>().await, start.elapsed().as_secs()), (Err("not found"), 3));
    /// # }
    /// ```
    ///
    /// This is [`try_schedule`](crate::InflightExt::try_schedule) over a window that keeps turning
    /// whenever the later one is polled, full or not. Nothing is spawned. The later window is an
    /// ordinary one, with every limit and option, and stages may be under one shared limit. An output
    /// is outstanding here only until the next stage has taken it.
    ///
    /// - **Failures.** If this window ends by [`fail_fast`](Self::fail_fast), a cancel or a deadline, all
    ///   later stages drop their jobs at once. The last hands over what it had ready, and then that
    ///   error. Any other `Err` is passed on in its place, as a job that failed at once.
    /// - **A listing that can fail** is read only when its window has room. To see its error at once,
    ///   give it a stage of its own: `.map_ok(future::ok).try_buffer_ordered(1).fail_fast()`.
    /// - **Error types.** All stages have the same `E`. Convert inside each job, with `?` or `map_err`,
    ///   to an enum of your own or to a type such as `anyhow::Error`.
    /// - **A drain belongs on the first stage.** All that it hands over then goes on through. A trigger
    ///   in a later stage drops the stages before it, with their jobs.
    /// - **[`drive`](Self::drive) is the better choice** if the consumer is not a window, or if you need
    ///   this window afterwards: for its report, its outcomes, or the items that it never started.
    ///
    /// See [the rules](crate::rules#stages), and the recipes for
    /// [a listing](crate::recipes#a-pipeline-from-a-listing) and for
    /// [one budget of bytes](crate::recipes#one-budget-of-bytes) over all stages.
    #[doc(alias = "pipeline")]
    pub fn stage<F, Next, U>(self, job: F) -> Schedule<Upstream<Self>, T, F, TryJob<Next, E>, true>
    where
        F: FnMut(T) -> Next,
        Next: Future<Output = Result<U, E>>,
    {
        Schedule::new(Upstream::new(self), job)
    }

    /// Like [`stage`](Self::stage), with a job for each batch of up to `most` outputs. The next batch gathers
    /// while the last is being written.
    ///
    /// ```
    /// # use futures::{StreamExt, TryStreamExt, stream};
    /// # use futures_inflight::InflightExt;
    /// # futures::executor::block_on(async {
    /// let embed = async |row: u8| Ok::<_, String>(row);
    /// let insert = async |rows: Vec<u8>| Ok(rows.len());
    /// let batches = stream::iter(0..250).map(embed).buffer_ordered_failfast(8)
    ///     .stage_batches(100, insert).buffer_ordered_failfast(1);
    /// assert_eq!(batches.try_collect::<Vec<_>>().await, Ok(vec![100, 100, 50]));
    /// # });
    /// ```
    ///
    /// The batches are those of [`schedule_batches`](crate::InflightExt::schedule_batches), with the same
    /// options. An `Err` is in no batch and closes none. If this window ends with an error, the values that
    /// have gathered are not flushed, and [`into_waiting`](Self::into_waiting) has them. A drain of this window
    /// lets them all through.
    ///
    /// # Panics
    ///
    /// If `most` is 0.
    #[doc(alias = "try_chunks")]
    #[track_caller]
    pub fn stage_batches<F, Next, U>(
        self,
        most: usize,
        job: F,
    ) -> Schedule<Upstream<Self>, Vec<T>, F, TryJob<Next, E>, true>
    where
        F: FnMut(Vec<T>) -> Next,
        Next: Future<Output = Result<U, E>>,
    {
        Schedule::new(Upstream::new(self), job).in_batches(most)
    }

    /// Like [`stage`](Self::stage), with any stream adapter between the two stages.
    ///
    /// ```
    /// # use futures::{StreamExt, TryStreamExt, stream};
    /// # use futures_inflight::InflightExt;
    /// # futures::executor::block_on(async {
    /// let list = async |page: u8| Ok::<_, String>([2 * page, 2 * page + 1]);
    /// let fetch = async |id: u8| Ok(id);
    /// let fetched = stream::iter(0..2).map(list).buffer_ordered_failfast(1)
    ///     .stage_with(|pages| pages.flat_map(stream::iter), fetch).buffer_ordered_failfast(8);
    /// assert_eq!(fetched.try_collect::<Vec<_>>().await, Ok(vec![0, 1, 2, 3]));
    /// # });
    /// ```
    ///
    /// `adapt` sees only the `Ok` values. An `Err` goes round it, and so may pass the values that it
    /// holds. If this window ends with an error, those are dropped and not flushed.
    /// Only a [`Staged`] that you have moved out of the adapter then sees an end.
    ///
    /// If the adapter's stream ends early, as under `take`, the stages before it are dropped. That
    /// happens when it gives `None` or drops the [`Staged`], or, while the later stage is full, when its
    /// `size_hint` says that it is empty and one poll confirms it.
    ///
    /// Inside `tokio::spawn`, end the adapter with `.boxed()` if it chains several combinators over borrowing
    /// items, or if the pipeline has more than eight such stages.
    pub fn stage_with<S, Item, F, Next, U>(
        self,
        adapt: impl FnOnce(Staged<Self>) -> S,
        job: F,
    ) -> Schedule<Adapted<Self, S, Item>, Item, F, TryJob<Next, E>, true>
    where
        S: Stream<Item = Item>,
        F: FnMut(Item) -> Next,
        Next: Future<Output = Result<U, E>>,
    {
        Schedule::new(Adapted::new(Upstream::new(self), adapt), job)
    }
}

streams_over!(
    impl[St, Fut, T, E, F, Next, Out]
        Schedule<Upstream<Window<St, Fut, Result<T, E>>>, T, F, TryJob<Next, E>, true>,
        TryJob<Next, E>,
        Out
    where
        Window<St, Fut, Result<T, E>>: Stream,
        F: FnMut(T) -> Next,
        TryJob<Next, E>: Future<Output = Out>
);

streams_over!(
    impl[St, Fut, T, E, S, Item, F, Next, Out]
        Schedule<Adapted<Window<St, Fut, Result<T, E>>, S, Item>, Item, F, TryJob<Next, E>, true>,
        TryJob<Next, E>,
        Out
    where
        Window<St, Fut, Result<T, E>>: Stream,
        S: Stream<Item = Item>,
        F: FnMut(Item) -> Next,
        TryJob<Next, E>: Future<Output = Out>
);

streams_over!(
    impl[St, Fut, T, E, F, Next, Out]
        Schedule<Upstream<Window<St, Fut, Result<T, E>>>, Vec<T>, F, TryJob<Next, E>, true>,
        TryJob<Next, E>,
        Out
    where
        Window<St, Fut, Result<T, E>>: Stream,
        F: FnMut(Vec<T>) -> Next,
        TryJob<Next, E>: Future<Output = Out>
);
