//! The limits and the order that a schedule can be given.

use std::hash::Hash;

use super::Schedule;
use super::items::ItemFn;
use super::key_table::TableOf;
use super::limits::{Column, Limits};
use super::policy::Policy;
use crate::SharedLimit;
use crate::sync::Exclusive;

fn item_fn<Item, T>(closure: impl FnMut(&Item) -> T + Send + 'static) -> ItemFn<Item, T> {
    ItemFn::new(Box::new(closure))
}

impl<St, Item, F, Fut, const TRY: bool> Schedule<St, Item, F, Fut, TRY> {
    /// Runs at most `k` jobs of one key at once, and starts them in source order. With `k = 1`, a
    /// key's jobs never overlap.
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
    ///
    /// Items of other keys pass those that wait, as far as [`lookahead`](Self::lookahead) reaches.
    /// A key takes memory only while one of its items runs or waits, or its gap lasts.
    ///
    /// To hold back a key's later items after a bad one, use `fail_fast` or `stop_when`. A drain of
    /// an ordered window still starts the items that would leave a gap.
    ///
    /// # Panics
    ///
    /// If `k` is 0, or on a second call.
    #[doc(alias = "per_host", alias = "keyed")]
    #[track_caller]
    pub fn limit_per_key<K: Clone + Hash + Eq + Send + 'static>(
        self,
        k: usize,
        key: impl FnMut(&Item) -> K + Send + 'static,
    ) -> Self {
        assert!(k > 0, "the limit per key is 0, so no job could ever run: pass at least 1");
        self.limit_per_key_with(key, move |_| k)
    }

    /// Like [`limit_per_key`](Self::limit_per_key), with a limit for each key.
    ///
    /// ```
    /// # use futures::{StreamExt, future, poll, stream};
    /// # use futures_inflight::InflightExt;
    /// # futures::executor::block_on(async {
    /// let hosts = stream::iter(["cdn", "cdn", "cdn", "blog", "blog"]);
    /// let mut pages = hosts
    ///     .schedule(|_host| future::pending::<()>())
    ///     .limit_per_key_with(|&host| host, |&host| if host == "cdn" { 8 } else { 1 })
    ///     .buffer_completed(32);
    /// assert!(poll!(pages.next()).is_pending());
    /// assert_eq!(pages.into_waiting(), ["blog"]);
    /// # });
    /// ```
    ///
    /// `k` is asked when a key turns up. Its answer is kept while an item of the key waits or runs, or
    /// the key's gap lasts.
    ///
    /// # Panics
    ///
    /// If the schedule has a limit per key already. The poll or push that brings a key panics if `k`
    /// gives 0 for it.
    #[track_caller]
    pub fn limit_per_key_with<K: Hash + Eq + Send + 'static>(
        mut self,
        key: impl FnMut(&Item) -> K + Send + 'static,
        k: impl FnMut(&K) -> usize + Send + 'static,
    ) -> Self {
        assert!(
            self.items.key_table.is_none(),
            "`limit_per_key` is called twice, and a schedule has one key: call it once, or \
             `limit_per_key_with`, with a tuple as the key, or use a `SharedLimit` for the \
             wider group"
        );
        self.policy.is_bare = false;
        self.items.key_table = Some(Exclusive::new(Box::new(TableOf::new(key, k))));
        self
    }

    /// Leaves a gap after each start before the next start of the same key. Needs the `tokio` feature.
    ///
    /// ```
    /// # use futures::{StreamExt, stream};
    /// # use futures_inflight::InflightExt;
    /// # use tokio::time::{Duration, Instant};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
    /// let start = Instant::now();
    /// let starts = stream::iter(["a", "a", "b"])
    ///     .schedule(async |host| (host, start.elapsed().as_secs()))
    ///     .limit_per_key(2, |&host| host)
    ///     .pace_per_key(|_| Duration::from_secs(5))
    ///     .buffer_completed(8);
    /// assert_eq!(starts.collect::<Vec<_>>().await, [("a", 0), ("b", 0), ("a", 5)]);
    /// # }
    /// ```
    ///
    /// The gap is that of the item which starts. It holds however late that start was, and also if the
    /// key has nothing waiting in between. Items that wait for it hold no slot, and other keys pass
    /// them. The batch does not wait for a last gap.
    ///
    /// A job that outlasts its gap is followed at once. For a rest after each job's *end*, sleep at the
    /// end of the job, with a limit of 1 per key.
    ///
    /// # Panics
    ///
    /// Without an earlier limit per key, or on a second call. Polling the window needs a tokio runtime
    /// with timers.
    #[doc(alias = "crawl_delay")]
    #[cfg(feature = "tokio")]
    #[track_caller]
    pub fn pace_per_key(
        mut self,
        gap: impl FnMut(&Item) -> std::time::Duration + Send + 'static,
    ) -> Self {
        assert!(
            self.items.key_table.is_some(),
            "`pace_per_key` has no key to go by: call `limit_per_key` first, with `usize::MAX` for \
             no limit, or use `SharedLimit::rate` for one pace over all items"
        );
        assert!(
            self.items.gap_of.replace(item_fn(gap)).is_none(),
            "`pace_per_key` is called twice, and a key has one pace: call it once, with the longer gap"
        );
        self.policy.options.has_gaps = true;
        self
    }

    /// Of the items that could start, starts the highest first, and equal ones in source order.
    ///
    /// ```
    /// # use futures::{StreamExt, stream};
    /// # use futures_inflight::InflightExt;
    /// # futures::executor::block_on(async {
    /// let depths = stream::iter([2, 0, 1]).schedule(async |depth: i64| depth);
    /// let shallow_first = depths.priority(|depth| -depth).buffer_completed(1);
    /// assert_eq!(shallow_first.collect::<Vec<_>>().await, [0, 1, 2]);
    /// # });
    /// ```
    ///
    /// That holds within a key too. It stops no running job, and a low item can wait for ever. Before
    /// the window chooses, it reads all that the source has ready, up to
    /// [`lookahead`](Self::lookahead), and a higher item takes the place of one that waits for a limit.
    /// The window's place in the line of a shared limit stays as it is.
    ///
    /// **A full window does not read its source**, so a high item can be stuck behind the senders of a
    /// full channel. An item from [`push`](crate::Window::push) is ranked at once.
    ///
    /// # Panics
    ///
    /// On a second call. Making an ordered window of this schedule panics too.
    #[track_caller]
    pub fn priority(mut self, priority: impl FnMut(&Item) -> i64 + Send + 'static) -> Self {
        assert!(
            self.items.priority_of.replace(item_fn(priority)).is_none(),
            "`priority` is called twice, and an item has one priority: call it once, with a \
             number that combines both"
        );
        self.policy_with_options().options.has_priority = true;
        self
    }

    /// Keeps the weights of this window's outstanding jobs within `max`.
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
    ///
    /// A job's weight counts from its start until the consumer has its output and comes back for
    /// more. So it covers outputs that wait behind a slow job, but not a later stage. For that, use
    /// [one budget of bytes](crate::recipes#one-budget-of-bytes).
    ///
    /// Two exceptions keep a batch from hanging. An item heavier than `max` starts when nothing else
    /// is outstanding. And in an ordered window the oldest item starts even if later jobs hold the
    /// memory, as they can when it has waited for its key. That overshoots by one item at most.
    ///
    /// # Panics
    ///
    /// On a second call.
    #[track_caller]
    pub fn limit_memory(
        mut self,
        max: usize,
        weight: impl FnMut(&Item) -> usize + Send + 'static,
    ) -> Self {
        let column = self.limits().add_memory(max);
        self.weighed(column, weight)
    }

    /// Takes 1 from `limit` for each job: while it runs, or for a period if the limit is a rate.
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
    ///
    /// A job starts only when it can take from all of its limits at once, and holds none while it
    /// waits. The window joins their lines in the order of naming, and reserves the earlier ones while it
    /// waits for a later one. So name rates first, and then the narrowest: a tenant at its own limit then
    /// keeps nothing from the others. No order deadlocks.
    ///
    /// **Do not wait for `limit` while this window is not polled**, as in the body of its loop:
    /// [that can hang](SharedLimit#what-can-still-stall-others).
    ///
    /// # Panics
    ///
    /// If this schedule names `limit` already. Polling the window panics inside a job or the source
    /// of another window under `limit`, unless that source is a [`Driven`](crate::Driven) or an
    /// earlier [`stage`](crate::Window::stage).
    #[track_caller]
    pub fn limit_shared(mut self, limit: &SharedLimit) -> Self {
        self.limits().add_shared(limit);
        self
    }

    /// Like [`limit_shared`](Self::limit_shared), with a weight for each item. Any weight is safe:
    /// an item heavier than the whole capacity runs alone.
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
    ///
    /// # Panics
    ///
    /// As for [`limit_shared`](Self::limit_shared).
    #[track_caller]
    pub fn limit_weighted(
        mut self,
        limit: &SharedLimit,
        weight: impl FnMut(&Item) -> usize + Send + 'static,
    ) -> Self {
        let column = self.limits().add_shared(limit);
        self.weighed(column, weight)
    }

    /// For an option that can make an item wait.
    fn policy_with_options(&mut self) -> &mut Policy {
        self.policy.is_bare = false;
        &mut self.policy
    }

    fn limits(&mut self) -> &mut Limits {
        self.policy_with_options().limits.get_or_insert_default()
    }

    fn weighed(
        mut self,
        column: Column,
        weight: impl FnMut(&Item) -> usize + Send + 'static,
    ) -> Self {
        self.items.weighers.push((column, item_fn(weight)));
        self.policy.options.has_weights = true;
        self
    }

    /// Stops pulling from the source while `k` items wait. The default is 1024, whatever `n` is.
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
    ///
    /// The source is polled only when the window has room and, without a [`priority`](Self::priority),
    /// only when no waiting item is next. So `k` is how far the window looks past busy keys for an item that
    /// can start. Items that back off count, and so do pushed ones, due or not, but a push is never refused.
    /// **Once they fill the lookahead, slots idle** although the source has more:
    /// [raise it](crate::recipes#seeing-past-items-that-wait).
    ///
    /// An ordered window also stays within `n + backlog` positions of its oldest item, so raise
    /// [`backlog`](crate::Window::backlog) along with `k`.
    ///
    /// # Panics
    ///
    /// If `k` is 0.
    #[track_caller]
    pub fn lookahead(mut self, k: usize) -> Self {
        assert!(k > 0, "the lookahead is 0, so no item could ever be pulled: pass at least 1");
        self.policy.lookahead = k;
        self
    }
}
