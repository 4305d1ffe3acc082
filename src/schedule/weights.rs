//! The limits that go by weight: memory, and the shared limits.

use std::task::Waker;

use super::memory::Memory;
use super::scales::Scales;
use super::shares::Shares;
use crate::source::Room;

pub(super) struct Weights<Item> {
    pub(super) scales: Scales<Item>,
    pub(super) memory: Option<Memory>,
    pub(super) shares: Shares,
}

impl<Item> Default for Weights<Item> {
    fn default() -> Self {
        Self { scales: Scales::new(), memory: None, shares: Shares::default() }
    }
}

impl<Item> Weights<Item> {
    /// Takes the item's weight from every limit, or from none. Gives its weight in memory.
    #[inline]
    pub(super) fn take(
        &mut self,
        position: u64,
        item: &Item,
        room: Room,
        waker: &Waker,
    ) -> Option<usize> {
        let (in_memory, shared) = self.scales.weigh(position, item);
        if self.memory.as_ref().is_some_and(|memory| !memory.admits(position, in_memory, room)) {
            self.shares.step_aside();
            return None;
        }
        if !shared.is_empty() && !self.shares.take_or_wait(room.slot, shared, waker) {
            return None;
        }
        if let Some(memory) = &mut self.memory {
            memory.take(in_memory);
        }
        self.scales.clear();
        Some(in_memory)
    }

    /// The shared weight goes back now, and the memory when the output is released.
    #[inline]
    pub(super) fn finished(&mut self, slot: usize, place: Option<u64>, in_memory: usize) {
        if let Some(memory) = &mut self.memory {
            memory.finished(place, in_memory);
        }
        self.shares.give_back(slot);
    }

    pub(super) fn cancelled(&mut self, slot: usize, in_memory: usize) {
        if let Some(memory) = &mut self.memory {
            memory.give_back(in_memory);
        }
        self.shares.give_back(slot);
    }
}
