//! The lines, where the log does not show their order: under limits per key, and once two stages have
//! met a line in one poll. The accounts are still exact, and whoever sleeps must have a reason that goes
//! back to them, or to somebody who has yet to be polled.

use super::acquires::Guest;
use super::line::Party;
use super::{Checker, Watched};
use crate::scheduler::case::Feed;
use crate::scheduler::coverage::Situation;
use crate::scheduler::event::Task;
use crate::scheduler::share::{Need, Share};

/// A key stands in its own lines, and its window in the common ones.
pub type Who = (Party, Option<usize>);

/// Any window that the one in question reads from.
const EARLIER: Who = (Party::Window(usize::MAX), None);

/// Somebody who may stand in a line.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rival {
    who: Who,
    need: Need,
    /// It may be woken and not yet polled, and so stand there with any weight.
    is_astir: bool,
}

impl Checker<'_> {
    /// For each guest, window or key that wants limits, what it would queue for, in order.
    fn claims(&self, woken: Option<&[Task]>) -> Vec<Vec<Rival>> {
        let mut claims = Vec::new();
        for (&guest, state) in &self.guests {
            let Guest::Waits(party, needs) = state else { continue };
            let is_astir = woken.is_none_or(|woken| woken.contains(&Task::Guest(guest)));
            claims.push(Vec::from_iter(needs.iter().map(|&need| Rival {
                who: (*party, None),
                need,
                is_astir,
            })));
        }
        for (window, Watched { batch, seen }) in self.windows.iter().enumerate() {
            let (party, last) = (Party::Window(window), self.shared.case.last_stage(window));
            let is_astir =
                seen.is_attended && woken.is_none_or(|it| self.sleeper(last, it).is_none());
            let own = batch.spec.key_shares.len();
            let left_over =
                batch.overtaken().filter(|_| own > 0 && (!seen.is_attended || batch.is_full()));
            for position in batch.firsts().into_iter().chain(left_over).filter(|_| !seen.is_gone) {
                let key = Some(batch.entries[position].item.key);
                let needs = batch.needs(position).into_iter().enumerate();
                let needs = needs.filter(|&(index, _)| index < own || seen.is_attended);
                claims.push(Vec::from_iter(needs.map(|(index, need)| Rival {
                    who: (party, key.filter(|_| index < own)),
                    need,
                    is_astir,
                })));
            }
        }
        claims
    }

    /// In the middle of a step, anybody who wants a limit may be ahead in its line.
    pub(super) fn all_rivals(&self) -> Vec<Rival> {
        if self.lines.is_loose { self.claims(None).concat() } else { Vec::new() }
    }

    /// An earlier window may have left a line while it was being read, which this one sees only later.
    pub(super) fn rivals_in_turn(&self, window: usize) -> Vec<Rival> {
        let mut rivals = self.all_rivals();
        if matches!(self.windows[window].batch.spec.feed, Feed::Upstream(_) | Feed::Stage(Some(_)))
        {
            let shares = self.windows[..window].iter().flat_map(|it| &it.batch.spec.key_shares);
            let limits = shares.flat_map(|share| share.limit..share.limit + share.spread);
            let who = EARLIER;
            rivals.extend(limits.map(|limit| Rival {
                who,
                need: Need { limit, weight: 1 },
                is_astir: true,
            }));
        }
        rivals
    }

    /// Those who have a reason to stand in a line between two steps. The oldest waiter has nobody ahead
    /// of it, so two cannot be each other's reason.
    pub(super) fn rivals_at_rest(&self, woken: &[Task]) -> Vec<Rival> {
        let (claims, mut rivals) = (self.claims(Some(woken)), Vec::new());
        loop {
            let known = rivals.len();
            for claim in &claims {
                let stays = |it: &Rival| it.is_astir || self.may_refuse(it.who, it.need, &rivals);
                for rival in &claim[..claim.iter().rposition(stays).map_or(0, |last| last + 1)] {
                    rivals.extend((!rivals.contains(rival)).then_some(*rival));
                }
            }
            if rivals.len() == known {
                return rivals;
            }
        }
    }

    pub(super) fn may_refuse(&self, who: Who, need: Need, rivals: &[Rival]) -> bool {
        let ahead = rivals.iter().filter(|it| it.who != who && it.need.limit == need.limit);
        let can_be_held = need.weight > 0 || self.lines.supplies[need.limit].is_rate();
        // In the middle of a turn, an earlier window may also have just given weight back.
        let is_earlier = |it: &Rival| it.who == EARLIER;
        ahead.clone().any(is_earlier)
            || can_be_held && ahead.clone().any(|it| it.is_astir)
            || !self.lines.fits(need, ahead.map(|it| it.need.weight as u128).sum())
    }

    /// Whether the item may be waiting for a limit of its key.
    fn may_be_blocked(&self, window: usize, position: usize, rivals: &[Rival]) -> bool {
        let batch = &self.windows[window].batch;
        let (entry, shares) = (&batch.entries[position], &batch.spec.key_shares);
        let who = (Party::Window(window), Some(entry.item.key));
        // A window that is full passes up its keys' turns.
        let is_full = !shares.is_empty() && batch.is_full();
        // Until the turn ends, another key with the same limit may stand there for an item that is next no more.
        let has_twin = |share: &Share| {
            batch.entries.iter().map(|it| it.item.key).any(|key| {
                key != entry.item.key && share.limit_of(key) == share.limit_of(entry.item.key)
            })
        };
        is_full
            || shares.iter().any(|share| self.may_refuse(who, share.need(entry.load()), rivals))
            || self.windows[window].seen.turn.is_some() && shares.iter().any(has_twin)
    }

    /// Whether the item that is next may be waiting for a common limit, and so hold up all others.
    pub(super) fn may_wait(&self, window: usize, position: usize, rivals: &[Rival]) -> bool {
        let batch = &self.windows[window].batch;
        let needs = batch.needs(position);
        let (own, common) = needs.split_at(batch.spec.key_shares.len());
        own.iter().all(|&it| self.lines.fits(it, 0) || self.lines.supplies[it.limit].is_timed())
            && common.iter().any(|&it| self.may_refuse((Party::Window(window), None), it, rivals))
    }

    /// Tries each guess at which keys wait for their limits, and at which items have stopped lingering
    /// because of that. It keeps the first under which `holds`.
    pub(super) fn for_some_guess(
        &self,
        window: usize,
        rivals: &[Rival],
        holds: impl Fn() -> bool,
    ) -> bool {
        let batch = &self.windows[window].batch;
        let mut hurried = 0;
        let mut has_more = batch.guess_hurried(hurried);
        batch.blocked.set(0);
        while !holds() {
            match batch.next().filter(|&next| self.may_be_blocked(window, next, rivals)) {
                Some(next) => batch.block(next),
                None if has_more => {
                    hurried += 1;
                    has_more = batch.guess_hurried(hurried);
                    batch.blocked.set(0);
                }
                None => return false,
            }
        }
        true
    }

    pub(super) fn check_loose_lines(
        &mut self,
        woken: &[Task],
        waiters: &[usize],
        rivals: &[Rival],
    ) {
        let wanted = self.all_rivals();
        for (limit, &waiters) in waiters.iter().enumerate() {
            let mut who =
                Vec::from_iter(wanted.iter().filter(|it| it.need.limit == limit).map(|it| it.who));
            who.dedup();
            assert!(
                waiters <= who.len(),
                "nothing stands in line {limit} for an item that is gone"
            );
            assert!(
                waiters >= self.lines.waiters(limit).count(),
                "an acquire stands in its first line"
            );
        }
        for (&guest, state) in &self.guests {
            let Guest::Waits(party, needs) = state else { continue };
            let may_sleep = needs.iter().any(|&need| self.may_refuse((*party, None), need, rivals));
            assert!(
                may_sleep || woken.contains(&Task::Guest(guest)),
                "an acquire that can be served is woken"
            );
        }
        let is_away = |it: &Rival| matches!(it.who, (Party::Window(window), Some(_)) if !self.windows[window].seen.is_attended);
        let is_free =
            |it: &Rival| is_away(it) && !rivals.contains(it) && waiters[it.need.limit] == 0;
        self.note(Situation::KeyPassedUpTurn, wanted.iter().any(is_free));
    }
}
