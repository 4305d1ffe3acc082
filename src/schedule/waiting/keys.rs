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
    /// Only a monitor asks for these, so they are kept from when it first does.
    totals: Option<Totals>,
}

/// Waiting items, by what their keys are doing. One can be in both.
#[derive(Clone, Copy, Default)]
pub(super) struct Totals {
    /// Behind a running job, a gap or a limit of the key.
    pub(super) behind_busy: usize,
    /// Behind a gap, a back-off, or a pause or a rate of the key.
    pub(super) paused: usize,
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

/// What can happen to a key.
#[derive(Clone, Copy)]
pub(super) enum Event {
    Arrival,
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

    fn totals(&self) -> Totals {
        let is_paused = self.is_in_gap || self.back_offs > 0 || self.is_blocked_by_time;
        let waiting_if = |holds: bool| if holds { self.waiting as usize } else { 0 };
        Totals { behind_busy: waiting_if(self.is_busy()), paused: waiting_if(is_paused) }
    }

    #[inline]
    fn apply(&mut self, event: Event) {
        match event {
            Event::Arrival => self.waiting += 1,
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
    fn apply_and_count(&mut self, event: Event, totals: &mut Option<Totals>) {
        match totals {
            None => self.apply(event),
            Some(totals) => self.apply_counted(event, totals),
        }
    }

    #[cold]
    fn apply_counted(&mut self, event: Event, totals: &mut Totals) {
        let before = self.totals();
        self.apply(event);
        let after = self.totals();
        totals.behind_busy = totals.behind_busy - before.behind_busy + after.behind_busy;
        totals.paused = totals.paused - before.paused + after.paused;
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
