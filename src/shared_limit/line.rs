//! The account of one limit, and the line of those who wait for it. No lock and no async code.
//!
//! # Invariants
//!
//! 1. Everybody in `front` ranks before everybody in `back`.
//! 2. `front` is the longest head of the line that the capacity can serve all at once, and
//!    `reserved` is its weight. So a change costs a logarithm for each waiter that it moves across,
//!    and wakes only those.
//! 3. A waiter that has crossed since it last looked is woken, or is about to look anyway.
//! 4. A rate keeps its own account, so `in_use` is 0 and its front is one capacity's worth of waiters.
//!    A waiter in the front that has to wait for a time sets a timer of its own: a limit has no runtime.

use std::collections::BTreeMap;
use std::task::Waker;

use super::timing::Timing;
use super::waiter::{AfterUnlock, Rank, Waiter};
use crate::clock::Instant;

pub(super) struct Line {
    capacity: usize,
    pub(super) in_use: usize,
    /// Wide enough for a moment with two weights of `usize::MAX`.
    pub(super) reserved: u128,
    front: BTreeMap<Rank, Waiter>,
    back: BTreeMap<Rank, Waiter>,
    /// Without it, no clock is read.
    pub(super) timing: Option<Box<Timing>>,
}

/// Why a line does not serve a waiter.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Refusal {
    /// It is woken when it reaches the front.
    Behind,
    /// The capacity is reserved for its juniors. It would take that from them by joining the line.
    Outside,
    Until(Instant),
}

impl Line {
    pub(super) fn new(capacity: usize, timing: Option<Box<Timing>>) -> Self {
        let (front, back) = (BTreeMap::new(), BTreeMap::new());
        Self { capacity, in_use: 0, reserved: 0, front, back, timing }
    }

    #[inline]
    pub(super) fn capacity(&self) -> usize {
        self.capacity
    }

    pub(super) fn len(&self) -> usize {
        self.front.len() + self.back.len()
    }

    pub(super) fn set_capacity(&mut self, capacity: usize, after: &mut AfterUnlock) {
        let has_risen = capacity > std::mem::replace(&mut self.capacity, capacity);
        self.rebalance(after);
        self.wake_the_late(has_risen, after);
    }

    /// Whether `weight` can be taken now. `stands` says whether `rank` is in the line.
    #[inline]
    pub(super) fn check(&mut self, rank: Rank, weight: usize, stands: bool) -> Result<(), Refusal> {
        let is_first = || self.back.first_key_value().is_none_or(|(&first, _)| rank < first);
        let is_free = !stands && self.fits(self.reserved, weight) && is_first();
        if !is_free && !self.is_in_front(rank) {
            return Err(Refusal::Behind);
        }
        match self.time_of(rank, weight, stands) {
            Some(at) => Err(Refusal::Until(at)),
            None if is_free || stands => Ok(()),
            None => Err(Refusal::Outside),
        }
    }

    /// Whether `rank` is in the front, or would push into it if it joined.
    #[inline]
    fn is_in_front(&self, rank: Rank) -> bool {
        self.front.last_key_value().is_some_and(|(&last, _)| rank <= last)
    }

    /// When the clock lets a waiter in the front start, if not now.
    #[inline]
    fn time_of(&mut self, rank: Rank, weight: usize, stands: bool) -> Option<Instant> {
        self.timing.take_if(|timing| !timing.tick());
        let timing = self.timing.as_ref()?;
        let all = self.reserved + if stands { 0 } else { weight as u128 };
        // If there is enough for the whole front, there is no need to find its place there.
        timing.time_of(all, self.capacity)?;
        timing.time_of(self.ahead_of(rank) + weight as u128, self.capacity)
    }

    /// Counts from both ends, since a waiter that asks is mostly new or about to start.
    fn ahead_of(&self, rank: Rank) -> u128 {
        let (mut before, mut others) = (self.front.range(..rank), self.front.range(rank..));
        let (mut ahead, mut not_ahead) = (0, 0);
        loop {
            match (before.next(), others.next()) {
                (None, _) => return ahead,
                (_, None) => return self.reserved - not_ahead,
                (Some((_, senior)), Some((_, other))) => {
                    ahead += senior.weight as u128;
                    not_ahead += other.weight as u128;
                }
            }
        }
    }

    /// Follows a check that passed. Gives the time of the start, if this is a rate.
    #[inline]
    pub(super) fn take(&mut self, weight: usize) -> Option<Instant> {
        let at = self.timing.as_mut().and_then(|timing| timing.take(weight, self.capacity));
        self.in_use += if at.is_some() { 0 } else { weight };
        at
    }

    /// Joins the line, or stays in it with a new waker.
    pub(super) fn stand(
        &mut self,
        rank: Rank,
        weight: usize,
        waker: Waker,
        after: &mut AfterUnlock,
    ) -> Result<(), Refusal> {
        let is_in_front = self.is_in_front(rank);
        let part = if is_in_front { &mut self.front } else { &mut self.back };
        let waiter = part.entry(rank).or_insert_with(|| {
            self.reserved += if is_in_front { weight as u128 } else { 0 };
            Waiter { weight, waker: None, alarm: None, was_late: false }
        });
        waiter.alarm = None;
        after.discard(waiter.waker.replace(waker));
        after.awake = Some(rank);
        self.rebalance(after);
        let verdict = self.check(rank, weight, true);
        match verdict {
            Err(Refusal::Until(at)) => {
                _ = self.front.entry(rank).and_modify(|it| it.alarm = Some(at))
            }
            // It may now wait long for another limit before it leaves this one.
            Ok(()) => self.wake_the_late(false, after),
            Err(_) => {}
        }
        verdict
    }

    pub(super) fn leave(&mut self, rank: Rank, has_taken: bool, after: &mut AfterUnlock) {
        let in_front = self.front.remove(&rank);
        let freed = in_front.as_ref().map_or(0, |waiter| waiter.weight as u128);
        self.reserved -= freed;
        let waiter = in_front.or_else(|| self.back.remove(&rank)).expect("it stands in this line");
        after.discard(waiter.waker);
        self.rebalance(after);
        self.wake_the_late(freed > 0 && !has_taken, after);
    }

    /// Wakes the sleepers whose timers are too late, up to the first that cannot start yet and has been
    /// woken for this before. That one does the same when its time comes, so wakes are few however long
    /// the line is. It is not the very first, since that one may never be polled again.
    fn wake_the_late(&mut self, has_moved_up: bool, after: &mut AfterUnlock) {
        let Some(timing) = self.timing.as_mut().filter(|timing| timing.rate.is_some()) else {
            return;
        };
        if !std::mem::take(&mut timing.may_be_late) && !has_moved_up {
            return;
        }
        let mut needed = 0;
        for (&rank, waiter) in &mut self.front {
            needed += waiter.weight as u128;
            let at = timing.time_of(needed, self.capacity);
            if waiter.waker.is_some() && waiter.alarm.take_if(|alarm| at < Some(*alarm)).is_some() {
                after.wake(rank, &mut waiter.waker);
                let was_late = std::mem::replace(&mut waiter.was_late, true);
                if was_late && at.is_some_and(|at| at > Instant::now()) {
                    timing.may_be_late = true;
                    return;
                }
            }
        }
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.front.is_empty() && self.back.is_empty()
    }

    /// Whether `weight` fits behind waiters that need `ahead`.
    #[inline]
    fn fits(&self, ahead: u128, weight: usize) -> bool {
        let taken = self.in_use as u128 + ahead;
        self.capacity > 0 && (taken == 0 || taken + weight as u128 <= self.capacity as u128)
    }

    /// Restores invariant 2.
    pub(super) fn rebalance(&mut self, after: &mut AfterUnlock) {
        self.send_back(after);
        self.bring_forward(after);
    }

    /// These are woken too, so that they leave the lines of limits that they named later.
    fn send_back(&mut self, after: &mut AfterUnlock) {
        while let Some((_, &Waiter { weight, .. })) = self.front.last_key_value() {
            let ahead = self.reserved - weight as u128;
            if self.fits(ahead, weight) {
                break;
            }
            let (rank, mut waiter) = self.front.pop_last().expect("it has just been seen");
            self.reserved = ahead;
            after.wake(rank, &mut waiter.waker);
            self.back.insert(rank, waiter);
        }
    }

    fn bring_forward(&mut self, after: &mut AfterUnlock) {
        while let Some((_, &Waiter { weight, .. })) = self.back.first_key_value() {
            if !self.fits(self.reserved, weight) {
                break;
            }
            let (rank, mut waiter) = self.back.pop_first().expect("it has just been seen");
            self.reserved += weight as u128;
            after.wake(rank, &mut waiter.waker);
            self.front.insert(rank, waiter);
        }
    }
}
