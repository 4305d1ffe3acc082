//! What follows from the end of a job, and of the batch.

use std::time::Duration;

use super::{AnyItems, Policy};
use crate::engine::source::Closing;
use crate::schedule::gaps::GapsToFill;

impl Policy {
    /// Only a job with a count of tries is settled, so one that has weights and no clone counts as a first try.
    #[inline]
    pub(in crate::schedule) fn judging(&mut self, slot: usize, place: u64) -> Option<u32> {
        let holds_weight = || self.limits.as_ref().is_some_and(|limits| limits.is_held_by(slot));
        self.clones.judging(slot, place).or_else(|| holds_weight().then_some(1))
    }

    pub(in crate::schedule) fn retry(&mut self, slot: usize, delay: Duration) {
        let entry =
            self.clones.take(slot).expect("only a job that has a count of tries is retried");
        let wants_fewer = self.ending.as_mut().is_some_and(|gaps| gaps.waits_again(entry.position));
        self.waiting.back_off(slot, entry, delay);
        self.try_key_again(entry.key);
        if let Some(merging) = &mut self.merging {
            merging.items.waits_again(entry.item);
        }
        if let Some(limits) = &mut self.limits {
            if wants_fewer {
                limits.unblock_all(&mut |key| self.waiting.unblock(key));
            }
            limits.retried(slot);
        }
    }

    pub(in crate::schedule) fn finished(
        &mut self,
        slot: usize,
        place: u64,
        items: &mut dyn AnyItems,
    ) {
        if let Some(limits) = &mut self.limits {
            limits.finished(slot, place);
        }
        let key = self.waiting.finished(slot);
        if let Some(entry) = self.clones.take(slot) {
            self.highest = self.highest.max(place);
            if let Some(clone) = self.clones.keep_until_handover(entry, place) {
                items.drop_item(clone);
            }
        }
        if let Some((key, state)) = key {
            self.tidy_key(key, state, items);
        }
    }

    pub(in crate::schedule) fn handed_over(&mut self, place: u64, items: &mut dyn AnyItems) {
        while let Some(clone) = self.clones.handed_over(place) {
            items.drop_item(clone);
        }
    }

    #[inline]
    pub(in crate::schedule) fn released(&mut self, place: u64) {
        if let Some(limits) = &mut self.limits {
            limits.released(place);
        }
    }

    /// The keys of cancelled jobs stay taken: whatever waits behind them is unwanted too.
    pub(in crate::schedule) fn close(&mut self, closing: Closing<'_>, items: &mut dyn AnyItems) {
        self.is_bare = false;
        let (waiting, clones, highest) = (&self.waiting, &self.clones, self.highest);
        let gaps = || GapsToFill::at_trigger(closing, highest, clones, waiting);
        self.ending.get_or_insert_with(gaps).cut_at(closing.first_unwanted);
        if let Some(limits) = &mut self.limits {
            limits.close(closing, &mut |key| self.waiting.unblock(key));
        }
        self.stop_all_lingering();
        self.waiting.clear_alarm();
        for clone in self.clones.close(closing) {
            items.drop_item(clone);
        }
    }
}
