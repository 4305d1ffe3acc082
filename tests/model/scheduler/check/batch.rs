//! One window's items: which wait, run or are over, and what the stream gives for them.

use std::collections::VecDeque;

use futures_inflight::End;

use crate::scheduler::case::{Form, Item, Spec};
use crate::scheduler::event::Got;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    Waiting,
    Running,
    Finished,
    Cancelled,
}

pub struct Entry {
    pub item: Item,
    pub state: State,
    pub outstanding: bool,
    pub was_delayed: bool,
}

pub struct Batch<'a> {
    pub spec: &'a Spec,
    pub limit: usize,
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
    gap: usize,
    cutoff: usize,
    pub skipped_an_outcome: bool,
    pub peak_running: usize,
    pub peak_outstanding: usize,
}

impl<'a> Batch<'a> {
    pub fn new(spec: &'a Spec) -> Self {
        Self {
            spec,
            limit: spec.limit,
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
            skipped_an_outcome: false,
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

    /// Whether a job runs, or an item waits that may yet start.
    pub fn has_work(&self) -> bool {
        let may_start = self.entries.iter().take(self.barrier).any(|it| it.state == State::Waiting);
        may_start
            || self.count(State::Running) > 0
            || self.end.is_none() && !self.delayed.is_empty()
    }

    pub fn is_live(&self) -> bool {
        self.is_source_open() || self.has_work()
    }

    pub fn arrive(&mut self, item: Item, was_delayed: bool) {
        self.entries.push(Entry { item, state: State::Waiting, outstanding: false, was_delayed });
    }

    pub fn delay(&mut self, item: Item, due: u64) {
        self.delayed.insert(self.delayed.partition_point(|&(other, _)| other <= due), (due, item));
    }

    /// Says whether any item fell due.
    pub fn admit_due(&mut self, now: u64) -> bool {
        let due = self.delayed.partition_point(|&(due, _)| due <= now);
        for (_, item) in self.delayed.drain(..due).collect::<Vec<_>>() {
            self.arrive(item, true);
        }
        due > 0
    }

    pub fn start(&mut self, position: usize) {
        self.entries[position].state = State::Running;
        self.entries[position].outstanding = true;
        self.peak_running = self.peak_running.max(self.count(State::Running));
        self.peak_outstanding = self.peak_outstanding.max(self.outstanding());
    }

    pub fn give_back(&mut self) {
        if let Some(position) = self.in_hand.take() {
            self.entries[position].outstanding = false;
            self.oldest = position + 1;
        }
    }

    pub fn finish(&mut self, position: usize) {
        let (spec, item) = (self.spec, self.entries[position].item);
        self.entries[position].state = State::Finished;
        let fails = spec.fail_fast && item.fails;
        // A plain stream gives a failure at once, whatever its position.
        if !spec.ordered || fails && spec.form == Form::Plain {
            self.deliver(position);
        }
        if fails {
            self.cut(0, End::Failed);
        } else if spec.stop_when && item.stops {
            self.cut(if spec.ordered { position + 1 } else { 0 }, End::Stopped);
        } else if spec.drain_when && item.drains {
            self.trigger(End::Drained);
        } else {
            self.close_gap();
        }
    }

    pub fn trigger(&mut self, end: End) {
        if let End::Interrupted(why) = end {
            self.cut(0, end);
            self.deliverable.push_back((Got::Interrupted(why), None));
        } else if self.end.is_none() {
            self.end = Some(end);
            let highest = self.entries.iter().rposition(|entry| entry.state != State::Waiting);
            self.barrier = highest.filter(|_| self.spec.ordered).unwrap_or(0);
        }
        self.close_gap();
    }

    /// Cancels the jobs from position `first` on.
    fn cut(&mut self, first: usize, end: End) {
        self.end = Some(end);
        self.barrier = self.barrier.min(first);
        let accounts = self.spec.form != Form::Plain;
        if !accounts {
            self.cutoff = self.cutoff.min(first);
        }
        for position in first..self.entries.len() {
            // An output that nobody will get takes no room from the items that still start.
            self.entries[position].outstanding &= accounts;
            if self.entries[position].state == State::Running {
                self.entries[position].state = State::Cancelled;
                if accounts && !self.spec.ordered {
                    self.deliver(position);
                }
            }
        }
        self.close_gap();
    }

    fn close_gap(&mut self) {
        while self.spec.ordered && self.gap < self.cutoff.min(self.entries.len()) {
            match self.entries[self.gap].state {
                State::Finished | State::Cancelled => self.deliver(self.gap),
                State::Waiting if self.gap >= self.barrier => {}
                State::Waiting | State::Running => break,
            }
            self.gap += 1;
        }
    }

    fn deliver(&mut self, position: usize) {
        let Entry { item, state, .. } = self.entries[position];
        let label = match self.spec.form {
            Form::Plain => None,
            Form::Outcomes => Some(position),
            Form::JobOutcomes => Some(item.id),
        };
        let got = match (state, label) {
            (State::Cancelled, Some(label)) => Got::Cancelled { label },
            _ => Got::Output { id: item.id, label },
        };
        self.deliverable.push_back((got, Some(position)));
        self.skipped_an_outcome |= self.spec.ordered
            && label.is_some()
            && self.entries[..position].iter().any(|entry| entry.state == State::Waiting);
    }

    /// Whether the last thing to deliver is the error that ended the batch.
    pub fn untaken_error(&self) -> Option<Got> {
        let has_failed = matches!(self.end, Some(End::Failed | End::Interrupted(_)));
        self.deliverable.back().filter(|_| has_failed).map(|&(got, _)| got)
    }
}
