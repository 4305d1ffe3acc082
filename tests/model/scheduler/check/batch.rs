//! One window's items: which wait, run or are over.

use std::cell::Cell;
use std::collections::VecDeque;

use futures_inflight::End;

pub use super::entry::{Entry, State};
use super::keys::Key;
use crate::scheduler::case::{Item, MOST_KEYS, Spec};
use crate::scheduler::event::Got;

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
    /// Whether the newest entry may yet be merged into another.
    pub is_arriving: bool,
    /// Whether the source has given an error, and there has been no room since.
    pub is_after_error: bool,
    /// Since the last start: the errors from the source, and under `coalesce` its items too.
    pub reads: usize,
    /// Whether an item may have been tried in vain since the first of them.
    pub has_waited: bool,
    /// A guess at the keys that wait for their own limits, with a bit for each.
    pub blocked: Cell<u32>,
    pub withdrawn: usize,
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
            is_arriving: false,
            is_after_error: false,
            reads: 0,
            has_waited: false,
            blocked: Cell::new(0),
            withdrawn: 0,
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
        self.is_arriving = self.merges();
    }

    pub fn delay(&mut self, item: Item, due: u64) {
        self.delayed.insert(self.delayed.partition_point(|&(other, _)| other <= due), (due, item));
    }

    /// Says whether any item fell due.
    pub fn admit_due(&mut self, now: u64) -> bool {
        self.now = now;
        if self.is_lazy() {
            return false;
        }
        let due = self.delayed.partition_point(|&(due, _)| due <= now);
        for (_, item) in self.delayed.drain(..due).collect::<Vec<_>>() {
            self.arrive(item, true);
        }
        due > 0
    }

    pub fn has_due(&self) -> bool {
        self.delayed.first().is_some_and(|&(due, _)| due <= self.now)
    }

    /// An error from the source.
    pub fn fail_at_once(&mut self, item: Item, takes_slot: bool) {
        let state = State::Running;
        self.entries.push(Entry { item, state, outstanding: true, tries: 1, ..Entry::default() });
        self.is_after_error = self.merges();
        if takes_slot {
            self.raise_peaks();
        }
        self.finish(self.entries.len() - 1);
    }

    pub fn start(&mut self, position: usize) {
        let entry = &mut self.entries[position];
        (entry.state, entry.outstanding) = (State::Running, true);
        (entry.tries, entry.started_at) = (entry.tries + 1, self.now);
        entry.close();
        (entry.is_kept, self.reads, self.has_waited) = (true, 0, false);
        self.raise_peaks();
    }

    fn raise_peaks(&mut self) {
        self.peak_running = self.peak_running.max(self.count(State::Running));
        self.peak_outstanding = self.peak_outstanding.max(self.outstanding());
    }

    pub fn give_back(&mut self) {
        if let Some(position) = self.in_hand.take() {
            self.entries[position].outstanding = false;
            self.oldest = position + 1;
            self.pass_withdrawn();
        }
    }

    pub fn pass_withdrawn(&mut self) {
        while self.entries.get(self.oldest).is_some_and(|it| it.state == State::Withdrawn) {
            self.oldest += 1;
        }
    }
}
