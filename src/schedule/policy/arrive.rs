//! How an item comes to wait: from the source, by a push, or when its time comes.

use super::Policy;
use crate::clock::Instant;
use crate::engine::source::Room;
use crate::monitor::Bottleneck;
use crate::schedule::waiting::Due;

/// Things that are due and are dealt with in one go, so that a turn does a bounded amount of work.
const DUE_AT_ONCE: usize = 64;

impl<Item> Policy<Item> {
    pub(crate) fn push(&mut self, item: Item) {
        self.is_bare = false;
        while self.catch_up() {}
        self.arrive(item);
    }

    pub(crate) fn push_at(&mut self, item: Item, at: Instant) {
        if at <= Instant::now() {
            return self.push(item);
        }
        self.is_bare = false;
        self.waiting.add_at(self.items.insert(item), at);
    }

    /// Whether the source may be read.
    #[inline]
    pub(in crate::schedule) fn may_read(&self, room: Room) -> Result<(), Bottleneck> {
        if !room.reaches(self.waiting.arrivals) {
            return Err(Bottleneck::Order);
        }
        if self.waiting.len() < self.lookahead { Ok(()) } else { Err(Bottleneck::Lookahead) }
    }

    /// Gives an item its position.
    #[inline]
    pub(in crate::schedule) fn arrive(&mut self, item: Item) {
        let (mut priority, mut key) = (0, None);
        // After a trigger no new item starts, so no closure is asked about it.
        if self.gaps.is_none() {
            if let Some(priority_of) = &mut self.priority_of {
                priority = priority_of.get()(&item);
            }
            if let Some(table) = &mut self.key_table {
                let (id, limit) = table.get().id_of(&item);
                limit.inspect(|&limit| self.waiting.add_key(id, limit));
                key = Some(id);
            }
        }
        self.waiting.add(self.items.insert(item), priority, key);
    }

    /// Deals with some of what is due. Returns whether there may be more.
    #[inline]
    pub(in crate::schedule) fn catch_up(&mut self) -> bool {
        self.waiting.has_timers() && self.catch_up_to(Instant::now())
    }

    #[inline(never)]
    fn catch_up_to(&mut self, now: Instant) -> bool {
        for _ in 0..DUE_AT_ONCE {
            match self.waiting.take_due(now) {
                Some(Due::Arrival(item)) => {
                    let item = self.items.remove(item);
                    self.arrive(item);
                }
                Some(Due::Key(key, state)) => self.tidy_key(key, state),
                Some(Due::Retry) => {}
                None => return false,
            }
        }
        true
    }
}
