//! All that a schedule has to do at a certain time, under one timer.

use std::task::Waker;

use super::heap::{Heap, Ranked};
use super::keys::Event;
use crate::clock::{Alarm, Instant};
use crate::schedule::id::Id;

/// Two heaps, so that the end of a gap takes no room for an item.
pub(super) struct Timers<Item> {
    arrivals: Heap<Timed<Item>>,
    events: Heap<Timed<(Id, Event)>>,
    added: u64,
    alarm: Alarm,
}

/// By time, and then in the order in which they were added.
struct Timed<T>((Instant, u64), T);

impl<T> Ranked for Timed<T> {
    type Rank = (Instant, u64);

    #[inline]
    fn rank(&self) -> Self::Rank {
        self.0
    }
}

fn first<T>(heap: &Heap<Timed<T>>) -> Option<Instant> {
    heap.peek().map(|Timed((at, _), _)| *at)
}

fn take_due<T>(heap: &mut Heap<Timed<T>>, now: Instant) -> Option<T> {
    first(heap).filter(|&at| at <= now)?;
    heap.pop().map(|timed| timed.1)
}

impl<Item> Timers<Item> {
    pub(super) fn new() -> Self {
        Self { arrivals: Heap::new(), events: Heap::new(), added: 0, alarm: Alarm::default() }
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.arrivals.len() + self.events.len() == 0
    }

    pub(super) fn add_arrival(&mut self, at: Instant, item: Item) {
        self.added += 1;
        self.arrivals.push(Timed((at, self.added), item));
    }

    pub(super) fn add_event(&mut self, at: Instant, key: Id, event: Event) {
        self.events.push(Timed((at, 0), (key, event)));
    }

    pub(super) fn due_arrival(&mut self, now: Instant) -> Option<Item> {
        take_due(&mut self.arrivals, now)
    }

    pub(super) fn due_event(&mut self, now: Instant) -> Option<(Id, Event)> {
        take_due(&mut self.events, now)
    }

    /// Has `waker` woken when the first thing is due.
    #[inline]
    pub(super) fn set_alarm(&mut self, waker: &Waker) {
        match first(&self.arrivals).into_iter().chain(first(&self.events)).min() {
            Some(at) => self.alarm.set(at, waker),
            None => self.alarm.clear(),
        }
    }

    pub(super) fn clear_alarm(&mut self) {
        self.alarm.clear();
    }

    /// By due time.
    pub(super) fn drain_arrivals(&mut self) -> impl Iterator<Item = Item> {
        std::iter::from_fn(|| self.arrivals.pop().map(|timed| timed.1))
    }
}
