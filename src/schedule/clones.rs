//! The clones that are kept of items that have started: to wait again if a try is to be repeated, and
//! for the rest of a resumable batch. A clone has the number of the item that it was made from.

use super::by_place::ByPlace;
use super::by_slot::BySlot;
use super::id::Id;
use super::waiting::Entry;
use crate::engine::source::Closing;

#[derive(Default)]
pub(super) struct Clones {
    running: BySlot<Entry>,
    /// Only a resumable schedule keeps a clone after its job.
    pub(super) rest: Option<Box<Rest>>,
}

#[derive(Default)]
pub(super) struct Rest {
    /// The slot and the place of the job whose output the rules have, until they are done with it.
    judged: Option<(usize, u64)>,
    /// Those whose outputs have not been handed over, and perhaps never will be.
    unseen: ByPlace<Entry>,
    /// Those whose jobs were cancelled, or failed the batch.
    undone: Vec<Entry>,
}

impl Clones {
    #[inline]
    pub(super) fn started(&mut self, slot: usize, entry: Entry) {
        self.running.set(slot, entry.after_a_try());
    }

    /// Gives the job's tries so far.
    #[inline]
    pub(super) fn judging(&mut self, slot: usize, place: u64) -> Option<u32> {
        let tries = self.running.get(slot)?.tries;
        if let Some(rest) = &mut self.rest {
            rest.judged = Some((slot, place));
        }
        Some(tries)
    }

    /// Takes the clone of a job that has ended.
    #[inline]
    pub(super) fn take(&mut self, slot: usize) -> Option<Entry> {
        let entry = self.running.take(slot)?;
        if let Some(rest) = &mut self.rest {
            rest.judged = None;
        }
        Some(entry)
    }

    /// Keeps the clone of a job that has finished, or gives it back to be dropped.
    #[inline]
    pub(super) fn keep_until_handover(&mut self, entry: Entry, place: u64) -> Option<Id> {
        let Some(rest) = &mut self.rest else { return Some(entry.item) };
        rest.unseen.insert(place, entry);
        None
    }

    /// Gives a clone to drop, of an output before `place`.
    pub(super) fn handed_over(&mut self, place: u64) -> Option<Id> {
        Some(self.rest.as_mut()?.unseen.pop_before(place)?.item)
    }

    pub(super) fn positions(&self) -> impl Iterator<Item = u64> {
        self.running.values().map(|entry| entry.position)
    }

    /// Gives the clones to drop. One may hold what others wait for, such as a `Permit`, so it goes with its job.
    pub(super) fn close(&mut self, closing: Closing<'_>) -> Vec<Id> {
        let Some(rest) = &mut self.rest else {
            return self.running.take_closed(closing).into_iter().map(|entry| entry.item).collect();
        };
        // That job has an output, be it the trigger or one on which a rule has panicked.
        if let Some((slot, place)) = rest.judged.take() {
            match self.running.take(slot) {
                Some(entry) if !closing.is_failure => rest.unseen.insert(place, entry),
                entry => rest.undone.extend(entry),
            }
        }
        rest.undone.extend(self.running.take_closed(closing));
        Vec::new()
    }

    /// All that have started and are not done, in no order.
    pub(super) fn not_done(&self) -> Vec<Entry> {
        let kept =
            self.rest.iter().flat_map(|rest| rest.unseen.values().chain(rest.undone.clone()));
        self.running.values().copied().chain(kept).collect()
    }
}
