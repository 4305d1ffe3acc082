//! The options that go by an item's weight.

use std::any::{TypeId, type_name};
use std::hash::Hash;

use crate::schedule::limits::Column;
use crate::{KeyedLimit, Schedule, SharedLimit};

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
        self.limits().add_common(limit);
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
        let column = self.limits().add_common(limit);
        self.weighed(column, weight)
    }

    /// Takes 1 for each job from the limit of its key, which other windows and handlers share. The key is
    /// that of the earlier [`limit_per_key`](Self::limit_per_key).
    ///
    /// ```
    /// # use futures::{StreamExt, future, poll, stream};
    /// # use futures_inflight::{InflightExt, KeyedLimit, SharedLimit};
    /// # futures::executor::block_on(async {
    /// let hosts = KeyedLimit::new(|_: &&str| SharedLimit::new(2));
    /// hosts.get(&"slow").set_capacity(1);
    /// let mut pages = stream::iter(["slow", "slow", "fast", "fast"])
    ///     .schedule(|_| future::pending::<()>())
    ///     .limit_per_key(usize::MAX, |&host| host)
    ///     .limit_shared_per_key(&hosts)
    ///     .buffer_completed(8);
    /// assert!(poll!(pages.next()).is_pending());
    /// assert_eq!(pages.into_waiting(), ["slow"]);
    /// # });
    /// ```
    ///
    /// An item that waits for its key's limit holds up only its key, and no slot. Other keys pass it, as far
    /// as [`lookahead`](Self::lookahead) reaches. A pause or a new capacity, set from anywhere, binds that
    /// key's very next start.
    ///
    /// A start takes from the key's limits and the common ones in one step. It queues for the key's first,
    /// whatever the order of naming. See [the rules](crate::rules#shared-limits) for its place in those lines.
    ///
    /// **A job must not acquire the limit that it runs under.** That can deadlock, and for a key's limit it is
    /// not caught. A loop body may acquire the limit of a key that only waits. If that key also has a job that
    /// runs, wait [`alongside`](crate::Window::alongside) the window.
    ///
    /// # Panics
    ///
    /// Without an earlier limit per key whose key is a `K`, or if this schedule names `limits` already.
    /// Polling the window panics if an item comes under one `SharedLimit` twice.
    #[doc(alias = "per_tenant")]
    #[track_caller]
    pub fn limit_shared_per_key<K>(mut self, limits: &KeyedLimit<K>) -> Self
    where
        K: Clone + Hash + Eq + Send + 'static,
    {
        self.add_limits_of_keys(limits);
        self
    }

    /// Like [`limit_shared_per_key`](Self::limit_shared_per_key), with a weight for each item.
    ///
    /// ```
    /// # use futures::{StreamExt, future, poll, stream};
    /// # use futures_inflight::{InflightExt, KeyedLimit, SharedLimit};
    /// # futures::executor::block_on(async {
    /// let tokens = KeyedLimit::new(|_tenant: &u32| SharedLimit::new(1000));
    /// let mut calls = stream::iter([(1_u32, 700), (1, 700), (2, 700)])
    ///     .schedule(|_| future::pending::<()>())
    ///     .limit_per_key(8, |&(tenant, _)| tenant)
    ///     .limit_weighted_per_key(&tokens, |&(_, estimate)| estimate)
    ///     .buffer_completed(64);
    /// assert!(poll!(calls.next()).is_pending());
    /// assert_eq!((tokens.get(&1).in_use(), tokens.get(&2).in_use()), (700, 700));
    /// # });
    /// ```
    ///
    /// To correct an estimate by the answer, add [`settle_per_key`](crate::Window::settle_per_key).
    ///
    /// # Panics
    ///
    /// As for [`limit_shared_per_key`](Self::limit_shared_per_key).
    #[track_caller]
    pub fn limit_weighted_per_key<K>(
        mut self,
        limits: &KeyedLimit<K>,
        weight: impl FnMut(&Item) -> usize + Send + 'static,
    ) -> Self
    where
        K: Clone + Hash + Eq + Send + 'static,
    {
        let column = self.add_limits_of_keys(limits);
        self.weighed(column, weight)
    }

    #[track_caller]
    fn add_limits_of_keys<K>(&mut self, limits: &KeyedLimit<K>) -> Column
    where
        K: Clone + Hash + Eq + Send + 'static,
    {
        let wanted = type_name::<K>();
        let Some((id, found)) = self.items.key_table.as_mut().map(|table| table.get().key_type())
        else {
            panic!(
                "this `KeyedLimit` has keys of type `{wanted}`, and the schedule has no key: call \
                 `limit_per_key` first, with `usize::MAX` for no limit"
            );
        };
        assert!(
            id == TypeId::of::<K>(),
            "this `KeyedLimit` has keys of type `{wanted}`, and the schedule's are `{found}`: have the \
             closure of `limit_per_key` give a `{wanted}`"
        );
        self.limits().add_of_keys(limits)
    }
}
