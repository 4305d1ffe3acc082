//! The shared limits: what is in use, who waits in which line, and who may be served.

use std::collections::BTreeMap;

use crate::scheduler::coverage::{Reached, Situation};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Need {
    pub limit: usize,
    pub weight: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Party {
    Window(usize),
    Guest(usize),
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
    pub capacities: Vec<usize>,
    pub in_use: Vec<usize>,
    places: BTreeMap<Party, Place>,
    refusals: usize,
    pub reached: Reached,
}

impl Lines {
    pub fn new(capacities: &[usize]) -> Self {
        Self {
            capacities: capacities.to_vec(),
            in_use: vec![0; capacities.len()],
            places: BTreeMap::new(),
            refusals: 0,
            reached: Reached::new(),
        }
    }

    /// The first of `needs` that cannot be served now.
    pub fn refusal(&self, party: Party, needs: &[Need]) -> Option<usize> {
        needs.iter().position(|&need| !self.fits(need, self.reserved(party, need.limit)))
    }

    fn fits(&self, Need { limit, weight }: Need, reserved: u128) -> bool {
        let (capacity, in_use) = (self.capacities[limit], self.in_use[limit]);
        // One who takes nothing can take nothing from an earlier waiter.
        let taken = in_use as u128 + if weight == 0 { 0 } else { reserved };
        capacity > 0 && (taken == 0 || taken + weight as u128 <= capacity as u128)
    }

    /// What the waiters ahead of `party` need of `limit`.
    fn reserved(&self, party: Party, limit: usize) -> u128 {
        let lines = self.seniors(party).flat_map(|place| &place.lines);
        lines.filter(|need| need.limit == limit).map(|need| need.weight as u128).sum()
    }

    fn seniors(&self, party: Party) -> impl Iterator<Item = &Place> {
        let own = self.places.get(&party).map_or(usize::MAX, |place| place.seniority);
        self.places.values().filter(move |place| place.seniority < own)
    }

    pub fn of(&self, party: Party) -> &[Need] {
        self.places.get(&party).map_or(&[], |place| &place.lines)
    }

    pub fn stands(&self, party: Party) -> bool {
        !self.of(party).is_empty()
    }

    /// Whether `party` no longer stands where it should. It then has to start, to join a later line, or
    /// to leave one.
    pub fn is_called(&self, party: Party) -> Option<bool> {
        let lines = self.of(party);
        let last = lines.len().checked_sub(1)?;
        Some(self.refusal(party, lines) != Some(last))
    }

    pub fn called_guests(&self) -> impl Iterator<Item = usize> {
        self.places.keys().filter_map(|&party| match party {
            Party::Guest(guest) if self.is_called(party) == Some(true) => Some(guest),
            _ => None,
        })
    }

    /// `party` was refused the last of `lines`.
    pub fn stand(&mut self, party: Party, lines: &[Need]) {
        self.note_refusal(party, lines);
        self.refusals += 1;
        let new = Place { seniority: self.refusals, lines: Vec::new() };
        self.places.entry(party).or_insert(new).lines = lines.to_vec();
    }

    pub fn step_aside(&mut self, party: Party) {
        self.places.entry(party).and_modify(|place| place.lines.clear());
    }

    pub fn leave(&mut self, party: Party) {
        self.places.remove(&party);
    }

    pub fn take(&mut self, party: Party, needs: &[Need]) {
        let refusal = self.refusal(party, needs).map(|index| needs[index]);
        assert_eq!(refusal, None, "nobody passes a limit, or takes what an earlier waiter needs");
        needs.iter().for_each(|&need| self.note_service(party, need));
        needs.iter().for_each(|need| self.in_use[need.limit] += need.weight);
        self.leave(party);
    }

    pub fn give_back(&mut self, needs: &[Need]) {
        needs.iter().for_each(|need| self.in_use[need.limit] -= need.weight);
    }

    fn note_refusal(&mut self, party: Party, lines: &[Need]) {
        use Situation::*;
        let need = lines[lines.len() - 1];
        let (capacity, in_use) = (self.capacities[need.limit], self.in_use[need.limit]);
        let before = self.of(party);
        let situations = [
            (Paused, capacity == 0 && need.weight == 0),
            (CapacityBelowUse, capacity > 0 && in_use > capacity),
            (HugeWeightsAddedUp, in_use.checked_add(need.weight).is_none()),
            (HeldBackForEarlier, self.fits(need, 0)),
            (StoodInLaterLine, lines.len() > 1),
            (LeftLaterLine, lines.len() < before.len()),
            (NeedChangedInLine, before.first().is_some_and(|&first| first != lines[0])),
        ];
        self.reached.extend(situations.into_iter().filter_map(|(it, is)| is.then_some(it)));
    }

    fn note_service(&mut self, party: Party, need: Need) {
        use Situation::*;
        let reserved = self.reserved(party, need.limit);
        let is_back = self.places.get(&party).is_some_and(|place| place.lines.is_empty());
        let as_newcomer = self.reserved(Party::Guest(usize::MAX), need.limit);
        let situations = [
            (HeavierThanCapacity, need.weight > self.capacities[need.limit]),
            (WeightlessPassed, need.weight == 0 && reserved > self.capacities[need.limit] as u128),
            (StartedBesideEarlier, need.weight > 0 && reserved > 0),
            (PassedOneWhoWasAway, self.seniors(party).any(|place| place.lines.is_empty())),
            (SeniorityKept, is_back && !self.fits(need, as_newcomer)),
        ];
        self.reached.extend(situations.into_iter().filter_map(|(it, is)| is.then_some(it)));
    }
}
