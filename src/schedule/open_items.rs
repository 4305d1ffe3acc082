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
    /// The most that a batch may have by each measure. There are none under `coalesce`.
    pub(super) bounds: Vec<usize>,
    /// What the item that is arriving has by each of them.
    pub(super) arrival: Vec<usize>,
    pub(super) linger: Option<Duration>,
    /// By key.
    open: Vec<Option<Open>>,
    /// By key, what its open item has by each measure.
    sizes: Vec<usize>,
    /// By item.
    contents: Vec<Contents>,
    absorbed: usize,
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
        self.bounds.push(most);
        self.arrival.push(0);
    }

    #[inline]
    pub(super) fn are_batches(&self) -> bool {
        !self.bounds.is_empty()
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

    #[inline]
    fn sizes(&mut self, key: Option<Id>) -> impl Iterator<Item = (&mut usize, usize, usize)> {
        let sizes = self.sizes[index(key) * self.bounds.len()..].iter_mut();
        sizes.zip(&self.arrival).zip(&self.bounds).map(|((size, &more), &most)| (size, more, most))
    }

    /// The item that the arrival is to be offered to, if it has that priority and would fit.
    #[inline]
    pub(super) fn begin_merge(&mut self, key: Option<Id>, priority: i64) -> Option<Id> {
        let open = self.of(key).filter(|open| open.priority == priority)?;
        self.sizes(key).all(|(size, more, most)| more <= most - *size).then_some(())?;
        self.contents[open.item.index()].has_changed = true;
        Some(open.item)
    }

    /// The open item has absorbed the arrival. Returns whether it is still below every bound.
    #[inline]
    pub(super) fn end_merge(&mut self, key: Option<Id>, open: Id) -> bool {
        let merges = &mut self.contents[open.index()].merges;
        *merges = merges.saturating_add(1);
        self.sizes(key).fold(true, |has_room, (size, more, most)| {
            *size += more;
            has_room && *size < most
        })
    }

    /// Gives the key's open item, which is closed from now on.
    pub(super) fn close(&mut self, key: Option<Id>) -> Option<Open> {
        let open = self.open.get_mut(index(key))?.take()?;
        self.absorbed += self.merges(open.item);
        Some(open)
    }

    /// The arrival has become an item, and its key has no open one. Returns whether this one is.
    pub(super) fn add(&mut self, &Entry { item, position, priority, key, .. }: &Entry) -> bool {
        if item.index() >= self.contents.len() {
            self.contents.resize(item.index() + 1, Contents::default());
        }
        self.contents[item.index()] = Contents::default();
        if self.arrival.iter().zip(&self.bounds).any(|(size, most)| size >= most) {
            return false;
        }
        if index(key) >= self.open.len() {
            self.open.resize(index(key) + 1, None);
            self.sizes.resize(self.open.len() * self.bounds.len(), 0);
        }
        self.open[index(key)] = Some(Open { item, position, priority });
        self.sizes(key).for_each(|(size, more, _)| *size = more);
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
