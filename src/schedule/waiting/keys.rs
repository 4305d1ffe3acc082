//! What each key allows, and the items that are parked behind it. It knows a key only by its number.
//!
//! # Invariants
//!
//! 1. If a key is ready and has waiting items, the first of them in its own order is not parked.
//!    So each change that leaves a key ready lets its first parked item out. One that is let out too
//!    early, or overtaken, is parked again when it comes up.
//! 2. A key is known only while an item of it waits or runs, or its gap or back-off lasts.

use super::entry::Entry;
use super::queue::Queue;
use crate::schedule::id::Id;

#[derive(Default)]
pub(super) struct Keys {
    /// By id.
    keys: Vec<Key>,
    /// Empty queues, for the next keys that need one.
    #[expect(clippy::vec_box, reason = "they move to keys as boxes")]
    spare: Vec<Box<Queue<true>>>,
    /// How many keys are busy and have a waiting item.
    holding: usize,
}

struct Key {
    /// Many keys never need one.
    parked: Option<Box<Queue<true>>>,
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
    /// It waits for a shared limit of its own.
    is_blocked: bool,
    /// What it waits for there is a time.
    is_blocked_by_time: bool,
}

/// What can happen to a key, apart from an arrival.
#[derive(Clone, Copy)]
pub(super) enum Event {
    Start {
        is_retry: bool,
        begins_gap: bool,
    },
    Finish,
    Withdrawal {
        is_retry: bool,
    },
    /// A running job's item waits again.
    BackOff,
    Block {
        by_time: bool,
    },
    Unblock,
    EndOfGap,
    EndOfBackOff,
}

/// What is left of a key after an event.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::schedule) enum KeyIs {
    InUse,
    /// No item of it waits or runs, but its gap or back-off lasts.
    Paused,
    /// Its number is free for another.
    Gone,
}

impl Key {
    fn new() -> Self {
        Self {
            parked: None,
            let_out: i64::MIN,
            limit: 0,
            running: 0,
            waiting: 0,
            retries: 0,
            back_offs: 0,
            is_in_gap: false,
            is_blocked: false,
            is_blocked_by_time: false,
        }
    }

    #[inline]
    fn is_busy(&self) -> bool {
        self.running >= self.limit || self.is_in_gap || self.is_blocked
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
            Event::Withdrawal { is_retry } => {
                (self.waiting, self.let_out) = (self.waiting - 1, i64::MIN);
                self.retries -= u32::from(is_retry);
            }
            Event::Finish => self.running -= 1,
            Event::BackOff => {
                (self.waiting, self.running) = (self.waiting + 1, self.running - 1);
                (self.retries, self.back_offs) = (self.retries + 1, self.back_offs + 1);
            }
            Event::Block { by_time } => {
                (self.is_blocked, self.is_blocked_by_time) = (true, by_time)
            }
            Event::Unblock => (self.is_blocked, self.is_blocked_by_time) = (false, false),
            Event::EndOfGap => self.is_in_gap = false,
            Event::EndOfBackOff => self.back_offs -= 1,
        }
    }

    #[inline]
    fn state(&self) -> KeyIs {
        if self.waiting > 0 || self.running > 0 {
            KeyIs::InUse
        } else if self.is_in_gap || self.back_offs > 0 {
            KeyIs::Paused
        } else {
            KeyIs::Gone
        }
    }

    #[inline]
    fn let_first_out(&mut self) -> Option<Entry> {
        let parked = self.parked.as_mut()?;
        let entry = parked.pop()?;
        parked.shrink();
        self.let_out = entry.priority;
        Some(entry)
    }
}

impl Keys {
    /// Whether an item waits for a running job of its key, for its gap, or for its limits.
    #[inline]
    pub(super) fn is_any_holding(&self) -> bool {
        self.holding > 0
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
        let key = &mut self.keys[id.index()];
        self.holding += usize::from(key.waiting == 0 && key.is_busy());
        key.waiting += 1;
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
        self.holding -= usize::from(key.is_holding());
        key.apply(event);
        self.holding += usize::from(key.is_holding());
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
