//! `Schedule`: the builder. [`policy`] chooses the next item, and [`seam`] offers it to the engine.

#[cfg_attr(not(feature = "tokio"), path = "schedule/no_delayed.rs")]
mod delayed;
mod heap;
mod key_table;
mod keys;
mod memory;
mod policy;
mod queue;
mod seam;
mod shares;
mod slab;
mod weights;

use std::fmt;
use std::hash::Hash;
use std::marker::PhantomData;
use std::pin::Pin;

use pin_project::pin_project;

use self::keys::Keys;
pub(crate) use self::policy::Policy;
use self::weights::Scale;
use crate::SharedLimit;

/// Items, the closure that makes a job of each, and the limits that they wait for.
/// [`schedule`](crate::InflightExt::schedule) and
/// [`try_schedule`](crate::InflightExt::try_schedule) make one, and `TRY` says which.
///
/// Add limits, and then make a window with [`buffer_completed`](Self::buffer_completed),
/// [`buffer_ordered`](Self::buffer_ordered) or
/// [`buffer_ordered_failfast`](Self::buffer_ordered_failfast). That window has every option, and
/// also takes items from its consumer: see [`Window::push`](crate::Window::push).
///
/// An item that has to wait holds no slot, and has no future yet: its job is made at the moment that
/// it starts. Of the items whose key has room, the earliest is next. While that one waits for memory
/// or a shared limit, no later item passes it.
///
/// Items, jobs and the closure that makes jobs may borrow, and need not be `Send`. The closures
/// that give keys and weights are `Send + 'static`, and each is called at most once for an item.
///
/// A schedule is not a `Stream`, so that no combinator can come between it and its window. Code that
/// is generic over any window, scheduled or not, writes `where Window<St, Fut, Out>: Stream`.
///
/// # Examples
///
/// Each account's payments in order, and different accounts at once:
///
/// ```
/// # use futures::{StreamExt, stream};
/// # use futures_inflight::InflightExt;
/// # use tokio::time::{Duration, Instant, sleep};
/// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
/// let start = Instant::now();
/// let paid: Vec<_> = stream::iter([("a", 1), ("a", 2), ("b", 3)])
///     .schedule(async |(_account, amount)| {
///         sleep(Duration::from_secs(1)).await;
///         amount
///     })
///     .limit_per_key(1, |&(account, _)| account)
///     .buffer_completed(2)
///     .collect()
///     .await;
/// assert_eq!((paid, start.elapsed().as_secs()), (vec![1, 3, 2], 2));
/// # }
/// ```
#[pin_project]
#[must_use = "a schedule does nothing until it is made a window, and that is polled"]
pub struct Schedule<St, Item, F, Fut, const TRY: bool = false> {
    /// `None` once it has ended, or a trigger has fired.
    #[pin]
    stream: Option<St>,
    /// `None` once no item can start any more.
    job: Option<F>,
    policy: Policy<Item>,
    makes: PhantomData<fn() -> Fut>,
}

impl<St, Item, F, Fut, const TRY: bool> Schedule<St, Item, F, Fut, TRY> {
    pub(crate) fn new(stream: St, job: F) -> Self {
        Self { stream: Some(stream), job: Some(job), policy: Policy::new(), makes: PhantomData }
    }

    pub(crate) fn in_source_order(mut self) -> Self {
        self.policy.is_ordered = true;
        self
    }

    #[inline]
    pub(crate) fn policy(self: Pin<&mut Self>) -> &mut Policy<Item> {
        self.project().policy
    }

    /// Runs at most `k` jobs of one key at once, and starts them in source order. With `k = 1`, a
    /// key's jobs never overlap.
    ///
    /// Items of other keys pass those that wait, as far as [`lookahead`](Self::lookahead) reaches.
    /// A key takes memory only while one of its items runs or waits.
    ///
    /// To hold back a key's later items after a bad one, use `fail_fast` or `stop_when`. A drain of
    /// an ordered window still starts the items that would leave a gap.
    ///
    /// # Panics
    ///
    /// If `k` is 0, or on a second call.
    ///
    /// # Examples
    ///
    /// ```
    /// # use futures::{StreamExt, future, poll, stream};
    /// # use futures_inflight::InflightExt;
    /// # futures::executor::block_on(async {
    /// let urls = stream::iter(["a/1", "a/2", "a/3", "b/1"]);
    /// let fetch = |_url| future::pending::<()>();
    /// let mut pages = urls.schedule(fetch).limit_per_key(2, |url| url[..1].to_owned()).buffer_completed(8);
    /// assert!(poll!(pages.next()).is_pending());
    /// assert_eq!(pages.into_waiting(), ["a/3"]);
    /// # });
    /// ```
    #[track_caller]
    pub fn limit_per_key<K: Clone + Hash + Eq + Send + 'static>(
        mut self,
        k: usize,
        key: impl FnMut(&Item) -> K + Send + 'static,
    ) -> Self {
        assert!(k > 0, "the limit per key is 0, so no job could ever run: pass at least 1");
        assert!(
            self.policy.queue.keys.is_none(),
            "`limit_per_key` is called twice, and a schedule has one key: call it once, \
             with a tuple as the key, or use a `SharedLimit` for the wider group"
        );
        self.policy.queue.keys = Some(Keys::new(k, key));
        self
    }

    /// Keeps the weights of this window's outstanding jobs within `max`.
    ///
    /// A job's weight counts from its start until the consumer has its output and comes back for
    /// more. So it covers outputs that wait behind a slow job, but not a later stage.
    ///
    /// Two exceptions keep a batch from hanging. An item heavier than `max` starts when nothing else
    /// is outstanding. And in an ordered window the oldest item starts even if later jobs hold the
    /// memory, as they can when it has waited for its key. That overshoots by one item at most.
    ///
    /// # Panics
    ///
    /// On a second call.
    ///
    /// # Examples
    ///
    /// ```
    /// # use futures::{StreamExt, stream};
    /// # use futures_inflight::InflightExt;
    /// # futures::executor::block_on(async {
    /// let download = async |len| vec![0_u8; len];
    /// let sizes = stream::iter([40, 40, 40, 150, 10]);
    /// let mut parts = sizes.schedule(download).limit_memory(100, |&len| len).buffer_ordered(8);
    /// assert_eq!(parts.by_ref().count().await, 5);
    /// assert_eq!(parts.report().peak_outstanding, 2);
    /// # });
    /// ```
    #[track_caller]
    pub fn limit_memory(
        mut self,
        max: usize,
        weight: impl FnMut(&Item) -> usize + Send + 'static,
    ) -> Self {
        let weights = self.policy.weights.get_or_insert_default();
        assert!(
            weights.memory.is_none(),
            "`limit_memory` is called twice, and a window has one memory account: \
             call it once, with the sum of the weights"
        );
        weights.set_memory(max, Box::new(weight));
        self
    }

    /// Takes 1 from `limit` for each job while it runs.
    ///
    /// A job starts only when it can take from all of its limits at once, and holds none while it
    /// waits. The window joins their lines in the order of naming, so name the narrowest first: a
    /// tenant at its own limit then keeps nothing from the others. No order deadlocks.
    ///
    /// [`SharedLimit`] says what can still stall other windows.
    ///
    /// # Panics
    ///
    /// If this schedule names `limit` already. Polling the window panics inside a job or the source
    /// of another window under `limit`, unless that source is a [`Driven`](crate::Driven).
    ///
    /// # Examples
    ///
    /// ```
    /// # use futures::{StreamExt, future, poll, stream};
    /// # use futures_inflight::{InflightExt, SharedLimit};
    /// # futures::executor::block_on(async {
    /// let (tenant, everybody) = (SharedLimit::new(2), SharedLimit::new(10));
    /// let calls = stream::iter(0..9).schedule(|_| future::pending::<()>());
    /// let mut calls = calls.limit_shared(&tenant).limit_shared(&everybody).buffer_completed(8);
    /// assert!(poll!(calls.next()).is_pending());
    /// assert_eq!(everybody.in_use(), 2);
    /// # });
    /// ```
    #[track_caller]
    pub fn limit_shared(self, limit: &SharedLimit) -> Self {
        self.share(limit, None)
    }

    /// Like [`limit_shared`](Self::limit_shared), with a weight for each item. Any weight is safe:
    /// an item heavier than the whole capacity runs alone.
    ///
    /// # Panics
    ///
    /// As for [`limit_shared`](Self::limit_shared).
    ///
    /// # Examples
    ///
    /// ```
    /// # use futures::{StreamExt, future, poll, stream};
    /// # use futures_inflight::{InflightExt, SharedLimit};
    /// # futures::executor::block_on(async {
    /// let characters = SharedLimit::new(10);
    /// let calls = stream::iter(["four", "five!", "three"]).schedule(|_| future::pending::<()>());
    /// let mut calls = calls.limit_weighted(&characters, |text| text.len()).buffer_completed(8);
    /// assert!(poll!(calls.next()).is_pending());
    /// assert_eq!((characters.in_use(), calls.report().waiting), (9, 1));
    /// # });
    /// ```
    #[track_caller]
    pub fn limit_weighted(
        self,
        limit: &SharedLimit,
        weight: impl FnMut(&Item) -> usize + Send + 'static,
    ) -> Self {
        self.share(limit, Some(Box::new(weight)))
    }

    #[track_caller]
    fn share(mut self, limit: &SharedLimit, scale: Option<Scale<Item>>) -> Self {
        self.policy.weights.get_or_insert_default().add_share(limit, scale);
        self
    }

    /// Stops pulling from the source while `k` items wait. The default is 1024, whatever `n` is.
    ///
    /// The source is polled only when the window has room and no waiting item is next. So items pile
    /// up only behind busy keys, and `k` is how far the window looks for an item of another key.
    /// Pushed items count, due or not, but a push is never refused.
    ///
    /// An ordered window also stays within `n + backlog` positions of its oldest item, so raise
    /// [`backlog`](crate::Window::backlog) along with `k`.
    ///
    /// # Panics
    ///
    /// If `k` is 0.
    ///
    /// # Examples
    ///
    /// ```
    /// # use futures::{StreamExt, future, poll, stream};
    /// # use futures_inflight::InflightExt;
    /// # futures::executor::block_on(async {
    /// let one_key = stream::iter(0..).schedule(|_| future::pending::<()>()).limit_per_key(1, |_| ());
    /// let mut window = one_key.lookahead(5).buffer_completed(8);
    /// assert!(poll!(window.next()).is_pending());
    /// assert_eq!((window.report().running, window.report().waiting), (1, 5));
    /// # });
    /// ```
    #[track_caller]
    pub fn lookahead(mut self, k: usize) -> Self {
        assert!(k > 0, "the lookahead is 0, so no item could ever be pulled: pass at least 1");
        self.policy.lookahead = k;
        self
    }
}

impl<St, Item, F, Fut, const TRY: bool> fmt::Debug for Schedule<St, Item, F, Fut, TRY> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Schedule")
            .field("lookahead", &self.policy.lookahead)
            .finish_non_exhaustive()
    }
}
