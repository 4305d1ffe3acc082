//! The one decision to admit an item, and what follows from the end of its job. No async code.
//!
//! # Invariants
//!
//! 1. Every item that has arrived is in `waiting`, or has been handed out to start.
//! 2. Only the item that is next starts. So while it waits for its weight, no later item passes it.
//! 3. An ordered window gives out and starts only positions within `n + backlog` of its oldest, and
//!    no later item's output holds up that oldest.
//! 4. The window stands in line only for the item that is next, and only if nothing else stops it.

use std::task::Waker;
use std::time::Duration;

use super::gaps::GapsToFill;
use super::limits::{Accounts, Limits};
use super::retries::Retries;
use super::waiting::{Entry, Waiting};
use crate::clock::Instant;
use crate::engine::source::{Closing, Room};
use crate::monitor::Bottleneck;
use crate::shared_limit::Claim;

const DEFAULT_LOOKAHEAD: usize = 1024;

pub(crate) struct Policy<Item> {
    pub(super) waiting: Waiting<Item>,
    pub(super) limits: Option<Box<Limits<Item>>>,
    retries: Option<Retries<Item>>,
    pub(super) lookahead: usize,
    /// No item has ever had anything to wait for, so there are no books to keep. This spares a
    /// schedule with no limits, as most stages are, a test for each thing that it could have.
    pub(super) is_bare: bool,
    /// In an ordered window, the highest position that is sure to get an outcome.
    highest: u64,
    /// Set once the batch is ending.
    pub(super) wanted: Option<Box<GapsToFill>>,
    refused: Refused,
}

/// Why [`Policy::admit`] last started nothing.
#[derive(Default)]
struct Refused {
    /// What held up the item that was next.
    next: Option<Bottleneck>,
    /// What kept the window from reading more.
    unread: Option<Bottleneck>,
}

/// The item that is next. It waits again unless it is taken out of here, so also after a panic.
struct Next<'a, Item> {
    entry: &'a mut Option<Entry<Item>>,
    policy: &'a mut Policy<Item>,
}

impl<Item> Drop for Next<'_, Item> {
    #[inline]
    fn drop(&mut self) {
        if let Some(entry) = self.entry.take() {
            self.policy.waiting.put_back(entry);
        }
    }
}

impl<Item> Policy<Item> {
    pub(super) fn new() -> Self {
        Self {
            waiting: Waiting::new(),
            limits: None,
            retries: None,
            lookahead: DEFAULT_LOOKAHEAD,
            is_bare: true,
            highest: 0,
            wanted: None,
            refused: Refused::default(),
        }
    }

    pub(crate) fn keep_clones(&mut self)
    where
        Item: Clone,
    {
        (self.retries, self.is_bare) = (Some(Retries::new()), false);
    }

    #[inline]
    pub(super) fn has_priority(&self) -> bool {
        self.waiting.priority_of.is_some()
    }

    #[inline]
    pub(super) fn claims(&self) -> &[Claim] {
        self.limits.as_ref().map_or(&[], |limits| &limits.accounts.claims)
    }

    #[inline]
    fn accounts(&mut self) -> Option<&mut Accounts> {
        self.limits.as_mut().map(|limits| &mut limits.accounts)
    }

    pub(crate) fn push(&mut self, item: Item) {
        self.is_bare = false;
        while self.waiting.catch_up() {}
        self.waiting.add(item);
    }

    pub(crate) fn push_at(&mut self, item: Item, at: Instant) {
        self.is_bare = false;
        if at <= Instant::now() { self.push(item) } else { self.waiting.add_at(item, at) }
    }

    /// Whether the source may be read.
    #[inline]
    pub(super) fn may_pull(&self, room: Room) -> Result<(), Bottleneck> {
        if !room.reaches(self.waiting.arrivals) {
            return Err(Bottleneck::Order);
        }
        if self.waiting.len() < self.lookahead { Ok(()) } else { Err(Bottleneck::Lookahead) }
    }

    /// Starts `next` if it can, and else notes why not and makes sure of a wake. If no item is next,
    /// `unread` is what keeps the window from reading more.
    #[inline]
    pub(super) fn admit(
        &mut self,
        next: &mut Option<Entry<Item>>,
        unread: Option<Bottleneck>,
        room: Room,
        waker: &Waker,
    ) -> Option<(u64, Item)> {
        let next = Next { entry: next, policy: self };
        let started = next.entry.as_mut().map(|entry| next.policy.try_start(entry, room, waker));
        let refusal = match started {
            Some(Ok(())) => return next.entry.take().map(|entry| (entry.position, entry.item)),
            Some(Err(refusal)) => refusal,
            None => None,
        };
        drop(next);
        self.refused = Refused { next: refusal, unread };
        self.wait((!room.steps_aside).then_some(waker));
        None
    }

    /// The error has no cause if the batch is ending, and the item is not wanted.
    #[inline]
    fn try_start(
        &mut self,
        entry: &mut Entry<Item>,
        room: Room,
        waker: &Waker,
    ) -> Result<(), Option<Bottleneck>> {
        if self.wanted.as_ref().is_some_and(|wanted| !wanted.wants(entry.position)) {
            return Err(None);
        }
        if !room.reaches(entry.position) {
            return Err(Some(Bottleneck::Order));
        }
        if let Some(limits) = &mut self.limits {
            limits.pass(entry, room, waker)?;
        }
        self.start(room.slot, entry);
        Ok(())
    }

    #[inline(never)]
    fn wait(&mut self, waker: Option<&Waker>) {
        if !matches!(self.refused.next, Some(Bottleneck::Shared(_))) {
            self.step_aside();
        }
        if let Some(waker) = waker {
            self.waiting.set_alarm(waker);
        }
    }

    /// Why nothing started. A source that has ended since needs no reading.
    pub(super) fn obstacle(&self, has_source: bool) -> Bottleneck {
        let obstacle = self.refused.next.or(self.refused.unread.filter(|_| has_source));
        obstacle.or_else(|| self.waiting.obstacle()).unwrap_or(Bottleneck::Source)
    }

    /// Gives the position of what no limit applies to: an error, or an item of a bare schedule.
    #[inline]
    pub(super) fn admit_freely(&mut self) -> u64 {
        self.highest = self.waiting.next_position();
        self.highest
    }

    #[inline]
    fn start(&mut self, slot: usize, entry: &Entry<Item>) {
        self.waiting.start(slot, entry);
        match &mut self.retries {
            Some(retries) => retries.start(slot, entry),
            None => self.highest = self.highest.max(entry.position),
        }
        if let Some(wanted) = &mut self.wanted {
            wanted.started(entry.position);
        }
    }

    #[inline]
    pub(super) fn tries(&self, slot: usize) -> Option<u32> {
        self.retries.as_ref()?.tries(slot)
    }

    pub(super) fn retry(&mut self, slot: usize, delay: Duration) {
        let entry = self.retries.as_mut().and_then(|retries| retries.take(slot));
        let entry = entry.expect("only a job that has a count of tries is retried");
        if let Some(wanted) = &mut self.wanted {
            wanted.waits_again(entry.position);
        }
        self.waiting.back_off(slot, entry, delay);
        self.accounts().into_iter().for_each(|accounts| accounts.give_back(slot));
    }

    #[inline]
    pub(super) fn finished(&mut self, slot: usize, place: u64) {
        if self.is_bare {
            return;
        }
        if let Some(accounts) = self.accounts() {
            accounts.finished(slot, place);
        }
        self.waiting.finished(slot);
        if let Some(retries) = &mut self.retries {
            self.highest = self.highest.max(place);
            retries.take(slot);
        }
    }

    #[inline]
    pub(super) fn released(&mut self, outputs: u64) {
        if let Some(accounts) = self.accounts() {
            accounts.released(outputs);
        }
    }

    #[inline]
    pub(super) fn step_aside(&mut self) -> bool {
        self.accounts().is_some_and(Accounts::step_aside)
    }

    #[inline]
    pub(super) fn yielded(&mut self) -> bool {
        self.accounts().is_some_and(Accounts::yielded)
    }

    /// The keys of cancelled jobs stay taken: whatever waits behind them is unwanted too.
    pub(super) fn close(&mut self, closing: Closing<'_>) {
        self.is_bare = false;
        let wanted = self.wanted.get_or_insert_with(|| {
            if !closing.fills_gaps {
                return Box::default();
            }
            let tried = self.retries.iter().flat_map(Retries::positions);
            Box::new(GapsToFill::new(tried.chain([self.highest]), self.waiting.positions()))
        });
        wanted.cut_at(closing.first_unwanted);
        if let Some(accounts) = self.accounts() {
            accounts.close(closing);
        }
        self.waiting.close();
        if let Some(retries) = &mut self.retries {
            retries.close(closing);
        }
    }

    pub(crate) fn take_waiting(&mut self) -> Vec<Item> {
        self.waiting.take_all()
    }
}
