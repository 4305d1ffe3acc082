//! The shared limits: who waits in which line, and who may be served.

use std::collections::BTreeMap;

use super::supply::Supply;
use crate::scheduler::case::Case;
use crate::scheduler::coverage::Reached;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Need {
    pub limit: usize,
    pub weight: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Party {
    Window(usize),
    Guest { guest: usize, urgent: bool },
}

impl Party {
    pub fn is_urgent(self) -> bool {
        matches!(self, Self::Guest { urgent: true, .. })
    }
}

/// Held from the first refusal until the waiter is served or gone.
#[derive(Debug)]
struct Place {
    seniority: usize,
    /// The lines that it stands in, of which the last refused it. Empty while it lets others pass.
    lines: Vec<Need>,
}

#[derive(Debug)]
pub struct Lines {
    pub supplies: Vec<Supply>,
    places: BTreeMap<Party, Place>,
    arrivals: usize,
    /// When a window took from a rate while others stood in its line.
    served_at: BTreeMap<(Party, usize), u64>,
    pub reached: Reached,
}

impl Lines {
    pub fn new(case: &Case) -> Self {
        let limits = case.capacities.iter().zip(&case.periods);
        Self {
            supplies: limits.map(|(&capacity, &period)| Supply::new(capacity, period)).collect(),
            served_at: BTreeMap::new(),
            places: BTreeMap::new(),
            arrivals: 0,
            reached: Reached::new(),
        }
    }

    /// The first of `needs` that cannot be served now.
    pub fn refusal(&self, party: Party, needs: &[Need]) -> Option<usize> {
        needs.iter().position(|&need| !self.fits(need, self.reserved(party, need.limit)))
    }

    /// The first of `needs` that cannot be served now, if those who came with `party` are ahead of it.
    pub fn obstacle(&self, party: Party, needs: &[Need]) -> Option<usize> {
        needs.iter().position(|&need| !self.fits(need, self.weight_before(party, need.limit, true)))
    }

    /// Whether the lines that `party` stands in depend on the order of those who came together.
    pub fn is_in_doubt(&self, party: Party, needs: &[Need]) -> bool {
        let last = |refusal: Option<usize>| refusal.or(needs.len().checked_sub(1));
        self.peers(party).next().is_some()
            && last(self.refusal(party, needs)) != last(self.obstacle(party, needs))
    }

    /// Whether each of those who came together would be served if it were the first. One of them is.
    pub fn is_tie_served(&self, party: Party) -> bool {
        let is_served = |it| self.stands(it) && self.refusal(it, self.of(it)).is_none();
        is_served(party) && self.peers(party).all(|peer| is_served(peer) || !self.stands(peer))
    }

    /// The others of the same seniority.
    fn peers(&self, party: Party) -> impl Iterator<Item = Party> {
        let own = self.rank(party);
        self.places.keys().copied().filter(move |&other| other != party && self.rank(other) == own)
    }

    /// Those who wait for a rate that `party` has just taken from.
    pub fn waiters_after_turn(&self, party: Party, need: &Need) -> impl Iterator<Item = Party> {
        let is_served =
            self.served_at.get(&(party, need.limit)) == Some(&self.supplies[need.limit].now);
        self.waiters(need.limit).take_while(move |_| is_served)
    }

    pub fn fits(&self, need: Need, reserved: u128) -> bool {
        self.supplies[need.limit].fits(need.weight, reserved)
    }

    pub fn in_use(&self) -> Vec<usize> {
        self.supplies.iter().map(|supply| supply.in_use).collect()
    }

    pub fn waiters(&self, limit: usize) -> impl Iterator<Item = Party> {
        let is_there = move |place: &Place| place.lines.iter().any(|need| need.limit == limit);
        self.places.iter().filter(move |(_, place)| is_there(place)).map(|(&party, _)| party)
    }

    /// What the waiters ahead of `party` need of `limit`.
    pub fn reserved(&self, party: Party, limit: usize) -> u128 {
        self.weight_before(party, limit, false)
    }

    fn weight_before(&self, party: Party, limit: usize, counts_peers: bool) -> u128 {
        let (own, mut weight) = (self.rank(party), 0);
        for (&other, place) in &self.places {
            let rank = (!other.is_urgent(), place.seniority);
            if other != party && (rank < own || counts_peers && rank == own) {
                let need = place.lines.iter().find(|need| need.limit == limit);
                weight += need.map_or(0, |need| need.weight as u128);
            }
        }
        weight
    }

    /// The lower stands further ahead.
    fn rank(&self, party: Party) -> (bool, usize) {
        (!party.is_urgent(), self.places.get(&party).map_or(usize::MAX, |place| place.seniority))
    }

    /// Whether somebody who would be ahead of `party` is letting others pass.
    pub fn has_absent_senior(&self, party: Party) -> bool {
        self.places.keys().any(|&other| self.rank(other) < self.rank(party) && !self.stands(other))
    }

    pub fn of(&self, party: Party) -> &[Need] {
        self.places.get(&party).map_or(&[], |place| &place.lines)
    }

    pub fn has_stepped_aside(&self, party: Party) -> bool {
        self.places.contains_key(&party) && !self.stands(party)
    }

    pub fn stands(&self, party: Party) -> bool {
        !self.of(party).is_empty()
    }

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
        self.of(party).last().is_some_and(|need| {
            let supply = &self.supplies[need.limit];
            let is_due = |it| self.rank(it) < self.rank(party) && self.is_called(it) == Some(true);
            supply.is_rate() && supply.moves_up >= 2 && self.waiters(need.limit).any(is_due)
        })
    }

    pub fn called_guests(&self) -> impl Iterator<Item = usize> {
        self.places.keys().filter_map(|&party| match party {
            Party::Guest { guest, .. } if self.must_be_woken(party) => Some(guest),
            _ => None,
        })
    }

    /// Those who are first refused from now on are behind all who have been so far.
    pub fn begin_arrivals(&mut self) {
        self.arrivals += 1;
    }

    /// `party` was refused the last of `lines`.
    pub fn stand(&mut self, party: Party, lines: &[Need]) {
        self.note_refusal(party, lines);
        let new = Place { seniority: self.arrivals, lines: Vec::new() };
        self.places.entry(party).or_insert(new).lines = lines.to_vec();
    }

    pub fn step_aside(&mut self, party: Party) {
        self.keep_lines(party, 0);
    }

    /// Takes `party` out of all but the first so many of its lines.
    pub fn keep_lines(&mut self, party: Party, kept: usize) {
        let Some(place) = self.places.get_mut(&party) else { return };
        place.lines.drain(kept..).for_each(|need| self.supplies[need.limit].moves_up += 1);
    }

    pub fn leave(&mut self, party: Party) {
        self.step_aside(party);
        self.places.remove(&party);
    }

    pub fn take(&mut self, party: Party, needs: &[Need]) {
        let refusal = self.refusal(party, needs).map(|index| needs[index]);
        assert_eq!(refusal, None, "nobody passes a limit, or takes what an earlier waiter needs");
        needs.iter().for_each(|&need| self.note_service(party, need));
        needs.iter().for_each(|need| self.supplies[need.limit].take(need.weight));
        self.places.remove(&party);
        for &Need { limit, .. } in needs.iter().filter(|_| matches!(party, Party::Window(_))) {
            if self.supplies[limit].is_rate() && self.waiters(limit).next().is_some() {
                self.served_at.insert((party, limit), self.supplies[limit].now);
            }
        }
    }

    pub fn give_back(&mut self, needs: &[Need]) {
        needs.iter().for_each(|need| self.supplies[need.limit].give_back(need.weight));
    }
}
