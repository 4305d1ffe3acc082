//! The options that go by an item's key.

use std::hash::Hash;

#[cfg(feature = "tokio")]
use super::item_fn;
use crate::Schedule;
use crate::schedule::items::key_table::TableOf;
use crate::sync::Exclusive;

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
    /// Items of other keys pass those that wait, as far as [`lookahead`](Self::lookahead) reaches. They do
    /// not take turns, so a large key can still [take a whole rate](crate::recipes#seeing-past-items-that-wait).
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
            self.items.at_start.gap_of.replace(item_fn(gap)).is_none(),
            "`pace_per_key` is called twice, and a key has one pace: call it once, with the longer gap"
        );
        self.policy.options.has_pace = true;
        self
    }
}
