//! The caller's side of a schedule: the items, and the closures that say something about them.
//!
//! The [`Policy`] knows an item only by its number, and asks about it through [`AnyItems`]. So it is not
//! generic, and a user's build does not compile it again for every stage.

pub(super) mod key_table;
pub(super) mod merge;
mod shortcut;
mod store;

use std::any::Any;
use std::time::Duration;

use self::key_table::KeyTable;
use self::merge::{Merge, Merged, Size};
use self::store::Store;
use super::id::Id;
use super::limits::{Column, Weights};
use super::policy::{AnyItems, Policy};
use crate::clock::Instant;
use crate::sync::Exclusive;

pub(super) type ItemFn<Item, T> = Exclusive<Box<dyn FnMut(&Item) -> T + Send>>;

pub(super) struct Items<Item> {
    pub(super) store: Store<Item>,
    pub(super) key_table: Option<Exclusive<Box<dyn KeyTable<Item> + Send>>>,
    pub(super) priority_of: Option<ItemFn<Item, i64>>,
    pub(super) is_stale: Option<ItemFn<Item, bool>>,
    pub(super) at_start: AtStart<Item>,
    pub(super) merge: Option<Exclusive<Box<dyn Merge<Item>>>>,
    /// One for each bound on the weight of a batch.
    pub(super) sizes: Vec<Exclusive<Box<dyn Size<Item>>>>,
    /// An empty batch to put the next value in, so that a value costs no allocation.
    pub(super) spare: Option<Item>,
    /// The clone of the item that is about to start, from `prepare_start` until `take_to_start`.
    new_clone: Option<Item>,
}

/// What is asked about an item for each try.
pub(super) struct AtStart<Item> {
    /// A limit that has none of these takes 1 for each item.
    pub(super) weighers: Vec<(Column, ItemFn<Item, usize>)>,
    pub(super) gap_of: Option<ItemFn<Item, Duration>>,
    /// A pointer, since only the options that keep clones know that items can be cloned.
    clone: Option<fn(&Item) -> Item>,
}

impl<Item> AtStart<Item> {
    #[inline]
    fn weigh(&mut self, item: &Item, row: Id, weights: &mut Weights) {
        for (column, weigher) in &mut self.weighers {
            weights.set(row, *column, weigher.get()(item));
        }
    }

    /// Gives its gap and its clone.
    #[inline]
    fn prepare_start(&mut self, item: &Item) -> (Duration, Option<Item>) {
        let gap = self.gap_of.as_mut().map_or(Duration::ZERO, |gap_of| gap_of.get()(item));
        (gap, self.clone.map(|clone| clone(item)))
    }
}

impl<Item> Default for Items<Item> {
    fn default() -> Self {
        Self {
            store: Store::new(),
            key_table: None,
            priority_of: None,
            is_stale: None,
            at_start: AtStart { weighers: Vec::new(), gap_of: None, clone: None },
            merge: None,
            sizes: Vec::new(),
            spare: None,
            new_clone: None,
        }
    }
}

impl<Item> Items<Item> {
    pub(super) fn keep_clones(&mut self, policy: &mut Policy)
    where
        Item: Clone,
    {
        self.at_start.clone = Some(Item::clone);
        (policy.options.keeps_clones, policy.is_bare) = (true, false);
    }

    pub(super) fn push(&mut self, item: Item, policy: &mut Policy) {
        policy.is_bare = false;
        if policy.waiting.has_timers() {
            // It arrives after what is due, and is not lost if a closure panics on that.
            policy.waiting.add_at(self.store.insert(item), Instant::now());
            while policy.catch_up(self) {}
        } else {
            self.arrive(item, policy);
        }
    }

    pub(super) fn push_at(&mut self, item: Item, at: Instant, policy: &mut Policy) {
        if at <= Instant::now() {
            return self.push(item, policy);
        }
        policy.is_bare = false;
        policy.waiting.add_at(self.store.insert(item), at);
    }

    /// Gives an item its position, or merges it. Returns whether an item that is still open has absorbed it.
    #[inline(never)]
    pub(super) fn arrive(&mut self, item: Item, policy: &mut Policy) -> bool {
        let (mut priority, mut key) = (0, None);
        // After a trigger no new item starts, so no closure is asked about it.
        if !policy.is_ending() {
            if let Some(priority_of) = &mut self.priority_of {
                priority = priority_of.get()(&item);
            }
            key = self.key_of(&item, policy);
        }
        if policy.is_merging() {
            return self.merge_or_add(item, priority, key, policy);
        }
        policy.add(self.store.insert(item), priority, key, None);
        false
    }

    #[inline]
    fn merge_or_add(
        &mut self,
        mut item: Item,
        priority: i64,
        key: Option<Id>,
        policy: &mut Policy,
    ) -> bool {
        let (Some(merging), Some(merge)) = (&mut policy.merging, &mut self.merge) else {
            unreachable!("the two are set together")
        };
        for (index, size) in self.sizes.iter_mut().enumerate() {
            merging.items.weigh_arrival(index, size.get().of(&item));
        }
        if let Some(open) = merging.items.begin_merge(key, priority) {
            match merge.get().merge(&mut self.store[open], item, &mut self.spare) {
                Merged::Absorbed { is_full } => return policy.absorbed(key, open, is_full),
                Merged::Refused(refused) => item = refused,
            }
            policy.weigh_again(key);
        }
        let is_full = merge.get().is_full(&item);
        policy.add_to_fill(self.store.insert(item), priority, key, is_full);
        false
    }

    #[inline]
    fn key_of(&mut self, item: &Item, policy: &mut Policy) -> Option<Id> {
        self.key_table.as_mut().map(|table| table.get().id_of(item, &mut policy.waiting))
    }

    /// Takes out an item that the policy has admitted. Its clone, if there is one, gets its number.
    #[inline]
    pub(super) fn take_to_start(&mut self, id: Id) -> Item {
        match self.new_clone.take() {
            Some(clone) => std::mem::replace(&mut self.store[id], clone),
            None => self.store.remove(id),
        }
    }

    pub(super) fn take_out(&mut self, ids: Vec<Id>, policy: &mut Policy) -> Vec<Item> {
        let items = ids.into_iter().map(|id| self.store.remove(id)).collect();
        let end = self.store.shrink();
        policy.merging.iter_mut().for_each(|merging| merging.items.shrink_to(end));
        items
    }
}

impl<Item> AnyItems for Items<Item> {
    fn come_due(&mut self, id: Id, policy: &mut Policy) {
        let item = self.store.remove(id);
        self.arrive(item, policy);
    }

    fn is_stale(&mut self, id: Id) -> bool {
        self.is_stale.as_mut().is_some_and(|is_stale| is_stale.get()(&self.store[id]))
    }

    fn weigh(&mut self, id: Id, row: Id, weights: &mut Weights) {
        self.at_start.weigh(&self.store[id], row, weights);
    }

    fn prepare_start(&mut self, id: Id) -> Duration {
        let gap;
        (gap, self.new_clone) = self.at_start.prepare_start(&self.store[id]);
        gap
    }

    fn drop_item(&mut self, id: Id) {
        self.store.remove(id);
    }

    fn key(&mut self, key: Id) -> &dyn Any {
        self.key_table.as_mut().expect("only a table gives out keys").get().key(key)
    }

    fn forget_key(&mut self, key: Id) {
        if let Some(table) = &mut self.key_table {
            table.get().forget(key);
        }
    }
}
