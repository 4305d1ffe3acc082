//! The account of one limit, and the line of those who wait for it. No lock and no async code.
//!
//! # Invariants
//!
//! 1. Everybody in `front` ranks before everybody in `back`.
//! 2. `front` is the longest head of the line that the capacity can serve all at once, and its weight is
//!    *reserved*. So a change costs a logarithm for each waiter that it moves across, and wakes only those.
//! 3. A waiter that has crossed since it last looked is woken, or is about to look anyway.
//! 4. A rate keeps its own account, so `in_use` is 0 and its front is one capacity's worth of waiters.
//!    A waiter in the front that has to wait for a time sets a timer of its own: a limit has no runtime.

use std::collections::BTreeMap;
use std::task::Waker;

use super::front::Front;
use super::rate::{Receipt, Receipts};
use super::timing::{Task, Timing};
use super::waiter::{AfterUnlock, Rank, Waiter};
use crate::clock::Instant;

/// Sleepers whose timers are right, after which the search for late ones is left to them.
const ENOUGH_ON_TIME: usize = 8;

pub(super) struct Line {
    capacity: usize,
    /// A permit can be settled to any weight, so the sum needs more bits.
    pub(super) in_use: u128,
    front: Front,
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
    /// It could take, but has to let other tasks run first.
    GiveWay,
}

impl Line {
    pub(super) fn new(capacity: usize, timing: Option<Box<Timing>>) -> Self {
        Self { capacity, in_use: 0, front: Front::default(), back: BTreeMap::new(), timing }
    }

    #[inline]
    pub(super) fn capacity(&self) -> usize {
        self.capacity
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.front.len() + self.back.len()
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub(super) fn reserved(&self) -> u128 {
        self.front.weight()
    }

    /// For a rate, the weight that has not come back.
    pub(super) fn weight_out(&self) -> u128 {
        let rate = self.timing.as_ref().and_then(|timing| timing.rate.as_ref());
        rate.map_or(self.in_use, |rate| rate.returns.out_at(Instant::now()))
    }

    #[inline]
    pub(super) fn has(&self, rank: Rank) -> bool {
        self.front.has(rank) || self.back.contains_key(&rank)
    }

    /// Changes a weight that was taken from `old` to `new`.
    pub(super) fn settle(
        &mut self,
        old: usize,
        new: usize,
        receipts: &mut Receipts,
        after: &mut AfterUnlock,
    ) {
        if self.timing.as_mut().is_some_and(|it| it.settle(old, new, self.capacity, receipts)) {
            return self.wake_the_late(new < old && self.front.len() > 0, after);
        }
        self.in_use = self.in_use - old as u128 + new as u128;
        self.rebalance(after);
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
        let is_free = !stands && self.fits(self.reserved(), weight) && is_first();
        if !is_free && !self.is_in_front(rank) {
            return Err(Refusal::Behind);
        }
        match self.time_of(rank, weight, stands) {
            Some(at) => Err(Refusal::Until(at)),
            None if is_free || stands => Ok(()),
            None => Err(Refusal::Outside),
        }
    }

    /// Takes from a rate that nobody waits for, if it has room. That needs no rank.
    #[inline]
    pub(super) fn take_from_idle_rate(&mut self, weight: usize) -> Option<Receipt> {
        let is_open = self.is_empty() && self.capacity > 0;
        let timing = self.timing.as_mut().filter(|_| is_open)?;
        timing.tick();
        if timing.time_of(weight as u128, self.capacity).is_some() {
            return None;
        }
        timing.take(weight, self.capacity)
    }

    /// The start that has just been made before others, if others still wait. Follows a check.
    #[inline]
    pub(super) fn contested(&self, stands: bool) -> Option<(Instant, Task)> {
        self.timing.as_ref().filter(|_| self.len() > usize::from(stands))?.just_contested()
    }

    /// Whether `rank` is in the front, or would push into it if it joined.
    #[inline]
    fn is_in_front(&self, rank: Rank) -> bool {
        self.front.last().is_some_and(|(last, _)| rank <= last)
    }

    /// When the clock lets a waiter in the front start, if not now.
    #[inline]
    fn time_of(&mut self, rank: Rank, weight: usize, stands: bool) -> Option<Instant> {
        self.timing.take_if(|timing| !timing.tick());
        let timing = self.timing.as_ref()?;
        let all = self.reserved() + if stands { 0 } else { weight as u128 };
        // If there is enough for the whole front, there is no need to find its place there.
        timing.time_of(all, self.capacity)?;
        timing.time_of(self.front.weight_before(rank) + weight as u128, self.capacity)
    }

    /// Follows a check that passed. Gives a receipt if this is a rate.
    #[inline]
    pub(super) fn take(&mut self, weight: usize) -> Option<Receipt> {
        let receipt = self.timing.as_mut().and_then(|timing| timing.take(weight, self.capacity));
        self.in_use += if receipt.is_some() { 0 } else { weight as u128 };
        receipt
    }

    /// Follows a start that has left others in line. Under a rate, `start` says when and by whom.
    pub(super) fn taken_before_others(
        &mut self,
        start: Option<(Instant, Task)>,
        after: &mut AfterUnlock,
    ) {
        if let Some(timing) = &mut self.timing {
            timing.contested = start;
        }
        self.rebalance(after);
    }

    /// Joins the line, or stays in it with a new waker.
    pub(super) fn stand(
        &mut self,
        rank: Rank,
        weight: usize,
        waker: Waker,
        after: &mut AfterUnlock,
    ) -> Result<(), Refusal> {
        let new = || Waiter { weight, waker: None, alarm: None, was_late: false };
        let mut waker = Some(waker);
        let mut renew = |waiter: &mut Waiter| {
            waiter.alarm = None;
            after.discard(std::mem::replace(&mut waiter.waker, waker.take()));
        };
        if !self.is_in_front(rank) {
            renew(self.back.entry(rank).or_insert_with(new));
        } else if self.front.update(rank, &mut renew).is_none() {
            self.front.insert(rank, Waiter { waker, ..new() });
        }
        after.awake = Some(rank);
        self.rebalance(after);
        let verdict = self.check(rank, weight, true);
        match verdict {
            Err(Refusal::Until(at)) => _ = self.front.update(rank, |it| it.alarm = Some(at)),
            // It may now wait long for another limit before it leaves this one.
            Ok(()) => self.wake_the_late(false, after),
            Err(_) => {}
        }
        verdict
    }

    /// It may have left already, by way of its [`Spots`](super::Spots).
    pub(super) fn leave(&mut self, rank: Rank, has_taken: bool, after: &mut AfterUnlock) {
        let in_front = self.front.remove(rank);
        let has_freed = !has_taken && in_front.as_ref().is_some_and(|waiter| waiter.weight > 0);
        let Some(waiter) = in_front.or_else(|| self.back.remove(&rank)) else { return };
        after.discard(waiter.waker);
        self.rebalance(after);
        self.wake_the_late(has_freed, after);
    }

    /// Wakes the sleepers whose timers are too late. A sleeper's time comes no later than the times of those
    /// behind it, so the search can stop at it, and go on when it starts or leaves. That keeps wakes and
    /// steps few however long the line is.
    ///
    /// It stops at one that cannot start yet and has been woken for this before, or at the last of several
    /// that are on time. Not at the very first of either kind, which may never be polled again.
    fn wake_the_late(&mut self, has_moved_up: bool, after: &mut AfterUnlock) {
        let Some(timing) = self.timing.as_mut().filter(|timing| timing.rate.is_some()) else {
            return;
        };
        if !std::mem::take(&mut timing.may_be_late) && !has_moved_up {
            return;
        }
        let (mut last, mut on_time) = (None, 0);
        while let Some(rank) = self.front.next_sleeper(last) {
            let ahead = self.front.weight_before(rank);
            let stops = self.front.update(rank, |sleeper| {
                let at = timing.time_of(ahead + sleeper.weight as u128, self.capacity);
                if sleeper.alarm.take_if(|alarm| at < Some(*alarm)).is_none() {
                    on_time += 1;
                    return on_time == ENOUGH_ON_TIME;
                }
                after.wake(rank, &mut sleeper.waker);
                let was_late = std::mem::replace(&mut sleeper.was_late, true);
                was_late && at.is_some_and(|at| at > Instant::now())
            });
            if stops == Some(true) {
                timing.may_be_late = true;
                return;
            }
            last = Some(rank);
        }
    }

    /// Whether `weight` fits behind waiters that need `ahead`.
    #[inline]
    fn fits(&self, ahead: u128, weight: usize) -> bool {
        let taken = self.in_use + ahead;
        self.capacity > 0 && (taken == 0 || taken + weight as u128 <= self.capacity as u128)
    }

    /// Restores invariant 2.
    pub(super) fn rebalance(&mut self, after: &mut AfterUnlock) {
        self.send_back(after);
        self.bring_forward(after);
    }

    /// These are woken too, so that they leave the lines of limits that they named later.
    fn send_back(&mut self, after: &mut AfterUnlock) {
        while let Some((rank, weight)) = self.front.last() {
            if self.fits(self.reserved() - weight as u128, weight) {
                break;
            }
            let mut waiter = self.front.remove(rank).expect("it has just been seen");
            after.wake(rank, &mut waiter.waker);
            self.back.insert(rank, waiter);
        }
    }

    fn bring_forward(&mut self, after: &mut AfterUnlock) {
        while let Some((_, &Waiter { weight, .. })) = self.back.first_key_value() {
            if !self.fits(self.reserved(), weight) {
                break;
            }
            let (rank, mut waiter) = self.back.pop_first().expect("it has just been seen");
            after.wake(rank, &mut waiter.waker);
            self.front.insert(rank, waiter);
        }
    }
}
