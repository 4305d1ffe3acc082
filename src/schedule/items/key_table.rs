//! Gives each key a small number for as long as it is known, and hides the keys' type.
//!
//! Not a `HashMap`, which would hash a key again to remove it, and need a copy of it for that. Here
//! the caller's `Hash` and `Eq` run only before anything is changed, so their panic loses no key.

use std::any::{Any, TypeId, type_name};
use std::hash::{BuildHasher, Hash, RandomState};

use hashbrown::HashTable;
use slab::Slab;

use crate::schedule::id::Id;
use crate::schedule::waiting::Waiting;

pub(in crate::schedule) trait KeyTable<Item> {
    /// Tells `waiting` of a key that is new.
    fn id_of(&mut self, item: &Item, waiting: &mut Waiting) -> Id;
    fn forget(&mut self, id: Id);
    fn key(&self, id: Id) -> &dyn Any;
    fn key_type(&self) -> (TypeId, &'static str);
}

pub(in crate::schedule) struct TableOf<K, F, L> {
    key_of: F,
    limit_of: L,
    /// Keys often come from outside, so the hash must be hard to predict.
    hasher: RandomState,
    ids: HashTable<Id>,
    /// Each with its hash.
    keys: Slab<(K, u64)>,
    most: usize,
}

impl<K, F, L> TableOf<K, F, L> {
    pub(in crate::schedule) fn new(key_of: F, limit_of: L) -> Self {
        let (ids, keys) = (HashTable::new(), Slab::new());
        Self { key_of, limit_of, hasher: RandomState::new(), ids, keys, most: 0 }
    }
}

impl<Item, K, F, L> KeyTable<Item> for TableOf<K, F, L>
where
    K: Hash + Eq + 'static,
    F: FnMut(&Item) -> K,
    L: FnMut(&K) -> usize,
{
    fn id_of(&mut self, item: &Item, waiting: &mut Waiting) -> Id {
        let key = (self.key_of)(item);
        let hash = self.hasher.hash_one(&key);
        if let Some(&id) = self.ids.find(hash, |id| self.keys[id.index()].0 == key) {
            return id;
        }
        let limit = (self.limit_of)(&key);
        assert!(
            limit > 0,
            "the closure of `limit_per_key_with` gave a limit of 0, so no job of this key could \
             ever run: return at least 1, or filter the key's items out of the source"
        );
        let id = Id::new(self.keys.insert((key, hash)));
        let hash_of = |id: &Id| self.keys[id.index()].1;
        self.ids.insert_unique(hash, id, hash_of);
        if self.keys.len() > self.most {
            // A table that is under half full clears out removed entries in place, and does not grow.
            self.most = self.keys.len();
            self.ids.reserve(self.most + 2, hash_of);
        }
        waiting.add_key(id, limit);
        id
    }

    fn key(&self, id: Id) -> &dyn Any {
        &self.keys[id.index()].0
    }

    fn key_type(&self) -> (TypeId, &'static str) {
        (TypeId::of::<K>(), type_name::<K>())
    }

    fn forget(&mut self, id: Id) {
        let (_key, hash) = self.keys.remove(id.index());
        _ = self.ids.find_entry(hash, |&other| other == id).map(|entry| entry.remove());
    }
}
