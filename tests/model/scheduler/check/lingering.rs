//! Which items linger, and when a window that is blocked cuts that short.

use super::Checker;
use super::batch::{Batch, Entry};
use crate::scheduler::coverage::Situation;

impl Batch<'_> {
    pub fn lingering(&self) -> impl Iterator<Item = usize> {
        self.wanted().filter(|(_, entry)| self.lingers(entry)).map(|(position, _)| position)
    }

    pub fn lingers(&self, entry: &Entry) -> bool {
        self.now < entry.lingers_until && !entry.is_guessed_hurried.get() && self.is_source_open()
    }

    /// Takes so many of the items in doubt, from the oldest, to have stopped. Says whether there are more.
    pub fn guess_hurried(&self, items: usize) -> bool {
        let mut in_doubt =
            self.entries.iter().filter(|it| it.may_be_hurried && self.now < it.lingers_until);
        in_doubt.by_ref().take(items).for_each(|entry| entry.is_guessed_hurried.set(true));
        in_doubt.map(|entry| entry.is_guessed_hurried.set(false)).count() > 0
    }

    /// The lingering item that the window would stand idle for.
    fn to_hurry(&self) -> Option<usize> {
        let oldest =
            self.lingering().next().filter(|&it| !self.is_full() && self.is_in_reach(it))?;
        let is_blocked = match self.next() {
            Some(next) => !self.is_in_reach(next),
            None => self.is_after_error || self.is_lookahead_full(),
        };
        is_blocked.then_some(oldest)
    }
}

impl Checker<'_> {
    /// The window is about to read or to try an item, or else `has_tried_all` that it can in this turn.
    pub(super) fn look_at_lingering(&mut self, window: usize, has_tried_all: bool) {
        let batch = &mut self.windows[window].batch;
        batch.is_after_error &= !batch.has_room();
        if batch.spec.extras.linger.is_none() {
            return;
        }
        // The oldest goes first, so it is sure to stop whether or not those in doubt have.
        batch.guess_hurried(0);
        while let Some(oldest) = self.surely_to_hurry(window, has_tried_all) {
            self.windows[window].batch.entries[oldest].lingers_until = 0;
            self.note(Situation::LingeringCutShort, true);
        }
        self.doubt_lingering(window);
    }

    /// Notes the items that have stopped lingering if the window has just looked, under any guess.
    pub(super) fn doubt_lingering(&mut self, window: usize) {
        let batch = &mut self.windows[window].batch;
        batch.is_after_error &= !batch.has_room();
        if batch.spec.extras.linger.is_none() {
            return;
        }
        let rivals = self.rivals_in_turn(window);
        loop {
            let batch = &self.windows[window].batch;
            let newly_in_doubt =
                || batch.to_hurry().filter(|&it| !batch.entries[it].may_be_hurried);
            if !self.for_some_guess(window, &rivals, || newly_in_doubt().is_some()) {
                return;
            }
            let oldest = newly_in_doubt().unwrap();
            self.windows[window].batch.entries[oldest].may_be_hurried = true;
            self.lose_order_if(!self.windows[window].batch.spec.shares.is_empty());
        }
    }

    /// Takes only those keys for blocked whose limits have nothing for them, whoever else waits.
    fn surely_to_hurry(&self, window: usize, has_tried_all: bool) -> Option<usize> {
        let batch = &self.windows[window].batch;
        let is_refused = |&position: &usize| {
            let load = batch.entries[position].load();
            batch.spec.key_shares.iter().any(|share| !self.lines.fits(share.need(load), 0))
        };
        batch.blocked.set(0);
        while let Some(next) = batch.candidate().filter(|it| has_tried_all && is_refused(it)) {
            batch.block(next);
        }
        batch.to_hurry().filter(|_| batch.spec.key_shares.is_empty() || batch.next().is_none())
    }
}
