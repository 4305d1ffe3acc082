//! The waiting items that have a position, and which of them is next.

use std::collections::VecDeque;

use super::heap::Heap;
use super::key_table::KeyId;
use super::keys::Keys;

pub(super) struct Queue<Item> {
    /// Items whose key had room when they arrived. They come in order, so they need no heap.
    fresh: VecDeque<(u64, Keyed<Item>)>,
    /// Items whose key has come free since.
    freed: Heap<u64, Keyed<Item>>,
    pub(super) keys: Option<Keys<Item>>,
    len: usize,
    /// The position of the next arrival.
    pub(super) arrivals: u64,
}

pub(super) type Keyed<Item> = (Option<KeyId>, Item);

impl<Item> Queue<Item> {
    pub(super) fn new() -> Self {
        Self { fresh: VecDeque::new(), freed: Heap::new(), keys: None, len: 0, arrivals: 0 }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(super) fn next_position(&mut self) -> u64 {
        self.arrivals += 1;
        self.arrivals - 1
    }

    /// Gives an item its position. If its key has room it comes back, to start or to be kept.
    #[inline(always)]
    pub(super) fn let_through(&mut self, item: Item) -> Option<(u64, Keyed<Item>)> {
        let keyed = match &mut self.keys {
            Some(keys) => keys.arrive(self.arrivals, item).map(|(key, item)| (Some(key), item)),
            None => Some((None, item)),
        };
        if keyed.is_none() {
            self.len += 1;
        }
        Some(self.next_position()).zip(keyed)
    }

    /// Keeps the item that was the last to get a position.
    pub(super) fn keep(&mut self, position: u64, keyed: Keyed<Item>) {
        self.fresh.push_back((position, keyed));
        self.len += 1;
    }

    /// Of the items whose key has room, the one with the lowest position.
    #[inline]
    pub(super) fn next(&self) -> Option<(u64, &Item)> {
        let (position, (_, item)) = if self.freed_is_next() {
            self.freed.peek()?
        } else {
            self.fresh.front().map(|(position, keyed)| (*position, keyed))?
        };
        Some((position, item))
    }

    #[inline]
    pub(super) fn take_next(&mut self) -> Keyed<Item> {
        let next = if self.freed_is_next() { self.freed.pop() } else { self.fresh.pop_front() };
        self.len -= 1;
        next.expect("an item is next").1
    }

    #[inline]
    fn freed_is_next(&self) -> bool {
        let first_fresh = || self.fresh.front().map_or(u64::MAX, |&(position, _)| position);
        self.freed.peek().is_some_and(|(position, _)| position < first_fresh())
    }

    #[inline]
    pub(super) fn finished(&mut self, key: KeyId) {
        if let Some((position, item)) = self.keys.as_mut().and_then(|keys| keys.finished(key)) {
            self.freed.push(position, (Some(key), item));
        }
    }

    /// In source order.
    pub(super) fn into_items(mut self) -> impl Iterator<Item = Item> + use<Item> {
        let let_through = self.fresh.into_iter().chain(self.freed.drain());
        let mut all: Vec<_> = let_through.map(|(position, (_, item))| (position, item)).collect();
        all.extend(self.keys.into_iter().flat_map(Keys::into_held));
        all.sort_unstable_by_key(|&(position, _)| position);
        all.into_iter().map(|(_, item)| item)
    }
}
