//! Which waiting items still start after a trigger: those without which an ordered window would
//! have a gap.

use std::collections::BTreeSet;

/// The default wants none.
#[derive(Default)]
pub(super) struct GapsToFill {
    /// No position from this one on is wanted, whatever else happens.
    cutoff: u64,
    /// The positions that have an outcome or may get one. Of those that have, the last is enough.
    taken: BTreeSet<u64>,
    waiting: BTreeSet<u64>,
}

impl GapsToFill {
    pub(super) fn new(
        taken: impl Iterator<Item = u64>,
        waiting: impl Iterator<Item = u64>,
    ) -> Self {
        let mut wanted = Self { cutoff: u64::MAX, taken: taken.collect(), ..Self::default() };
        wanted.waiting = waiting.filter(|&position| wanted.wants(position)).collect();
        wanted
    }

    pub(super) fn cut_at(&mut self, first_unwanted: u64) {
        self.cutoff = self.cutoff.min(first_unwanted);
    }

    pub(super) fn wants(&self, position: u64) -> bool {
        position < self.cutoff && self.taken.last().is_some_and(|&last| position < last)
    }

    pub(super) fn wants_any(&self) -> bool {
        self.waiting.first().is_some_and(|&position| self.wants(position))
    }

    pub(super) fn started(&mut self, position: u64) {
        self.waiting.remove(&position);
        self.taken.insert(position);
    }

    pub(super) fn waits_again(&mut self, position: u64) {
        self.taken.remove(&position);
        self.waiting.insert(position);
    }
}
