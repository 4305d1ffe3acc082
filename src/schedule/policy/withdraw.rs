//! Items that leave without a job: because they are stale, because the consumer asks, or with the window.

use super::{Admitted, AnyItems, Policy};
use crate::schedule::id::Id;
use crate::schedule::waiting::{Entry, KeyIs};

impl Policy {
    /// Drops the item that is next. The window stays in line, and the next offer decides for what.
    #[inline(never)]
    pub(super) fn skip(&mut self, next: Entry, items: &mut dyn AnyItems) -> Admitted {
        self.waiting.take_next();
        self.withdrawn += 1;
        let key = self.forget(&next);
        items.drop_item(next.item);
        if let Some((key, state)) = key {
            self.tidy_key(key, state, items);
        }
        Admitted::Withdrawn { position: next.position }
    }

    /// Takes out the `picked` items, and gives them in order. `pass` is told the position of each.
    pub(in crate::schedule) fn withdraw(
        &mut self,
        picked: &[Id],
        pass: &mut dyn FnMut(u64),
        items: &mut dyn AnyItems,
    ) -> Vec<Id> {
        let Some(last) = picked.iter().map(|id| id.index()).max() else { return Vec::new() };
        let mut is_picked = vec![false; last + 1];
        picked.iter().for_each(|id| is_picked[id.index()] = true);
        let (mut entries, not_due) =
            self.waiting.take_if(|id| is_picked.get(id.index()) == Some(&true));
        self.withdrawn += picked.len() as u64;
        // The next offer stands in line again, and sets the timer, for what is left.
        self.leave_lines();
        self.waiting.clear_alarm();
        entries.sort_unstable_by_key(|entry| entry.position);
        entries.iter().for_each(|entry| pass(entry.position));
        let keys = Vec::from_iter(entries.iter().filter_map(|entry| self.forget(entry)));
        keys.into_iter().for_each(|(key, state)| self.tidy_key(key, state, items));
        entries.into_iter().map(|entry| entry.item).chain(not_due).collect()
    }

    /// Follows the taking out of a waiting item that will not start. Gives its key.
    fn forget(&mut self, entry: &Entry) -> Option<(Id, KeyIs)> {
        if let Some(limits) = &mut self.limits {
            limits.withdrawn(entry.weights, self.is_ordered.then_some(entry.position));
        }
        if let Some(gaps) = &mut self.ending {
            gaps.withdrawn(entry.position);
        }
        if let Some(merging) = &mut self.merging {
            merging.items.remove(entry);
        }
        self.try_key_again(entry.key);
        self.waiting.withdrawn(entry)
    }

    /// Takes out the waiting items of a window that is about to be dropped, and gives them in order.
    /// With `has_rest`, those that have started and are not done are among them.
    pub(in crate::schedule) fn take_all(&mut self, has_rest: bool) -> Vec<Id> {
        let (mut entries, not_due) = self.waiting.take_if(|_| true);
        if has_rest {
            entries.extend(self.clones.not_done());
        }
        entries.sort_unstable_by_key(|entry| entry.position);
        entries.into_iter().map(|entry| entry.item).chain(not_due).collect()
    }
}
