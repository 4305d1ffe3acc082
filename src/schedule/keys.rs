//! The limit per key: which items are let through, and which wait behind their key.
//!
//! # Invariants
//!
//! 1. At most `limit` items of a key are let through and have not finished. The others wait in
//!    their key's list, in the order of their arrival.
//! 2. A key is known only while it has such an item.
//! 3. The caller's code (the closure, `Hash`, `Eq`, `Drop`) runs only while the lists are
//!    whole, so its panic loses at most the item that is arriving.

use std::hash::Hash;

use super::key_table::{KeyId, Table, TableOf};
use super::slab::Slab;
use crate::sync::Exclusive;

pub(super) struct Keys<Item> {
    limit: usize,
    table: Exclusive<Box<dyn Table<Item> + Send>>,
    /// By `KeyId`.
    lists: Vec<List>,
    /// The links of all lists, so that a key that comes and goes allocates nothing.
    held: Slab<Link<Item>>,
}

#[derive(Clone, Copy, Default)]
struct List {
    let_through: u32,
    /// The first link and the last.
    ends: Option<(u32, u32)>,
}

struct Link<Item> {
    position: u64,
    item: Item,
    next: Option<u32>,
}

impl<Item> Keys<Item> {
    pub(super) fn new<K: Hash + Eq + Send + 'static>(
        limit: usize,
        key_of: impl FnMut(&Item) -> K + Send + 'static,
    ) -> Self {
        let table = TableOf::new(key_of);
        Self { limit, table: Exclusive::new(Box::new(table)), lists: Vec::new(), held: Slab::new() }
    }

    /// Lets the item through if its key has room, and otherwise keeps it.
    #[inline]
    pub(super) fn arrive(&mut self, position: u64, item: Item) -> Option<(KeyId, Item)> {
        let key = self.table.get().id_of(&item);
        if key as usize >= self.lists.len() {
            self.lists.resize(key as usize + 1, List::default());
        }
        let list = &mut self.lists[key as usize];
        if (list.let_through as usize) < self.limit {
            list.let_through += 1;
            return Some((key, item));
        }
        let link = self.held.insert(Link { position, item, next: None });
        let first = list.ends.map_or(link, |(first, last)| {
            self.held.get(last).next = Some(link);
            first
        });
        list.ends = Some((first, link));
        None
    }

    /// A job of `key` has finished. Lets the key's next item through, with its position.
    #[inline]
    pub(super) fn finished(&mut self, key: KeyId) -> Option<(u64, Item)> {
        let list = &mut self.lists[key as usize];
        let Some((first, last)) = list.ends else {
            list.let_through -= 1;
            if list.let_through == 0 {
                self.table.get().forget(key);
            }
            return None;
        };
        let Link { position, item, next } = self.held.remove(first);
        list.ends = next.map(|next| (next, last));
        Some((position, item))
    }

    /// The items that wait behind their keys, in no order.
    pub(super) fn into_held(self) -> impl Iterator<Item = (u64, Item)> {
        self.held.into_values().map(|link| (link.position, link.item))
    }
}
