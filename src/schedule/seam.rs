//! A schedule as the engine's source: it pulls from the stream, and makes jobs, as its policy says.

use std::pin::Pin;
use std::task::{Context, Poll};

use futures_core::Stream;

use super::Schedule;
use super::policy::Choice;
use crate::TryJob;
use crate::shared_limit::nesting::{self, Inside};
use crate::source::{Closing, Hooks, Offer, Room, Source, Supply};

impl<St, Item, F, Fut, const TRY: bool> Hooks for Schedule<St, Item, F, Fut, TRY> {
    const HOLDS_ITEMS: bool = true;

    type InTurn = Inside;

    #[inline]
    fn supply(&self) -> Supply {
        if !self.policy.is_open() {
            if self.policy.has_next() { Supply::Live } else { Supply::Done }
        } else if self.stream.is_some() || self.policy.waiting() > 0 {
            Supply::Live
        } else {
            Supply::Idle
        }
    }

    #[inline]
    fn waiting(&self) -> usize {
        self.policy.waiting()
    }

    #[inline(always)]
    fn begin_turn(self: Pin<&mut Self>) -> Inside {
        nesting::enter_turn(self.policy.claims())
    }

    #[inline(always)]
    fn finished(self: Pin<&mut Self>, slot: usize) {
        self.policy().finished(slot);
    }

    #[inline]
    fn released(self: Pin<&mut Self>) {
        self.policy().released();
    }

    #[inline]
    fn step_aside(self: Pin<&mut Self>) {
        self.policy().step_aside();
    }

    fn close(self: Pin<&mut Self>, closing: Closing) {
        let mut this = self.project();
        let may_start_more = this.policy.close(closing);
        // As with `.map(job)`, what the closure holds goes with the stream, or as soon as it can.
        let _job = this.job.take_if(|_| !may_start_more);
        this.stream.set(None);
    }
}

/// The two forms differ only in these: `sort` tells an item from a job that is made already, and
/// `make` calls the closure.
impl<St: Stream, Item, F, Fut, const TRY: bool> Schedule<St, Item, F, Fut, TRY> {
    #[inline(always)]
    fn offer_with(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        room: Room,
        sort: impl FnOnce(St::Item) -> Result<Item, Fut>,
        make: impl FnOnce(&mut F, Item) -> Fut,
    ) -> Offer<Fut> {
        let policy = self.as_mut().policy();
        let mut choice = Choice::NoItem;
        if policy.waiting() > 0 {
            choice = policy.choose(room, cx.waker());
            if matches!(choice, Choice::NoItem) && policy.admit_due() {
                return Offer::Again;
            }
        }
        if matches!(choice, Choice::NoItem) {
            let pulled = if policy.may_pull(room) { self.as_mut().pull(cx) } else { Poll::Pending };
            let policy = self.as_mut().policy();
            choice = match pulled.map(|pulled| pulled.map(sort)) {
                Poll::Ready(Some(Ok(item))) => policy.pulled(item, room, cx.waker()),
                Poll::Ready(Some(Err(job))) => {
                    return Offer::Job { position: policy.pulled_failure(room), job };
                }
                Poll::Pending if policy.delayed.poll_due(cx).is_pending() => Choice::Wait,
                Poll::Ready(None) | Poll::Pending => Choice::NoItem,
            };
        }
        match choice {
            Choice::Start { position, item } => {
                let job = self.project().job.as_mut().expect("kept while an item may start");
                Offer::Job { position, job: make(job, item) }
            }
            Choice::Wait => Offer::Nothing,
            Choice::NoItem => Offer::Again,
        }
    }

    /// Gives `None` once, and then `Pending` for good.
    #[inline(always)]
    fn pull(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<St::Item>> {
        let mut this = self.project();
        let Some(stream) = this.stream.as_mut().as_pin_mut() else { return Poll::Pending };
        let is_on_stack = !this.policy.claims().is_empty();
        let mark = |is_in_source| {
            if is_on_stack {
                nesting::set_in_source(is_in_source);
            }
        };
        mark(true);
        let pulled = stream.poll_next(cx);
        mark(false);
        if matches!(pulled, Poll::Ready(None)) {
            this.stream.set(None);
        }
        pulled
    }

    fn confirm_end_with(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        sort: impl FnOnce(St::Item) -> Option<Item>,
    ) -> bool {
        let says_empty = |stream: &St| stream.size_hint().1 == Some(0);
        if self.policy.waiting() == 0 && self.stream.as_ref().is_some_and(says_empty) {
            if let Poll::Ready(Some(Some(item))) = self.as_mut().pull(cx).map(|item| item.map(sort))
            {
                self.policy().arrive(item);
            }
        }
        false
    }

    /// The consumer can always push more.
    fn items_left(&self) -> (usize, Option<usize>) {
        let in_stream = self.stream.as_ref().map_or(0, |stream| stream.size_hint().0);
        (in_stream.saturating_add(self.policy.waiting()), None)
    }
}

impl<St, Item, F, Fut> Source for Schedule<St, Item, F, Fut, false>
where
    St: Stream<Item = Item>,
    F: FnMut(Item) -> Fut,
{
    type Job = Fut;

    #[inline(always)]
    fn offer(self: Pin<&mut Self>, cx: &mut Context<'_>, room: Room) -> Offer<Fut> {
        self.offer_with(cx, room, Ok, |job, item| job(item))
    }

    fn jobs_left(&self) -> (usize, Option<usize>) {
        self.items_left()
    }

    fn confirm_end(self: Pin<&mut Self>, cx: &mut Context<'_>) -> bool {
        self.confirm_end_with(cx, Some)
    }
}

impl<St, Item, F, Fut, E> Source for Schedule<St, Item, F, TryJob<Fut, E>, true>
where
    St: Stream<Item = Result<Item, E>>,
    F: FnMut(Item) -> Fut,
{
    type Job = TryJob<Fut, E>;

    #[inline(always)]
    fn offer(self: Pin<&mut Self>, cx: &mut Context<'_>, room: Room) -> Offer<Self::Job> {
        let sort = |pulled: St::Item| pulled.map_err(|error| TryJob::new(Err(error)));
        self.offer_with(cx, room, sort, |job, item| TryJob::new(Ok(job(item))))
    }

    fn jobs_left(&self) -> (usize, Option<usize>) {
        self.items_left()
    }

    fn confirm_end(self: Pin<&mut Self>, cx: &mut Context<'_>) -> bool {
        self.confirm_end_with(cx, Result::ok)
    }
}
