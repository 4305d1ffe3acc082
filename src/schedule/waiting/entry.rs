//! A waiting item, with all that is known about it.

use std::cmp::Reverse;

use super::heap::Ranked;
use crate::schedule::id::Id;

pub(in crate::schedule) struct Entry<Item> {
    pub(in crate::schedule) item: Item,
    pub(in crate::schedule) position: u64,
    pub(super) priority: i64,
    pub(super) key: Option<Id>,
    /// The tries so far.
    pub(in crate::schedule) tries: u32,
    /// Its weights, from when it is first next until it starts.
    pub(in crate::schedule) weights: Option<Id>,
}

impl<Item> Entry<Item> {
    #[inline]
    pub(super) fn new(item: Item, position: u64, key: Option<Id>) -> Self {
        Self { item, position, priority: 0, key, tries: 0, weights: None }
    }

    /// What waits again if this try is to be repeated. `item` is a clone of this one's.
    pub(in crate::schedule) fn for_retry(&self, item: Item) -> Self {
        let Self { position, priority, key, tries, .. } = *self;
        Self { item, position, priority, key, tries: tries.saturating_add(1), weights: None }
    }

    #[inline]
    pub(super) fn is_retry(&self) -> bool {
        self.tries > 0
    }
}

/// The order among keys.
impl<Item> Ranked for Entry<Item> {
    type Rank = (Reverse<i64>, u64);

    #[inline]
    fn rank(&self) -> Self::Rank {
        (Reverse(self.priority), self.position)
    }
}

/// An entry that waits behind its key.
pub(super) struct Parked<Item>(pub(super) Entry<Item>);

/// The order within a key: retries first.
impl<Item> Ranked for Parked<Item> {
    type Rank = (bool, Reverse<i64>, u64);

    #[inline]
    fn rank(&self) -> Self::Rank {
        (!self.0.is_retry(), Reverse(self.0.priority), self.0.position)
    }
}
