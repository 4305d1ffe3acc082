//! The memory account: the weight of one window's outstanding jobs.

use crate::engine::Ranges;
use crate::engine::source::Room;
use crate::monitor::Bottleneck;
use crate::schedule::by_place::ByPlace;
use crate::steps;

#[derive(Default)]
pub(super) struct Memory {
    max: usize,
    /// Wide enough for `max` and one item of any weight over it.
    used: u128,
    /// The weights of the outputs that are not released.
    outputs: ByPlace<usize>,
    /// The first place that has yet to get its output.
    first_gap: u64,
    /// The places after that which never will.
    withdrawn: Ranges,
    /// How many outputs come before the first gap, and their weight. The consumer could free these.
    at_hand: (usize, u128),
}

impl Memory {
    pub(super) fn new(max: usize) -> Self {
        Self { max, ..Self::default() }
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
            self.used - freed + weight as u128 <= self.max as u128 || room.outstanding == outputs
        };
        if fits_without((0, 0)) || room.oldest == Some(position) {
            Ok(())
        } else if fits_without(self.at_hand) || room.oldest.is_some() && self.first_gap == position
        {
            Err(Bottleneck::Consumer)
        } else {
            Err(Bottleneck::Memory)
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
        self.outputs.insert(place, weight);
        if place == self.first_gap {
            self.add_at_hand(weight);
            self.find_first_gap();
        }
    }

    pub(super) fn withdrawn(&mut self, place: u64) {
        self.withdrawn.insert(place);
        self.find_first_gap();
    }

    #[inline]
    fn find_first_gap(&mut self) {
        loop {
            self.first_gap = self.withdrawn.pass(self.first_gap);
            let Some(weight) = self.outputs.get(self.first_gap) else { return };
            self.add_at_hand(weight);
        }
    }

    #[inline]
    fn add_at_hand(&mut self, weight: usize) {
        self.at_hand = (self.at_hand.0 + 1, self.at_hand.1 + weight as u128);
        self.first_gap += 1;
    }

    /// Outcomes that follow a gap come only once nothing can start, so they need not be counted.
    pub(super) fn released(&mut self, place: u64) {
        while let Some(weight) = self.outputs.pop_before(place.min(self.first_gap)) {
            self.free_at_hand(weight);
        }
    }

    pub(super) fn drop_outputs_from(&mut self, first: u64) {
        while let Some((place, weight)) = self.outputs.pop_from(first) {
            steps::count();
            if place < self.first_gap { self.free_at_hand(weight) } else { self.give_back(weight) }
        }
    }

    #[inline]
    fn free_at_hand(&mut self, weight: usize) {
        self.at_hand = (self.at_hand.0 - 1, self.at_hand.1 - weight as u128);
        self.give_back(weight);
    }
}
