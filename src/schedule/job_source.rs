//! A schedule as the engine's source: it pulls from its source, and makes jobs, as its policy says.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use super::waiting::Entry;
use super::{ItemSource, Schedule};
use crate::engine::source::{Closing, JobSource, Offer, Room, SourceHooks, Supply};
use crate::engine::stages::{Filled, Stages};
use crate::monitor::Bottleneck;
use crate::shared_limit::nesting::{self, Inside, Role};
use crate::{TryJob, coop};

impl<St, Item, F, Fut, const TRY: bool> SourceHooks for Schedule<St, Item, F, Fut, TRY> {
    const HOLDS_ITEMS: bool = true;

    type InTurn = Inside;

    #[inline]
    fn state(&self) -> Option<(Supply, usize)> {
        let waiting = self.policy.waiting.len();
        let supply = match &self.policy.wanted {
            Some(wanted) if wanted.wants_any() => Supply::Live,
            Some(_) => Supply::Done,
            None if self.source.is_some() || waiting > 0 => Supply::Live,
            None => Supply::Idle,
        };
        Some((supply, waiting))
    }

    fn obstacle(&self) -> Bottleneck {
        self.policy.obstacle(self.source.is_some())
    }

    #[inline]
    fn has_shared_limits(&self) -> bool {
        !self.policy.claims().is_empty()
    }

    #[inline]
    fn begin_turn(self: Pin<&mut Self>) -> Inside {
        nesting::enter_turn(self.policy.claims())
    }

    #[inline]
    fn started(self: Pin<&mut Self>) {
        self.policy().waiting.begin_gap();
    }

    #[inline]
    fn tries(&self, slot: usize) -> Option<u32> {
        self.policy.tries(slot)
    }

    fn retry(self: Pin<&mut Self>, slot: usize, delay: Duration) {
        self.policy().retry(slot, delay);
    }

    #[inline]
    fn finished(self: Pin<&mut Self>, slot: usize, place: u64) {
        self.policy().finished(slot, place);
    }

    #[inline]
    fn released(self: Pin<&mut Self>, outputs: u64) {
        self.policy().released(outputs);
    }

    #[inline]
    fn leave_lines(self: Pin<&mut Self>) -> bool {
        self.policy().step_aside()
    }

    #[inline]
    fn yielded(self: Pin<&mut Self>) -> bool {
        self.policy().yielded()
    }

    fn close(self: Pin<&mut Self>, closing: Closing<'_>) -> bool {
        let mut this = self.project();
        this.policy.close(closing);
        // As with `.map(job)`, what the closure holds goes with the stream, or as soon as it can.
        let may_start_more = this.policy.wanted.as_ref().is_some_and(|wanted| wanted.wants(0));
        let _job = this.job.take_if(|_| !may_start_more);
        this.source.set(None);
        true
    }
}

/// All in which `schedule` and `try_schedule` differ.
pub(crate) trait ItemForm<Pulled> {
    type Item;
    type Make;
    type Job;

    /// Tells an item from an error, which is a job already.
    fn sort(pulled: Pulled) -> Result<Self::Item, Self::Job>;

    fn make(job: &mut Self::Make, item: Self::Item) -> Self::Job;
}

impl<St, Item, F: FnMut(Item) -> Fut, Fut> ItemForm<Item> for Schedule<St, Item, F, Fut, false> {
    type Item = Item;
    type Make = F;
    type Job = Fut;

    #[inline]
    fn sort(item: Item) -> Result<Item, Fut> {
        Ok(item)
    }

    #[inline]
    fn make(job: &mut F, item: Item) -> Fut {
        job(item)
    }
}

impl<St, Item, F: FnMut(Item) -> Fut, Fut, E> ItemForm<Result<Item, E>>
    for Schedule<St, Item, F, TryJob<Fut, E>, true>
{
    type Item = Item;
    type Make = F;
    type Job = TryJob<Fut, E>;

    #[inline]
    fn sort(pulled: Result<Item, E>) -> Result<Item, Self::Job> {
        pulled.map_err(|error| TryJob::new(Err(error)))
    }

    #[inline]
    fn make(job: &mut F, item: Item) -> Self::Job {
        TryJob::new(Ok(job(item)))
    }
}

impl<St: ItemSource, Item, F, Fut, const TRY: bool> JobSource for Schedule<St, Item, F, Fut, TRY>
where
    Self: ItemForm<St::Item, Item = Item, Make = F, Job = Fut>,
{
    type Job = Fut;

    /// The window reads only if no item is next. With priorities it reads first, since any item may be.
    #[inline]
    fn offer(mut self: Pin<&mut Self>, cx: &mut Context<'_>, room: Room) -> Offer<Fut> {
        let policy = self.as_mut().policy();
        let (mut next, mut unread) = (None, None);
        if !policy.is_bare {
            if policy.waiting.catch_up() {
                return Offer::Again;
            }
            if !policy.has_priority() {
                next = policy.waiting.take_next();
            }
        }
        if next.is_none() && self.source.is_some() {
            unread = self.policy.may_pull(room).err();
            if unread.is_none() {
                if let Some(offer) = self.as_mut().read(cx, &mut next) {
                    return offer;
                }
            }
        }
        let policy = self.as_mut().policy();
        if policy.has_priority() {
            next = policy.waiting.take_next();
        }
        match policy.admit(&mut next, unread, room, cx.waker()) {
            Some((position, item)) => self.make_job(position, item),
            None => Offer::Nothing,
        }
    }

    /// The consumer can always push more.
    fn jobs_left(&self) -> (usize, Option<usize>) {
        let in_source = self.source.as_ref().map_or(0, |source| source.items_left().0);
        (in_source.saturating_add(self.policy.waiting.len()), None)
    }

    fn confirm_end(mut self: Pin<&mut Self>, cx: &mut Context<'_>, _: Room) -> Offer<Fut> {
        let says_empty = |source: &St| source.items_left().1 == Some(0);
        if self.policy.waiting.len() == 0 && self.source.as_ref().is_some_and(says_empty) {
            if let Poll::Ready(pulled) = self.as_mut().pull(cx) {
                return self.keep(pulled);
            }
        }
        Offer::Nothing
    }

    fn take_upstream_failure(self: Pin<&mut Self>) -> Option<(u64, Fut)> {
        let this = self.project();
        while this.policy.waiting.catch_up() {}
        let job = Self::sort(this.source.as_pin_mut()?.take_error()?).err()?;
        Some((this.policy.admit_freely(), job))
    }
}

impl<St, Item, F, Fut, const TRY: bool> Schedule<St, Item, F, Fut, TRY> {
    /// Asks the source. That settles the offer, or sets `next` to an item that goes before all that wait,
    /// or gives nothing.
    #[inline]
    fn read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        next: &mut Option<Entry<Item>>,
    ) -> Option<Offer<Fut>>
    where
        St: ItemSource,
        Self: ItemForm<St::Item, Item = Item, Make = F, Job = Fut>,
    {
        match self.as_mut().pull(cx) {
            Poll::Ready(Some(Ok(item))) if self.policy.is_bare => {
                let position = self.as_mut().policy().admit_freely();
                Some(self.make_job(position, item))
            }
            Poll::Ready(Some(Ok(item))) if !self.policy.has_priority() => {
                *next = self.policy().waiting.arrive(item);
                next.is_none().then_some(Offer::Again)
            }
            Poll::Ready(pulled) => Some(self.keep(pulled)),
            Poll::Pending if St::HAS_STAGES => match self.as_mut().fill(cx) {
                Filled::Ready => Some(Offer::Again),
                Filled::Failed => Some(Offer::Nothing),
                // The next turn can take more, and a higher item may be among that.
                Filled::Incomplete if self.policy.has_priority() => Some(Offer::Nothing),
                Filled::Empty | Filled::Incomplete => None,
            },
            Poll::Pending => None,
        }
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
        if matches!(pulled, Poll::Ready(None)) {
            this.source.set(None);
        } else if pulled.is_pending() {
            coop::after_pending(cx.waker());
        }
        pulled.map(|pulled| pulled.map(Self::sort))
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

    /// An item waits, and an error starts at once.
    fn keep(self: Pin<&mut Self>, pulled: Option<Result<Item, Fut>>) -> Offer<Fut> {
        match pulled {
            Some(Ok(item)) => self.policy().push(item),
            Some(Err(job)) => return Offer::Job { position: self.policy().admit_freely(), job },
            None => {}
        }
        Offer::Again
    }
}
