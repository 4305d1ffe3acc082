//! The options for the items that wait: how many, in which order, and what becomes of them.

use futures_core::Stream;

use super::item_fn;
use crate::Schedule;

impl<St, Item, F, Fut, const TRY: bool> Schedule<St, Item, F, Fut, TRY> {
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
    /// The window's place in the line of a shared limit stays as it is. With
    /// [`schedule_batches`](crate::InflightExt::schedule_batches), a value of another priority closes its key's batch.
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

    /// Drops an item, free of charge, if it has gone stale by the time that it would start.
    ///
    /// The quota goes only to callers who still wait:
    ///
    /// ```
    /// # use futures::{StreamExt, channel::oneshot, stream};
    /// # use futures_inflight::InflightExt;
    /// # futures::executor::block_on(async {
    /// let ((left, _), (stays, answer)) = (oneshot::channel(), oneshot::channel());
    /// let mut calls = stream::iter([left, stays])
    ///     .schedule(async |reply| reply.send("hello"))
    ///     .skip_when(|reply| reply.is_canceled())
    ///     .buffer_completed(8);
    /// assert_eq!(calls.by_ref().count().await, 1);
    /// assert_eq!((answer.await, calls.report().withdrawn), (Ok("hello"), 1));
    /// # });
    /// ```
    ///
    /// `is_stale` is asked about the item that is next, each time that the window tries to start it, retries
    /// included. On `true` the item takes no slot, weight or gap. It has no output and no outcome, and counts
    /// as [`withdrawn`](crate::Report::withdrawn). An ordered window goes on past its position.
    ///
    /// Nothing wakes the window for an item that has gone stale, and a job that runs is not stopped. What is
    /// known at the source already belongs in a `filter`, since behind a running job a skipped position still
    /// counts toward the backlog, and takes the room of an output.
    ///
    /// # Panics
    ///
    /// On a second call.
    #[doc(alias = "expire", alias = "load_shed")]
    #[track_caller]
    pub fn skip_when(mut self, is_stale: impl FnMut(&Item) -> bool + Send + 'static) -> Self {
        assert!(
            self.items.is_stale.replace(item_fn(is_stale)).is_none(),
            "`skip_when` is called twice, and a schedule has one such rule: call it once, with a \
             closure that asks both, as in `first(item) || second(item)`"
        );
        self.policy_with_options().options.skips = true;
        self
    }

    /// Keeps all that is not done, so that [`into_rest`](crate::Window::into_rest) can give it back.
    ///
    /// ```
    /// # use futures::{StreamExt, stream};
    /// # use futures_inflight::InflightExt;
    /// # futures::executor::block_on(async {
    /// let send = async |mail: u32| if mail == 2 { Err("refused") } else { Ok(mail) };
    /// let mut sent = stream::iter(0..5).schedule(send).resumable().buffer_ordered_failfast(8);
    /// while sent.next().await.is_some() {}
    ///
    /// let (items, source) = sent.into_rest();
    /// assert_eq!((items, source.unwrap().collect::<Vec<_>>().await), (vec![2], vec![3, 4]));
    /// # });
    /// ```
    ///
    /// After a trigger the schedule keeps its source, and does not poll it again. So a channel stays open,
    /// and its senders are not told. It also keeps a clone of each item that has started, until its output
    /// has been handed over. Put large items in an `Arc`.
    ///
    /// A later [`stage`](crate::Window::stage) cannot be resumable, so a pipeline has no rest.
    #[doc(alias = "checkpoint")]
    pub fn resumable(mut self) -> Self
    where
        St: Stream,
        Item: Clone,
    {
        self.items.keep_clones(&mut self.policy);
        self.policy.clones.rest.get_or_insert_default();
        self
    }
}
