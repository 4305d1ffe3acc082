//! The options that go by an item's weight.

use crate::{Schedule, SharedLimit};

impl<St, Item, F, Fut, const TRY: bool> Schedule<St, Item, F, Fut, TRY> {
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
}
