//! `Schedule`, and its parts. Items come from an [`item_source`], are [`waiting`] until they are next, and must
//! then pass the [`limits`]. The [`policy`] decides, and [`job_source`] offers the job to the engine.
//!
//! # One item
//!
//! With a key, a `KeyedLimit`, a settle and batches:
//!
//! 1. `offer_by_policy` pulls a value, as a batch of one. `Items::arrive` finds its key, and merges it into
//!    that key's open item, or else has the policy give it a position, and queue it.
//! 2. `Policy::admit` weighs the item that is next, and `Limits::attempt` takes from all its limits at once. If
//!    a limit of its key refuses, the key is *blocked* and another item is next, until the inbox has a post for it.
//! 3. The engine runs the job in a slot. From here on the schedule knows the job by that slot.
//! 4. `Engine::finish` calls the [`hooks`]: `judging`, `measured`, which is the settle, and then `retry` or
//!    `finished`. Both of those give back what it took from limits that are no rates.
//! 5. The output is known by its *place* in the order of handover, until `released` frees its memory.
//!
//! Without merging, priorities or skips, `Items::start_or_keep` does 1 and 2 at once for an item that is read.

mod builder;
mod by_place;
mod by_slot;
mod clones;
mod gaps;
mod hooks;
mod id;
mod item_form;
mod item_source;
mod items;
mod job_source;
mod limits;
mod open_items;
mod policy;
mod stages;
mod waiting;

use std::fmt;
use std::marker::PhantomData;
use std::pin::Pin;

use pin_project::pin_project;

pub(crate) use self::item_source::ItemSource;
use self::items::Items;
pub(crate) use self::limits::Limits;
use self::policy::Policy;
use crate::clock::Instant;
use crate::out_of_line::OutOfLine;

/// Items, the closure that makes a job of each, and the limits that they wait for.
/// [`schedule`](crate::InflightExt::schedule) and
/// [`try_schedule`](crate::InflightExt::try_schedule) make one, and `TRY` says which.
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
///
/// Add limits, and then make a window with [`buffer_completed`](Self::buffer_completed),
/// [`buffer_ordered`](Self::buffer_ordered) or
/// [`buffer_ordered_failfast`](Self::buffer_ordered_failfast). That window has every option, and
/// also takes items from its consumer: see [`Window::push`](crate::Window::push).
///
/// An item that has to wait holds no slot, and has no future yet: its job is made at the moment that
/// it starts. Of the items whose key has room, the earliest is next, or the one with the highest
/// [`priority`](Self::priority). While that one waits for memory or a shared limit, no later item passes it.
///
/// Items, jobs and the closure that makes jobs may borrow, and need not be `Send`. The closures
/// that give keys, weights, gaps and priorities are `Send + 'static`, and each is called at most once
/// for each try of an item, or again after a merge.
///
/// A schedule is not a `Stream`, so that no combinator can come between it and its window. Code that
/// is generic over any window, scheduled or not, writes `where Window<St, Fut, Out>: Stream`.
#[pin_project]
#[must_use = "a schedule does nothing until it is made a window, and that is polled"]
pub struct Schedule<St, Item, F, Fut, const TRY: bool = false> {
    /// `None` once it has ended, or a trigger has fired in a schedule that is not resumable.
    #[pin]
    source: Option<St>,
    /// `None` once no item can start any more.
    job: Option<F>,
    policy: OutOfLine<Policy>,
    items: OutOfLine<Items<Item>>,
    /// Outlasts the earlier stages, so that the count of work never falls.
    earlier_work: u64,
    makes: PhantomData<fn() -> Fut>,
}

impl<St, Item, F, Fut, const TRY: bool> Schedule<St, Item, F, Fut, TRY> {
    pub(crate) fn new(source: St, job: F) -> Self {
        let (source, job) = (Some(source), Some(job));
        Self {
            source,
            job,
            policy: OutOfLine::default(),
            items: OutOfLine::default(),
            earlier_work: 0,
            makes: PhantomData,
        }
    }

    pub(crate) fn has_priority(&self) -> bool {
        self.policy.options.has_priority
    }

    pub(crate) fn is_resumable(&self) -> bool {
        self.policy.is_resumable()
    }

    pub(crate) fn in_source_order(mut self) -> Self {
        self.policy.is_ordered = true;
        self
    }

    #[inline]
    fn policy(self: Pin<&mut Self>) -> &mut Policy {
        self.project().policy
    }

    /// Where `settle` and `settle_per_key` name their limits.
    pub(crate) fn limits_to_settle(self: Pin<&mut Self>) -> &mut Limits {
        self.policy().limits.get_or_insert_default()
    }

    pub(crate) fn push(self: Pin<&mut Self>, item: Item) {
        let this = self.project();
        this.items.push(item, this.policy);
    }

    pub(crate) fn push_at(self: Pin<&mut Self>, item: Item, at: Instant) {
        let this = self.project();
        this.items.push_at(item, at, this.policy);
    }

    pub(crate) fn keep_clones(self: Pin<&mut Self>)
    where
        Item: Clone,
    {
        let this = self.project();
        this.items.keep_clones(this.policy);
    }

    /// `pass` is told the position of each item that is taken. None is taken until `pick` has seen all.
    pub(crate) fn take_waiting(
        self: Pin<&mut Self>,
        mut pick: impl FnMut(&Item) -> bool,
        pass: &mut dyn FnMut(u64),
    ) -> Vec<Item> {
        let this = self.project();
        while this.policy.catch_up(&mut **this.items) {}
        let picked =
            Vec::from_iter(this.policy.waiting.items().filter(|&id| pick(&this.items.store[id])));
        let in_order = this.policy.withdraw(&picked, pass, &mut **this.items);
        this.items.take_out(in_order, this.policy)
    }

    /// The window must be dropped next.
    pub(crate) fn take_all_waiting(self: Pin<&mut Self>) -> Vec<Item> {
        let this = self.project();
        this.items.take_out(this.policy.take_all(false), this.policy)
    }

    /// The window must be dropped next.
    pub(crate) fn take_rest(self: Pin<&mut Self>) -> (Vec<Item>, Option<St>)
    where
        St: Unpin,
    {
        let this = self.project();
        (this.items.take_out(this.policy.take_all(true), this.policy), this.source.get_mut().take())
    }
}

impl<St, Item, F, Fut, const TRY: bool> fmt::Debug for Schedule<St, Item, F, Fut, TRY> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Schedule")
            .field("lookahead", &self.policy.lookahead)
            .finish_non_exhaustive()
    }
}
