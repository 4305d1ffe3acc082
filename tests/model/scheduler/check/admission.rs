//! What a window's own limits allow: whether the next item fits, and whether to pull.

use super::batch::{Batch, State};
use crate::scheduler::share::Need;

const DEFAULT_LOOKAHEAD: usize = 1024;

impl Batch<'_> {
    /// `n + backlog`.
    pub fn span(&self) -> usize {
        let default = if self.spec.ordered { self.spec.limit.saturating_mul(16) } else { 0 };
        self.limit.saturating_add(self.spec.backlog.unwrap_or(default))
    }

    pub fn has_room(&self) -> bool {
        self.count(State::Running) < self.limit && self.outstanding() < self.span()
    }

    /// The outputs that fill an ordered window may all wait for an item that has yet to start.
    pub fn is_full(&self) -> bool {
        if self.spec.ordered { self.count(State::Running) >= self.limit } else { !self.has_room() }
    }

    pub fn is_in_reach(&self, position: usize) -> bool {
        let is_near = || position - self.oldest < self.span() && self.outstanding() < self.span();
        !self.spec.ordered || position == self.oldest || is_near()
    }

    pub fn fits_in_memory(&self, position: usize) -> bool {
        self.spec.memory.is_none_or(|max| {
            // A cancelled job has left no output to hold memory, even if its outcome is to come.
            let held =
                self.entries.iter().filter(|it| it.outstanding && it.state != State::Cancelled);
            let held: u128 = held.map(|entry| entry.item.memory as u128).sum();
            held + self.entries[position].load().memory as u128 <= max as u128
        })
    }

    /// Whether memory would let the item start once the consumer had taken all that it can.
    #[cfg(feature = "tokio")]
    pub fn would_fit_without_outputs(&self, position: usize) -> bool {
        let ready = self.deliverable.iter().filter_map(|&(_, position)| position);
        let freed: Vec<_> = ready.chain(self.in_hand).collect();
        let kept = self
            .entries
            .iter()
            .enumerate()
            .filter(|(at, it)| it.outstanding && !freed.contains(at));
        let kept: Vec<_> = kept.map(|(_, entry)| entry.item.memory as u128).collect();
        let needed = kept.iter().sum::<u128>() + self.entries[position].load().memory as u128;
        self.spec.memory.is_some_and(|max| needed <= max as u128)
            || kept.is_empty()
            || self.spec.ordered && position == self.gap
    }

    /// The item that nothing but a shared limit could keep from starting.
    pub fn candidate(&self) -> Option<usize> {
        self.next().filter(|&position| {
            if self.spec.ordered && position == self.oldest {
                return self.count(State::Running) < self.limit;
            }
            self.has_room()
                && self.is_in_reach(position)
                && (self.fits_in_memory(position) || self.outstanding() == 0)
        })
    }

    /// Whether the source would be polled, but for the lookahead.
    pub fn wants_more(&self) -> bool {
        if self.merges() {
            let chooses = self.spec.extras.prioritized && !self.is_full();
            let fills = self.next().is_none_or(|next| self.is_open(next));
            return self.is_source_open() && !self.is_after_error && (chooses || fills);
        }
        self.is_source_open()
            && self.has_room()
            && self.is_in_reach(self.entries.len())
            && (self.spec.extras.prioritized || self.next().is_none())
    }

    /// The position that has to be in reach for a pull. The order does not bound a reading that merges.
    #[cfg(feature = "tokio")]
    pub fn next_to_read(&self) -> Option<usize> {
        (self.is_source_open() && !self.merges()).then_some(self.entries.len())
    }

    pub fn may_pull(&self) -> bool {
        self.wants_more() && !self.is_lookahead_full()
    }

    pub fn is_lookahead_full(&self) -> bool {
        if !self.merges() {
            return self.waiting().count() >= self.lookahead();
        }
        let closed = self.wanted().filter(|(_, entry)| !entry.is_open);
        self.waiting().count() + closed.map(|it| it.1.absorbed).sum::<usize>() > self.lookahead()
    }

    pub fn lookahead(&self) -> usize {
        self.spec.lookahead.unwrap_or(DEFAULT_LOOKAHEAD)
    }

    /// Whether a window that merges has to try its next item, though the source may have more.
    pub fn has_read_enough(&self) -> bool {
        self.merges() && self.reads >= self.lookahead()
    }

    /// What the item takes from each shared limit, in the order of naming.
    pub fn needs(&self, position: usize) -> Vec<Need> {
        self.spec.all_shares().map(|share| share.need(self.entries[position].load())).collect()
    }
}
