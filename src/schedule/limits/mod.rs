//! What the next item must pass: the limits that go by weight.
//!
//! # Invariants
//!
//! 1. An item is weighed once for each try, when it is first next. So those behind it need no room
//!    for weights.
//! 2. The weights in `claims` change only while `in_line` stands in no line.
//! 3. Whatever a job holds is in `held`, from before the job is made.

mod memory;
mod weights;

use std::task::Waker;

use self::memory::Memory;
use self::weights::Weights;
use super::ItemFn;
use super::by_slot::BySlot;
use super::id::Id;
use super::waiting::Entry;
use crate::engine::source::{Closing, Room};
use crate::monitor::Bottleneck;
use crate::shared_limit::{Claim, Place};
use crate::{SharedLimit, steps};

pub(super) struct Limits<Item> {
    /// Each with the index of the shared limit that it is for, or with none for memory.
    weighers: Vec<(Option<usize>, ItemFn<Item, usize>)>,
    pub(super) accounts: Accounts,
}

/// Gives back everything when it is dropped, which is after the jobs.
#[derive(Default)]
pub(super) struct Accounts {
    memory: Option<Memory>,
    /// In the order of naming, with the weights of the item that was last next.
    pub(super) claims: Vec<Claim>,
    pub(super) in_line: Place,
    /// How often the window has let other tasks run.
    yields: u64,
    /// The next item waits only for that.
    gives_way: bool,
    weights: Weights,
    /// The row of each running job.
    held: BySlot<Id>,
}

impl<Item> Limits<Item> {
    pub(super) fn new() -> Self {
        Self { weighers: Vec::new(), accounts: Accounts::default() }
    }

    #[track_caller]
    pub(super) fn set_memory(&mut self, max: usize, weigher: ItemFn<Item, usize>) {
        assert!(
            self.accounts.memory.replace(Memory::new(max)).is_none(),
            "`limit_memory` is called twice, and a window has one memory account: \
             call it once, with the sum of the weights"
        );
        self.weighers.push((None, weigher));
    }

    /// With no scale, every item weighs 1.
    #[track_caller]
    pub(super) fn add_share(&mut self, limit: &SharedLimit, weigher: Option<ItemFn<Item, usize>>) {
        let Accounts { claims, weights, .. } = &mut self.accounts;
        assert!(
            claims.iter().all(|claim| claim.limit.id() != limit.id()),
            "this shared limit is named twice, so a job could wait for itself: \
             name it once, with the sum of the weights"
        );
        self.weighers.extend(weigher.map(|weigher| (Some(claims.len()), weigher)));
        claims.push(Claim { limit: limit.clone(), weight: 1 });
        weights.limits = claims.len();
    }

    /// Takes the item's weight from every limit, or from none.
    #[inline]
    pub(super) fn pass(
        &mut self,
        entry: &mut Entry<Item>,
        room: Room,
        waker: &Waker,
    ) -> Result<(), Bottleneck> {
        let row = match entry.weights {
            Some(row) => row,
            None => *entry.weights.insert(self.weigh(&entry.item)),
        };
        self.accounts.take(row, entry.position, room, waker)
    }

    #[inline]
    fn weigh(&mut self, item: &Item) -> Id {
        let row = self.accounts.weights.new_row();
        for (limit, weigher) in &mut self.weighers {
            let (shared, in_memory) = self.accounts.weights.row(row);
            *limit.map_or(in_memory, |limit| &mut shared[limit]) = weigher.get()(item);
        }
        row
    }
}

impl Accounts {
    #[inline]
    fn take(
        &mut self,
        row: Id,
        position: u64,
        room: Room,
        waker: &Waker,
    ) -> Result<(), Bottleneck> {
        let (shared, &mut in_memory) = self.weights.row(row);
        if let Some(memory) = &self.memory {
            memory.admit(position, in_memory, room)?;
        }
        if !shared.is_empty() {
            for (index, &weight) in shared.iter().enumerate() {
                if self.claims[index].weight != weight {
                    self.in_line.step_aside(&self.claims);
                    self.claims[index].weight = weight;
                }
            }
            let waker = (!room.steps_aside).then_some(waker);
            if let Err(refused) = self.in_line.take(&self.claims, waker, Some(self.yields)) {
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

    #[inline]
    pub(super) fn yielded(&mut self) -> bool {
        self.yields += 1;
        std::mem::take(&mut self.gives_way)
    }

    /// Returns whether it stood in a line.
    #[inline]
    pub(super) fn step_aside(&mut self) -> bool {
        self.in_line.step_aside(&self.claims)
    }

    /// The shared weight goes back now, and the memory when the output is released.
    #[inline]
    pub(super) fn finished(&mut self, slot: usize, place: u64) {
        let in_memory = self.give_back_shared(slot);
        if let Some(memory) = &mut self.memory {
            memory.finished(place, in_memory);
        }
    }

    /// For a job that leaves no output.
    pub(super) fn give_back(&mut self, slot: usize) {
        steps::count();
        let in_memory = self.give_back_shared(slot);
        if let Some(memory) = &mut self.memory {
            memory.give_back(in_memory);
        }
    }

    /// Returns the job's weight in memory.
    #[inline]
    fn give_back_shared(&mut self, slot: usize) -> usize {
        let Some(row) = self.held.take(slot) else { return 0 };
        self.weights.free(row);
        let (shared, in_memory) = self.weights.row(row);
        for (claim, &weight) in self.claims.iter().zip(&*shared) {
            self.in_line.give_back(claim, weight);
        }
        *in_memory
    }

    #[inline]
    pub(super) fn released(&mut self, outputs: u64) {
        if let Some(memory) = &mut self.memory {
            memory.released(outputs);
        }
    }

    pub(super) fn close(&mut self, closing: Closing<'_>) {
        self.step_aside();
        closing.cancelled.iter().for_each(|&slot| self.give_back(slot));
        if closing.first_unwanted == 0 {
            // Among these may be one that the engine knows nothing of, if making it panicked.
            (0..self.held.end()).for_each(|slot| self.give_back(slot));
            self.held.clear();
        }
        if let Some(memory) = self.memory.as_mut().filter(|_| closing.drops_outputs) {
            memory.drop_outputs_from(closing.first_unwanted);
        }
    }
}

impl Drop for Accounts {
    fn drop(&mut self) {
        self.close(Closing::FINAL);
    }
}
