//! Which item starts next, and when the stream is asked for more. Plain synchronous code.
//!
//! # Invariants
//!
//! 1. Every item that has arrived is in `queue` or `delayed`, or has been handed out to start.
//! 2. Only the item that is *next* in `queue` starts. So while it waits for its weight, no later
//!    item passes it, and nothing is pulled.
//! 3. An ordered window gives out and starts only positions within `n + backlog` of its oldest, and
//!    nothing but a shared limit or a full set of slots holds up that oldest.
//! 4. A delayed item that is due gets its position before any later pull or push. Until then
//!    nobody could tell, so it gets it no sooner.
//! 5. Whatever a job holds of a key or a weight is in `running`, from before the job is made.
//! 6. The window stands in line only for the item that is next, and only if nothing else stops it.

use std::task::Waker;

use super::delayed::Delayed;
use super::key_table::KeyId;
use super::queue::Queue;
use super::weights::Weights;
use crate::shared_limit::Claim;
use crate::source::{Closing, Room};

const DEFAULT_LOOKAHEAD: usize = 1024;

pub(crate) struct Policy<Item> {
    pub(super) queue: Queue<Item>,
    pub(super) delayed: Delayed<Item>,
    pub(super) weights: Option<Box<Weights<Item>>>,
    pub(super) lookahead: usize,
    pub(super) is_ordered: bool,
    /// By slot. Empty unless there are keys or weights.
    running: Vec<Option<Running>>,
    /// The highest position that has started.
    highest: u64,
    /// Set once the batch is ending: no item starts from this position on.
    first_unwanted: Option<u64>,
}

#[derive(Clone, Copy)]
struct Running {
    position: u64,
    key: Option<KeyId>,
    in_memory: usize,
}

pub(super) enum Choice<Item> {
    Start {
        position: u64,
        item: Item,
    },
    /// An item is next, but has to wait.
    Wait,
    NoItem,
}

impl<Item> Policy<Item> {
    pub(super) fn new() -> Self {
        Self {
            queue: Queue::new(),
            delayed: Delayed::new(),
            weights: None,
            lookahead: DEFAULT_LOOKAHEAD,
            is_ordered: false,
            running: Vec::new(),
            highest: 0,
            first_unwanted: None,
        }
    }

    #[inline]
    pub(super) fn waiting(&self) -> usize {
        self.queue.len() + self.delayed.len()
    }

    #[inline]
    pub(super) fn is_open(&self) -> bool {
        self.first_unwanted.is_none()
    }

    #[inline]
    pub(super) fn claims(&self) -> &[Claim] {
        self.weights.as_ref().map_or(&[], |weights| &weights.shares.claims)
    }

    /// Whether an item that is still wanted has room under its key.
    pub(super) fn has_next(&self) -> bool {
        self.queue.next().is_some_and(|(position, _)| self.wants(position))
    }

    #[inline]
    fn wants(&self, position: u64) -> bool {
        self.first_unwanted.is_none_or(|first| position < first)
    }

    /// Whether the stream may be polled, given that no item is next.
    #[inline]
    pub(super) fn may_pull(&self, room: Room) -> bool {
        self.waiting() < self.lookahead && room.reaches(self.queue.arrivals)
    }

    #[inline]
    pub(super) fn arrive(&mut self, item: Item) {
        let let_through = if self.is_open() {
            self.queue.let_through(item)
        } else {
            Some((self.queue.next_position(), (None, item)))
        };
        if let Some((position, keyed)) = let_through {
            self.queue.keep(position, keyed);
        }
    }

    /// Gives a position to one delayed item, if one is due.
    #[inline]
    pub(super) fn admit_due(&mut self) -> bool {
        self.delayed.take_due().map(|item| self.arrive(item)).is_some()
    }

    pub(crate) fn push(&mut self, item: Item) {
        while self.admit_due() {}
        self.arrive(item);
    }

    #[cfg(feature = "tokio")]
    pub(crate) fn push_at(&mut self, item: Item, at: tokio::time::Instant) {
        if at <= tokio::time::Instant::now() { self.push(item) } else { self.delayed.add(item, at) }
    }

    /// Starts the waiting item that is next, if it can.
    pub(super) fn choose(&mut self, room: Room, waker: &Waker) -> Choice<Item> {
        let next = self.queue.next().filter(|&(position, _)| self.wants(position));
        let Some((position, item)) = next else { return Choice::NoItem };
        if !room.reaches(position) {
            self.step_aside();
            return Choice::Wait;
        }
        let taken = self.weights.as_mut().map(|weights| weights.take(position, item, room, waker));
        let Some(in_memory) = taken.unwrap_or(Some(0)) else { return Choice::Wait };
        let (key, item) = self.queue.take_next();
        self.start(room.slot, Running { position, key, in_memory });
        Choice::Start { position, item }
    }

    /// The same as [`Self::arrive`] and then [`Self::choose`], given that [`Self::may_pull`] held.
    /// Most items start at once, and this spares them the way through the queue.
    #[inline(always)]
    pub(super) fn pulled(&mut self, item: Item, room: Room, waker: &Waker) -> Choice<Item> {
        let Some((position, (key, item))) = self.queue.let_through(item) else {
            return Choice::NoItem;
        };
        let mut in_memory = 0;
        if let Some(weights) = &mut self.weights {
            let Some(taken) = weights.take(position, &item, room, waker) else {
                self.queue.keep(position, (key, item));
                return Choice::Wait;
            };
            in_memory = taken;
        }
        self.start(room.slot, Running { position, key, in_memory });
        Choice::Start { position, item }
    }

    /// Gives the position of an error from the stream, which no limit applies to.
    pub(super) fn pulled_failure(&mut self, room: Room) -> u64 {
        let position = self.queue.next_position();
        self.start(room.slot, Running { position, key: None, in_memory: 0 });
        position
    }

    #[inline(always)]
    fn start(&mut self, slot: usize, job: Running) {
        self.highest = self.highest.max(job.position);
        if job.key.is_some() || self.weights.is_some() {
            if slot >= self.running.len() {
                self.running.resize(slot + 1, None);
            }
            self.running[slot] = Some(job);
        }
    }

    #[inline(always)]
    pub(super) fn finished(&mut self, slot: usize) {
        let Some(job) = self.running.get_mut(slot).and_then(Option::take) else { return };
        if let Some(weights) = &mut self.weights {
            weights.finished(slot, self.is_ordered.then_some(job.position), job.in_memory);
        }
        if let Some(key) = job.key {
            self.queue.finished(key);
        }
    }

    #[inline]
    pub(super) fn released(&mut self) {
        if let Some(memory) = self.weights.as_mut().and_then(|weights| weights.memory.as_mut()) {
            memory.released();
        }
    }

    #[inline]
    pub(super) fn step_aside(&mut self) {
        if let Some(weights) = &mut self.weights {
            weights.shares.step_aside();
        }
    }

    /// Returns whether an item may yet start, to close a gap.
    pub(super) fn close(&mut self, closing: Closing) -> bool {
        let gaps_end = if self.is_ordered { self.highest } else { 0 };
        let first_unwanted = self.first_unwanted.unwrap_or(gaps_end).min(closing.first_unwanted);
        self.first_unwanted = Some(first_unwanted);
        self.delayed.stop_timer();

        // The keys of cancelled jobs stay taken: whatever waits behind them is unwanted too.
        if let Some(weights) = &mut self.weights {
            weights.shares.step_aside();
            let is_cancelled = |job: &mut Running| job.position >= closing.first_unwanted;
            for (slot, job) in self.running.iter_mut().enumerate() {
                job.take_if(is_cancelled).inspect(|job| weights.cancelled(slot, job.in_memory));
            }
            if let Some(memory) = weights.memory.as_mut().filter(|_| closing.drops_outputs) {
                memory.drop_outputs_from(closing.first_unwanted);
            }
        }
        first_unwanted > 0
    }

    /// In source order, and then by due time.
    pub(crate) fn take_waiting(&mut self) -> Vec<Item> {
        let queue = std::mem::replace(&mut self.queue, Queue::new());
        queue.into_items().chain(self.delayed.drain()).collect()
    }
}
