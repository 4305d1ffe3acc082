//! Which waiting item is next, by keys, gaps, back-offs and priorities.

use std::cmp::Reverse;

use super::batch::{Batch, Entry, State};
use super::{Checker, Watched};
use crate::scheduler::case::{MOST_KEYS, Spec};
use crate::scheduler::coverage::Situation;
use crate::scheduler::event::Measure;

#[derive(Clone, Copy)]
pub struct Key {
    pub limit: usize,
    pub gap_ends: u64,
    pub backs_off_until: u64,
}

impl Key {
    pub fn new(spec: &Spec) -> Self {
        Self { limit: spec.per_key.unwrap_or(usize::MAX), gap_ends: 0, backs_off_until: 0 }
    }
}

impl Batch<'_> {
    /// The waiting items that may yet start, with their positions.
    pub fn wanted(&self) -> impl Iterator<Item = (usize, &Entry)> {
        let entries = self.entries.iter().enumerate().take(self.barrier);
        entries.filter(|(_, entry)| entry.state == State::Waiting)
    }

    /// The lower goes first.
    pub fn rank(&self, position: usize) -> (Reverse<i64>, usize) {
        let priority = self.entries[position].item.traits.priority;
        (Reverse(if self.spec.extras.prioritized { priority } else { 0 }), position)
    }

    pub fn running_by_key(&self) -> [usize; MOST_KEYS] {
        let mut running = [0; MOST_KEYS];
        if self.spec.per_key.is_none() {
            return running;
        }
        for entry in &self.entries {
            running[entry.item.key] += usize::from(entry.state == State::Running);
        }
        running
    }

    /// Whether the item waits for a running job of its key, or for its key's gap.
    pub fn is_behind_key(&self, entry: &Entry, running: &[usize]) -> bool {
        let key = &self.keys[entry.item.key];
        running[entry.item.key] >= key.limit || self.now < key.gap_ends
    }

    /// Whether the item backs off, or another of its key does.
    pub fn backs_off(&self, entry: &Entry) -> bool {
        self.now < entry.due || self.now < self.keys[entry.item.key].backs_off_until
    }

    /// Of the items that neither their key nor a time holds up, the one with the best rank.
    pub fn next(&self) -> Option<usize> {
        self.wanted().next()?;
        let running = self.running_by_key();
        let mut free = self
            .wanted()
            .filter(|(_, it)| !self.is_behind_key(it, &running) && !self.backs_off(it))
            .filter(|(_, it)| !self.lingers(it) && self.blocked.get() & 1 << it.item.key == 0);
        if !self.spec.extras.prioritized {
            return free.next().map(|(position, _)| position);
        }
        let is_behind_retry = |entry: &Entry| {
            self.spec.per_key.is_some()
                && entry.tries == 0
                && self.wanted().any(|(_, it)| it.tries > 0 && it.item.key == entry.item.key)
        };
        free.filter(|(_, entry)| !is_behind_retry(entry))
            .map(|it| it.0)
            .min_by_key(|&it| self.rank(it))
    }

    /// Takes the item's key for one that waits for its own limits.
    pub fn block(&self, position: usize) {
        self.blocked.set(self.blocked.get() | 1 << self.entries[position].item.key);
    }

    /// The items that may stand in a line: the next one, and under limits per key the first of each key.
    /// This replaces the guess that was made last.
    pub fn firsts(&self) -> Vec<usize> {
        let mut firsts = Vec::new();
        self.blocked.set(0);
        self.guess_hurried(usize::MAX);
        while let Some(next) = self.next() {
            firsts.push(next);
            self.block(next);
            if self.spec.key_shares.is_empty() {
                break;
            }
        }
        firsts
    }

    /// The items that a key may still stand for while its window takes no turn, although a higher one has
    /// come due or stopped lingering.
    pub fn overtaken(&self) -> impl Iterator<Item = usize> {
        let comes_by_time = |it: &Entry| {
            it.was_delayed || it.lingers_until > 0 && self.spec.extras.linger.is_some()
        };
        let is_passed =
            move |key| self.wanted().any(|(_, it)| it.item.key == key && comes_by_time(it));
        self.wanted()
            .filter(move |(_, it)| self.spec.extras.prioritized && is_passed(it.item.key))
            .map(|it| it.0)
    }

    pub fn begin_gap(&mut self, position: usize) {
        let item = &self.entries[position].item;
        if self.spec.extras.paced {
            self.keys[item.key].gap_ends = self.now.saturating_add(item.traits.gap);
        }
    }
}

impl Checker<'_> {
    /// The window has read the key of an item.
    pub(super) fn keyed(&mut self, window: usize, id: usize) {
        let Watched { batch, seen } = &self.windows[window];
        let position = batch.position(id).expect("an item has a key once it is due");
        let key = batch.entries[position].item.key;
        let Key { gap_ends, backs_off_until, .. } = batch.keys[key];
        let is_idle = !self.has_others(window, key, id);
        // Between turns, a window need not know that a gap is over.
        let is_forgotten = is_idle
            && gap_ends.max(backs_off_until) <= if seen.turn.is_some() { self.now } else { 0 };
        self.note(Situation::GapOutlivedItems, is_idle && gap_ends > self.now);
        let seen = &mut self.windows[window].seen;
        (seen.keyed, seen.unlimited) = (Some((key, id)), is_forgotten.then_some(key));
    }

    pub(super) fn key_limited(&mut self, window: usize, key: usize, limit: usize) {
        let (keyed, id) = self.windows[window].seen.keyed.take().expect("a key comes from an item");
        let known = self.windows[window].batch.keys[key];
        let is_known = self.has_others(window, key, id)
            || self.now < known.gap_ends.max(known.backs_off_until);
        assert!(keyed == key && !is_known, "a key keeps its limit while it is known");
        let Watched { batch, seen } = &mut self.windows[window];
        let was_used = batch.entries.iter().any(|it| it.item.key == key && it.item.id != id);
        (batch.keys[key].limit, seen.unlimited) = (limit, None);
        self.note(Situation::KeyLimitChanged, was_used && known.limit != limit);
    }

    /// Whether the window knows of another item of this key that waits or runs.
    fn has_others(&self, window: usize, key: usize, id: usize) -> bool {
        let Watched { batch, seen } = &self.windows[window];
        batch.entries.iter().any(|Entry { item, state, .. }| {
            (item.key == key && item.id != id)
                && matches!(state, State::Waiting | State::Running)
                && seen.measured.contains(&(item.id, Measure::Key))
        })
    }
}
