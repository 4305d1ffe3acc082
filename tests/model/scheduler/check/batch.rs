//! One window's items: which wait, run or are over.

use std::collections::VecDeque;

use futures_inflight::{End, Interrupted};

use super::keys::Key;
use crate::scheduler::case::{Item, MOST_KEYS, Spec};
use crate::scheduler::event::Got;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum State {
    #[default]
    Waiting,
    Running,
    Finished,
    Cancelled,
    /// A closure has panicked on the item.
    Lost,
}

#[derive(Default)]
pub struct Entry {
    pub item: Item,
    pub state: State,
    pub outstanding: bool,
    pub was_delayed: bool,
    pub tries: u32,
    pub started_at: u64,
    /// When its last back-off is over.
    pub due: u64,
    /// The interruption of an earlier stage.
    pub stands_for: Option<Interrupted>,
}

pub struct Batch<'a> {
    pub spec: &'a Spec,
    pub limit: usize,
    pub now: u64,
    pub keys: [Key; MOST_KEYS],
    /// By position.
    pub entries: Vec<Entry>,
    /// The items that are not yet due, earliest first.
    pub delayed: Vec<(u64, Item)>,
    pub source_ended: bool,
    pub end: Option<End>,
    /// No position from this one on starts.
    pub barrier: usize,
    /// What the consumer can have now, with the position of its job.
    pub deliverable: VecDeque<(Got, Option<usize>)>,
    pub in_hand: Option<usize>,
    /// In an ordered window, the first position that the consumer has not given back.
    pub oldest: usize,
    /// The first position that has not become deliverable, and the first that never will.
    pub gap: usize,
    pub cutoff: usize,
    /// Whether the batch has failed by a panic, and so has no error to give.
    pub is_wrecked: bool,
    pub skipped_an_outcome: bool,
    pub retried: usize,
    pub peak_running: usize,
    pub peak_outstanding: usize,
}

impl<'a> Batch<'a> {
    pub fn new(spec: &'a Spec) -> Self {
        Self {
            spec,
            limit: spec.limit,
            now: 0,
            keys: [Key::new(spec); MOST_KEYS],
            entries: Vec::new(),
            delayed: Vec::new(),
            source_ended: false,
            end: None,
            barrier: usize::MAX,
            deliverable: VecDeque::new(),
            in_hand: None,
            oldest: 0,
            gap: 0,
            cutoff: usize::MAX,
            is_wrecked: false,
            skipped_an_outcome: false,
            retried: 0,
            peak_running: 0,
            peak_outstanding: 0,
        }
    }

    pub fn count(&self, state: State) -> usize {
        self.entries.iter().filter(|entry| entry.state == state).count()
    }

    pub fn outstanding(&self) -> usize {
        self.entries.iter().filter(|entry| entry.outstanding).count()
    }

    pub fn waiting(&self) -> impl Iterator<Item = usize> {
        let arrived = self.entries.iter().filter(|entry| entry.state == State::Waiting);
        arrived.map(|entry| entry.item.id).chain(self.delayed.iter().map(|(_, item)| item.id))
    }

    pub fn position(&self, id: usize) -> Option<usize> {
        self.entries.iter().position(|entry| entry.item.id == id)
    }

    pub fn is_source_open(&self) -> bool {
        !self.source_ended && self.end.is_none()
    }

    /// Whether an item waits that may yet start.
    pub fn has_wanted(&self) -> bool {
        self.wanted().next().is_some() || self.end.is_none() && !self.delayed.is_empty()
    }

    pub fn has_work(&self) -> bool {
        self.has_wanted() || self.count(State::Running) > 0
    }

    pub fn is_live(&self) -> bool {
        self.is_source_open() || self.has_work()
    }

    pub fn arrive(&mut self, item: Item, was_delayed: bool) {
        self.entries.push(Entry { item, was_delayed, ..Entry::default() });
    }

    pub fn delay(&mut self, item: Item, due: u64) {
        self.delayed.insert(self.delayed.partition_point(|&(other, _)| other <= due), (due, item));
    }

    /// Says whether any item fell due.
    pub fn admit_due(&mut self, now: u64) -> bool {
        self.now = now;
        let due = self.delayed.partition_point(|&(due, _)| due <= now);
        for (_, item) in self.delayed.drain(..due).collect::<Vec<_>>() {
            self.arrive(item, true);
        }
        due > 0
    }

    pub fn start(&mut self, position: usize) {
        let entry = &mut self.entries[position];
        (entry.state, entry.outstanding) = (State::Running, true);
        (entry.tries, entry.started_at) = (entry.tries + 1, self.now);
        self.peak_running = self.peak_running.max(self.count(State::Running));
        self.peak_outstanding = self.peak_outstanding.max(self.outstanding());
    }

    pub fn give_back(&mut self) {
        if let Some(position) = self.in_hand.take() {
            self.entries[position].outstanding = false;
            self.oldest = position + 1;
        }
    }
}
