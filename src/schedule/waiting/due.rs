//! The items that wait for a time, and what is done when it comes.

use std::task::Waker;
use std::time::Duration;

use super::{Entry, KeyIs, Waiting};
use crate::clock::{self, Instant};
use crate::schedule::id::Id;

/// Something whose time has come.
pub(in crate::schedule) enum Due {
    /// It is no longer counted as waiting, and has yet to arrive.
    Arrival(Id),
    Retry,
    /// The item at this position has lingered for long enough.
    Lingered(u64),
    /// A gap or a back-off is over.
    Key(Id, KeyIs),
}

impl Waiting {
    pub(in crate::schedule) fn add_at(&mut self, item: Id, at: Instant) {
        self.timers.arrivals.add(at, item);
        self.len += 1;
    }

    /// `wait` is the same for all items.
    pub(in crate::schedule) fn linger(&mut self, entry: Entry, wait: Duration) {
        self.timers.lingering.insert(entry.position, (clock::after(Instant::now(), wait), entry));
    }

    pub(in crate::schedule) fn first_lingering(&self) -> Option<u64> {
        self.timers.lingering.keys().next().copied()
    }

    /// Gives the entry for [`Self::queue_newest`], if the item lingers.
    pub(in crate::schedule) fn take_lingering(&mut self, position: u64) -> Option<Entry> {
        self.timers.lingering.remove(&position).map(|(_, entry)| entry)
    }

    #[inline]
    pub(in crate::schedule) fn has_timers(&self) -> bool {
        !self.timers.is_empty()
    }

    pub(in crate::schedule) fn take_due(&mut self, now: Instant) -> Option<Due> {
        if let Some((key, event)) = self.timers.of_keys.take_due(now) {
            return Some(Due::Key(key, self.note(key, event)));
        }
        if let Some(entry) = self.timers.retries.take_due(now) {
            self.enqueue(entry);
            return Some(Due::Retry);
        }
        if self.timers.end_of_lingering().is_some_and(|at| at <= now) {
            return self.first_lingering().map(Due::Lingered);
        }
        self.timers.arrivals.take_due(now).inspect(|_| self.len -= 1).map(Due::Arrival)
    }

    pub(in crate::schedule) fn set_alarm(&mut self, waker: &Waker) {
        self.timers.set_alarm(waker);
    }

    pub(in crate::schedule) fn clear_alarm(&mut self) {
        self.timers.clear_alarm();
    }
}
