//! The clones that wait again if a try is to be repeated.

use super::by_slot::BySlot;
use super::waiting::Entry;
use crate::engine::source::Closing;

pub(super) struct Retries<Item> {
    /// A pointer, since only `retry_when` knows that items can be cloned.
    clone: fn(&Item) -> Item,
    running: BySlot<Entry<Item>>,
}

impl<Item> Retries<Item> {
    pub(super) fn new() -> Self
    where
        Item: Clone,
    {
        Self { clone: Item::clone, running: BySlot::default() }
    }

    pub(super) fn start(&mut self, slot: usize, entry: &Entry<Item>) {
        self.running.set(slot, entry.for_retry((self.clone)(&entry.item)));
    }

    #[inline]
    pub(super) fn tries(&self, slot: usize) -> Option<u32> {
        self.running.get(slot).map(|entry| entry.tries)
    }

    #[inline]
    pub(super) fn take(&mut self, slot: usize) -> Option<Entry<Item>> {
        self.running.take(slot)
    }

    pub(super) fn positions(&self) -> impl Iterator<Item = u64> {
        self.running.values().map(|entry| entry.position)
    }

    /// A clone may hold what others wait for, such as a `Permit`, so it goes with its job.
    pub(super) fn close(&mut self, closing: Closing<'_>) {
        closing.cancelled.iter().for_each(|&slot| drop(self.take(slot)));
        if closing.first_unwanted == 0 {
            self.running.clear();
        }
    }
}
