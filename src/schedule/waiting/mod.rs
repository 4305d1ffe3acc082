//! Where items wait, and which of them is next. It knows an item only by its [`Entry`].
//!
//! # Invariants
//!
//! 1. A waiting item is `first`, in `queue`, parked in `keys`, or in `timers`.
//! 2. `first` goes before all of `queue`. The item that is *next* is the first of those that its key allows.
//! 3. An item that is due gets its position before any later pull or push. Until then nobody could
//!    tell, so it gets it no sooner.
//! 4. The clock is read only if something is in `timers`, or is to be put there.

mod entry;
mod heap;
mod keys;
mod queue;
mod timers;

use std::task::Waker;
use std::time::Duration;

pub(super) use self::entry::Entry;
pub(super) use self::keys::KeyIs;
use self::keys::{Event, Keys};
use self::queue::Queue;
use self::timers::Timers;
use super::by_slot::BySlot;
use super::id::Id;
use crate::clock::{self, Instant};
use crate::monitor::Bottleneck;

#[derive(Default)]
pub(super) struct Waiting {
    /// Most items arrive here and start from here, and so never enter a container.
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

/// Something whose time has come.
pub(super) enum Due {
    /// It is no longer counted as waiting, and has yet to arrive.
    Arrival(Id),
    Retry,
    /// The item at this position has lingered for long enough.
    Lingered(u64),
    /// A gap or a back-off is over.
    Key(Id, KeyIs),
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

    /// `wait` is the same for all items.
    pub(super) fn linger(&mut self, entry: Entry, wait: Duration) {
        self.timers.lingering.insert(entry.position, (clock::after(Instant::now(), wait), entry));
    }

    pub(super) fn first_lingering(&self) -> Option<u64> {
        self.timers.lingering.keys().next().copied()
    }

    /// Gives the entry for [`Self::queue_newest`], if the item lingers.
    pub(super) fn take_lingering(&mut self, position: u64) -> Option<Entry> {
        self.timers.lingering.remove(&position).map(|(_, entry)| entry)
    }

    pub(super) fn add_at(&mut self, item: Id, at: Instant) {
        self.timers.arrivals.add(at, item);
        self.len += 1;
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

    /// Whether the item that has just arrived is next, if none was before.
    #[inline]
    pub(super) fn has_first(&self) -> bool {
        self.first.is_some()
    }

    #[inline]
    pub(super) fn has_timers(&self) -> bool {
        !self.timers.is_empty()
    }

    pub(super) fn take_due(&mut self, now: Instant) -> Option<Due> {
        if let Some((key, event)) = self.timers.of_keys.take_due(now) {
            return Some(Due::Key(key, self.note(key, event)));
        }
        if let Some(entry) = self.timers.retries.take_due(now) {
            self.enqueue(entry);
            return Some(Due::Retry);
        }
        if self.timers.end_of_lingering().is_some_and(|at| at <= now) {
            return self.first_lingering().map(Due::Lingered);
        }
        self.timers.arrivals.take_due(now).inspect(|_| self.len -= 1).map(Due::Arrival)
    }

    pub(super) fn set_alarm(&mut self, waker: &Waker) {
        self.timers.set_alarm(waker);
    }

    pub(super) fn clear_alarm(&mut self) {
        self.timers.clear_alarm();
    }

    /// The item that is next. It goes on waiting.
    #[inline]
    pub(super) fn next(&mut self) -> Option<&mut Entry> {
        if self.len > 0 && !self.first.as_ref().is_some_and(|first| self.may_start(first)) {
            self.find_next();
        }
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

    /// Whether an item waits for the job in `slot`, which has its key.
    pub(super) fn waits_for(&self, slot: usize) -> bool {
        self.running.get(slot).is_some_and(|&key| self.keys.waits_for_its_jobs(key))
    }

    /// `next` is the item that is next.
    #[inline]
    pub(super) fn start(&mut self, next: &Entry, slot: usize, gap: Duration) {
        self.take_next();
        let Some(key) = next.key else { return };
        let begins_gap = self.run(key, slot, gap);
        self.note(key, Event::Start { is_retry: next.is_retry(), begins_gap });
    }

    /// Whether an arrival would be next, if no other item is.
    #[inline]
    pub(super) fn has_room_for(&self, key: Option<Id>) -> bool {
        key.is_none_or(|key| self.keys.is_ready(key))
    }

    /// Starts an arrival that has never waited, and gives its position.
    #[inline]
    pub(super) fn start_arrival(&mut self, key: Option<Id>, slot: usize, gap: Duration) -> u64 {
        if let Some(key) = key {
            let begins_gap = self.run(key, slot, gap);
            self.keys.start_arrival(key, begins_gap);
        }
        self.next_position()
    }

    /// Returns whether a gap follows this start.
    #[inline]
    fn run(&mut self, key: Id, slot: usize, gap: Duration) -> bool {
        self.running.set(slot, key);
        self.gap = (!gap.is_zero()).then_some((key, gap));
        self.gap.is_some()
    }

    /// A gap counts from the end of the job's first poll, which is when a request has surely begun.
    #[inline]
    pub(super) fn begin_gap(&mut self) {
        if let Some((key, gap)) = self.gap {
            self.gap = None;
            self.note_after(gap, key, Event::EndOfGap);
        }
    }

    /// Gives the job's key, if it has one.
    #[inline]
    pub(super) fn finished(&mut self, slot: usize) -> Option<(Id, KeyIs)> {
        let key = self.running.take(slot)?;
        Some((key, self.note(key, Event::Finish)))
    }

    /// The item of the job in `slot` waits again, and neither it nor any of its key starts for `delay`.
    pub(super) fn back_off(&mut self, slot: usize, entry: Entry, delay: Duration) {
        self.len += 1;
        let Some(key) = self.running.take(slot) else {
            return self.timers.retries.add(clock::after(Instant::now(), delay), entry);
        };
        self.keys.park(key, entry);
        self.note(key, Event::BackOff);
        self.note_after(delay, key, Event::EndOfBackOff);
    }

    fn note_after(&mut self, delay: Duration, key: Id, event: Event) {
        self.timers.of_keys.add(clock::after(Instant::now(), delay), (key, event));
    }

    #[inline]
    fn note(&mut self, key: Id, event: Event) -> KeyIs {
        let (state, let_out) = self.keys.note(key, event);
        if let Some(entry) = let_out {
            self.enqueue(entry);
        }
        state
    }

    /// The items that have a position, in no order.
    pub(super) fn entries(&self) -> impl Iterator<Item = Entry> {
        let queued = self.first.into_iter().chain(self.queue.iter());
        let lingering = self.timers.lingering.values().map(|&(_, entry)| entry);
        queued.chain(self.keys.parked()).chain(self.timers.retries.iter()).chain(lingering)
    }

    /// All items, in no order.
    pub(super) fn items(&self) -> impl Iterator<Item = Id> {
        self.entries().map(|entry| entry.item).chain(self.timers.arrivals.iter())
    }

    /// Takes out the item that is next. Unless it starts, [`Self::withdrawn`] must follow.
    #[inline]
    pub(super) fn take_next(&mut self) {
        (self.first, self.len) = (None, self.len - 1);
    }

    /// Takes out the items that are picked: those with a position in no order, and the others by due time.
    /// [`Self::withdrawn`] must follow for each of the former.
    pub(super) fn take_if(&mut self, is_picked: impl Fn(Id) -> bool) -> (Vec<Entry>, Vec<Id>) {
        let mut taken = self.timers.retries.take_if(|entry| is_picked(entry.item));
        taken.extend(self.first.take_if(|first| is_picked(first.item)));
        let keeps = &mut |entry: Entry| is_picked(entry.item).then(|| taken.push(entry)).is_none();
        self.queue.retain(keeps);
        self.keys.retain(keeps);
        self.timers.lingering.retain(|_, &mut (_, entry)| keeps(entry));
        let not_due = self.timers.arrivals.take_if(&is_picked);
        self.len -= taken.len() + not_due.len();
        (taken, not_due)
    }

    /// Gives the item's key, if it has one.
    pub(super) fn withdrawn(&mut self, entry: &Entry) -> Option<(Id, KeyIs)> {
        let key = entry.key?;
        Some((key, self.note(key, Event::Withdrawal { is_retry: entry.is_retry() })))
    }
}
