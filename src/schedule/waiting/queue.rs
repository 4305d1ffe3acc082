//! Waiting items by priority, and then by position. In the queue of one key, retries go before all of that.

use std::cmp::Reverse;
use std::collections::VecDeque;

use super::entry::Entry;
use super::heap::{Heap, Ranked};
use crate::schedule::id::Id;

/// Room that a queue keeps however few items it has.
const KEPT_ROOM: usize = 8;

#[derive(Default)]
pub(super) struct Queue<const OF_KEY: bool> {
    /// Untried items of priority 0 that came in order. They need no heap, which would miss the cache
    /// when many wait, and half the room of an entry.
    in_order: VecDeque<(Id, u64, Option<Id>)>,
    others: Heap<Queued<OF_KEY>>,
}

struct Queued<const OF_KEY: bool>(Entry);

impl<const OF_KEY: bool> Ranked for Queued<OF_KEY> {
    type Rank = (bool, Reverse<i64>, u64);

    #[inline]
    fn rank(&self) -> Self::Rank {
        (OF_KEY && !self.0.is_retry(), Reverse(self.0.priority), self.0.position)
    }
}

#[inline]
fn whole(&(item, position, key): &(Id, u64, Option<Id>)) -> Entry {
    Entry::new(item, position, key)
}

impl<const OF_KEY: bool> Queue<OF_KEY> {
    #[inline]
    pub(super) fn goes_before(one: Entry, other: Entry) -> bool {
        Queued::<OF_KEY>(one).rank() < Queued::<OF_KEY>(other).rank()
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.in_order.is_empty() && self.others.len() == 0
    }

    #[inline]
    pub(super) fn push(&mut self, entry: Entry) {
        let is_plain = entry.priority == 0 && !entry.is_retry() && entry.weights.is_none();
        if is_plain && self.in_order.back().is_none_or(|last| last.1 < entry.position) {
            self.in_order.push_back((entry.item, entry.position, entry.key));
        } else {
            self.others.push(Queued(entry));
        }
    }

    #[inline]
    pub(super) fn pop(&mut self) -> Option<Entry> {
        let first = self.in_order.front().map(whole);
        match self.others.peek() {
            Some(other) if first.is_none_or(|first| Self::goes_before(other.0, first)) => {
                self.others.pop().map(|other| other.0)
            }
            _ => self.in_order.pop_front().and(first),
        }
    }

    /// Gives back the room of a burst that is mostly over.
    #[inline]
    pub(super) fn shrink(&mut self) {
        let is_spare = |len: usize, capacity: usize| capacity > KEPT_ROOM && len < capacity / 8;
        if is_spare(self.in_order.len(), self.in_order.capacity()) {
            self.in_order.shrink_to(KEPT_ROOM.max(2 * self.in_order.len()));
        }
        if is_spare(self.others.len(), self.others.capacity()) {
            self.others.shrink_to(KEPT_ROOM.max(2 * self.others.len()));
        }
    }

    /// In no order.
    pub(super) fn iter(&self) -> impl Iterator<Item = Entry> {
        self.in_order.iter().map(whole).chain(self.others.iter().map(|other| other.0))
    }

    pub(super) fn retain(&mut self, keeps: &mut dyn FnMut(Entry) -> bool) {
        self.in_order.retain(|entry| keeps(whole(entry)));
        self.others.retain(|other| keeps(other.0));
        self.shrink();
    }
}
