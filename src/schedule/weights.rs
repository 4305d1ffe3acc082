//! The limits that go by weight: memory, and the shared limits.
//!
//! An item is weighed once, when it is first next. So those behind it need no room for weights.

use std::collections::BTreeMap;
use std::task::Waker;

use super::memory::Memory;
use super::shares::Shares;
use crate::SharedLimit;
use crate::source::Room;
use crate::sync::Exclusive;

pub(super) type Scale<Item> = Box<dyn FnMut(&Item) -> usize + Send>;

pub(super) struct Weights<Item> {
    pub(super) memory: Option<Memory>,
    pub(super) shares: Shares,
    /// Each with the index of the claim that it is for, or with none for memory.
    scales: Vec<(Option<usize>, Exclusive<Scale<Item>>)>,
    in_memory: usize,
    /// The position of the waiting item that `in_memory` and the claims belong to.
    weighed: Option<u64>,
    /// The weights of items that were next until an earlier one took their place, by position
    /// and scale.
    displaced: BTreeMap<(u64, usize), usize>,
}

impl<Item> Default for Weights<Item> {
    fn default() -> Self {
        Self {
            memory: None,
            shares: Shares::default(),
            scales: Vec::new(),
            in_memory: 0,
            weighed: None,
            displaced: BTreeMap::new(),
        }
    }
}

impl<Item> Weights<Item> {
    pub(super) fn set_memory(&mut self, max: usize, scale: Scale<Item>) {
        self.memory = Some(Memory::new(max));
        self.scales.push((None, Exclusive::new(scale)));
    }

    /// With no scale, every item weighs 1.
    #[track_caller]
    pub(super) fn add_share(&mut self, limit: &SharedLimit, scale: Option<Scale<Item>>) {
        let claim = Some(self.shares.claims.len());
        self.shares.add(limit);
        self.scales.extend(scale.map(|scale| (claim, Exclusive::new(scale))));
    }

    /// Takes the item's weight from every limit, or from none. Gives its weight in memory.
    #[inline(always)]
    pub(super) fn take(
        &mut self,
        position: u64,
        item: &Item,
        room: Room,
        waker: &Waker,
    ) -> Option<usize> {
        if !self.scales.is_empty() && self.weighed != Some(position) {
            self.weigh(position, item);
        }
        if self.memory.as_ref().is_some_and(|memory| !memory.admits(position, self.in_memory, room))
        {
            self.shares.step_aside();
            return None;
        }
        let waker = (!room.steps_aside).then_some(waker);
        if !self.shares.claims.is_empty() && !self.shares.take(room.slot, waker) {
            return None;
        }
        if let Some(memory) = &mut self.memory {
            memory.take(self.in_memory);
        }
        self.weighed = None;
        Some(self.in_memory)
    }

    #[inline]
    fn weigh(&mut self, position: u64, item: &Item) {
        if let Some(other) = self.weighed.replace(position) {
            self.put_aside(other);
        }
        for scale in 0..self.scales.len() {
            let known = self.displaced.remove(&(position, scale));
            *self.weight(scale) = known.unwrap_or_else(|| self.scales[scale].1.get()(item));
        }
    }

    #[cold]
    fn put_aside(&mut self, position: u64) {
        self.shares.step_aside();
        for scale in 0..self.scales.len() {
            let weight = *self.weight(scale);
            self.displaced.insert((position, scale), weight);
        }
    }

    #[inline]
    fn weight(&mut self, scale: usize) -> &mut usize {
        match self.scales[scale].0 {
            Some(claim) => &mut self.shares.claims[claim].weight,
            None => &mut self.in_memory,
        }
    }

    /// The shared weight goes back now, and the memory when the output is released.
    #[inline(always)]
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
