//! What the next item must pass: the limits that go by weight.
//!
//! # Invariants
//!
//! 1. An item is weighed when it is first next, and again only for another try or after a merge. So those
//!    behind it need no room for weights.
//! 2. Whatever a job holds is in `held`, from before the job is made.

mod inbox;
#[cfg(all(test, inflight_loom))]
mod loom_models;
mod memory;
mod naming;
mod of_keys;
mod waiter;
mod weights;

use std::task::Waker;

use smallvec::smallvec;

use self::memory::Memory;
use self::of_keys::KeyLimits;
pub(super) use self::waiter::Attempt;
use self::waiter::Waiter;
pub(super) use self::weights::{Column, Weights};
use super::by_slot::BySlot;
use super::id::Id;
use super::policy::AnyItems;
use crate::engine::source::{Closing, Room};
use crate::monitor::Bottleneck;
use crate::shared_limit::{Claim, Refused, Turn, WaitsFor};
use crate::steps;

/// Gives back everything when it is dropped, which is after the jobs.
#[derive(Default)]
pub(crate) struct Limits {
    memory: Option<Memory>,
    /// The limits that all items share. With `of_keys` it only lists them, and each key's waiter stands in line.
    common: Waiter,
    of_keys: Option<Box<KeyLimits>>,
    turn: Turn,
    /// The next item waits only for other tasks to run.
    gives_way: bool,
    pub(super) weights: Weights,
    /// The row and the key of each running job.
    held: BySlot<(Id, Option<Id>)>,
    /// The limits whose weights are settled, in the order of the window's closures for that.
    settled: Vec<Column>,
}

/// An item as its limits see it.
#[derive(Clone, Copy)]
pub(super) struct Weighed {
    pub(super) position: u64,
    pub(super) key: Option<Id>,
    pub(super) row: Id,
}

/// Why the next item has taken nothing.
#[derive(Clone, Copy)]
pub(super) enum HeldUp {
    /// It holds up all others.
    WithAll(Bottleneck),
    /// It holds up only its key.
    ByKey(WaitsFor),
}

impl Limits {
    /// The common ones.
    #[inline]
    pub(super) fn claims(&self) -> &[Claim] {
        &self.common.claims
    }

    #[inline]
    pub(super) fn has_limits_of_keys(&self) -> bool {
        self.of_keys.is_some()
    }

    /// Takes the weights in `row` from every limit, or from none. If a shared one refuses, it stands in line.
    #[inline(always)]
    pub(super) fn attempt(
        &mut self,
        attempt: Attempt,
        Weighed { position, key, row }: Weighed,
        room: &Room,
        waker: &Waker,
        items: &mut dyn AnyItems,
    ) -> Result<(), HeldUp> {
        let (shared, in_memory) = self.weights.row(row);
        if let Some(memory) = &self.memory {
            memory.admit(position, in_memory, room).map_err(HeldUp::WithAll)?;
        }
        let (verdict, waiter) = match self.of_keys.as_mut().zip(key) {
            Some((of_keys, key)) => {
                if !of_keys.has_limits(key) {
                    of_keys.look_up(key, items.key(key), &self.common.claims);
                }
                (of_keys.attempt(key, attempt, shared, &mut self.turn), of_keys.waiter(key))
            }
            None if shared.is_empty() => (Ok(()), &self.common),
            None => {
                let waker = (!room.steps_aside).then_some(waker);
                (self.common.attempt(attempt, shared, waker, &mut self.turn), &self.common)
            }
        };
        if let Err(refused) = verdict {
            return Err(self.note_refusal(refused));
        }
        if attempt == Attempt::Take {
            self.weights.note_receipts(row, &waiter.claims);
            if let Some(memory) = &mut self.memory {
                memory.take(in_memory);
            }
            self.held.set(room.slot, (row, key));
        }
        Ok(())
    }

    /// Stands in line as an attempt does, but takes nothing when all is ready.
    #[inline(never)]
    pub(super) fn check(
        &mut self,
        item: Weighed,
        room: &Room,
        waker: &Waker,
        items: &mut dyn AnyItems,
    ) -> Result<(), HeldUp> {
        self.attempt(Attempt::Check, item, room, waker, items)
    }

    #[inline(never)]
    fn note_refusal(&mut self, Refused { index, waits_for }: Refused) -> HeldUp {
        self.gives_way = waits_for == WaitsFor::Yield;
        match index.checked_sub(self.of_keys.as_ref().map_or(0, |of_keys| of_keys.len())) {
            Some(common) => HeldUp::WithAll(Bottleneck::Shared(common)),
            None if self.gives_way => HeldUp::WithAll(Bottleneck::Keys),
            None => HeldUp::ByKey(waits_for),
        }
    }

    /// Nothing more starts in this turn. With no `task`, the window steps aside next.
    pub(super) fn wait(&mut self, next_stands: bool, task: Option<&Waker>) {
        if let Some(of_keys) = &mut self.of_keys {
            of_keys.wait(next_stands, task);
        } else if !next_stands {
            self.common.step_aside();
        }
    }

    /// Returns whether the next item has waited only for this.
    #[inline]
    pub(super) fn yielded(&mut self) -> bool {
        self.turn = Turn::Due;
        std::mem::take(&mut self.gives_way)
    }

    /// Returns whether that gives up a wake.
    #[inline]
    pub(super) fn leave_lines(&mut self) -> bool {
        match &mut self.of_keys {
            None => self.common.step_aside(),
            Some(of_keys) => of_keys.go_away(),
        }
    }

    /// Tells `unblocked` of each key whose limits have woken it.
    #[inline]
    pub(super) fn read_posts(&mut self, unblocked: &mut dyn FnMut(Id)) {
        if let Some(of_keys) = &mut self.of_keys {
            of_keys.read_posts(unblocked);
        }
    }

    /// The first item of `key`, or its weight, may have changed. Returns whether the key was blocked.
    pub(super) fn try_again(&mut self, key: Id) -> bool {
        self.of_keys.as_mut().is_some_and(|of_keys| of_keys.try_again(key))
    }

    #[inline]
    pub(super) fn forget_key(&mut self, key: Id) {
        if let Some(of_keys) = &mut self.of_keys {
            of_keys.forget(key);
        }
    }

    #[inline]
    pub(super) fn is_held_by(&self, slot: usize) -> bool {
        self.held.get(slot).is_some()
    }

    /// Changes what the job in `slot` took from the limit of the closure at `index`, if that is a rate.
    pub(super) fn settle(&mut self, slot: usize, index: usize, weight: usize) {
        let (Some(&(row, key)), column) = (self.held.get(slot), self.settled[index]) else {
            return;
        };
        // A wake that this causes comes while the window has a free slot.
        self.of_keys.iter_mut().for_each(|of_keys| of_keys.wake_up());
        if let Some((old, receipt)) = self.weights.charge(row, column) {
            let claim = &self.waiter_of(key).claims[self.weights.index(column)];
            claim.limit.settle(old, weight, &mut smallvec![receipt]);
        }
    }

    #[inline]
    fn waiter_of(&self, key: Option<Id>) -> &Waiter {
        self.of_keys.as_ref().zip(key).map_or(&self.common, |(of_keys, key)| of_keys.waiter(key))
    }

    /// The shared weight goes back now, and the memory when the output is released.
    #[inline]
    pub(super) fn finished(&mut self, slot: usize, place: u64) {
        let in_memory = self.held.take(slot).map_or(0, |held| self.give_back_shared(held));
        if let Some(memory) = &mut self.memory {
            memory.finished(place, in_memory);
        }
    }

    /// For a job whose output is dropped.
    pub(super) fn retried(&mut self, slot: usize) {
        self.held.take(slot).into_iter().for_each(|held| self.give_back(held));
    }

    fn give_back(&mut self, held: (Id, Option<Id>)) {
        steps::count();
        let in_memory = self.give_back_shared(held);
        if let Some(memory) = &mut self.memory {
            memory.give_back(in_memory);
        }
    }

    /// Returns the job's weight in memory.
    #[inline]
    fn give_back_shared(&mut self, (row, key): (Id, Option<Id>)) -> usize {
        self.weights.free(row);
        let (shared, in_memory) = self.weights.row(row);
        match self.of_keys.as_mut().zip(key) {
            Some((of_keys, key)) => of_keys.give_back(key, shared),
            None => self.common.give_back(shared),
        }
        in_memory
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

    /// Every key leaves its lines, since its item may be unwanted now. `unblocked` is told of each that was blocked.
    pub(super) fn unblock_all(&mut self, unblocked: &mut dyn FnMut(Id)) {
        if let Some(of_keys) = &mut self.of_keys {
            of_keys.unblock_all(unblocked);
        }
    }

    /// The window leaves every line.
    pub(super) fn close(&mut self, closing: Closing<'_>, unblocked: &mut dyn FnMut(Id)) {
        self.common.step_aside();
        self.unblock_all(unblocked);
        self.held.take_closed(closing).into_iter().for_each(|held| self.give_back(held));
        if closing.first_unwanted == 0 {
            // Nothing will start, so a `KeyedLimit` may as well forget these keys.
            self.of_keys = None;
        }
        if let Some(memory) = self.memory.as_mut().filter(|_| closing.drops_outputs) {
            memory.drop_outputs_from(closing.first_unwanted);
        }
    }
}

impl Drop for Limits {
    fn drop(&mut self) {
        self.close(Closing::FINAL, &mut |_| {});
    }
}
