//! The options for items that take in later arrivals.

use crate::Schedule;
use crate::schedule::items::merge::{Append, Coalesce, Merge, SumOf};
use crate::sync::Exclusive;

impl<St, Item, F, Fut, const TRY: bool> Schedule<St, Item, F, Fut, TRY> {
    /// Lets an item that waits absorb the later arrivals of its key, or of any key if there are none.
    ///
    /// One run for each object at a time, and one more for all that happened to it meanwhile:
    ///
    /// ```
    /// # use futures::{StreamExt, stream};
    /// # use futures_inflight::InflightExt;
    /// # futures::executor::block_on(async {
    /// let events = stream::iter([("web", 1), ("db", 1), ("web", 2), ("web", 3)]);
    /// let mut runs = events
    ///     .schedule(async |event| event)
    ///     .limit_per_key(1, |&(object, _)| object)
    ///     .coalesce(|waiting, newer| {
    ///         *waiting = newer;
    ///         None
    ///     })
    ///     .buffer_completed(8);
    /// assert_eq!(runs.by_ref().collect::<Vec<_>>().await, [("web", 3), ("db", 1)]);
    /// assert_eq!(runs.report().merged, 2);
    /// # });
    /// ```
    ///
    /// A key's newest item is *open* until its first try starts, also while it waits for a slot, its key or a
    /// limit. Each arrival of that key, pulled, pushed or come due, is offered to it. If `merge` gives `None`,
    /// the arrival is absorbed and counts as [`merged`](crate::Report::merged). If it gives an item back, that
    /// one arrives with the arrival's key and priority, and the other is closed for good. An arrival of another
    /// priority closes it without being offered.
    ///
    /// The item keeps its position and its place in line, and starts with the weights and the gap that it has
    /// after its last merge. So that it can fill, the window reads its source also while it is full.
    ///
    /// **A merge that makes its item grow must refuse at some size**, or nothing holds the source back. For
    /// that case there is [`schedule_batches`](crate::InflightExt::schedule_batches).
    ///
    /// # Panics
    ///
    /// On a second call, or on a schedule of batches.
    #[doc(alias = "dedup", alias = "merge", alias = "conflate")]
    #[track_caller]
    pub fn coalesce(
        self,
        merge: impl FnMut(&mut Item, Item) -> Option<Item> + Send + 'static,
    ) -> Self {
        self.merged_by(Box::new(Coalesce(merge)))
    }

    /// Keeps an open item from starting until `wait` after it arrived, so that it can fill. Needs the `tokio`
    /// feature.
    ///
    /// ```
    /// # use futures::{StreamExt, stream};
    /// # use futures_inflight::InflightExt;
    /// # use tokio::time::{Duration, sleep};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
    /// let ms = Duration::from_millis;
    /// let rows = stream::iter(0..5).then(async |row| (sleep(ms(40)).await, row).1);
    /// let inserts = rows.schedule_batches(100, async |rows| rows).linger(ms(100)).buffer_ordered(4);
    /// assert_eq!(inserts.collect::<Vec<_>>().await, [vec![0, 1, 2], vec![3, 4]]);
    /// # }
    /// ```
    ///
    /// The wait counts from the item's first value, and ends early when the item is closed, as a full batch is,
    /// or when the source ends. **If all items are pushed, schedule `stream::pending()`**, since an empty
    /// source has ended.
    ///
    /// The item holds no slot and no place in a line meanwhile, and other keys pass it. If the lookahead or the
    /// order keeps a free slot idle, the oldest item stops lingering.
    ///
    /// # Panics
    ///
    /// Without an earlier [`coalesce`](Self::coalesce) or batches, or on a second call. Polling the window needs
    /// a tokio runtime with timers.
    #[cfg(feature = "tokio")]
    #[doc(alias = "debounce", alias = "chunks_timeout")]
    #[track_caller]
    pub fn linger(mut self, wait: std::time::Duration) -> Self {
        let merging = self.policy.merging.as_mut().expect(
            "`linger` has no open items to wait for: call `coalesce` first, or make the schedule \
             with `schedule_batches` or `stage_batches`",
        );
        assert!(
            merging.items.linger.replace(wait).is_none(),
            "`linger` is called twice, and an item lingers once: call it once, with the longer wait"
        );
        self
    }

    #[track_caller]
    fn merged_by(mut self, merge: Box<dyn Merge<Item>>) -> Self {
        assert!(
            self.items.merge.replace(Exclusive::new(merge)).is_none(),
            "this schedule merges its items already, by `coalesce` or as batches: call `coalesce` \
             once, on a schedule from `schedule` or `stage`, with a closure that does all the merging"
        );
        self.policy_with_options().merging.get_or_insert_default();
        self
    }
}

impl<St, T, F, Fut, const TRY: bool> Schedule<St, Vec<T>, F, Fut, TRY> {
    #[track_caller]
    pub(crate) fn in_batches(self, most: usize) -> Self {
        assert!(most > 0, "a batch may have 0 values, so none could hold one: pass at least 1");
        let mut batches = self.merged_by(Box::new(Append { most }));
        batches.policy.merging.get_or_insert_default().items.are_batches = true;
        batches
    }

    /// Also keeps the total weight of each batch within `most`.
    ///
    /// ```
    /// # use futures::{StreamExt, stream};
    /// # use futures_inflight::InflightExt;
    /// # futures::executor::block_on(async {
    /// let texts = stream::iter(["one", "two", "three", "a very long one", "six"]);
    /// let calls = texts.schedule_batches(64, async |texts| texts).limit_batch(10, |text| text.len());
    /// let batches: Vec<_> = calls.buffer_ordered(4).collect().await;
    /// assert_eq!(batches, [&["one", "two"][..], &["three"], &["a very long one"], &["six"]]);
    /// # });
    /// ```
    ///
    /// `weight` is asked once for each value, and each call adds a bound. A batch that reaches one is closed at
    /// once, and a value that is over one goes alone.
    ///
    /// Pair it with every weighted limit, with a bound well below the capacity. A batch goes on filling while it
    /// waits for that limit, and one that outgrows the capacity has to run alone.
    ///
    /// # Panics
    ///
    /// If `most` is 0, or the schedule is not from [`schedule_batches`](crate::InflightExt::schedule_batches) or
    /// [`stage_batches`](crate::Window::stage_batches).
    #[track_caller]
    pub fn limit_batch(
        mut self,
        most: usize,
        weight: impl FnMut(&T) -> usize + Send + 'static,
    ) -> Self {
        let merging =
            self.policy.merging.as_mut().filter(|merging| merging.items.are_batches).expect(
                "this schedule does not make batches, so there is none to bound: make it with \
             `schedule_batches` or `stage_batches`, or refuse in the closure of `coalesce`",
            );
        assert!(most > 0, "the bound on a batch is 0, so none could hold a value: pass at least 1");
        merging.items.add_bound(most);
        self.items.sizes.push(Exclusive::new(Box::new(SumOf(weight))));
        self
    }
}
