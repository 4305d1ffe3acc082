//! What each key allows, and the items that are parked behind it.
//!
//! # Invariants
//!
//! 1. If a key is ready and has waiting items, the first of them in its own order is not parked.
//!    So each change that leaves a key ready lets its first parked item out. One that is let out too
//!    early, or overtaken, is parked again when it comes up.
//! 2. A key is known only while an item of it waits or runs, or its gap lasts.
//! 3. The caller's code (the closures, `Hash`, `Eq`, `Drop`) runs only while all of this is in order,
//!    so its panic loses at most the item that is arriving.

use super::entry::{Entry, Parked};
use super::heap::Heap;
use super::key_table::Table;
use crate::schedule::id::Id;
use crate::sync::Exclusive;

/// Room for parked items that a forgotten key leaves to the next key with its number.
const KEPT_ROOM: usize = 4;

pub(super) struct Keys<Item> {
    table: Exclusive<Box<dyn Table<Item> + Send>>,
    /// By id.
    keys: Vec<Key<Item>>,
    /// How many keys are busy and have a waiting item.
    holding: usize,
}

pub(super) struct Key<Item> {
    parked: Heap<Parked<Item>>,
    /// The priority of an item that was let out and has not started, or else `i64::MIN`. A newer item
    /// that does not beat it can be parked at once. An item that has that very priority passes for none,
    /// which only lets another out too early.
    let_out: i64,
    limit: u32,
    running: u32,
    /// Parked or not.
    waiting: u32,
    /// Those of them that have been tried.
    retries: u32,
    /// Delays of retries that are not yet over.
    back_offs: u32,
    is_in_gap: bool,
}

/// What can happen to a key, apart from an arrival.
#[derive(Clone, Copy)]
pub(super) enum Event {
    Start {
        is_retry: bool,
        begins_gap: bool,
    },
    Finish,
    /// A running job's item waits again.
    BackOff,
    EndOfGap,
    EndOfBackOff,
}

impl<Item> Key<Item> {
    fn new() -> Self {
        Self {
            parked: Heap::new(),
            let_out: i64::MIN,
            limit: 0,
            running: 0,
            waiting: 0,
            retries: 0,
            back_offs: 0,
            is_in_gap: false,
        }
    }

    #[inline]
    fn is_busy(&self) -> bool {
        self.running >= self.limit || self.is_in_gap
    }

    #[inline]
    fn is_ready(&self) -> bool {
        !self.is_busy() && self.back_offs == 0
    }

    #[inline]
    fn is_holding(&self) -> bool {
        self.waiting > 0 && self.is_busy()
    }

    #[inline]
    fn apply(&mut self, event: Event) {
        match event {
            Event::Start { is_retry, begins_gap } => {
                (self.waiting, self.running) = (self.waiting - 1, self.running + 1);
                self.retries -= u32::from(is_retry);
                (self.let_out, self.is_in_gap) = (i64::MIN, begins_gap);
            }
            Event::Finish => self.running -= 1,
            Event::BackOff => {
                (self.waiting, self.running) = (self.waiting + 1, self.running - 1);
                (self.retries, self.back_offs) = (self.retries + 1, self.back_offs + 1);
            }
            Event::EndOfGap => self.is_in_gap = false,
            Event::EndOfBackOff => self.back_offs -= 1,
        }
    }
}

impl<Item> Keys<Item> {
    pub(super) fn new(table: impl Table<Item> + Send + 'static) -> Self {
        Self { table: Exclusive::new(Box::new(table)), keys: Vec::new(), holding: 0 }
    }

    /// Whether an item waits for a running job of its key, or for a gap.
    #[inline]
    pub(super) fn is_any_holding(&self) -> bool {
        self.holding > 0
    }

    /// Counts `item` as waiting under its key.
    #[inline]
    pub(super) fn enrol(&mut self, item: &Item) -> Id {
        let (id, limit) = self.table.get().id_of(item);
        if let Some(limit) = limit {
            if id.index() >= self.keys.len() {
                self.keys.resize_with(id.index() + 1, Key::new);
            }
            self.keys[id.index()].limit = limit.try_into().unwrap_or(u32::MAX);
        }
        let key = &mut self.keys[id.index()];
        self.holding += usize::from(key.waiting == 0 && key.is_busy());
        key.waiting += 1;
        id
    }

    pub(super) fn enrol_running(&mut self, item: &Item) -> Id {
        let id = self.enrol(item);
        self.note(id, Event::Start { is_retry: false, begins_gap: false });
        id
    }

    /// Whether an item that has just been enrolled could go before the others of its key.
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
    pub(super) fn allows(&self, id: Id, entry: &Entry<Item>) -> bool {
        let key = &self.keys[id.index()];
        key.is_ready() && (key.retries == 0 || entry.is_retry())
    }

    #[inline]
    pub(super) fn park(&mut self, id: Id, entry: Entry<Item>) {
        self.keys[id.index()].parked.push(Parked(entry));
    }

    /// Gives the item that this lets out.
    #[inline]
    pub(super) fn note(&mut self, id: Id, event: Event) -> Option<Entry<Item>> {
        let key = &mut self.keys[id.index()];
        self.holding -= usize::from(key.is_holding());
        key.apply(event);
        self.holding += usize::from(key.is_holding());
        if key.waiting == 0 && key.running == 0 && !key.is_in_gap {
            key.parked.shrink_to(KEPT_ROOM);
            self.table.get().forget(id);
            return None;
        }
        let Parked(entry) = key.is_ready().then(|| key.parked.pop())??;
        key.let_out = entry.priority;
        Some(entry)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Entry<Item>> {
        self.keys.iter().flat_map(|key| key.parked.iter()).map(|parked| &parked.0)
    }

    pub(super) fn drain(&mut self) -> impl Iterator<Item = Entry<Item>> {
        self.keys.iter_mut().flat_map(|key| key.parked.drain()).map(|parked| parked.0)
    }
}
