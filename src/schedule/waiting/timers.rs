//! All that a schedule has to do at a certain time, under one timer.

use std::collections::BTreeMap;
use std::task::Waker;

use super::entry::Entry;
use super::heap::{Heap, Ranked};
use super::key::Event;
use crate::clock::{Alarm, Instant};
use crate::schedule::id::Id;

/// A heap for each kind, so that none takes the room of the largest.
#[derive(Default)]
pub(super) struct Timers {
    /// Items from `push_at`.
    pub(super) arrivals: Timed<Id>,
    /// Items that back off, and have no key to wait behind.
    pub(super) retries: Timed<Entry>,
    pub(super) of_keys: Timed<(Id, Event)>,
    /// Open items that may not start yet, by position. That is also the order of their times. Not a heap,
    /// since most leave early.
    pub(super) lingering: BTreeMap<u64, (Instant, Entry)>,
    alarm: Alarm,
}

/// By time, and then in the order in which they were added.
pub(super) struct Timed<T> {
    heap: Heap<At<T>>,
    added: u64,
}

struct At<T>((Instant, u64), T);

impl<T> Ranked for At<T> {
    type Rank = (Instant, u64);

    #[inline]
    fn rank(&self) -> Self::Rank {
        self.0
    }
}

impl<T> Default for Timed<T> {
    fn default() -> Self {
        Self { heap: Heap::default(), added: 0 }
    }
}

impl<T: Copy> Timed<T> {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.heap.len() == 0
    }

    pub(super) fn len(&self) -> usize {
        self.heap.len()
    }

    pub(super) fn add(&mut self, at: Instant, value: T) {
        self.added += 1;
        self.heap.push(At((at, self.added), value));
    }

    pub(super) fn take_due(&mut self, now: Instant) -> Option<T> {
        self.first().filter(|&at| at <= now)?;
        self.heap.pop().map(|due| due.1)
    }

    fn first(&self) -> Option<Instant> {
        self.heap.peek().map(|At((at, _), _)| *at)
    }

    /// In no order.
    pub(super) fn iter(&self) -> impl Iterator<Item = T> {
        self.heap.iter().map(|timed| timed.1)
    }

    /// Gives them by time.
    pub(super) fn take_if(&mut self, mut takes: impl FnMut(T) -> bool) -> Vec<T> {
        let mut taken = Vec::new();
        self.heap.retain(|&At(at, value)| takes(value).then(|| taken.push((at, value))).is_none());
        self.heap.shrink_to(2 * self.heap.len());
        taken.sort_unstable_by_key(|&(at, _)| at);
        taken.into_iter().map(|(_, value)| value).collect()
    }
}

impl Timers {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.arrivals.is_empty()
            && self.retries.is_empty()
            && self.of_keys.is_empty()
            && self.lingering.is_empty()
    }

    pub(super) fn end_of_lingering(&self) -> Option<Instant> {
        self.lingering.values().next().map(|&(at, _)| at)
    }

    /// Has `waker` woken when the first thing is due.
    pub(super) fn set_alarm(&mut self, waker: &Waker) {
        let firsts = [
            self.arrivals.first(),
            self.retries.first(),
            self.of_keys.first(),
            self.end_of_lingering(),
        ];
        match firsts.into_iter().flatten().min() {
            Some(at) => self.alarm.set(at, waker),
            None => self.alarm.clear(),
        }
    }

    pub(super) fn clear_alarm(&mut self) {
        self.alarm.clear();
    }
}
