//! Gives each key a small number for as long as it is in use, and hides the keys' type.
//!
//! Not a `HashMap`, which would hash a key again to remove it, and need a copy of it for that. Here
//! the caller's `Hash` and `Eq` run only before anything is changed, so their panic loses no key.

use std::hash::{BuildHasher, Hash, RandomState};

use super::slab::Slab;

pub(super) type KeyId = u32;

pub(super) trait Table<Item> {
    fn id_of(&mut self, item: &Item) -> KeyId;
    fn forget(&mut self, id: KeyId);
}

pub(super) struct TableOf<K, F> {
    key_of: F,
    /// Keys often come from outside, so the hash must be hard to predict.
    hasher: RandomState,
    /// The first entry of each chain. Their number is a power of two, and no less than that of the ids.
    chains: Vec<Option<KeyId>>,
    entries: Slab<Entry<K>>,
}

struct Entry<K> {
    key: K,
    hash: u32,
    next: Option<KeyId>,
}

impl<K, F> TableOf<K, F> {
    pub(super) fn new(key_of: F) -> Self {
        Self { key_of, hasher: RandomState::new(), chains: vec![None; 16], entries: Slab::new() }
    }

    #[inline]
    fn chain(&mut self, hash: u32) -> &mut Option<KeyId> {
        let last = self.chains.len() - 1;
        &mut self.chains[hash as usize & last]
    }

    /// A slab gives a new id only when all below it are in use.
    #[cold]
    fn grow(&mut self, last: KeyId) {
        self.chains = vec![None; 2 * self.chains.len()];
        for id in 0..=last {
            let hash = self.entries.get(id).hash;
            self.entries.get(id).next = self.chain(hash).replace(id);
        }
    }
}

impl<Item, K: Hash + Eq, F: FnMut(&Item) -> K> Table<Item> for TableOf<K, F> {
    fn id_of(&mut self, item: &Item) -> KeyId {
        let key = (self.key_of)(item);
        let hash = self.hasher.hash_one(&key) as u32;
        let first = *self.chain(hash);
        let mut next = first;
        while let Some(id) = next {
            let entry = self.entries.get(id);
            if entry.hash == hash && entry.key == key {
                return id;
            }
            next = entry.next;
        }
        let id = self.entries.insert(Entry { key, hash, next: first });
        *self.chain(hash) = Some(id);
        if id as usize == self.chains.len() {
            self.grow(id);
        }
        id
    }

    fn forget(&mut self, id: KeyId) {
        let Entry { key: _key, hash, next } = self.entries.remove(id);
        let mut link = self.chain(hash);
        while let Some(earlier) = link.filter(|&other| other != id) {
            link = &mut self.entries.get(earlier).next;
        }
        *link = next;
    }
}

#[cfg(test)]
mod tests {
    use super::{Table, TableOf};

    /// From outside, long chains would show only as time.
    #[test]
    fn there_are_as_many_chains_as_keys_and_each_key_keeps_its_id() {
        let mut table = TableOf::new(|item: &u32| *item);
        for _ in 0..2 {
            assert!((0..1000).all(|item| table.id_of(&item) == item));
        }
        assert_eq!(table.chains.len(), 1024);
    }
}
