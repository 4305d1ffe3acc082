//! Looking through all waiting items, and taking out some that will not start.

use super::key::Event;
use super::{Entry, KeyIs, Waiting};
use crate::schedule::id::Id;

impl Waiting {
    /// The items that have a position, in no order.
    pub(in crate::schedule) fn entries(&self) -> impl Iterator<Item = Entry> {
        let queued = self.first.into_iter().chain(self.queue.iter());
        let lingering = self.timers.lingering.values().map(|&(_, entry)| entry);
        queued.chain(self.keys.parked()).chain(self.timers.retries.iter()).chain(lingering)
    }

    /// All items, in no order.
    pub(in crate::schedule) fn items(&self) -> impl Iterator<Item = Id> {
        self.entries().map(|entry| entry.item).chain(self.timers.arrivals.iter())
    }

    /// Takes out the items that are picked: those with a position in no order, and the others by due time.
    /// [`Self::withdrawn`] must follow for each of the former.
    pub(in crate::schedule) fn take_if(
        &mut self,
        is_picked: impl Fn(Id) -> bool,
    ) -> (Vec<Entry>, Vec<Id>) {
        let mut taken = self.timers.retries.take_if(|entry| is_picked(entry.item));
        taken.extend(self.first.take_if(|first| is_picked(first.item)));
        let keeps = &mut |entry: Entry| is_picked(entry.item).then(|| taken.push(entry)).is_none();
        self.queue.retain(keeps);
        self.keys.retain(keeps);
        self.timers.lingering.retain(|_, &mut (_, entry)| keeps(entry));
        let not_due = self.timers.arrivals.take_if(&is_picked);
        self.len -= taken.len() + not_due.len();
        (taken, not_due)
    }

    /// Gives the item's key, if it has one.
    pub(in crate::schedule) fn withdrawn(&mut self, entry: &Entry) -> Option<(Id, KeyIs)> {
        let key = entry.key?;
        Some((key, self.note(key, Event::Withdrawal { is_retry: entry.is_retry() })))
    }
}
