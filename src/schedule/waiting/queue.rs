//! The waiting items that are not parked behind a key, by priority and then by position.

use std::collections::VecDeque;

use super::entry::Entry;
use super::heap::{Heap, Ranked};
use crate::schedule::id::Id;

pub(super) struct Queue<Item> {
    /// New items of priority 0. They come in order, so they need no heap, and less than an entry.
    fresh: VecDeque<(Item, u64, Option<Id>)>,
    ranked: Heap<Entry<Item>>,
}

impl<Item> Queue<Item> {
    pub(super) fn new() -> Self {
        Self { fresh: VecDeque::new(), ranked: Heap::new() }
    }

    /// For the item that was the last to get a position.
    #[inline]
    pub(super) fn push_newest(&mut self, entry: Entry<Item>) {
        if entry.priority == 0 {
            self.fresh.push_back((entry.item, entry.position, entry.key));
        } else {
            self.push(entry);
        }
    }

    #[inline]
    pub(super) fn push(&mut self, entry: Entry<Item>) {
        self.ranked.push(entry);
    }

    #[inline]
    pub(super) fn pop(&mut self) -> Option<Entry<Item>> {
        let fresh =
            self.fresh.front().map(|&(_, position, _)| Entry::new((), position, None).rank());
        if self.ranked.peek().is_some_and(|entry| fresh.is_none_or(|fresh| entry.rank() < fresh)) {
            return self.ranked.pop();
        }
        self.fresh.pop_front().map(|(item, position, key)| Entry::new(item, position, key))
    }

    pub(super) fn positions(&self) -> impl Iterator<Item = u64> {
        let fresh = self.fresh.iter().map(|&(_, position, _)| position);
        fresh.chain(self.ranked.iter().map(|entry| entry.position))
    }
}
