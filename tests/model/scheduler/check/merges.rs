//! Which item is open, and what it absorbs.

use super::batch::{Batch, Entry};
use super::{Checker, Watched};
use crate::scheduler::contents::Merging;
use crate::scheduler::coverage::Situation;
use crate::scheduler::event::{Act, Event, Measure, Site, Work};

impl Batch<'_> {
    /// Whether it merges what arrives now.
    pub fn merges(&self) -> bool {
        self.spec.extras.merging.is_some() && self.end.is_none()
    }

    /// Whether an item that is due arrives only when the log shows it.
    pub fn is_lazy(&self) -> bool {
        self.merges() && self.spec.takes_delays() && self.spec.measures_arrivals()
    }

    pub fn is_open(&self, position: usize) -> bool {
        self.merges() && self.entries[position].is_open
    }

    /// The open item of the newest entry's key.
    fn open_item(&self) -> Option<usize> {
        let (arrival, earlier) = self.entries.split_last()?;
        let is_kin = |it: &Entry| self.spec.per_key.is_none() || it.item.key == arrival.item.key;
        earlier.iter().rposition(|it| it.is_open && is_kin(it))
    }

    /// The same, if the newest entry is to be offered to it.
    fn offered_to(&self) -> Option<usize> {
        self.open_item().filter(|&open| self.rank(open).0 == self.rank(self.entries.len() - 1).0)
    }

    /// The most values and the most size.
    fn bounds(&self) -> (usize, Option<usize>) {
        match self.spec.extras.merging {
            Some(Merging::Batches { most, most_size }) => (most, most_size),
            _ => (usize::MAX, None),
        }
    }

    fn has_reached_bound(&self, position: usize) -> bool {
        let ((most, most_size), contents) = (self.bounds(), self.entries[position].item.contents);
        contents.values >= most || most_size.is_some_and(|most| contents.size >= most)
    }

    fn fits_in_batch(&self, open: usize) -> bool {
        let (most, most_size) = self.bounds();
        let [ours, theirs] =
            [open, self.entries.len() - 1].map(|it| self.entries[it].item.contents);
        ours.values + theirs.values <= most
            && most_size.is_none_or(|most| theirs.size <= most - ours.size)
    }

    /// The newest entry stays an item of its own.
    fn keep_apart(&mut self) {
        self.open_item().into_iter().for_each(|open| self.entries[open].close());
        let (newest, wait) = (self.entries.len() - 1, self.spec.extras.linger);
        if !self.has_reached_bound(newest) {
            self.entries[newest].is_open = true;
            self.entries[newest].lingers_until = self.now.saturating_add(wait.unwrap_or(0));
        }
    }
}

impl Checker<'_> {
    /// Before each event. What has arrived is an entry of its own while the closures are asked about it.
    pub(super) fn finish_arrivals(&mut self, event: &Event) {
        for window in 0..self.windows.len() {
            let batch = &mut self.windows[window].batch;
            if batch.is_arriving && !is_about(event, batch.entries[batch.entries.len() - 1].item.id)
            {
                self.finish_arrival(window);
            }
            let batch = &mut self.windows[window].batch;
            if batch.spec.extras.merging.is_some() {
                batch.admit_due(self.now);
            }
        }
    }

    fn finish_arrival(&mut self, window: usize) {
        let Watched { batch, seen } = &mut self.windows[window];
        batch.is_arriving = false;
        if !batch.merges() {
            return;
        }
        let (open, offered_to) = (batch.open_item(), batch.offered_to());
        assert!(
            offered_to.is_none() || batch.spec.has_batches(),
            "an arrival is offered to the open item"
        );
        match offered_to.filter(|&open| batch.fits_in_batch(open)) {
            Some(open) => self.absorb(window, open),
            None => {
                offered_to
                    .into_iter()
                    .for_each(|open| _ = seen.forget_weights(batch.entries[open].item.id));
                batch.keep_apart();
                self.note(Situation::ClosedByPriority, open != offered_to);
                self.note(Situation::DidNotFitInBatch, offered_to.is_some());
            }
        }
    }

    pub(super) fn merged(&mut self, window: usize, ids: [usize; 2], absorbs: bool) {
        let Watched { batch, seen } = &mut self.windows[window];
        let is_arriving = std::mem::take(&mut batch.is_arriving) && batch.merges();
        let open = batch
            .offered_to()
            .filter(|_| is_arriving)
            .expect("only an open item is offered an arrival");
        let expected = [open, batch.entries.len() - 1].map(|it| batch.entries[it].item.id);
        assert_eq!(ids, expected, "an arrival is offered to the newest item of its key");
        seen.forget_weights(ids[0]);
        if absorbs { self.absorb(window, open) } else { batch.keep_apart() }
    }

    fn absorb(&mut self, window: usize, open: usize) {
        let Watched { batch, seen } = &mut self.windows[window];
        let (arrival, is_full) = (batch.entries.pop().unwrap(), batch.is_full());
        let entry = &mut batch.entries[open];
        entry.item.absorb(&arrival.item, batch.spec.has_batches());
        entry.absorbed += 1;
        let was_weighed = seen.forget_weights(entry.item.id);
        if batch.has_reached_bound(open) {
            batch.entries[open].close();
        }
        let has_key_limits = !batch.spec.key_shares.is_empty();
        self.note(Situation::MergedWhileFull, is_full);
        self.note(Situation::MergedAfterWeighing, was_weighed);
        self.note(Situation::MergedUnderKeyLimit, was_weighed && has_key_limits);
        self.note(Situation::MergedWhenDue, arrival.was_delayed);
    }
}

/// Whether `event` belongs to the arrival of this item.
fn is_about(event: &Event, arrival: usize) -> bool {
    let Event::Window(_, Act::Work(work)) = event else { return false };
    match *work {
        Work::Measured(id, Measure::Key | Measure::Priority | Measure::Size)
        | Work::Merged { arrival: id, .. }
        | Work::Panics(Site::Measure(id) | Site::Merge(id)) => id == arrival,
        Work::KeyLimited { .. } | Work::Panics(Site::KeyLimit) => true,
        _ => false,
    }
}
