//! The memory account: the weight of one window's outstanding jobs.

use super::heap::Heap;
use crate::source::Room;

pub(super) struct Memory {
    max: usize,
    /// Wide enough for `max` and one item of any weight over it.
    used: u128,
    /// The weights of finished jobs, in the order in which their outputs are handed over.
    outputs: Heap<u64, usize>,
    finishes: u64,
}

impl Memory {
    pub(super) fn new(max: usize) -> Self {
        Self { max, used: 0, outputs: Heap::new(), finishes: 0 }
    }

    /// An item that does not fit starts anyway if nothing else would ever make room for it.
    #[inline]
    pub(super) fn admits(&self, position: u64, weight: usize, room: Room) -> bool {
        self.used + weight as u128 <= self.max as u128
            || room.outstanding == 0
            || room.oldest == Some(position)
    }

    #[inline]
    pub(super) fn take(&mut self, weight: usize) {
        self.used += weight as u128;
    }

    #[inline]
    pub(super) fn give_back(&mut self, weight: usize) {
        self.used -= weight as u128;
    }

    /// `place` is the job's position if the window is ordered.
    #[inline]
    pub(super) fn finished(&mut self, place: Option<u64>, weight: usize) {
        self.outputs.push(place.unwrap_or(self.finishes), weight);
        self.finishes += 1;
    }

    #[inline]
    pub(super) fn released(&mut self) {
        if let Some((_, weight)) = self.outputs.pop() {
            self.give_back(weight);
        }
    }

    pub(super) fn drop_outputs_from(&mut self, first: u64) {
        for (place, weight) in std::mem::replace(&mut self.outputs, Heap::new()).drain() {
            if place < first { self.outputs.push(place, weight) } else { self.give_back(weight) }
        }
    }
}
