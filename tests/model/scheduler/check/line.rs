//! The shared limits: who waits in which line, and who may be served.

use std::collections::{BTreeMap, BTreeSet};

use super::supply::Supply;
use crate::scheduler::case::Case;
use crate::scheduler::coverage::Reached;
use crate::scheduler::event::Task;
use crate::scheduler::share::Need;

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
#[derive(Debug, Default)]
pub struct Place {
    seniority: usize,
    /// The lines that it stands in, of which the last refused it. Empty while it lets others pass.
    lines: Vec<Need>,
    /// How often it has looked at its lines.
    looks: usize,
    /// Each time that it was moved up in one of them: the limit, the look that this followed, and
    /// whether it still had to wait.
    moves_up: BTreeSet<(usize, usize, bool)>,
}

#[derive(Debug)]
pub struct Lines {
    pub supplies: Vec<Supply>,
    pub places: BTreeMap<Party, Place>,
    /// Whether only the guests are followed, each in its first line. See [`rivals`](super::rivals).
    pub is_loose: bool,
    pub tickets: usize,
    arrivals: usize,
    /// When somebody took from a rate while others stood in its line, and in which task.
    pub served_at: BTreeMap<(Party, usize), (u64, Task)>,
    pub reached: Reached,
}

impl Lines {
    pub fn new(case: &Case) -> Self {
        let limits = case.capacities.iter().zip(&case.periods);
        Self {
            supplies: limits.map(|(&capacity, &period)| Supply::new(capacity, period)).collect(),
            served_at: BTreeMap::new(),
            places: BTreeMap::new(),
            is_loose: case.windows.iter().any(|spec| !spec.key_shares.is_empty()),
            tickets: 0,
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
    pub fn rank(&self, party: Party) -> (bool, usize) {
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

    /// Those who are first refused from now on are behind all who have been so far.
    pub fn begin_arrivals(&mut self) -> usize {
        self.arrivals += 1;
        self.arrivals
    }

    /// `party` was refused the last of `lines`.
    pub fn stand(&mut self, party: Party, lines: &[Need]) {
        let lines = match party {
            Party::Window(_) if self.is_loose => return,
            _ => &lines[..if self.is_loose { 1 } else { lines.len() }],
        };
        self.note_refusal(party, lines);
        self.keep_lines_for(party, lines);
        let new = Place { seniority: self.arrivals, ..Place::default() };
        let place = self.places.entry(party).or_insert(new);
        (place.lines, place.looks) = (lines.to_vec(), place.looks + 1);
    }

    /// A window that is not followed is still behind the guests who came before `seniority`.
    pub fn bound_seniority(&mut self, party: Party, seniority: usize) {
        if self.is_loose {
            self.places.insert(party, Place { seniority, ..Place::default() });
        }
    }

    pub fn loosen(&mut self) {
        self.is_loose = true;
        self.places.retain(|party, _| matches!(party, Party::Guest { .. }));
        self.places.values_mut().for_each(|place| place.lines.truncate(1));
    }

    /// Those in this line, or those of them `behind` somebody, may start sooner than they reckoned.
    /// One whose time has come and who has not looked yet passes for moved up too.
    pub fn move_up(&mut self, limit: usize, behind: Option<Party>) {
        let is_moved = |&it: &Party| {
            behind.is_none_or(|ahead| {
                self.rank(it) >= self.rank(ahead) || self.is_called(it) == Some(true)
            })
        };
        for party in Vec::from_iter(self.waiters(limit).filter(is_moved)) {
            let waits = self
                .of(party)
                .iter()
                .any(|&it| it.limit == limit && self.obstacle(party, &[it]).is_some());
            let place = self.places.get_mut(&party).unwrap();
            place.moves_up.insert((limit, place.looks, waits));
        }
    }

    /// Each as the look that it followed, and whether `party` still had to wait.
    pub fn moves_up(&self, party: Party, limit: usize) -> impl Iterator<Item = (usize, bool)> {
        self.places[&party].moves_up.iter().filter(move |it| it.0 == limit).map(|it| (it.1, it.2))
    }

    pub fn step_aside(&mut self, party: Party) {
        self.keep_lines(party, 0);
    }

    /// Takes `party` out of all but the first so many of its lines.
    pub fn keep_lines(&mut self, party: Party, kept: usize) {
        let Some(place) = self.places.get_mut(&party) else { return };
        let left = place.lines.split_off(kept);
        place.moves_up.retain(|it| left.iter().all(|need| need.limit != it.0));
        left.iter().filter(|it| it.weight > 0).for_each(|it| self.move_up(it.limit, Some(party)));
    }

    /// Takes `party` out of its lines from the first in which it needs something else now.
    pub fn keep_lines_for(&mut self, party: Party, needs: &[Need]) {
        self.keep_lines(
            party,
            needs.iter().zip(self.of(party)).take_while(|(a, b)| a == b).count(),
        );
    }

    pub fn leave(&mut self, party: Party) {
        self.step_aside(party);
        self.places.remove(&party);
    }
}
