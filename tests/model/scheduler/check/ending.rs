//! What the end of a job does to its batch, and what a trigger, a breakdown or a panic does.

use futures_inflight::End;

use super::batch::{Batch, State};
use crate::scheduler::case::{Form, Item};
use crate::scheduler::event::Got;

impl Batch<'_> {
    pub fn finish(&mut self, position: usize) {
        let (spec, item) = (self.spec, self.entries[position].item);
        self.entries[position].state = State::Finished;
        let fails = spec.fail_fast && item.fails;
        // A plain stream gives a failure at once, whatever its position.
        if !spec.ordered || fails && spec.form == Form::Plain {
            self.deliver(position);
        }
        self.entries[position].has_failed_batch = fails;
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

    /// The item waits again, in its old position.
    #[cfg(feature = "tokio")]
    pub fn retry(&mut self, position: usize, delay: u64) {
        let entry = &mut self.entries[position];
        (entry.state, entry.outstanding) = (State::Waiting, false);
        entry.due = self.now.saturating_add(delay);
        self.retried += 1;
        if self.spec.per_key.is_some() {
            let key = &mut self.keys[entry.item.key];
            key.backs_off_until = key.backs_off_until.max(entry.due);
        }
        if self.end == Some(End::Drained) {
            self.bar_what_leaves_no_gap();
        }
        self.close_gap();
    }

    fn bar_what_leaves_no_gap(&mut self) {
        let highest = self
            .entries
            .iter()
            .rposition(|it| !matches!(it.state, State::Waiting | State::Withdrawn));
        self.barrier = highest.filter(|_| self.spec.ordered).unwrap_or(0);
    }

    /// A panic in a rule loses only the verdict.
    pub fn finish_unjudged(&mut self, position: usize) {
        self.entries[position].state = State::Finished;
        if !self.spec.ordered {
            self.deliver(position);
        }
        self.close_gap();
    }

    pub fn wreck(&mut self) {
        self.is_wrecked = true;
        self.cut(0, End::Failed);
    }

    /// The error of an earlier stage is a job that fails in the next position, and needs no room.
    pub fn break_off(&mut self, error: Got) {
        let position = self.entries.len();
        let id = if let Got::Output { id, .. } = error { id } else { 0 };
        self.arrive(Item { id, fails: true, ..Item::default() }, false);
        (self.entries[position].state, self.is_arriving) = (State::Finished, false);
        if let Got::Interrupted(why) = error {
            self.entries[position].stands_for = Some(why);
        }
        if !self.spec.ordered || self.spec.form == Form::Plain {
            self.deliver(position);
        }
        self.cut(0, End::Failed);
    }

    pub fn trigger(&mut self, end: End) {
        if let End::Interrupted(why) = end {
            self.cut(0, end);
            self.deliverable.push_back((Got::Interrupted(why), None));
        } else if self.end.is_none() {
            self.end = Some(end);
            self.bar_what_leaves_no_gap();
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
}
