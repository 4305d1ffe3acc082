//! What the start and the end of a job do to its key.

use std::time::Duration;

use super::key::Event;
use super::{Entry, KeyIs, Waiting};
use crate::clock::{self, Instant};
use crate::schedule::id::Id;

impl Waiting {
    /// `next` is the item that is next.
    #[inline]
    pub(in crate::schedule) fn start(&mut self, next: &Entry, slot: usize, gap: Duration) {
        self.take_next();
        let Some(key) = next.key else { return };
        let begins_gap = self.run(key, slot, gap);
        self.note(key, Event::Start { is_retry: next.is_retry(), begins_gap });
    }

    /// Starts an arrival that has never waited, and gives its position.
    #[inline]
    pub(in crate::schedule) fn start_arrival(
        &mut self,
        key: Option<Id>,
        slot: usize,
        gap: Duration,
    ) -> u64 {
        if let Some(key) = key {
            self.start_arrival_of_key(key, slot, gap);
        }
        self.next_position()
    }

    #[inline(never)]
    fn start_arrival_of_key(&mut self, key: Id, slot: usize, gap: Duration) {
        let begins_gap = self.run(key, slot, gap);
        self.keys.start_arrival(key, begins_gap);
    }

    /// Returns whether a gap follows this start.
    #[inline]
    fn run(&mut self, key: Id, slot: usize, gap: Duration) -> bool {
        self.running.set(slot, key);
        self.gap = (!gap.is_zero()).then_some((key, gap));
        self.gap.is_some()
    }

    /// A gap counts from the end of the job's first poll, which is when a request has surely begun.
    #[inline]
    pub(in crate::schedule) fn begin_gap(&mut self) {
        if let Some((key, gap)) = self.gap {
            self.gap = None;
            self.note_after(gap, key, Event::EndOfGap);
        }
    }

    /// Gives the job's key, if it has one.
    #[inline]
    pub(in crate::schedule) fn finished(&mut self, slot: usize) -> Option<(Id, KeyIs)> {
        let key = self.running.take(slot)?;
        Some((key, self.note(key, Event::Finish)))
    }

    /// The item of the job in `slot` waits again, and neither it nor any of its key starts for `delay`.
    pub(in crate::schedule) fn back_off(&mut self, slot: usize, entry: Entry, delay: Duration) {
        self.len += 1;
        let Some(key) = self.running.take(slot) else {
            return self.timers.retries.add(clock::after(Instant::now(), delay), entry);
        };
        self.keys.park(key, entry);
        self.note(key, Event::BackOff);
        self.note_after(delay, key, Event::EndOfBackOff);
    }

    fn note_after(&mut self, delay: Duration, key: Id, event: Event) {
        self.timers.of_keys.add(clock::after(Instant::now(), delay), (key, event));
    }

    /// Whether an item waits for the job in `slot`, which has its key.
    pub(in crate::schedule) fn waits_for(&self, slot: usize) -> bool {
        self.running.get(slot).is_some_and(|&key| self.keys.waits_for_its_jobs(key))
    }
}
