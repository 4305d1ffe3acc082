//! Which waiting items still start after a trigger: those without which an ordered window would
//! have a gap in its outputs. The gap of `pace_per_key` is another thing, and is in `waiting`.

use std::collections::BTreeSet;

use super::clones::Clones;
use super::waiting::Waiting;
use crate::engine::source::Closing;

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
    /// `highest` is the last position that is sure to get an outcome. A job that has a clone may be retried.
    pub(super) fn at_trigger(
        closing: Closing<'_>,
        highest: u64,
        clones: &Clones,
        waiting: &Waiting,
    ) -> Box<Self> {
        let mut gaps = Box::<Self>::default();
        if closing.fills_gaps {
            (gaps.cutoff, gaps.taken) = (u64::MAX, clones.positions().chain([highest]).collect());
            let positions = waiting.entries().map(|entry| entry.position);
            gaps.waiting = positions.filter(|&position| gaps.wants(position)).collect();
        }
        gaps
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

    pub(super) fn withdrawn(&mut self, position: u64) {
        self.waiting.remove(&position);
    }

    /// Returns whether fewer positions are wanted now.
    pub(super) fn waits_again(&mut self, position: u64) -> bool {
        let was_last = self.taken.last() == Some(&position);
        self.taken.remove(&position);
        self.waiting.insert(position);
        was_last
    }
}
