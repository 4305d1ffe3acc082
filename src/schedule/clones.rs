//! The clones that are kept of items that have started, to wait again if a try is to be repeated.
//!
//! A clone has the number of the item that it was made from.

use super::by_slot::BySlot;
use super::id::Id;
use super::waiting::Entry;
use crate::engine::source::Closing;

#[derive(Default)]
pub(super) struct Clones {
    running: BySlot<Entry>,
}

impl Clones {
    #[inline]
    pub(super) fn started(&mut self, slot: usize, entry: Entry) {
        self.running.set(slot, entry.after_a_try());
    }

    #[inline]
    pub(super) fn tries(&self, slot: usize) -> Option<u32> {
        self.running.get(slot).map(|entry| entry.tries)
    }

    #[inline]
    pub(super) fn take(&mut self, slot: usize) -> Option<Entry> {
        self.running.take(slot)
    }

    pub(super) fn positions(&self) -> impl Iterator<Item = u64> {
        self.running.values().map(|entry| entry.position)
    }

    /// Gives the clones to drop. One may hold what others wait for, such as a `Permit`, so it goes with its job.
    pub(super) fn close(&mut self, closing: Closing<'_>) -> Vec<Id> {
        let over = self.running.take_closed(closing);
        over.into_iter().map(|entry| entry.item).collect()
    }
}
