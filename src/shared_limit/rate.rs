//! The weight that has started under a rate, and when it comes back.
//!
//! # Invariants
//!
//! 1. `log` is in the order of its times, and its totals run on from `returned`. They wrap, and their
//!    differences do not: the weight that is out fits a `usize`.
//! 2. Starts within a millisecond share an entry, which has the time of the last. So weight never
//!    comes back early, and the log has about as many entries at most as the period has milliseconds.

use std::collections::VecDeque;
use std::time::Duration;

use crate::clock::{self, Instant};

pub(super) const GRAIN: Duration = Duration::from_millis(1);

pub(super) struct Rate {
    pub(super) period: Duration,
    log: VecDeque<Return>,
    started: usize,
    returned: usize,
    /// Until when a start may join the last entry.
    open_until: Option<Instant>,
}

struct Return {
    at: Instant,
    /// All weight that has come back by then.
    total: usize,
}

impl Rate {
    pub(super) fn new(period: Duration) -> Self {
        Self { period, log: VecDeque::new(), started: 0, returned: 0, open_until: None }
    }

    #[inline]
    pub(super) fn forget_before(&mut self, now: Instant) {
        while let Some(first) = self.log.front().filter(|first| first.at <= now) {
            self.returned = first.total;
            self.log.pop_front();
        }
    }

    /// Changes nothing, since the caller may be outside the runtime whose clock counts.
    pub(super) fn in_use(&self, now: Instant) -> usize {
        let back = self.log.partition_point(|entry| entry.at <= now);
        self.started.wrapping_sub(self.total_before(back))
    }

    /// When at most `most` is out. `None` if that is so already.
    #[inline]
    pub(super) fn time_of(&self, most: usize) -> Option<Instant> {
        let is_too_much = |returned| self.started.wrapping_sub(returned) > most;
        is_too_much(self.returned)
            .then(|| self.log[self.log.partition_point(|entry| is_too_much(entry.total))].at)
    }

    /// Returns whether this weight comes back before that of an earlier start.
    #[inline]
    pub(super) fn take(&mut self, weight: usize, capacity: usize, now: Instant) -> bool {
        if weight == 0 {
            return false;
        }
        let is_heavy = weight > capacity;
        let at = clock::after(
            now,
            if is_heavy { self.stretched(weight, capacity) } else { self.period },
        );
        self.started = self.started.wrapping_add(weight);
        let is_open = self.open_until.is_some_and(|until| now < until);
        // A heavy item that is still out when the capacity rises comes back after later starts.
        let mut index = self.log.len();
        while index > 0 && self.log[index - 1].at > at {
            index -= 1;
            self.log[index].total = self.log[index].total.wrapping_add(weight);
        }
        let overtakes = index < self.log.len();
        let total = self.total_before(index).wrapping_add(weight);
        if is_open && index > 0 {
            self.log[index - 1] = Return { at, total };
        } else {
            self.log.insert(index, Return { at, total });
            self.open_until = (!is_heavy).then(|| clock::after(now, GRAIN));
        }
        overtakes
    }

    #[inline]
    fn total_before(&self, index: usize) -> usize {
        index.checked_sub(1).map_or(self.returned, |last| self.log[last].total)
    }

    /// The period, times the weight over the capacity.
    #[cold]
    fn stretched(&self, weight: usize, capacity: usize) -> Duration {
        let nanos = self.period.as_nanos().checked_mul(weight as u128);
        let nanos = nanos.and_then(|nanos| u64::try_from(nanos.div_ceil(capacity as u128)).ok());
        nanos.map_or(Duration::MAX, Duration::from_nanos)
    }
}
