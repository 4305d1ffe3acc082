//! What each key allows, and the items that are parked behind it. It knows a key only by its number.
//!
//! # Invariants
//!
//! 1. If a key is ready and has waiting items, the first of them in its own order is not parked.
//!    So each change that leaves a key ready lets its first parked item out. One that is let out too
//!    early, or overtaken, is parked again when it comes up.
//! 2. A key is known only while an item of it waits or runs, or its gap or back-off lasts.

use super::entry::Entry;
use super::key::{Event, Key, KeyIs, Totals};
use super::queue::Queue;
use crate::schedule::id::Id;

#[derive(Default)]
pub(super) struct Keys {
    /// By id.
    keys: Vec<Key>,
    /// Empty queues, for the next keys that need one.
    #[expect(clippy::vec_box, reason = "they move to keys as boxes")]
    spare: Vec<Box<Queue<true>>>,
    /// Only a monitor asks for these, so they are kept from when it first does.
    totals: Option<Totals>,
}

impl Keys {
    pub(super) fn totals(&mut self) -> Totals {
        *self.totals.get_or_insert_with(|| {
            self.keys.iter().map(Key::totals).fold(Totals::default(), |sum, key| Totals {
                behind_busy: sum.behind_busy + key.behind_busy,
                paused: sum.paused + key.paused,
            })
        })
    }

    /// Whether an item of the key waits for the key's running jobs.
    pub(super) fn waits_for_its_jobs(&self, id: Id) -> bool {
        let key = &self.keys[id.index()];
        key.waiting > 0 && (key.running >= key.limit || key.is_blocked && !key.is_blocked_by_time)
    }

    #[inline]
    pub(super) fn add(&mut self, id: Id, limit: usize) {
        if id.index() >= self.keys.len() {
            self.keys.resize_with(id.index() + 1, Key::new);
        }
        self.keys[id.index()].limit = limit.try_into().unwrap_or(u32::MAX);
    }

    #[inline]
    pub(super) fn count_arrival(&mut self, id: Id) {
        self.keys[id.index()].apply_and_count(Event::Arrival, &mut self.totals);
    }

    /// Whether the key's newest item could go before its others.
    #[inline]
    pub(super) fn lets_out(&mut self, id: Id, priority: i64) -> bool {
        let key = &mut self.keys[id.index()];
        let is_first = key.let_out == i64::MIN || priority > key.let_out;
        let is_let_out = is_first && key.is_ready() && key.retries == 0;
        if is_let_out {
            key.let_out = priority;
        }
        is_let_out
    }

    #[inline]
    pub(super) fn is_ready(&self, id: Id) -> bool {
        self.keys[id.index()].is_ready()
    }

    /// The key has no waiting item, so it counts toward no total.
    #[inline]
    pub(super) fn start_arrival(&mut self, id: Id, begins_gap: bool) {
        let key = &mut self.keys[id.index()];
        (key.running, key.is_in_gap) = (key.running + 1, begins_gap);
    }

    /// Whether an arrival may go before the item that the key is blocked for.
    pub(super) fn overtakes_blocked(&self, id: Id, priority: i64) -> bool {
        let key = &self.keys[id.index()];
        key.is_blocked && priority > key.let_out
    }

    #[inline]
    pub(super) fn allows(&self, id: Id, entry: &Entry) -> bool {
        let key = &self.keys[id.index()];
        key.is_ready() && (key.retries == 0 || entry.is_retry())
    }

    pub(super) fn park(&mut self, id: Id, entry: Entry) {
        let spare = || self.spare.pop().unwrap_or_default();
        self.keys[id.index()].parked.get_or_insert_with(spare).push(entry);
    }

    /// Also gives the item that this lets out.
    #[inline]
    pub(super) fn note(&mut self, id: Id, event: Event) -> (KeyIs, Option<Entry>) {
        let key = &mut self.keys[id.index()];
        key.apply_and_count(event, &mut self.totals);
        if key.waiting == 0 {
            if let Some(queue) = key.parked.take() {
                self.spare.push(queue);
            }
            return (key.state(), None);
        }
        (KeyIs::InUse, if key.is_ready() { key.let_first_out() } else { None })
    }

    /// In no order.
    pub(super) fn parked(&self) -> impl Iterator<Item = Entry> {
        self.keys.iter().flat_map(|key| &key.parked).flat_map(|parked| parked.iter())
    }

    /// The caller must note each entry that it does not keep.
    pub(super) fn retain(&mut self, keeps: &mut dyn FnMut(Entry) -> bool) {
        self.keys
            .iter_mut()
            .flat_map(|key| &mut key.parked)
            .for_each(|parked| parked.retain(keeps));
    }
}
