//! Which waiters have to be woken, because their place in the lines has changed.

use super::line::{Lines, Party};
use crate::scheduler::share::Need;

impl Lines {
    /// Whether `party` no longer stands where it should. It then has to start, to join a later line, or
    /// to leave one.
    pub fn is_called(&self, party: Party) -> Option<bool> {
        let lines = self.of(party);
        let (last, earlier) = lines.split_last()?;
        let refuses = |need: &Need| self.obstacle(party, &[*need]).is_some();
        // What the clock takes from an earlier limit, a waiter need not see until the last is ready.
        let is_sent_back =
            earlier.iter().any(|it| refuses(it) && !self.supplies[it.limit].is_timed());
        Some(!refuses(last) || is_sent_back || self.is_tie_served(party))
    }

    pub fn must_be_woken(&self, party: Party) -> bool {
        self.is_called(party) == Some(true) && !self.may_sleep_late(party)
    }

    /// Whether `party` may sleep on an old time, until a senior who has twice been moved up is polled.
    fn may_sleep_late(&self, party: Party) -> bool {
        self.of(party).last().is_some_and(|&Need { limit, .. }| {
            let holds_up = |it| {
                self.rank(it) < self.rank(party)
                    && self.has_stopped_search(it, limit)
                    && self.is_called(it) == Some(true)
            };
            self.supplies[limit].is_rate()
                && self.moves_up(party, limit).next().is_some()
                && self.waiters(limit).any(holds_up)
        })
    }

    /// Whether it was moved up, has looked, and was moved up again without being able to start.
    fn has_stopped_search(&self, party: Party, limit: usize) -> bool {
        let first = self.moves_up(party, limit).next();
        first.is_some_and(|(first, _)| {
            self.moves_up(party, limit).any(|(look, waits)| look > first && waits)
        })
    }

    pub fn called_guests(&self) -> impl Iterator<Item = usize> {
        self.places.keys().filter_map(|&party| match party {
            Party::Guest { guest, .. } if self.must_be_woken(party) => Some(guest),
            _ => None,
        })
    }
}
