//! A set of positions that takes no more memory for a million in a row than for one.

use std::collections::BTreeMap;

/// From the start of each range to its end. No two touch.
#[derive(Default)]
pub(crate) struct Ranges(BTreeMap<u64, u64>);

impl Ranges {
    /// `position` must be new.
    pub(crate) fn insert(&mut self, position: u64) {
        let end = self.0.remove(&(position + 1)).unwrap_or(position + 1);
        match self.0.range_mut(..position).next_back() {
            Some((_, before)) if *before == position => *before = end,
            _ => _ = self.0.insert(position, end),
        }
    }

    /// The first position from `position` on that is not in the set, if no range straddles it.
    pub(crate) fn first_outside(&self, position: u64) -> u64 {
        self.0.get(&position).copied().unwrap_or(position)
    }

    /// The same, but forgets all before that.
    #[inline]
    pub(crate) fn pass(&mut self, position: u64) -> u64 {
        if self.0.is_empty() { position } else { self.pass_ranges(position) }
    }

    #[inline(never)]
    fn pass_ranges(&mut self, mut position: u64) -> u64 {
        while let Some(range) = self.0.first_entry().filter(|range| *range.key() <= position) {
            position = position.max(range.remove());
        }
        position
    }
}
