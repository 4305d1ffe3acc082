//! The account of one limit, and the line of those who wait for it. No lock and no async code.
//!
//! # Invariants
//!
//! 1. Everybody in `front` ranks before everybody in `back`.
//! 2. `front` is the longest head of the line that the capacity can serve all at once, and
//!    `reserved` is its weight. So a change costs a logarithm for each waiter that it moves across,
//!    and wakes only those.
//! 3. A waiter that has crossed since it last looked is woken, or is about to look anyway.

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

/// The order of the line: by ticket, but a waiter that weighs nothing takes nothing from anybody,
/// and so goes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank(u64);

impl Rank {
    /// Tickets never reach the top bit. A waiter that has none yet goes last.
    #[inline]
    pub(super) fn new(ticket: Option<u64>, weight: usize) -> Self {
        Self(u64::from(weight > 0) << 63 | ticket.unwrap_or(u64::MAX >> 1))
    }
}

struct Waiter {
    weight: usize,
    waker: Option<Waker>,
}

/// Wakers to wake or to drop, which must wait until no lock is held.
#[derive(Default)]
pub(super) struct AfterUnlock {
    /// The waiter who makes the change. It is about to look at its place, so it needs no wake.
    pub(super) awake: Option<Rank>,
    to_wake: Wakers,
    to_drop: Wakers,
}

/// One is the usual number, and needs no allocation.
#[derive(Default)]
struct Wakers(Option<Waker>, Vec<Waker>);

impl Wakers {
    fn add(&mut self, waker: Option<Waker>) {
        if self.0.is_none() { self.0 = waker } else { self.1.extend(waker) }
    }
}

impl AfterUnlock {
    fn wake(&mut self, rank: Rank, waiter: &mut Waiter) {
        self.to_wake.add(waiter.waker.take_if(|_| self.awake != Some(rank)));
    }

    pub(super) fn run(self) {
        self.to_wake.0.into_iter().chain(self.to_wake.1).for_each(Waker::wake);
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

    /// Must be followed by [`Self::settle`], unless the line is empty.
    #[inline]
    pub(super) fn give_back(&mut self, weight: usize) {
        self.in_use -= weight;
    }

    /// Whether `weight` is free, and nobody who stands before `rank` needs it.
    #[inline]
    pub(super) fn is_free(&self, rank: Rank, weight: usize) -> bool {
        let is_first = || self.back.first_key_value().is_none_or(|(&first, _)| rank < first);
        self.fits(self.reserved, weight) && is_first()
    }

    /// Whether `rank` is in the front, or would push into it if it joined.
    #[inline]
    pub(super) fn is_in_front(&self, rank: Rank) -> bool {
        self.front.last_key_value().is_some_and(|(&last, _)| rank <= last)
    }

    /// The weight must be free, or reserved for a waiter who then leaves.
    #[inline]
    pub(super) fn take(&mut self, weight: usize) {
        self.in_use += weight;
    }

    /// Joins the line, or stays in it with a new waker. Returns whether the weight is reserved.
    pub(super) fn stand(
        &mut self,
        rank: Rank,
        weight: usize,
        waker: Waker,
        after: &mut AfterUnlock,
    ) -> bool {
        let is_in_front = self.is_in_front(rank);
        let part = if is_in_front { &mut self.front } else { &mut self.back };
        match part.insert(rank, Waiter { weight, waker: Some(waker) }) {
            Some(old) => after.to_drop.add(old.waker),
            None if is_in_front => self.reserved += weight as u128,
            None => {}
        }
        after.awake = Some(rank);
        self.settle(after);
        self.is_in_front(rank)
    }

    pub(super) fn leave(&mut self, rank: Rank, after: &mut AfterUnlock) {
        let in_front = self.front.remove(&rank);
        self.reserved -= in_front.as_ref().map_or(0, |waiter| waiter.weight as u128);
        let waiter = in_front.or_else(|| self.back.remove(&rank)).expect("it stands in this line");
        after.to_drop.add(waiter.waker);
        self.settle(after);
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.front.is_empty() && self.back.is_empty()
    }

    /// Whether `weight` fits behind waiters that need `ahead`.
    #[inline(always)]
    pub(super) fn fits(&self, ahead: u128, weight: usize) -> bool {
        let taken = self.in_use as u128 + ahead;
        self.capacity > 0 && (taken == 0 || taken + weight as u128 <= self.capacity as u128)
    }

    /// Restores invariant 2.
    pub(super) fn settle(&mut self, after: &mut AfterUnlock) {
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
            after.wake(rank, &mut waiter);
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
            after.wake(rank, &mut waiter);
            self.front.insert(rank, waiter);
        }
    }
}
