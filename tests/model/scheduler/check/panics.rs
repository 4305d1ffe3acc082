//! What is left after a panic, and how the next poll ends the batch.

use super::batch::State;
use super::line::Party;
use super::{Checker, Watched};
use crate::scheduler::coverage::Situation;
use crate::scheduler::event::Site;

impl Checker<'_> {
    pub(super) fn panics(&mut self, window: usize, site: Site) {
        if let Site::Skip(id) = site {
            self.mentioned(window, id);
        }
        let admitted = match site {
            Site::Start(id) => Some(id),
            #[cfg(feature = "tokio")]
            Site::Gap(id) => Some(id),
            _ => None,
        };
        if let Some(id) = admitted {
            self.mentioned(window, id);
            let position = self.admitted(window, id);
            let entry = &mut self.windows[window].batch.entries[position];
            entry.is_kept |= site == Site::Start(id);
            self.lines.give_back(entry.ticket);
        }
        let Watched { batch, seen } = &mut self.windows[window];
        // The panic has come before or after the breakdown of an earlier stage reached the window.
        self.has_lost_track |= batch.is_broken();
        let lost = match site {
            Site::Source | Site::Weight | Site::Skip(_) | Site::Job(_) => None,
            #[cfg(feature = "tokio")]
            Site::Gap(_) => None,
            Site::Measure(id) | Site::Merge(id) | Site::Start(id) => Some(id),
            Site::KeyLimit => seen.keyed.map(|(_, id)| id),
            #[cfg(feature = "tokio")]
            Site::Retry(_) => None,
            Site::Settle(_) => None,
        };
        if let Some(id) = seen.unjudged {
            batch.finish_unjudged(batch.position(id).unwrap());
        }
        if let Some(position) = lost.map(|id| batch.position(id).unwrap()) {
            (batch.entries[position].state, batch.is_arriving) = (State::Lost, false);
        }
        (seen.unpolled, seen.unjudged, seen.unlimited) = (None, None, None);
        let last = self.shared.case.last_stage(window);
        self.windows[last].seen.has_panicked = true;
        self.note(Situation::PanicInJob, matches!(site, Site::Job(_)));
        self.note(Situation::PanicInMerge, matches!(site, Site::Merge(_)));
        self.note(Situation::PanicLostItem, lost.is_some());
        self.note(Situation::PanicInEarlierStage, window != last);
        let stands = self.stages(window).any(|stage| self.lines.stands(Party::Window(stage)));
        self.note(Situation::PanicInLine, stands);
    }

    pub(super) fn catches(&mut self, window: usize) {
        assert!(
            self.windows[window].seen.has_panicked,
            "a panic reaches the window's own consumer"
        );
        for stage in self.stages(window) {
            let seen = &mut self.windows[stage].seen;
            (seen.turn, seen.unconfirmed) = (None, None);
        }
    }
}
