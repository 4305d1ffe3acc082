//! The items of a window over a [`Schedule`]: adding them, trying them again, and taking them back.

use std::pin::Pin;

use futures_core::Stream;

use super::on_both;
use crate::engine::Engine;
use crate::{End, Outcomes, Schedule, Window};

on_both!(
    impl<St, Item, F, Fut, Out; const TRY> Both<Schedule<St, Item, F, Fut, TRY>, Fut, Out> {
        /// Adds an item behind all that have arrived. It obeys every limit, and is never refused.
        ///
        /// ```
        /// # use futures::{StreamExt, stream};
        /// # use futures_inflight::InflightExt;
        /// # futures::executor::block_on(async {
        /// let children = async |node: u32| if node < 4 { vec![2 * node, 2 * node + 1] } else { vec![] };
        /// let mut tree = stream::iter([1]).schedule(children).buffer_completed(8);
        /// while let Some(found) = tree.next().await {
        ///     tree.extend(found); // `push` for each
        /// }
        /// assert_eq!(tree.report().finished, 7);
        /// # });
        /// ```
        ///
        /// A scheduled batch ends only when the consumer comes back and nothing is left. So a push
        /// from the loop body is never too late, and a batch that feeds itself ends by itself.
        /// After a trigger the item never starts, and [`into_waiting`](Self::into_waiting) has it.
        ///
        /// # Panics
        ///
        /// If the batch has ended as [`End::Exhausted`], which an adapter that reads ahead, such as
        /// `ready_chunks`, can bring about. To keep it open for good, schedule `stream::pending()`.
        #[track_caller]
        pub fn push(&mut self, item: Item) {
            feed(&mut self.engine, |schedule| schedule.push(item));
        }

        /// Like [`push`](Self::push), for an item that arrives when the clock reaches `at`. It holds
        /// no slot meanwhile, and keeps the batch from ending. Needs the `tokio` feature.
        ///
        /// ```
        /// # use futures::{StreamExt, stream};
        /// # use futures_inflight::InflightExt;
        /// # use tokio::time::{Duration, Instant};
        /// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
        /// let start = Instant::now();
        /// let call = async |attempt: u32| if attempt < 3 { Err(attempt) } else { Ok("done") };
        /// let mut calls = stream::iter([1]).schedule(call).buffer_completed(8);
        /// while let Some(answer) = calls.next().await {
        ///     if let Err(attempt @ ..5) = answer {
        ///         calls.push_at(attempt + 1, Instant::now() + Duration::from_secs(1 << attempt));
        ///     }
        /// }
        /// assert_eq!(start.elapsed().as_secs(), 2 + 4);
        /// # }
        /// ```
        ///
        /// The item is a new arrival, and goes behind its key's later items. For a retry that keeps its
        /// place, use [`retry_when`](Self::retry_when).
        ///
        /// # Panics
        ///
        /// As for [`push`](Self::push). Polling the window then needs a tokio runtime with timers.
        #[cfg(feature = "tokio")]
        #[track_caller]
        pub fn push_at(&mut self, item: Item, at: impl Into<tokio::time::Instant>) {
            feed(&mut self.engine, |schedule| schedule.push_at(item, at.into()));
        }

        /// Tries an item again, in its old position, if `rule` gives a delay for its output. Needs the
        /// `tokio` feature.
        ///
        /// ```
        /// # use futures::{StreamExt, stream};
        /// # use futures_inflight::InflightExt;
        /// # use tokio::time::{Duration, Instant};
        /// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
        /// let start = Instant::now();
        /// let call = async |id: u8| if start.elapsed().as_secs() < 5 { Err("busy") } else { Ok(id) };
        /// let mut calls = stream::iter([7]).schedule(call).buffer_ordered_failfast(8).retry_when(
        ///     |answer, tries| (answer.is_err() && tries < 5).then(|| Duration::from_secs(1 << tries)),
        /// );
        /// assert_eq!(calls.next().await, Some(Ok(7)));
        /// assert_eq!((calls.report().retried, start.elapsed().as_secs()), (2, 2 + 4));
        /// # }
        /// ```
        ///
        /// `rule` sees each output before any other rule does, with the number of tries so far, from 1.
        /// On `Some(delay)` the output is dropped, and a clone of the item, made before the try, waits
        /// again. It holds no slot, memory or shared weight meanwhile. Other rules, outcomes and the
        /// consumer see only the last try. An `Err` from the source or an earlier stage is not retried.
        ///
        /// Until the delay is over nothing of the item's key starts, and then the item goes before the
        /// key's others. So with one job per key a retry keeps the order, and `Retry-After` pauses one
        /// host. Without keys, only the item waits. Each try obeys every limit, and is charged to every rate.
        ///
        /// An item that backs off is waiting. So [`into_waiting`](Self::into_waiting) can return one that
        /// has been tried, and the items of a paused key can fill the [`lookahead`](Schedule::lookahead).
        ///
        /// [The recipe](crate::recipes#retries) has a back-off with jitter, and says when `push_at` or a loop in
        /// the job is better.
        ///
        /// # Panics
        ///
        /// If the window has been polled, or has such a rule already. Waiting out a delay needs a tokio
        /// runtime with timers.
        #[cfg(feature = "tokio")]
        #[doc(alias = "retry", alias = "backoff")]
        #[track_caller]
        pub fn retry_when(
            mut self,
            rule: impl FnMut(&Out, u32) -> Option<std::time::Duration> + Send + 'static,
        ) -> Self
        where
            Item: Clone,
        {
            assert!(
                self.engine.is_new(),
                "this window has been polled, so it has no clones of the items that run: \
                 call `retry_when` before the first poll"
            );
            assert!(
                self.engine.rules.set_retry(Box::new(rule)).is_none(),
                "`retry_when` is called twice, and a window has one such rule: call it once, \
                 with a closure that tries both, as in `first(output).or_else(|| second(output))`"
            );
            self.engine.source.with(Schedule::keep_clones);
            self
        }

        /// Takes back the waiting items that `pick` chooses, also those that back off or are not yet due.
        ///
        /// A partition is revoked, and its messages go back unhandled:
        ///
        /// ```
        /// # use futures::{StreamExt, future, poll, stream};
        /// # use futures_inflight::InflightExt;
        /// # futures::executor::block_on(async {
        /// let log = stream::iter([("a", 0), ("b", 0), ("a", 1), ("b", 1), ("a", 2)]);
        /// let handled = log.schedule(|_| future::pending::<()>());
        /// let mut handled = handled.limit_per_key(1, |&(partition, _)| partition).buffer_ordered(8);
        /// assert!(poll!(handled.next()).is_pending());
        /// assert_eq!(handled.take_waiting(|&(partition, _)| partition == "a"), [("a", 1), ("a", 2)]);
        /// assert_eq!((handled.report().running, handled.report().waiting), (2, 1));
        /// # });
        /// ```
        ///
        /// They come in source order, and then those that are not yet due, by their time. They count as
        /// [`withdrawn`](crate::Report::withdrawn), and an ordered window goes on past their positions. The
        /// others keep their order, and running jobs go on. A back-off that a key is in stays, but the batch
        /// does not wait for it.
        ///
        /// **Only what waits is here.** To keep out the items that the source has yet to give, `filter` it. A job
        /// that still runs gives its output, or is retried unless the rule says no. So a consumer that commits
        /// offsets must not commit past an item that it has taken back.
        ///
        /// `pick` sees every waiting item, in no order. If it panics, nothing has been taken.
        #[doc(alias = "retain", alias = "extract_if", alias = "revoke")]
        pub fn take_waiting(&mut self, pick: impl FnMut(&Item) -> bool) -> Vec<Item> {
            let taken = self.engine.withdraw(|schedule, pass| schedule.take_waiting(pick, pass));
            self.engine.publish_counts();
            self.engine.wake_task();
            taken.unwrap_or_default()
        }

        /// Drops the window, and returns the items that wait to start, or to be tried again: in source
        /// order, and then those that are not yet due, by their time.
        ///
        /// ```
        /// # use futures::{StreamExt, stream};
        /// # use futures_inflight::InflightExt;
        /// # futures::executor::block_on(async {
        /// let visit = async |page: u32| page;
        /// let mut pages = stream::iter([1]).schedule(visit).buffer_completed(8).drain_when(|&page| page == 3);
        /// while let Some(page) = pages.next().await {
        ///     pages.push(page + 1);
        /// }
        /// assert_eq!(pages.into_waiting(), [4]);
        /// # });
        /// ```
        ///
        /// **This is not all that is left to do.** Jobs that run, outputs that were not taken, and whatever
        /// the source still has are dropped. To resume a batch, use [`into_rest`](Self::into_rest).
        #[must_use = "to discard the waiting items, drop the window"]
        pub fn into_waiting(mut self) -> Vec<Item> {
            self.engine.source.with(Schedule::take_all_waiting).unwrap_or_default()
        }

        /// Drops the window of a [`resumable`](Schedule::resumable) schedule, and returns all that is not
        /// done: the items that have left the source, and the source itself unless it has ended.
        ///
        /// ```
        /// # use futures::{StreamExt, stream};
        /// # use futures_inflight::InflightExt;
        /// # futures::executor::block_on(async {
        /// let mut sent = stream::iter(0..100).schedule(async |mail: u32| mail).resumable().buffer_ordered(4);
        /// assert_eq!(sent.next().await, Some(0));
        ///
        /// let (items, source) = sent.into_rest();
        /// let rest = stream::iter(items).chain(stream::iter(source).flatten());
        /// assert_eq!(rest.collect::<Vec<_>>().await, Vec::from_iter(1..100));
        /// # });
        /// ```
        ///
        /// Call it at any time, also after a panic in a job. The items are those that waited, ran or were
        /// cancelled, those whose outputs the consumer never got, and the one whose `Err` ended the batch
        /// under [`fail_fast`](Self::fail_fast). They are in the order of [`into_waiting`](Self::into_waiting).
        /// Any other item that gave the consumer an `Err` is done, and so is one that was withdrawn.
        ///
        /// An item that had started may have had its effect. To repeat none, drain the window and read it to
        /// its end first, as in [the recipe](crate::recipes#stop-and-resume). A source that is not `Unpin`
        /// needs `Box::pin` or `.boxed()`.
        ///
        /// # Panics
        ///
        /// If the schedule is not resumable.
        #[must_use = "to discard the rest, drop the window"]
        #[track_caller]
        pub fn into_rest(mut self) -> (Vec<Item>, Option<St>)
        where
            St: Stream + Unpin,
        {
            assert!(
                self.engine.source.ask(Schedule::is_resumable) == Some(true),
                "this schedule is not resumable, so it has kept neither its source nor the items \
                 that started: call `resumable()` before making the window, or use `into_waiting`"
            );
            self.engine.source.with(Schedule::take_rest).unwrap_or_default()
        }
    }
);

/// [`push`](Window::push) for each item.
impl<St, Item, F, Fut, Out, const TRY: bool> Extend<Item>
    for Window<Schedule<St, Item, F, Fut, TRY>, Fut, Out>
{
    #[track_caller]
    fn extend<I: IntoIterator<Item = Item>>(&mut self, items: I) {
        for item in items {
            self.push(item);
        }
    }
}

/// [`push`](Outcomes::push) for each item.
impl<St, Item, F, Fut, Out, Id, const TRY: bool> Extend<Item>
    for Outcomes<Schedule<St, Item, F, Fut, TRY>, Fut, Out, Id>
{
    #[track_caller]
    fn extend<I: IntoIterator<Item = Item>>(&mut self, items: I) {
        for item in items {
            self.push(item);
        }
    }
}

#[track_caller]
fn feed<St, Item, F, Fut, Out, Id, V, const TRY: bool>(
    engine: &mut Engine<Schedule<St, Item, F, Fut, TRY>, Fut, Out, Id, V>,
    add: impl FnOnce(Pin<&mut Schedule<St, Item, F, Fut, TRY>>),
) {
    assert!(
        engine.end() != Some(End::Exhausted),
        "this batch has run to its end, so the item could never start: push before `next()` \
         gives `None`, or schedule a source that stays open, such as `stream::pending()`"
    );
    engine.source.with(add);
    engine.publish_counts();
    engine.wake_task();
}
