//! The account of one limit, and the line of those who wait for it. No lock and no async code.
//!
//! # Invariants
//!
//! 1. Everybody in `front` ranks before everybody in `back`.
//! 2. `front` is the longest head of the line that the capacity can serve all at once, and
//!    `reserved` is its weight. So a change costs a logarithm for each waiter that it moves across,
//!    and wakes only those.
//! 3. A waiter with no waker has been woken, and will look again.

use std::collections::BTreeMap;
use std::task::Waker;

pub(super) struct Line {
    capacity: usize,
    in_use: usize,
    /// Wide enough for a moment with two weights of `usize::MAX`.
    reserved: u128,
    front: BTreeMap<Rank, Waiter>,
    back: BTreeMap<Rank, Waiter>,
}

/// The order of the line. A waiter that weighs nothing takes nothing from anybody, so it goes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    has_weight: bool,
    ticket: u64,
}

impl Rank {
    pub(super) fn new(ticket: u64, weight: usize) -> Self {
        Self { has_weight: weight > 0, ticket }
    }
}

struct Waiter {
    weight: usize,
    waker: Option<Waker>,
}

/// Wakers to wake or to drop, which must wait until no lock is held.
#[derive(Default)]
pub(super) struct AfterUnlock {
    to_wake: Vec<Waker>,
    to_drop: Vec<Waker>,
}

impl AfterUnlock {
    #[inline]
    pub(super) fn run(self) {
        self.to_wake.into_iter().for_each(Waker::wake);
    }
}

impl Line {
    pub(super) fn new(capacity: usize) -> Self {
        Self { capacity, in_use: 0, reserved: 0, front: BTreeMap::new(), back: BTreeMap::new() }
    }

    pub(super) fn capacity(&self) -> usize {
        self.capacity
    }

    pub(super) fn in_use(&self) -> usize {
        self.in_use
    }

    pub(super) fn set_capacity(&mut self, capacity: usize, after: &mut AfterUnlock) {
        self.capacity = capacity;
        self.settle(after);
    }

    #[inline]
    pub(super) fn give_back(&mut self, weight: usize, after: &mut AfterUnlock) {
        self.in_use -= weight;
        self.settle(after);
    }

    /// Whether `weight` may be taken now: it is reserved, or it is free and nobody ahead needs it.
    #[inline]
    pub(super) fn serves(&self, rank: Rank, weight: usize) -> bool {
        let is_first = || self.back.first_key_value().is_none_or(|(&first, _)| rank < first);
        (self.fits(self.reserved, weight) && is_first()) || self.front.contains_key(&rank)
    }

    /// [`Self::serves`] must hold.
    #[inline]
    pub(super) fn take(&mut self, rank: Rank, weight: usize, after: &mut AfterUnlock) {
        self.in_use += weight;
        if !self.is_empty() {
            let waker = self.leave(rank, after);
            after.to_drop.extend(waker);
        }
    }

    /// Joins the line, or stays in it. Swaps `waker` for the old one, and returns whether the weight
    /// is reserved.
    pub(super) fn stand(
        &mut self,
        rank: Rank,
        weight: usize,
        waker: &mut Option<Waker>,
        after: &mut AfterUnlock,
    ) -> bool {
        if !self.front.contains_key(&rank) && !self.back.contains_key(&rank) {
            let waiter = Waiter { weight, waker: None };
            if self.front.last_key_value().is_some_and(|(&last, _)| rank < last) {
                self.reserved += weight as u128;
                self.front.insert(rank, waiter);
            } else {
                self.back.insert(rank, waiter);
            }
            self.settle(after);
        }
        let in_front = self.front.get_mut(&rank);
        let is_reserved = in_front.is_some();
        let waiter = in_front.or_else(|| self.back.get_mut(&rank)).expect("it has just joined");
        std::mem::swap(&mut waiter.waker, waker);
        is_reserved
    }

    /// Returns the waiter's waker.
    pub(super) fn leave(&mut self, rank: Rank, after: &mut AfterUnlock) -> Option<Waker> {
        let in_front = self.front.remove(&rank);
        self.reserved -= in_front.as_ref().map_or(0, |waiter| waiter.weight as u128);
        let waiter = in_front.or_else(|| self.back.remove(&rank));
        self.settle(after);
        waiter?.waker
    }

    #[inline]
    fn is_empty(&self) -> bool {
        self.front.is_empty() && self.back.is_empty()
    }

    /// Whether `weight` fits behind waiters that need `ahead`.
    #[inline]
    fn fits(&self, ahead: u128, weight: usize) -> bool {
        let taken = self.in_use as u128 + ahead;
        self.capacity > 0 && (taken == 0 || taken + weight as u128 <= self.capacity as u128)
    }

    /// Restores invariant 2.
    #[inline]
    fn settle(&mut self, after: &mut AfterUnlock) {
        if !self.is_empty() {
            self.send_back(after);
            self.bring_forward(after);
        }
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
            after.to_wake.extend(waiter.waker.take());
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
            after.to_wake.extend(waiter.waker.take());
            self.front.insert(rank, waiter);
        }
    }
}
