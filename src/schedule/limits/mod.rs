//! What the next item must pass: the limits that go by weight.
//!
//! # Invariants
//!
//! 1. An item is weighed once for each try, when it is first next. So those behind it need no room
//!    for weights.
//! 2. The weights in `claims` change only while `place` stands in no line.
//! 3. Whatever a job holds is in `held`, from before the job is made.

mod memory;
mod weights;

use std::task::Waker;

use self::memory::Memory;
pub(super) use self::weights::{Column, Weights};
use super::by_slot::BySlot;
use super::id::Id;
use crate::engine::source::{Closing, Room};
use crate::monitor::Bottleneck;
use crate::shared_limit::{Claim, Place, Turn};
use crate::{SharedLimit, steps};

/// Gives back everything when it is dropped, which is after the jobs.
#[derive(Default)]
pub(super) struct Limits {
    memory: Option<Memory>,
    /// In the order of naming, with the weights of the item that was last next.
    pub(super) claims: Vec<Claim>,
    place: Place,
    turn: Turn,
    /// The next item waits only for other tasks to run.
    gives_way: bool,
    pub(super) weights: Weights,
    /// The row of each running job.
    held: BySlot<Id>,
}

impl Limits {
    #[track_caller]
    pub(super) fn add_memory(&mut self, max: usize) -> Column {
        assert!(
            self.memory.replace(Memory::new(max)).is_none(),
            "`limit_memory` is called twice, and a window has one memory account: \
             call it once, with the sum of the weights"
        );
        Column::Memory
    }

    #[track_caller]
    pub(super) fn add_shared(&mut self, limit: &SharedLimit) -> Column {
        assert!(
            self.claims.iter().all(|claim| claim.limit.id() != limit.id()),
            "this shared limit is named twice, so a job could wait for itself: \
             name it once, with the sum of the weights"
        );
        self.claims.push(Claim { limit: limit.clone(), weight: 1 });
        self.weights.limits = self.claims.len();
        Column::Shared(self.claims.len() - 1)
    }

    /// Takes the weights in `row` from every limit, or from none.
    #[inline]
    pub(super) fn take(
        &mut self,
        row: Id,
        position: u64,
        room: &Room,
        waker: &Waker,
    ) -> Result<(), Bottleneck> {
        let (shared, &mut in_memory) = self.weights.row(row);
        if let Some(memory) = &self.memory {
            memory.admit(position, in_memory, room)?;
        }
        if !shared.is_empty() {
            for (index, &weight) in shared.iter().enumerate() {
                if self.claims[index].weight != weight {
                    self.place.step_aside(&self.claims);
                    self.claims[index].weight = weight;
                }
            }
            let waker = (!room.steps_aside).then_some(waker);
            if let Err(refused) = self.place.take(&self.claims, waker, &mut self.turn) {
                self.gives_way = refused.gives_way;
                return Err(Bottleneck::Shared(refused.index));
            }
        }
        if let Some(memory) = &mut self.memory {
            memory.take(in_memory);
        }
        self.held.set(room.slot, row);
        Ok(())
    }

    /// Returns whether the next item has waited only for this.
    #[inline]
    pub(super) fn yielded(&mut self) -> bool {
        self.turn = Turn::Due;
        std::mem::take(&mut self.gives_way)
    }

    /// Returns whether it stood in a line.
    #[inline]
    pub(super) fn leave_lines(&mut self) -> bool {
        self.place.step_aside(&self.claims)
    }

    /// The shared weight goes back now, and the memory when the output is released.
    #[inline]
    pub(super) fn finished(&mut self, slot: usize, place: u64) {
        let in_memory = self.held.take(slot).map_or(0, |row| self.give_back_shared(row));
        if let Some(memory) = &mut self.memory {
            memory.finished(place, in_memory);
        }
    }

    /// For a job whose output is dropped.
    pub(super) fn retried(&mut self, slot: usize) {
        self.held.take(slot).into_iter().for_each(|row| self.give_back(row));
    }

    fn give_back(&mut self, row: Id) {
        steps::count();
        let in_memory = self.give_back_shared(row);
        if let Some(memory) = &mut self.memory {
            memory.give_back(in_memory);
        }
    }

    /// Returns the job's weight in memory.
    #[inline]
    fn give_back_shared(&mut self, row: Id) -> usize {
        self.weights.free(row);
        let (shared, in_memory) = self.weights.row(row);
        for (claim, &weight) in self.claims.iter().zip(&*shared) {
            self.place.give_back(claim, weight);
        }
        *in_memory
    }

    #[inline]
    pub(super) fn released(&mut self, place: u64) {
        if let Some(memory) = &mut self.memory {
            memory.released(place);
        }
    }

    /// `place` is the item's position, if the window is ordered.
    pub(super) fn withdrawn(&mut self, row: Option<Id>, place: Option<u64>) {
        row.into_iter().for_each(|row| self.weights.free(row));
        if let Some((memory, place)) = self.memory.as_mut().zip(place) {
            memory.withdrawn(place);
        }
    }

    pub(super) fn close(&mut self, closing: Closing<'_>) {
        self.leave_lines();
        self.held.take_closed(closing).into_iter().for_each(|row| self.give_back(row));
        if let Some(memory) = self.memory.as_mut().filter(|_| closing.drops_outputs) {
            memory.drop_outputs_from(closing.first_unwanted);
        }
    }
}

impl Drop for Limits {
    fn drop(&mut self) {
        self.close(Closing::FINAL);
    }
}
