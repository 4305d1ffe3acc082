//! A waiter as a line knows it: its rank, its weight, and the waker that is fired after the unlock.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::Waker;

use crate::clock::Instant;

/// The order of a line. First come those that weigh nothing, since they take nothing from anybody,
/// then the urgent ones, and then the rest. Each class goes by seniority.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank(u64, u64);

/// Since when a waiter has waited. The lower the older.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Seniority(u64);

impl Seniority {
    pub(super) fn new() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Relaxed))
    }
}

/// A waiter may count as older than it is, like another. Its own seniority then tells the two apart.
#[derive(Clone, Copy)]
pub(super) struct Age {
    pub(super) counts_as: Seniority,
    pub(super) own: Seniority,
}

impl Rank {
    /// A seniority never reaches the top two bits. A waiter that has none yet goes last in its class.
    #[inline]
    pub(super) fn new(age: Option<Age>, weight: usize, is_urgent: bool) -> Self {
        let class = if weight == 0 { 0 } else { 2 - u64::from(is_urgent) };
        let (seniority, own) = age.map_or((u64::MAX >> 2, 0), |age| (age.counts_as.0, age.own.0));
        Self(class << 62 | seniority, own)
    }

    /// A number that looks random, also for ranks that come at even steps.
    #[inline]
    pub(super) fn scrambled(self) -> u64 {
        let mix = |bits: u64| (bits ^ bits >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        mix(mix(self.1))
    }
}

pub(super) struct Waiter {
    pub(super) weight: usize,
    /// `None` once it has been woken.
    pub(super) waker: Option<Waker>,
    /// The time that it has set its own timer for.
    pub(super) alarm: Option<Instant>,
    /// It has been woken before, because that time had become too late.
    pub(super) was_late: bool,
}

impl Waiter {
    /// Whether it waits for its own timer.
    #[inline]
    pub(super) fn is_asleep(&self) -> bool {
        self.waker.is_some() && self.alarm.is_some()
    }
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
    pub(super) fn wake(&mut self, rank: Rank, waker: &mut Option<Waker>) {
        self.to_wake.add(waker.take_if(|_| self.awake != Some(rank)));
    }

    pub(super) fn discard(&mut self, waker: Option<Waker>) {
        self.to_drop.add(waker);
    }

    #[inline]
    pub(super) fn run(self) {
        if self.to_wake.0.is_some() {
            self.to_wake.0.into_iter().chain(self.to_wake.1).for_each(Waker::wake);
        }
    }
}
