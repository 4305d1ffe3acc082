//! Which items are open, and what has gone into each.
//!
//! # Invariants
//!
//! 1. A key's open item is its newest, has not been tried, and is below every bound. Without keys, all
//!    items count as having the first key.
//! 2. `absorbed` is the number of arrivals that have gone into the closed items that wait, beyond one each.

use std::time::Duration;

use super::id::Id;
use super::waiting::Entry;

#[derive(Default)]
pub(super) struct OpenItems {
    /// If not, the items are merged by `coalesce`.
    pub(super) are_batches: bool,
    /// One for each `limit_batch`.
    bounds: Vec<Bound>,
    pub(super) linger: Option<Duration>,
    /// By key.
    open: Vec<Option<Open>>,
    /// By key, what its open item has left of each bound.
    left: Vec<usize>,
    /// By item.
    contents: Vec<Contents>,
    absorbed: usize,
}

struct Bound {
    most: usize,
    /// The weight of the item that is arriving.
    arrival: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Open {
    pub(super) item: Id,
    pub(super) position: u64,
    priority: i64,
}

#[derive(Clone, Copy, Default)]
struct Contents {
    /// Arrivals that it has absorbed.
    merges: u32,
    /// It has been given to a merge since it was last weighed.
    has_changed: bool,
}

#[inline]
fn index(key: Option<Id>) -> usize {
    key.map_or(0, Id::index)
}

impl OpenItems {
    pub(super) fn add_bound(&mut self, most: usize) {
        self.bounds.push(Bound { most, arrival: 0 });
    }

    #[inline]
    pub(super) fn weigh_arrival(&mut self, bound: usize, weight: usize) {
        self.bounds[bound].arrival = weight;
    }

    pub(super) fn absorbed(&self) -> usize {
        self.absorbed
    }

    pub(super) fn is_open(&self, entry: &Entry) -> bool {
        self.of(entry.key).is_some_and(|open| open.item == entry.item)
    }

    #[inline]
    fn of(&self, key: Option<Id>) -> Option<Open> {
        *self.open.get(index(key))?
    }

    /// Where the key's open item has what is left of a bound.
    #[inline]
    fn cell(&self, key: Option<Id>, bound: usize) -> usize {
        index(key) * self.bounds.len() + bound
    }

    /// The item that the arrival is to be offered to, if it has that priority and would fit.
    #[inline]
    pub(super) fn begin_merge(&mut self, key: Option<Id>, priority: i64) -> Option<Id> {
        let open = self.of(key).filter(|open| open.priority == priority)?;
        for (index, bound) in self.bounds.iter().enumerate() {
            if bound.arrival > self.left[self.cell(key, index)] {
                return None;
            }
        }
        self.contents[open.item.index()].has_changed = true;
        Some(open.item)
    }

    /// The open item has absorbed the arrival. Returns whether it is still below every bound.
    #[inline]
    pub(super) fn end_merge(&mut self, key: Option<Id>, open: Id) -> bool {
        let merges = &mut self.contents[open.index()].merges;
        *merges = merges.saturating_add(1);
        let mut has_room = true;
        for (index, bound) in self.bounds.iter().enumerate() {
            let cell = self.cell(key, index);
            self.left[cell] -= bound.arrival;
            has_room &= self.left[cell] > 0;
        }
        has_room
    }

    /// Gives the key's open item, which is closed from now on.
    pub(super) fn close(&mut self, key: Option<Id>) -> Option<Open> {
        let open = self.open.get_mut(index(key))?.take()?;
        self.absorbed += self.merges(open.item);
        Some(open)
    }

    /// The arrival has become an item, which is closed unless [`Self::open`] follows.
    pub(super) fn add_closed(&mut self, item: Id) {
        if item.index() >= self.contents.len() {
            self.contents.resize(item.index() + 1, Contents::default());
        }
        self.contents[item.index()] = Contents::default();
    }

    /// Opens that item, unless it has reached a bound. Its key has no open one.
    pub(super) fn open(&mut self, &Entry { item, position, priority, key, .. }: &Entry) -> bool {
        if self.bounds.iter().any(|bound| bound.arrival >= bound.most) {
            return false;
        }
        if index(key) >= self.open.len() {
            self.open.resize(index(key) + 1, None);
            self.left.resize(self.open.len() * self.bounds.len(), 0);
        }
        self.open[index(key)] = Some(Open { item, position, priority });
        for (index, bound) in self.bounds.iter().enumerate() {
            let cell = self.cell(key, index);
            self.left[cell] = bound.most - bound.arrival;
        }
        true
    }

    /// The item has started, or was withdrawn.
    pub(super) fn remove(&mut self, entry: &Entry) {
        if self.is_open(entry) {
            self.open[index(entry.key)] = None;
        } else {
            self.absorbed -= self.merges(entry.item);
        }
    }

    pub(super) fn waits_again(&mut self, item: Id) {
        self.absorbed += self.merges(item);
    }

    /// Gives back the room of items that have gone. None has a number from `end` on.
    pub(super) fn shrink_to(&mut self, end: usize) {
        self.contents.truncate(end);
        self.contents.shrink_to(2 * end);
    }

    fn merges(&self, item: Id) -> usize {
        self.contents[item.index()].merges as usize
    }

    pub(super) fn has_changed(&mut self, item: Id) -> &mut bool {
        &mut self.contents[item.index()].has_changed
    }
}
