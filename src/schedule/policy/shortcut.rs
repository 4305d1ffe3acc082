//! The policy's side of trying an item as it comes from the source, before it is stored.

use std::task::Waker;
use std::time::Duration;

use super::{AnyItems, Policy};
use crate::engine::source::Room;
use crate::schedule::id::Id;
use crate::schedule::limits::{Attempt, HeldUp, Weighed};
use crate::schedule::waiting::Entry;

impl Policy {
    /// Whether an item that has just been read can be tried as it is, and need not be stored first. Most can.
    #[inline]
    pub(in crate::schedule) fn tries_arrivals_at_once(&self) -> bool {
        !(self.options.has_priority || self.options.skips) && self.merging.is_none()
    }

    /// Charges such an item to every limit. `row` has its weights.
    pub(in crate::schedule) fn charge_arrival(
        &mut self,
        key: Option<Id>,
        row: Id,
        room: &Room,
        waker: &Waker,
        items: &mut dyn AnyItems,
    ) -> Result<(), HeldUp> {
        let weighed = Weighed { position: self.waiting.arrivals, key, row };
        self.limits
            .as_mut()
            .map_or(Ok(()), |it| it.attempt(Attempt::Take, weighed, room, waker, items))
    }

    /// Starts it, and gives its position.
    #[inline]
    pub(in crate::schedule) fn start_arrival(
        &mut self,
        key: Option<Id>,
        clone: Option<Id>,
        gap: Duration,
        slot: usize,
    ) -> u64 {
        let position = self.waiting.start_arrival(key, slot, gap);
        match clone {
            Some(clone) => self.clones.started(slot, Entry::new(clone, position, key)),
            None => self.highest = position,
        }
        position
    }

    /// Gives the position of what no limit applies to: an error, or an item of a bare schedule.
    #[inline]
    pub(in crate::schedule) fn admit_freely(&mut self) -> u64 {
        self.highest = self.waiting.next_position();
        self.highest
    }
}
