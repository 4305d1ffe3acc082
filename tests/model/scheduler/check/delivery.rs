//! What the stream gives for the jobs that are over, and in what order.

use futures_inflight::End;

use super::batch::{Batch, Entry, State};
use crate::scheduler::case::{Form, Item};
use crate::scheduler::event::Got;

impl Batch<'_> {
    pub fn close_gap(&mut self) {
        while self.spec.ordered && self.gap < self.cutoff.min(self.entries.len()) {
            match self.entries[self.gap].state {
                State::Finished | State::Cancelled => self.deliver(self.gap),
                State::Withdrawn => {}
                State::Waiting | State::Lost if self.gap >= self.barrier => {}
                State::Waiting | State::Lost | State::Running => break,
            }
            self.gap += 1;
        }
    }

    pub fn deliver(&mut self, position: usize) {
        let Entry { item, state, stands_for, .. } = self.entries[position];
        let label = match self.spec.form {
            Form::Plain => None,
            Form::Outcomes => Some(position),
            Form::JobOutcomes => Some(item.id),
        };
        let got = match (state, label, stands_for) {
            (State::Cancelled, Some(label), _) => Got::Cancelled { label },
            (_, Some(label), Some(why)) => Got::Relayed { why, label },
            (_, None, Some(why)) => Got::Interrupted(why),
            _ => Got::Output { id: item.id, label },
        };
        self.deliverable.push_back((got, Some(position)));
        self.skipped_an_outcome |= self.spec.ordered
            && label.is_some()
            && self.entries[..position].iter().any(|entry| entry.state == State::Waiting);
    }

    /// The outputs that are not yet handed over.
    #[cfg(feature = "tokio")]
    pub fn held(&self) -> usize {
        let ready = self.deliverable.iter().filter_map(|&(_, position)| position);
        let ready = ready.filter(|&position| self.entries[position].state == State::Finished);
        let behind = self.entries.iter().take(self.cutoff).skip(self.gap);
        ready.count() + behind.filter(|it| self.spec.ordered && it.state == State::Finished).count()
    }

    pub fn is_broken(&self) -> bool {
        matches!(self.end, Some(End::Failed | End::Interrupted(_)))
    }

    /// Whether all has been handed over that ever will be, with no breakdown.
    pub fn is_spent(&self) -> bool {
        self.deliverable.is_empty() && !self.is_live() && !self.is_broken()
    }

    pub fn next_output(&self) -> Option<Item> {
        self.deliverable.front()?.1.map(|position| self.entries[position].item)
    }

    /// Whether the last thing to deliver is the error that ended the batch.
    pub fn untaken_error(&self) -> Option<Got> {
        let has_failed = self.is_broken() && !self.is_wrecked;
        self.deliverable.back().filter(|_| has_failed).map(|&(got, _)| got)
    }
}
