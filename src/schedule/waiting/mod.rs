//! Where items wait, and which of them is next. It knows an item only by its [`Entry`].
//!
//! # Invariants
//!
//! 1. A waiting item is `first`, in `queue`, parked in `keys`, or in `timers`.
//! 2. `first` goes before all of `queue`. The item that is *next* is the first of those that its key allows.
//! 3. An item that is due gets its position before any later pull or push. Until then nobody could
//!    tell, so it gets it no sooner.
//! 4. The clock is read only if something is in `timers`, or is to be put there.

mod due;
mod entry;
mod heap;
mod key;
mod keys;
mod queue;
mod running;
mod taking;
mod timers;

use std::time::Duration;

pub(super) use self::due::Due;
pub(super) use self::entry::Entry;
use self::key::Event;
pub(super) use self::key::KeyIs;
use self::keys::Keys;
use self::queue::Queue;
use self::timers::Timers;
use super::by_slot::BySlot;
use super::id::Id;
use crate::monitor::Bottleneck;

#[derive(Default)]
pub(super) struct Waiting {
    /// Apart from `queue`, so that the item that is next can be tried again and again where it is.
    first: Option<Entry>,
    queue: Queue<false>,
    keys: Keys,
    timers: Timers,
    len: usize,
    /// The gap of the job that is being started.
    gap: Option<(Id, Duration)>,
    /// The key of each running job.
    running: BySlot<Id>,
    /// The position of the next arrival.
    pub(super) arrivals: u64,
}

impl Waiting {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(super) fn next_position(&mut self) -> u64 {
        self.arrivals += 1;
        self.arrivals - 1
    }

    #[inline]
    pub(super) fn add_key(&mut self, key: Id, limit: usize) {
        self.keys.add(key, limit);
    }

    /// Gives an item its position. The entry must go to [`Self::queue_newest`] or [`Self::linger`].
    #[inline]
    pub(super) fn add(&mut self, item: Id, priority: i64, key: Option<Id>) -> Entry {
        self.len += 1;
        if let Some(key) = key {
            self.keys.count_arrival(key);
        }
        Entry { priority, ..Entry::new(item, self.next_position(), key) }
    }

    /// For the newest item of its key.
    #[inline]
    pub(super) fn queue_newest(&mut self, entry: Entry) {
        match entry.key {
            Some(key) if !self.keys.lets_out(key, entry.priority) => self.keys.park(key, entry),
            _ => self.enqueue(entry),
        }
    }

    #[inline]
    fn enqueue(&mut self, entry: Entry) {
        if self.first.is_none() && self.queue.is_empty() {
            self.first = Some(entry);
        } else {
            self.enqueue_among_others(entry);
        }
    }

    fn enqueue_among_others(&mut self, entry: Entry) {
        match &mut self.first {
            Some(first) if Queue::<false>::goes_before(entry, *first) => {
                self.queue.push(std::mem::replace(first, entry));
            }
            _ => self.queue.push(entry),
        }
    }

    /// Whether no item waits, and nothing will come due.
    #[inline]
    pub(super) fn is_idle(&self) -> bool {
        self.len == 0 && self.timers.of_keys.is_empty()
    }

    /// The item that is next. It goes on waiting.
    #[inline]
    pub(super) fn next(&mut self) -> Option<Entry> {
        if self.len > 0 && !self.first.as_ref().is_some_and(|first| self.may_start(first)) {
            self.find_next();
        }
        self.first
    }

    /// What [`Self::next`] has just given, or else an arrival that is next.
    #[inline]
    pub(super) fn first(&mut self) -> Option<&mut Entry> {
        self.first.as_mut()
    }

    #[inline]
    fn may_start(&self, entry: &Entry) -> bool {
        entry.key.is_none_or(|key| self.keys.allows(key, entry))
    }

    fn find_next(&mut self) {
        while let Some(entry) = self.first.take().or_else(|| self.queue.pop()) {
            match entry.key {
                Some(key) if !self.may_start(&entry) => self.keys.park(key, entry),
                _ => return self.first = Some(entry),
            }
        }
    }

    /// The item that is next waits for a limit of its key, and so is next no longer.
    pub(super) fn block_next(&mut self, by_time: bool) {
        if let Some(entry @ Entry { key: Some(key), .. }) = self.first.take() {
            self.keys.park(key, entry);
            self.note(key, Event::Block { by_time });
        }
    }

    pub(super) fn unblock(&mut self, key: Id) {
        self.note(key, Event::Unblock);
    }

    pub(super) fn overtakes_blocked(&self, key: Option<Id>, priority: i64) -> bool {
        key.is_some_and(|key| self.keys.overtakes_blocked(key, priority))
    }

    /// Why none of the waiting items is next, if there are any.
    pub(super) fn obstacle(&mut self) -> Option<Bottleneck> {
        if self.keys.totals().behind_busy > 0 {
            return Some(Bottleneck::Keys);
        }
        (self.len() > 0).then_some(Bottleneck::Time)
    }

    /// The items that wait for a time, be it their own or their key's. Those that linger are left out.
    pub(super) fn paused(&mut self) -> usize {
        self.keys.totals().paused + self.timers.arrivals.len() + self.timers.retries.len()
    }

    /// Whether an arrival would be next, if no other item is.
    #[inline]
    pub(super) fn has_room_for(&self, key: Option<Id>) -> bool {
        key.is_none_or(|key| self.keys.is_ready(key))
    }

    #[inline]
    fn note(&mut self, key: Id, event: Event) -> KeyIs {
        let (state, let_out) = self.keys.note(key, event);
        if let Some(entry) = let_out {
            self.enqueue(entry);
        }
        state
    }

    /// Takes out the item that is next. Unless it starts, [`Self::withdrawn`] must follow.
    #[inline]
    pub(super) fn take_next(&mut self) {
        (self.first, self.len) = (None, self.len - 1);
    }
}
