//! Outcomes that wait for the consumer, in delivery order. No async code.
//!
//! The outcome of each job has a *place*. In source order that is the job's position, and in
//! completion order it is the next one not yet given out. An interruption has none: it comes last.
//!
//! # Invariants
//!
//! 1. The length of `ring` is 0 or a power of two. It holds the outputs for the places from
//!    `handed` on, each at its remainder.
//! 2. A place that no outcome has yet, before one that is taken, is a *gap*: that job still runs,
//!    or has not started. Only source order has gaps.
//! 3. The outcomes of `filled - handed` jobs wait. In completion order `filled` is therefore the first empty place.
//! 4. The place of an item that was withdrawn is no gap, and `handed` does not rest on it.

use super::Ranges;
use crate::engine::jobs::Ticket;
use crate::out_of_line::OutOfLine;
use crate::{Interrupted, Outcome, steps};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Order {
    Completion,
    Source,
}

pub(crate) struct Delivery<Id, Out> {
    /// Not a ring of `Outcome`, which is slow to move when its tag hides in that of a `Result`.
    ring: OutOfLine<Vec<Option<(Id, Out)>>>,
    /// Newest first.
    cancelled: Vec<Ticket<Id>>,
    interruption: Option<Interrupted>,
    pub(crate) order: Order,
    /// The first place that has not been handed over.
    pub(crate) handed: u64,
    /// What `handed` was when the consumer last came back, kept only for a source that holds items.
    pub(crate) oldest: u64,
    filled: u64,
    withdrawn: OutOfLine<Option<Box<Ranges>>>,
    /// The places before `handed` that had no outcome.
    pub(crate) skipped: u64,
    /// The outputs from this place on have been removed, so a later split need not look there.
    split: u64,
}

impl<Id, Out> Delivery<Id, Out> {
    /// Small outputs get spare room, so that a short batch needs one allocation. Large ones get none.
    const IS_SMALL: bool = size_of::<(Id, Out)>() <= 64;

    pub(crate) fn new(order: Order) -> Self {
        Self {
            ring: OutOfLine::default(),
            cancelled: Vec::new(),
            interruption: None,
            order,
            handed: 0,
            oldest: 0,
            filled: 0,
            withdrawn: OutOfLine::default(),
            skipped: 0,
            split: u64::MAX,
        }
    }

    /// No job may have started, but items may have been withdrawn.
    pub(crate) fn for_other_ids<NewId>(self) -> Delivery<NewId, Out> {
        let Self { order, handed, oldest, filled, withdrawn, skipped, .. } = self;
        Delivery { handed, oldest, filled, withdrawn, skipped, ..Delivery::new(order) }
    }

    #[cfg(all(test, not(inflight_loom)))]
    pub(crate) fn begin_at(&mut self, place: u64) {
        (self.handed, self.filled) = (place, place);
    }

    pub(crate) fn len(&self) -> usize {
        (self.filled - self.handed) as usize + usize::from(self.interruption.is_some())
    }

    /// How many of the outcomes that wait are outputs.
    pub(crate) fn outputs(&self) -> usize {
        (self.filled - self.handed) as usize - self.cancelled.len()
    }

    #[inline]
    fn index(&self, place: u64) -> usize {
        place as usize & self.ring.len().wrapping_sub(1)
    }

    #[inline]
    pub(crate) fn has_output(&self) -> bool {
        self.peek().is_some()
    }

    #[inline]
    pub(crate) fn peek(&self) -> Option<&Out> {
        self.ring.get(self.index(self.handed))?.as_ref().map(|(_, output)| output)
    }

    #[inline]
    pub(crate) fn next_output(&mut self) -> Option<(Id, Out)> {
        let index = self.index(self.handed);
        let finished = self.ring.get_mut(index)?.take()?;
        self.handed += 1;
        Some(finished)
    }

    /// The next outcome, when that is known not to be an output.
    #[inline]
    pub(crate) fn next_unfinished(&mut self) -> Option<Outcome<Id, Out>> {
        if !self.has_cancelled() {
            return self.interruption.take().map(Outcome::Interrupted);
        }
        self.handed += 1;
        self.cancelled.pop().map(|job| Outcome::Cancelled { id: job.id })
    }

    #[inline]
    fn has_cancelled(&self) -> bool {
        let is_next = |job: &Ticket<Id>| job.position == self.handed;
        self.cancelled.last().is_some_and(|job| self.order == Order::Completion || is_next(job))
    }

    /// Passes over the places of items that never started. No job may be running.
    pub(crate) fn skip_gap(&mut self) {
        while self.handed < self.filled && !self.has_output() && !self.has_cancelled() {
            self.skip_to(self.handed + 1);
            self.pass_withdrawn();
        }
    }

    /// The item at `position` will have no outcome.
    pub(crate) fn withdraw(&mut self, position: u64) {
        // Nothing waits for a place after a split, and the error that caused it may have moved there.
        if self.order == Order::Source && (self.handed..self.split).contains(&position) {
            self.withdrawn.get_or_insert_default().insert(position);
            self.pass_withdrawn();
        }
    }

    /// Follows each handover from a source that holds items.
    #[inline]
    pub(crate) fn pass_withdrawn(&mut self) {
        if let Some(withdrawn) = &mut *self.withdrawn {
            let next = withdrawn.pass(self.handed);
            self.skip_to(next);
        }
    }

    fn skip_to(&mut self, place: u64) {
        if self.oldest == self.handed {
            self.oldest = place;
        }
        self.filled += place - self.handed;
        self.skipped += place - self.handed;
        self.handed = place;
    }

    /// The place of the job at `position`, if it finishes now.
    #[inline]
    pub(crate) fn place(&self, position: u64) -> u64 {
        if self.order == Order::Source { position } else { self.filled }
    }

    /// `jobs` come newest first, and are older than any that were cancelled before.
    pub(crate) fn cancelled(&mut self, jobs: Vec<Ticket<Id>>) {
        self.filled += jobs.len() as u64;
        self.cancelled.extend(jobs);
    }

    /// No job may be running.
    pub(crate) fn interrupted(&mut self, why: Interrupted) {
        self.interruption = Some(why);
    }

    /// Returns the output, for the rules to look at.
    #[inline]
    pub(crate) fn put(&mut self, place: u64, finished: (Id, Out)) -> &Out {
        if place - self.handed >= self.ring.len() as u64 {
            self.grow((place - self.handed) as usize + 1);
        }
        self.filled += 1;
        let index = self.index(place);
        &self.ring[index].insert(finished).1
    }

    /// Makes room in one step for the outputs of `jobs` that may be about to finish.
    #[inline]
    pub(crate) fn reserve(&mut self, jobs: usize) {
        if Self::IS_SMALL && jobs > self.ring.len() {
            self.grow(jobs);
        }
    }

    #[inline(never)]
    fn grow(&mut self, needed: usize) {
        let (old_len, least) = (self.ring.len(), if Self::IS_SMALL { 8 } else { 1 });
        let len = needed.next_power_of_two().max(least);
        self.ring.reserve_exact(len - old_len);
        while self.ring.len() < len {
            self.ring.push(None);
        }
        for place in (self.handed..).take(old_len) {
            let index = self.index(place);
            self.ring.swap(index & (old_len - 1), index);
        }
    }

    /// Removes the outputs from place `first` on.
    #[inline(never)]
    pub(crate) fn split_at(&mut self, first: u64) -> Vec<(Id, Out)> {
        let places = first..self.split.min(self.handed + self.ring.len() as u64);
        self.split = self.split.min(first);
        let mut removed = Vec::new();
        for place in places {
            if let Some(finished) = self.remove(place) {
                removed.push(finished);
            }
        }
        removed
    }

    /// Removes what is stuck behind a gap that will never close. The output of the job at position
    /// `last` is kept, and ends the queue.
    pub(crate) fn split_at_gap(&mut self, last: Option<u64>) -> Vec<(Id, Out)> {
        if self.order == Order::Completion {
            return Vec::new();
        }
        let last = last.and_then(|last| self.remove(last));
        let mut gap = self.handed;
        while gap - self.handed < self.ring.len() as u64 && self.ring[self.index(gap)].is_some() {
            gap = self.withdrawn.as_ref().map_or(gap + 1, |it| it.first_outside(gap + 1));
        }
        let stranded = self.split_at(gap);
        if let Some(last) = last {
            self.put(gap, last);
        }
        stranded
    }

    pub(crate) fn remove(&mut self, place: u64) -> Option<(Id, Out)> {
        steps::count();
        let index = self.index(place);
        self.ring[index].take().inspect(|_| self.filled -= 1)
    }
}
