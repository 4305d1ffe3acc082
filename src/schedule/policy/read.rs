//! When items arrive: those whose time has come, and those that the window reads from its source.

use super::{AnyItems, Policy};
use crate::clock::Instant;
use crate::engine::source::Room;
use crate::monitor::Bottleneck;
use crate::schedule::id::Id;
use crate::schedule::waiting::{Due, Entry};

/// Things that are due and are dealt with in one go, so that a turn does a bounded amount of work.
const DUE_AT_ONCE: usize = 64;

/// What an offer does next.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::schedule) enum Step {
    Read,
    Admit,
    /// Nothing more: something has changed, and the engine is to ask again.
    Again,
}

impl Policy {
    /// The window reads only if no item is next. With priorities it reads first, since any item may be.
    #[inline]
    pub(in crate::schedule) fn first_step(
        &mut self,
        room: &Room,
        has_source: bool,
        items: &mut dyn AnyItems,
    ) -> Step {
        if self.waiting.is_idle() && self.merging.is_none() {
            return self.read_if_allowed(room);
        }
        self.first_step_with_waiting(room, has_source, items)
    }

    fn first_step_with_waiting(
        &mut self,
        room: &Room,
        has_source: bool,
        items: &mut dyn AnyItems,
    ) -> Step {
        if self.catch_up(items) {
            return Step::Again;
        }
        if let Some(limits) = self.limits.as_mut().filter(|_| !room.is_full) {
            limits.read_posts(&mut |key| self.waiting.unblock(key));
        }
        if self.is_merging() {
            return self.step_to_fill(room, has_source);
        }
        if !self.is_ending() && (self.options.has_priority || self.waiting.next().is_none()) {
            return self.read_if_allowed(room);
        }
        self.unread = None;
        Step::Admit
    }

    #[inline]
    pub(in crate::schedule) fn read_if_allowed(&mut self, room: &Room) -> Step {
        self.unread = if !room.reaches(self.waiting.arrivals) {
            Some(Bottleneck::Order)
        } else {
            (self.waiting.len() >= self.lookahead).then_some(Bottleneck::Lookahead)
        };
        if self.unread.is_none() { Step::Read } else { Step::Admit }
    }

    /// Gives an item its position.
    pub(in crate::schedule) fn add(
        &mut self,
        item: Id,
        priority: i64,
        key: Option<Id>,
        weights: Option<Id>,
    ) {
        let entry = Entry { weights, ..self.waiting.add(item, priority, key) };
        if let Some(merging) = &mut self.merging {
            merging.items.add_closed(item);
        }
        self.queue_newest(entry);
    }

    #[inline]
    pub(super) fn queue_newest(&mut self, entry: Entry) {
        if self.options.has_priority && self.waiting.overtakes_blocked(entry.key, entry.priority) {
            self.try_key_again(entry.key);
        }
        self.waiting.queue_newest(entry);
    }

    /// `is_absorbed` if an item that is still open has absorbed the arrival.
    #[inline]
    pub(in crate::schedule) fn step_after_read(&mut self, is_absorbed: bool) -> Step {
        if self.count_read() && is_absorbed {
            Step::Read
        } else if !self.reads_first() && self.waiting.first().is_some() {
            Step::Admit
        } else {
            Step::Again
        }
    }

    /// Whether it reads on before any item is tried.
    #[inline]
    pub(in crate::schedule) fn reads_first(&self) -> bool {
        self.options.has_priority || self.merging.is_some()
    }

    /// Deals with some of what is due. Returns whether there may be more.
    pub(in crate::schedule) fn catch_up(&mut self, items: &mut dyn AnyItems) -> bool {
        if !self.waiting.has_timers() {
            return false;
        }
        let now = Instant::now();
        for _ in 0..DUE_AT_ONCE {
            match self.waiting.take_due(now) {
                Some(Due::Arrival(item)) => items.come_due(item, self),
                Some(Due::Key(key, state)) => self.tidy_key(key, state, items),
                Some(Due::Lingered(position)) => self.stop_lingering(position),
                Some(Due::Retry) => {}
                None => return false,
            }
        }
        true
    }
}
