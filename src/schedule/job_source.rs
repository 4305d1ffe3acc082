//! A schedule as the engine's source: it reads items, and makes jobs of them, as its policy says.

use std::pin::Pin;
use std::task::{Context, Poll};

use super::item_form::ItemForm;
use super::policy::{Admitted, Step};
use super::{ItemSource, Schedule};
use crate::coop;
use crate::engine::source::{JobSource, Offer, Room};
use crate::engine::stages::{Filled, Stages};
use crate::shared_limit::nesting::{self, Role};

/// Arrivals that one offer merges before the engine gets to look at its budget.
const MERGES_AT_ONCE: u32 = 64;

impl<St: ItemSource, Item, F, Fut, const TRY: bool> JobSource for Schedule<St, Item, F, Fut, TRY>
where
    Self: ItemForm<St::Item, Item = Item, Make = F, Job = Fut>,
{
    type Job = Fut;

    #[inline]
    fn offer(mut self: Pin<&mut Self>, cx: &mut Context<'_>, room: Room) -> Offer<Fut> {
        let this = self.as_mut().project();
        if !this.policy.is_bare {
            // A copy, so that a bare schedule can keep the original in registers.
            return self.offer_by_policy(cx, &{ room });
        }
        if this.policy.read_if_allowed(&room) != Step::Read {
            return Offer::Nothing;
        }
        match self.as_mut().pull(cx) {
            Poll::Ready(Some(Ok(item))) => {
                let position = self.as_mut().policy().admit_freely();
                self.make_job(position, item)
            }
            Poll::Ready(Some(Err(job))) => {
                Offer::Job { position: self.policy().admit_freely(), job }
            }
            Poll::Ready(None) => Offer::Again,
            Poll::Pending if St::HAS_STAGES && self.fill(cx) == Filled::Ready => Offer::Again,
            Poll::Pending => Offer::Nothing,
        }
    }

    /// The consumer can always push more, and an item that may be skipped or merged is not promised.
    fn jobs_left(&self) -> (usize, Option<usize>) {
        if self.policy.is_ending() || self.policy.options.skips || self.policy.merging.is_some() {
            return (0, None);
        }
        let in_source = self.source.as_ref().map_or(0, |source| source.items_left().0);
        (in_source.saturating_add(self.policy.waiting.len()), None)
    }

    fn confirm_end(mut self: Pin<&mut Self>, cx: &mut Context<'_>, _: Room) -> Offer<Fut> {
        let says_empty = |source: &St| source.items_left().1 == Some(0);
        if self.policy.waiting.len() == 0 && self.source.as_ref().is_some_and(says_empty) {
            match self.as_mut().pull(cx) {
                Poll::Ready(Some(Ok(item))) => self.push(item),
                Poll::Ready(Some(Err(job))) => {
                    return Offer::Job { position: self.policy().admit_freely(), job };
                }
                Poll::Ready(None) | Poll::Pending => {}
            }
        }
        Offer::Nothing
    }

    fn take_upstream_failure(self: Pin<&mut Self>) -> Option<(u64, Fut)> {
        let this = self.project();
        while this.policy.catch_up(&mut **this.items) {}
        let job = Self::sort(this.source.as_pin_mut()?.take_error()?, &mut None).err()?;
        Some((this.policy.admit_freely(), job))
    }
}

impl<St, Item, F, Fut, const TRY: bool> Schedule<St, Item, F, Fut, TRY> {
    #[inline]
    fn offer_by_policy(mut self: Pin<&mut Self>, cx: &mut Context<'_>, room: &Room) -> Offer<Fut>
    where
        St: ItemSource,
        Self: ItemForm<St::Item, Item = Item, Make = F, Job = Fut>,
    {
        let this = self.as_mut().project();
        let mut step = this.policy.first_step(room, this.source.is_some(), &mut **this.items);
        let mut read = 0;
        while step == Step::Read {
            read += 1;
            let item = match self.as_mut().pull(cx) {
                Poll::Ready(Some(Ok(item))) => item,
                Poll::Ready(Some(Err(job))) => return self.fail(job, room),
                Poll::Pending if read == 1 => match self.as_mut().find_more(cx) {
                    Some(offer) => return offer,
                    None => break,
                },
                Poll::Ready(None) | Poll::Pending => return Offer::Read(read),
            };
            let this = self.as_mut().project();
            if this.policy.tries_arrivals_at_once() {
                return match this.items.start_or_keep(item, this.policy, room, cx.waker()) {
                    Ok((position, item)) => self.make_job(position, item),
                    Err(Admitted::Nothing) => Offer::Nothing,
                    Err(_) => Offer::Again,
                };
            }
            let is_absorbed = this.items.arrive(item, this.policy);
            step = this.policy.step_after_read(is_absorbed && read < MERGES_AT_ONCE);
        }
        if step == Step::Again {
            return Offer::Read(read.max(1));
        }
        if room.is_full {
            return Offer::Nothing;
        }
        let this = self.as_mut().project();
        match this.policy.admit(room, cx.waker(), &mut **this.items) {
            Admitted::Item { id, position } => {
                let item = this.items.take_to_start(id);
                self.make_job(position, item)
            }
            Admitted::Withdrawn { position } => Offer::Withdrawn { position },
            Admitted::Again => Offer::Again,
            Admitted::Nothing => Offer::Nothing,
        }
    }

    /// The source has returned `Pending`, but may have more all the same.
    #[inline]
    fn find_more(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Option<Offer<Fut>>
    where
        St: ItemSource,
    {
        if St::HAS_STAGES {
            match self.as_mut().fill(cx) {
                Filled::Ready => return Some(Offer::Again),
                Filled::Failed => return Some(Offer::Nothing),
                // The next turn can take more, which may go before the next item or into it.
                Filled::Incomplete if self.policy.reads_first() => return Some(Offer::Nothing),
                Filled::Empty | Filled::Incomplete => {}
            }
        }
        let is_cut_short = self.policy.merging.is_some() && !coop::has_budget();
        (is_cut_short && self.policy().reads_on_next_budget()).then_some(Offer::Again)
    }

    /// Gives `None` once, and then `Pending` for good.
    #[inline]
    fn pull(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Item, Fut>>>
    where
        St: ItemSource,
        Self: ItemForm<St::Item, Item = Item, Job = Fut>,
    {
        let mut this = self.project();
        let Some(source) = this.source.as_mut().as_pin_mut() else { return Poll::Pending };
        let claims = this.policy.claims();
        nesting::set_role(claims, Role::Source);
        let pulled = source.pull(cx);
        nesting::set_role(claims, Role::Jobs);
        match pulled {
            Poll::Ready(None) => this.source.set(None),
            Poll::Pending => coop::after_pending(cx.waker()),
            Poll::Ready(Some(_)) => {}
        }
        pulled.map(|pulled| pulled.map(|pulled| Self::sort(pulled, &mut this.items.spare)))
    }

    #[inline]
    fn make_job(self: Pin<&mut Self>, position: u64, item: Item) -> Offer<Fut>
    where
        St: ItemSource,
        Self: ItemForm<St::Item, Item = Item, Make = F, Job = Fut>,
    {
        let job = self.project().job.as_mut().expect("kept while an item may start");
        Offer::Job { position, job: Self::make(job, item) }
    }

    /// An error from the source passes every limit.
    #[inline]
    fn fail(self: Pin<&mut Self>, job: Fut, room: &Room) -> Offer<Fut> {
        let policy = self.policy();
        let position = policy.admit_freely();
        if policy.note_error(room) {
            Offer::Job { position, job }
        } else {
            Offer::Failure { position, job }
        }
    }
}
