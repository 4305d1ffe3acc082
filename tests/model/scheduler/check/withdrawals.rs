//! Items that leave without an outcome: skipped, taken back, or kept when the window is given up.

use super::batch::{Batch, Entry, State};
use super::line::Party;
use super::{Checker, Watched};
use crate::scheduler::contents::Name;
use crate::scheduler::coverage::Situation;

impl Batch<'_> {
    fn withdraw(&mut self, id: usize) {
        match self.position(id) {
            Some(position) => {
                self.entries[position].close();
                self.entries[position].state = State::Withdrawn;
            }
            None => self.delayed.retain(|(_, item)| item.id != id),
        }
        self.withdrawn += 1;
        self.pass_withdrawn();
        self.close_gap();
    }

    /// Those with a position in source order, and then the others by due time.
    fn names(&self, is_kept: impl Fn(&Entry) -> bool) -> Vec<Name> {
        let arrived = self.entries.iter().filter(|it| is_kept(it)).map(|it| &it.item);
        arrived.chain(self.delayed.iter().map(|(_, item)| item)).map(|it| it.name()).collect()
    }
}

impl Checker<'_> {
    pub(super) fn asked(&mut self, window: usize, id: usize, is_stale: bool) {
        let position = self.comes_up(window, id);
        let stands = self.lines.stands(Party::Window(window));
        let Watched { batch, seen } = &mut self.windows[window];
        assert!(seen.turn.is_some(), "nothing happens unless the window is polled");
        assert!(
            !batch.is_full() && batch.is_in_reach(position),
            "skip_when sees only what could start"
        );
        seen.is_fresh = (!is_stale).then_some(id);
        if !is_stale {
            batch.has_waited = true;
            return self.note_try(window);
        }
        seen.effort += 1;
        batch.withdraw(id);
        let situations = [
            (Situation::SkippedInLine, stands),
            (Situation::SkippedRetry, batch.entries[position].tries > 0),
            (Situation::SkippedInGap, batch.end.is_some()),
            (Situation::SkipFreedOutput, batch.spec.ordered && batch.gap > position + 1),
        ];
        self.lines.note(situations);
        // It may step aside for the next item's weight, and be back with the old one before the turn ends.
        for need in self.lines.of(Party::Window(window)).to_vec() {
            self.lines.move_up(need.limit, Some(Party::Window(window)));
        }
        self.items_move(window);
    }

    pub(super) fn takes(
        &mut self,
        window: usize,
        shown: &[usize],
        picked: &[usize],
        taken: &[Name],
    ) {
        let Watched { batch, seen } = &mut self.windows[window];
        let mut waiting = batch.names(|it| it.state == State::Waiting);
        let sees_all =
            shown.len() == waiting.len() && waiting.iter().all(|it| shown.contains(&it.0));
        assert!(sees_all, "take_waiting shows each waiting item once");
        waiting.retain(|(id, _)| picked.contains(id));
        assert_eq!(taken, waiting, "take_waiting gives what is picked, whole and in order");
        let entries = || batch.entries.iter().filter(|it| picked.contains(&it.item.id));
        let party = Party::Window(window);
        let situations = [
            (Situation::TakenInLine, self.lines.stands(party) && !picked.is_empty()),
            (Situation::TakenInBackOff, entries().any(|it| it.due > batch.now)),
            (Situation::TakenWhileLingering, entries().any(|it| batch.lingers(it))),
            (Situation::TakenAfterTrigger, batch.end.is_some() && !picked.is_empty()),
        ];
        picked.iter().for_each(|&id| batch.withdraw(id));
        self.lines.note(situations);
        if !picked.is_empty() {
            (seen.promised, seen.has_stopped_reading) = (0, false);
            #[cfg(feature = "tokio")]
            seen.watch.keep_cause();
            self.lines.step_aside(party);
        }
    }

    pub(super) fn keeps(&mut self, window: usize, names: &[Name]) {
        let batch = &self.windows[window].batch;
        let waiting = batch.names(|it| it.state == State::Waiting);
        assert_eq!(names, waiting, "into_waiting gives every item that has no outcome");
        self.note(Situation::KeptDelayedItems, batch.delayed.len() > 1);
    }

    pub(super) fn resumes(&mut self, window: usize, names: &[Name], has_source: bool) {
        let batch = &self.windows[window].batch;
        let is_undone = |entry: &Entry| match entry.state {
            State::Waiting | State::Running | State::Cancelled => true,
            State::Finished => entry.is_kept,
            // The closure that makes jobs has panicked on it, and its clone is left.
            State::Lost => entry.is_kept,
            State::Withdrawn => false,
        };
        assert_eq!(names, batch.names(is_undone), "into_rest gives all that is not done");
        assert_eq!(
            has_source, !batch.source_ended,
            "into_rest gives the source unless it has ended"
        );
        let has = |state| batch.entries.iter().any(|it| it.state == state && is_undone(it));
        let situations = [
            (Situation::RestHadOutput, has(State::Finished) && batch.end.is_none()),
            (Situation::RestHadCancelled, has(State::Cancelled) && has_source),
            (Situation::RestAfterPanic, batch.is_wrecked),
        ];
        self.lines.note(situations);
    }
}
