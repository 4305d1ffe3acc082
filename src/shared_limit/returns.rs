//! The weight that is out under a rate, by the time at which it comes back.
//!
//! # Invariants
//!
//! 1. `log` is in the order of its times, and its totals run on from `returned` to `taken`. They wrap,
//!    and their differences do not.
//! 2. An entry's time is never before that of a weight in it, so weight never comes back early.

use std::collections::VecDeque;

use crate::clock::Instant;

#[derive(Default)]
pub(super) struct Returns {
    log: VecDeque<Return>,
    taken: u128,
    returned: u128,
}

struct Return {
    at: Instant,
    /// All weight that has come back by then.
    total: u128,
}

impl Returns {
    #[inline]
    pub(super) fn forget_before(&mut self, now: Instant) {
        while let Some(first) = self.log.front().filter(|first| first.at <= now) {
            self.returned = first.total;
            self.log.pop_front();
        }
    }

    /// Changes nothing, since the caller may be outside the runtime whose clock counts.
    pub(super) fn out_at(&self, now: Instant) -> u128 {
        self.taken.wrapping_sub(self.total_before(self.count_until(now)))
    }

    /// When at most `most` is out. `None` if that is so already.
    #[inline]
    pub(super) fn time_of(&self, most: u128) -> Option<Instant> {
        let is_too_much = |returned| self.taken.wrapping_sub(returned) > most;
        is_too_much(self.returned)
            .then(|| self.log[self.log.partition_point(|entry| is_too_much(entry.total))].at)
    }

    /// Adds weight that comes back at `at`. If the entry before it has the time `joins`, that one is put
    /// off until then too. Returns whether this comes back before other weight.
    #[inline]
    pub(super) fn add(&mut self, at: Instant, weight: usize, joins: Option<Instant>) -> bool {
        match self.log.back_mut() {
            Some(last) if Some(last.at) == joins => {
                self.taken = self.taken.wrapping_add(weight as u128);
                *last = Return { at, total: self.taken };
                false
            }
            _ => self.add_anywhere(at, weight, joins),
        }
    }

    #[inline(never)]
    fn add_anywhere(&mut self, at: Instant, weight: usize, joins: Option<Instant>) -> bool {
        let overtakes = self.log.back().is_some_and(|last| last.at > at);
        let mut index = if overtakes { self.count_until(at) } else { self.log.len() };
        match self.log.get_mut(index.wrapping_sub(1)) {
            Some(before) if before.at == at || Some(before.at) == joins => {
                (before.at, index) = (at, index - 1);
            }
            _ => self.log.insert(index, Return { at, total: self.total_before(index) }),
        }
        self.change(index, weight as u128);
        overtakes
    }

    /// Takes out weight that was added for `at`. That may have been put off a little, and cannot be told
    /// from other weight. So this takes the first from `at` on, and what stays is not back too soon.
    pub(super) fn remove(&mut self, at: Instant, weight: usize) {
        // A job that is ready at once is among the last few, where a search would miss the cache.
        let later = self.log.iter().rev().take(4).position(|entry| entry.at < at);
        let index = later.map_or_else(
            || self.log.partition_point(|entry| entry.at < at),
            |later| self.log.len() - later,
        );
        let mut weight = weight as u128;
        while let Some(entry) = self.log.get(index).filter(|_| weight > 0) {
            let own = entry.total.wrapping_sub(self.total_before(index));
            let part = own.min(weight);
            self.change(index, part.wrapping_neg());
            weight -= part;
            if part == own {
                self.log.remove(index);
            }
        }
    }

    fn count_until(&self, at: Instant) -> usize {
        self.log.partition_point(|entry| entry.at <= at)
    }

    /// Adds to the weight of one entry, by moving the totals on its shorter side.
    #[inline]
    fn change(&mut self, index: usize, by: u128) {
        if 2 * index < self.log.len() {
            self.returned = self.returned.wrapping_sub(by);
            self.log.range_mut(..index).for_each(|it| it.total = it.total.wrapping_sub(by));
        } else {
            self.taken = self.taken.wrapping_add(by);
            self.log.range_mut(index..).for_each(|it| it.total = it.total.wrapping_add(by));
        }
    }

    #[inline]
    fn total_before(&self, index: usize) -> u128 {
        index.checked_sub(1).map_or(self.returned, |last| self.log[last].total)
    }
}
