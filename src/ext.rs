//! The entry points.

use futures_core::Stream;

use crate::engine::Order;
use crate::{Schedule, TryJob, TrySource, Window};

/// Runs the futures of any stream, a few at a time.
///
/// Jobs may borrow, inside `tokio::spawn` too:
///
/// ```
/// use futures::{StreamExt, stream};
/// use futures_inflight::InflightExt;
///
/// async fn length(word: &str) -> usize {
///     word.len()
/// }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() {
/// let task = tokio::spawn(async {
///     let words = vec![String::from("one"), String::from("three")];
///     stream::iter(&words).map(|word| length(word)).buffer_ordered(8).collect::<Vec<_>>().await
/// });
/// assert_eq!(task.await.unwrap(), [3, 5]);
/// # }
/// ```
///
/// Jobs start in source order, and only when the window is polled. They run inside the consumer's
/// task, so they need not be `Send`, `'static` or `Unpin`. Pass `usize::MAX` for no limit: memory
/// is spent only on the jobs that really run.
///
/// Some adapters of futures do not compile in `tokio::spawn` when their stream borrows. After `chunks`,
/// `filter` or `peekable`, [add `.boxed()`](crate::troubleshooting#it-does-not-compile).
///
/// Start with [the guide](crate::guide), or with [what replaces each adapter](crate::migrating).
pub trait InflightExt: Stream {
    /// Runs up to `n` jobs at once, and yields their outputs in the order in which they finish.
    ///
    /// ```
    /// # use futures::{StreamExt, stream};
    /// # use futures_inflight::InflightExt;
    /// # use tokio::time::{Duration, sleep};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
    /// let jobs = stream::iter([30, 10, 15]).map(|ms| async move {
    ///     sleep(Duration::from_millis(ms)).await;
    ///     ms
    /// });
    /// assert_eq!(jobs.buffer_completed(2).collect::<Vec<_>>().await, [10, 15, 30]);
    /// # }
    /// ```
    ///
    /// A slot is refilled only when the consumer comes back for more, so at most `n` jobs are
    /// outstanding, the one in the consumer's hands included. [`Window::backlog`] lets it run ahead.
    ///
    /// An `Err` is an output like any other, and the batch goes on, unless you add
    /// [`Window::fail_fast`].
    ///
    /// Jobs stand still during the body of your loop. Wrap what that awaits in [`Window::alongside`].
    ///
    /// # Panics
    ///
    /// If `n` is 0.
    #[doc(alias = "buffer_unordered", alias = "for_each_concurrent", alias = "FuturesUnordered")]
    #[track_caller]
    fn buffer_completed(self, n: usize) -> Window<Self, Self::Item, <Self::Item as Future>::Output>
    where
        Self: Sized,
        Self::Item: Future,
    {
        Window::new(self, Order::Completion, n)
    }

    /// Runs up to `n` jobs at once, and yields their outputs in source order.
    ///
    /// ```
    /// # use futures::{StreamExt, stream};
    /// # use futures_inflight::InflightExt;
    /// # use tokio::time::{Duration, Instant, sleep};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
    /// let start = Instant::now();
    /// let jobs = stream::iter([30, 10, 15]).map(|ms| async move {
    ///     sleep(Duration::from_millis(ms)).await;
    ///     ms
    /// });
    /// assert_eq!(jobs.buffer_ordered(2).collect::<Vec<_>>().await, [30, 10, 15]);
    /// assert_eq!(start.elapsed(), Duration::from_millis(30));
    /// # }
    /// ```
    ///
    /// Behind a slow job, later ones go on starting until `17 * n` are
    /// outstanding. That many outputs can be in memory at once, so lower [`Window::backlog`] if
    /// they are large.
    ///
    /// An `Err` is an output like any other. To end at the first one, use
    /// [`buffer_ordered_failfast`](Self::buffer_ordered_failfast).
    ///
    /// # Panics
    ///
    /// If `n` is 0.
    #[doc(alias = "buffered", alias = "join_all", alias = "FuturesOrdered")]
    #[track_caller]
    fn buffer_ordered(self, n: usize) -> Window<Self, Self::Item, <Self::Item as Future>::Output>
    where
        Self: Sized,
        Self::Item: Future,
    {
        Window::new(self, Order::Source, n)
    }

    /// Yields outputs in source order, and ends as soon as any job fails.
    ///
    /// ```
    /// # use futures::{StreamExt, future, stream};
    /// # use futures_inflight::InflightExt;
    /// # futures::executor::block_on(async {
    /// let jobs = stream::iter(0..9).map(|i| async move {
    ///     match i {
    ///         0 => Ok("first"),
    ///         1 => future::pending().await,
    ///         _ => Err("broken"),
    ///     }
    /// });
    /// let outputs: Vec<_> = jobs.buffer_ordered_failfast(4).collect().await;
    /// assert_eq!(outputs, [Ok("first"), Err("broken")]);
    /// # });
    /// ```
    ///
    /// The error does not wait for earlier jobs: they are dropped with the rest. This is
    /// [`buffer_ordered(n)`](Self::buffer_ordered) with [`Window::fail_fast`].
    ///
    /// # Panics
    ///
    /// If `n` is 0.
    #[doc(alias = "try_join_all")]
    #[track_caller]
    fn buffer_ordered_failfast<T, E>(self, n: usize) -> Window<Self, Self::Item, Result<T, E>>
    where
        Self: Sized,
        Self::Item: Future<Output = Result<T, E>>,
    {
        self.buffer_ordered(n).fail_fast()
    }

    /// Like [`buffer_completed`](Self::buffer_completed), for a source that can fail.
    ///
    /// ```
    /// # use futures::{StreamExt, TryStreamExt, stream};
    /// # use futures_inflight::InflightExt;
    /// # futures::executor::block_on(async {
    /// let listing = stream::iter([Ok("a.txt"), Err("no second page"), Ok("b.txt")]);
    /// let sizes = listing.map_ok(|name| async move { Ok(name.len()) }).try_buffer_completed(8);
    /// assert_eq!(sizes.fail_fast().collect::<Vec<_>>().await, [Ok(5), Err("no second page")]);
    /// # });
    /// ```
    ///
    /// An `Err` from the source is a job that fails at once, in its own position. Rules, outcomes
    /// and counts treat it like any other. Without a rule the source is polled again, so end a
    /// source that can fail for ever with [`Window::fail_fast`] or [`Window::drain_when`].
    ///
    /// futures' `try_buffer_unordered` hands such an error over ahead of every output. Here the
    /// outputs of jobs that finished before it come first, and the window fills meanwhile.
    ///
    /// # Panics
    ///
    /// If `n` is 0.
    #[doc(alias = "try_buffer_unordered", alias = "try_for_each_concurrent")]
    #[track_caller]
    fn try_buffer_completed<Fut, T, E>(
        self,
        n: usize,
    ) -> Window<TrySource<Self>, TryJob<Fut, E>, Result<T, E>>
    where
        Self: Stream<Item = Result<Fut, E>> + Sized,
        Fut: Future<Output = Result<T, E>>,
    {
        TrySource::new(self).buffer_completed(n)
    }

    /// Like [`buffer_ordered`](Self::buffer_ordered), for a source that can fail.
    ///
    /// ```
    /// # use futures::{StreamExt, TryStreamExt, stream};
    /// # use futures_inflight::InflightExt;
    /// # futures::executor::block_on(async {
    /// let lines = stream::iter([Ok("one"), Err("unreadable"), Ok("three")]);
    /// let lengths = lines.map_ok(|line| async move { Ok(line.len()) }).try_buffer_ordered(8);
    /// assert_eq!(lengths.collect::<Vec<_>>().await, [Ok(3), Err("unreadable"), Ok(5)]);
    /// # });
    /// ```
    ///
    /// An `Err` from the source is a job that fails at once, as under
    /// [`try_buffer_completed`](Self::try_buffer_completed). It keeps its place in the order, where
    /// futures' `try_buffered` lets it overtake the jobs that still run. With
    /// [`Window::fail_fast`] it arrives at once, and ends the batch.
    ///
    /// # Panics
    ///
    /// If `n` is 0.
    #[doc(alias = "try_buffered")]
    #[track_caller]
    fn try_buffer_ordered<Fut, T, E>(
        self,
        n: usize,
    ) -> Window<TrySource<Self>, TryJob<Fut, E>, Result<T, E>>
    where
        Self: Stream<Item = Result<Fut, E>> + Sized,
        Fut: Future<Output = Result<T, E>>,
    {
        TrySource::new(self).buffer_ordered(n)
    }

    /// Takes the place of `.map(job)` when items must wait for more than a slot: for their key, for
    /// memory, for a shared limit or for a time. The window can then be fed by its consumer too.
    ///
    /// A crawl that asks each host for two pages at a time, and ends by itself:
    ///
    /// ```
    /// # use futures::{StreamExt, stream};
    /// # use futures_inflight::InflightExt;
    /// # struct Url { host: String, depth: u8 }
    /// # async fn links_of(url: Url) -> Vec<Url> {
    /// #     let link = |host: &str| Url { host: host.into(), depth: url.depth + 1 };
    /// #     if url.depth < 2 { vec![link("a"), link("b")] } else { vec![] }
    /// # }
    /// # futures::executor::block_on(async {
    /// # let seeds = [Url { host: "a".into(), depth: 0 }];
    /// let mut pages = stream::iter(seeds)
    ///     .schedule(links_of)
    ///     .limit_per_key(2, |url| url.host.clone())
    ///     .buffer_completed(32);
    /// while let Some(links) = pages.next().await {
    ///     pages.extend(links);
    /// }
    /// # assert_eq!(pages.report().finished, 7);
    /// # });
    /// ```
    ///
    /// `job` is called at the moment that an item starts, never sooner. See [`Schedule`].
    fn schedule<F, Fut>(self, job: F) -> Schedule<Self, Self::Item, F, Fut>
    where
        Self: Sized,
        F: FnMut(Self::Item) -> Fut,
        Fut: Future,
    {
        Schedule::new(self, job)
    }

    /// Like [`schedule`](Self::schedule), for a source that can fail.
    ///
    /// ```
    /// # use futures::{StreamExt, stream};
    /// # use futures_inflight::InflightExt;
    /// # futures::executor::block_on(async {
    /// let log = stream::iter([Ok(("a", 1)), Ok(("a", 2)), Err("connection lost"), Ok(("b", 3))]);
    /// let handle = async |(_key, offset)| Ok(offset);
    /// let offsets = log.try_schedule(handle).limit_per_key(1, |&(key, _)| key).buffer_ordered_failfast(64);
    /// assert_eq!(offsets.collect::<Vec<_>>().await, [Ok(1), Ok(2), Err("connection lost")]);
    /// # });
    /// ```
    ///
    /// An `Err` from the source is a job that fails at once, as under
    /// [`try_buffer_completed`](Self::try_buffer_completed). It has no key and no weight, so once
    /// pulled it waits for no limit. Without a `priority`, nothing is pulled while an earlier item
    /// waits for its weight.
    fn try_schedule<Item, F, Fut, T, E>(
        self,
        job: F,
    ) -> Schedule<Self, Item, F, TryJob<Fut, E>, true>
    where
        Self: Stream<Item = Result<Item, E>> + Sized,
        F: FnMut(Item) -> Fut,
        Fut: Future<Output = Result<T, E>>,
    {
        Schedule::new(self, job)
    }

    /// Like [`schedule`](Self::schedule), with a job for each batch of up to `most` values. A batch goes on
    /// filling for as long as it waits: for a slot, for its key, or for a limit.
    ///
    /// ```
    /// # use futures::{StreamExt, stream};
    /// # use futures_inflight::InflightExt;
    /// # futures::executor::block_on(async {
    /// let insert = async |rows: Vec<u32>| rows.len();
    /// let inserts = stream::iter(0..250).schedule_batches(100, insert).buffer_ordered(4);
    /// assert_eq!(inserts.collect::<Vec<_>>().await, [100, 100, 50]);
    /// # });
    /// ```
    ///
    /// A batch starts as soon as it can and the source has nothing more ready. So it is small when the service
    /// is idle, and large when that is busy. To wait for more, add `linger`, and to bound its
    /// weight, [`limit_batch`](Schedule::limit_batch).
    ///
    /// Each value arrives in a `Vec` of its own, and is appended as under [`coalesce`](Schedule::coalesce). So
    /// a closure for a key or a priority looks at `batch[0]`, and **each key has batches of its own**. From
    /// there on a batch is one item, with one position, job, charge and retry. `skip_when` and `take_waiting`
    /// take it whole, and a `Vec` that is pushed is never split.
    ///
    /// The window stops reading when more than [`lookahead`](Schedule::lookahead) values wait in full batches,
    /// 1024 by default. With keys, set that well above `most` times the number of keys, and **above the values
    /// of the largest key**, or the others wait behind it. That key can also
    /// [take a whole rate](crate::recipes#seeing-past-items-that-wait).
    ///
    /// **A drain leaves a half batch waiting**, so save it with [`into_rest`](Window::into_rest), or end the
    /// source instead. For a source that can fail, use [`stage_batches`](Window::stage_batches).
    ///
    /// # Panics
    ///
    /// If `most` is 0.
    #[doc(alias = "chunks", alias = "ready_chunks", alias = "batch")]
    #[track_caller]
    fn schedule_batches<F, Fut>(
        self,
        most: usize,
        job: F,
    ) -> Schedule<Self, Vec<Self::Item>, F, Fut>
    where
        Self: Sized,
        F: FnMut(Vec<Self::Item>) -> Fut,
        Fut: Future,
    {
        Schedule::new(self, job).in_batches(most)
    }
}

impl<St: Stream + ?Sized> InflightExt for St {}
