//! The memory account: the weight of one window's outstanding jobs.

use std::collections::VecDeque;

use crate::engine::source::Room;
use crate::monitor::Bottleneck;
use crate::steps;

pub(super) struct Memory {
    max: usize,
    /// Wide enough for `max` and one item of any weight over it.
    used: u128,
    /// The weights of the outputs, in the order of their handover. `None` for a gap in that order.
    outputs: VecDeque<Option<usize>>,
    /// How many outputs have been released, which is the place of `outputs[0]`.
    released: u64,
    /// How many outputs come before the first gap, and their weight. The consumer could free these.
    at_hand: (usize, u128),
}

impl Memory {
    pub(super) fn new(max: usize) -> Self {
        Self { max, used: 0, outputs: VecDeque::new(), released: 0, at_hand: (0, 0) }
    }

    /// An item that does not fit starts anyway if nothing else would ever make room for it.
    #[inline]
    pub(super) fn admit(
        &self,
        position: u64,
        weight: usize,
        room: &Room,
    ) -> Result<(), Bottleneck> {
        let fits_without = |(outputs, freed): (usize, u128)| {
            self.used - freed + weight as u128 <= self.max as u128
                || room.outstanding == outputs
                || room.oldest.is_some_and(|oldest| oldest + outputs as u64 == position)
        };
        match fits_without((0, 0)) {
            true => Ok(()),
            false if fits_without(self.at_hand) => Err(Bottleneck::Consumer),
            false => Err(Bottleneck::Memory),
        }
    }

    #[inline]
    pub(super) fn take(&mut self, weight: usize) {
        self.used += weight as u128;
    }

    #[inline]
    pub(super) fn give_back(&mut self, weight: usize) {
        self.used -= weight as u128;
    }

    #[inline]
    pub(super) fn finished(&mut self, place: u64, weight: usize) {
        let index = (place - self.released) as usize;
        if index < self.outputs.len() {
            self.outputs[index] = Some(weight);
        } else {
            self.outputs.resize(index, None);
            self.outputs.push_back(Some(weight));
        }
        while let Some(&Some(weight)) = self.outputs.get(self.at_hand.0) {
            self.at_hand = (self.at_hand.0 + 1, self.at_hand.1 + weight as u128);
        }
    }

    /// Outcomes that follow a gap come only once nothing can start, so they need not be counted.
    #[inline]
    pub(super) fn released(&mut self, outputs: u64) {
        for _ in 0..outputs.min(self.at_hand.0 as u64) {
            let weight = self.outputs.pop_front().flatten().expect("it is before the first gap");
            self.at_hand = (self.at_hand.0 - 1, self.at_hand.1 - weight as u128);
            self.released += 1;
            self.give_back(weight);
        }
    }

    pub(super) fn drop_outputs_from(&mut self, first: u64) {
        while !self.outputs.is_empty() && self.released + self.outputs.len() as u64 > first {
            steps::count();
            let weight = self.outputs.pop_back().flatten().unwrap_or(0);
            if self.outputs.len() < self.at_hand.0 {
                self.at_hand = (self.at_hand.0 - 1, self.at_hand.1 - weight as u128);
            }
            self.give_back(weight);
        }
    }
}
