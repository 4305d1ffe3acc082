//! The items themselves, each under a number.

use std::ops::{Index, IndexMut};

use slab::Slab;

use crate::schedule::id::Id;

/// Room that is kept when the last item has gone.
const KEPT_ROOM: usize = 256;

pub(in crate::schedule) struct Store<Item>(Slab<Item>);

impl<Item> Store<Item> {
    pub(in crate::schedule) fn new() -> Self {
        Self(Slab::new())
    }

    #[inline(never)]
    pub(in crate::schedule) fn insert(&mut self, item: Item) -> Id {
        Id::new(self.0.insert(item))
    }

    #[inline]
    pub(in crate::schedule) fn remove(&mut self, id: Id) -> Item {
        let item = self.0.remove(id.index());
        if self.0.capacity() > KEPT_ROOM && self.0.is_empty() {
            self.0 = Slab::new();
        }
        item
    }

    /// Gives back the room of many items that have gone at once. No item has a number from the result on.
    pub(in crate::schedule) fn shrink(&mut self) -> usize {
        if self.0.capacity() > KEPT_ROOM.max(4 * self.0.len()) {
            self.0.shrink_to_fit();
        }
        self.0.capacity()
    }
}

impl<Item> Index<Id> for Store<Item> {
    type Output = Item;

    #[inline]
    fn index(&self, id: Id) -> &Item {
        &self.0[id.index()]
    }
}

impl<Item> IndexMut<Id> for Store<Item> {
    #[inline]
    fn index_mut(&mut self, id: Id) -> &mut Item {
        &mut self.0[id.index()]
    }
}
