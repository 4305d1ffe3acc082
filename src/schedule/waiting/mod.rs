//! Where items wait, and which of them is next.
//!
//! # Invariants
//!
//! 1. A waiting item is in `queue`, parked in `keys`, or not yet due in `timers`.
//! 2. The item that is *next* is the first in `queue` that its key allows.
//! 3. An item that is due gets its position before any later pull or push. Until then nobody could
//!    tell, so it gets it no sooner.
//! 4. The clock is read only if something is on the agenda, or is to be put there.

mod entry;
mod heap;
mod key_table;
mod keys;
mod queue;
mod timers;

use std::hash::Hash;
use std::task::Waker;
use std::time::Duration;

use slab::Slab;

pub(super) use self::entry::Entry;
use self::key_table::TableOf;
use self::keys::{Event, Keys};
use self::queue::Queue;
use self::timers::Timers;
use super::ItemFn;
use super::by_slot::BySlot;
use super::id::Id;
use crate::clock::{self, Instant};
use crate::monitor::Bottleneck;

/// Things that are due and are dealt with in one go, so that a turn does a bounded amount of work.
const DUE_AT_ONCE: usize = 64;

pub(super) struct Waiting<Item> {
    queue: Queue<Item>,
    /// Made by a limit per key, or else by the first retry.
    keys: Option<Keys<Item>>,
    timers: Timers<Item>,
    len: usize,
    /// Whether arrivals get a key.
    is_keyed: bool,
    pub(super) priority_of: Option<ItemFn<Item, i64>>,
    pub(super) gap_of: Option<ItemFn<Item, Duration>>,
    /// The gap of the job that is being started.
    gap: Option<(Id, Duration)>,
    /// The key of each running job.
    running: BySlot<Id>,
    /// The position of the next arrival.
    pub(super) arrivals: u64,
}

impl<Item> Waiting<Item> {
    pub(super) fn new() -> Self {
        Self {
            queue: Queue::new(),
            keys: None,
            timers: Timers::new(),
            len: 0,
            is_keyed: false,
            priority_of: None,
            gap_of: None,
            gap: None,
            running: BySlot::default(),
            arrivals: 0,
        }
    }

    pub(super) fn is_keyed(&self) -> bool {
        self.is_keyed
    }

    pub(super) fn set_keys<K: Hash + Eq + Send + 'static>(
        &mut self,
        key_of: impl FnMut(&Item) -> K + Send + 'static,
        limit_of: impl FnMut(&K) -> usize + Send + 'static,
    ) {
        (self.keys, self.is_keyed) = (Some(Keys::new(TableOf::new(key_of, limit_of))), true);
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(super) fn next_position(&mut self) -> u64 {
        self.arrivals += 1;
        self.arrivals - 1
    }

    /// Gives an item its position. Unless it has to wait for its key, it comes back, to start or to be kept.
    #[inline]
    pub(super) fn arrive(&mut self, item: Item) -> Option<Entry<Item>> {
        let priority = self.priority_of.as_mut().map_or(0, |priority_of| priority_of.get()(&item));
        let keys = self.keys.as_mut().filter(|_| self.is_keyed);
        let keyed = keys.map(|keys| (keys.enrol(&item), keys));
        let key = keyed.as_ref().map(|&(key, _)| key);
        let entry = Entry { priority, ..Entry::new(item, self.arrivals, key) };
        self.arrivals += 1;
        if let Some((key, keys)) = keyed {
            if !keys.lets_out(key, priority) {
                keys.park(key, entry);
                self.len += 1;
                return None;
            }
        }
        Some(entry)
    }

    /// Like [`Self::arrive`], for an item that cannot start just now.
    #[inline]
    pub(super) fn add(&mut self, item: Item) {
        if let Some(entry) = self.arrive(item) {
            self.queue.push_newest(entry);
            self.len += 1;
        }
    }

    pub(super) fn add_at(&mut self, item: Item, at: Instant) {
        self.timers.add_arrival(at, item);
        self.len += 1;
    }

    /// No later arrival will start, so no closure is asked about them.
    pub(super) fn close(&mut self) {
        self.timers.clear_alarm();
        (self.is_keyed, self.priority_of) = (false, None);
    }

    /// Deals with some of what is due. Returns whether there may be more.
    #[inline]
    pub(super) fn catch_up(&mut self) -> bool {
        !self.timers.is_empty() && self.catch_up_to(Instant::now())
    }

    #[inline(never)]
    fn catch_up_to(&mut self, now: Instant) -> bool {
        for _ in 0..DUE_AT_ONCE {
            if let Some((key, event)) = self.timers.due_event(now) {
                self.note(key, event);
            } else if let Some(item) = self.timers.due_arrival(now) {
                self.len -= 1;
                self.add(item);
            } else {
                return false;
            }
        }
        true
    }

    #[inline]
    pub(super) fn set_alarm(&mut self, waker: &Waker) {
        self.timers.set_alarm(waker);
    }

    /// Takes out the item that is next, to start or to be put back.
    #[inline]
    pub(super) fn take_next(&mut self) -> Option<Entry<Item>> {
        while self.len > 0 {
            let entry = self.queue.pop()?;
            match self.keys.as_mut().zip(entry.key) {
                Some((keys, key)) if !keys.allows(key, &entry) => keys.park(key, entry),
                _ => {
                    self.len -= 1;
                    return Some(entry);
                }
            }
        }
        None
    }

    #[inline]
    pub(super) fn put_back(&mut self, entry: Entry<Item>) {
        self.queue.push(entry);
        self.len += 1;
    }

    /// Why none of the waiting items is next, if there are any.
    #[inline]
    pub(super) fn obstacle(&self) -> Option<Bottleneck> {
        if self.keys.as_ref().is_some_and(Keys::is_any_holding) {
            return Some(Bottleneck::Keys);
        }
        (self.len() > 0).then_some(Bottleneck::Time)
    }

    #[inline]
    pub(super) fn start(&mut self, slot: usize, entry: &Entry<Item>) {
        let Some(key) = entry.key else { return };
        let gap = self.gap_of.as_mut().map(|gap_of| gap_of.get()(&entry.item));
        self.gap = gap.filter(|gap| !gap.is_zero()).map(|gap| (key, gap));
        self.running.set(slot, key);
        self.note(key, Event::Start { is_retry: entry.is_retry(), begins_gap: self.gap.is_some() });
    }

    /// A gap counts from the end of the job's first poll, which is when a request has surely begun.
    #[inline]
    pub(super) fn begin_gap(&mut self) {
        if let Some((key, gap)) = self.gap {
            self.gap = None;
            self.timers.add_event(clock::after(Instant::now(), gap), key, Event::EndOfGap);
        }
    }

    #[inline]
    pub(super) fn finished(&mut self, slot: usize) {
        if let Some(key) = self.running.take(slot) {
            self.note(key, Event::Finish);
        }
    }

    /// The item of the job in `slot` waits again, and nothing of its key starts for `delay`. An item
    /// that has no key gets one to itself, so that there is one way to back off.
    pub(super) fn back_off(&mut self, slot: usize, mut entry: Entry<Item>, delay: Duration) {
        let keys = self.keys.get_or_insert_with(|| Keys::new(Slab::new()));
        let key = self.running.take(slot).unwrap_or_else(|| keys.enrol_running(&entry.item));
        entry.key = Some(key);
        keys.park(key, entry);
        self.len += 1;
        keys.note(key, Event::BackOff);
        self.timers.add_event(clock::after(Instant::now(), delay), key, Event::EndOfBackOff);
    }

    #[inline]
    fn note(&mut self, key: Id, event: Event) {
        if let Some(entry) = self.keys.as_mut().and_then(|keys| keys.note(key, event)) {
            self.queue.push(entry);
        }
    }

    /// In no order.
    pub(super) fn positions(&self) -> impl Iterator<Item = u64> {
        let parked = self.keys.iter().flat_map(Keys::iter).map(|entry| entry.position);
        self.queue.positions().chain(parked)
    }

    /// In source order, and then by due time.
    pub(super) fn take_all(&mut self) -> Vec<Item> {
        self.len = 0;
        let parked = self.keys.iter_mut().flat_map(Keys::drain);
        let mut all = Vec::from_iter(std::iter::from_fn(|| self.queue.pop()).chain(parked));
        all.sort_unstable_by_key(|entry| entry.position);
        all.into_iter().map(|entry| entry.item).chain(self.timers.drain_arrivals()).collect()
    }
}
