//! Work outside any window, which takes its share with `acquire`.

use std::collections::BTreeMap;
use std::task::{Context, Waker};

use fastrand::Rng;
use futures::FutureExt;
use futures_inflight::{Acquire, Permit};

use super::case::{one_in, pick};
use super::event::{Event, Task};
use super::extras::Kit;
use super::share::Need;
use super::theme::Theme;
use super::world::Shared;

/// With a window, still too few for a rate to stop its search at those whose timers are right.
const LONG_LINE: usize = 6;

pub struct Guests {
    shared: Shared,
    present: BTreeMap<usize, Guest>,
}

enum Guest {
    Waits { acquire: Acquire, needs: Vec<Need>, urgent: bool },
    Holds { permit: Permit, needs: Vec<Need> },
}

impl Guests {
    pub fn new(shared: &Shared) -> Self {
        Self { shared: shared.clone(), present: BTreeMap::new() }
    }

    pub fn come_or_go(&mut self, rng: &mut Rng) {
        let guest = rng.usize(..3);
        if self.present.contains_key(&guest) || rng.bool() {
            self.dismiss(guest);
        } else if let Some(limit) = rng.choice(0..self.shared.limits.len()) {
            self.come(rng, guest, limit);
        }
    }

    /// Somebody comes for the first limit, or else a waiter gives up.
    pub fn come_or_give_up(&mut self, rng: &mut Rng, comes: bool) {
        let waits = |guest: &usize| matches!(self.present.get(guest), Some(Guest::Waits { .. }));
        let guests = Vec::from_iter((0..LONG_LINE).filter(|guest| waits(guest) != comes));
        if let Some(guest) = rng.choice(guests) {
            self.dismiss(guest);
            if comes {
                self.come(rng, guest, 0);
            }
        }
    }

    fn come(&mut self, rng: &mut Rng, guest: usize, limit: usize) {
        let Shared { case, limits, .. } = &self.shared;
        let mut needs = vec![Need { limit, weight: case.weight(rng) }];
        let urgent =
            case.kit != Kit::Basic && one_in(rng, if case.theme == Theme::Queued { 6 } else { 2 });
        for _ in 0..if case.kit == Kit::Whole { pick(rng, &[0, 0, 1, 2]) } else { 0 } {
            let need = Need { limit: rng.usize(..limits.len()), weight: case.weight(rng) };
            needs.extend(needs.iter().all(|it| it.limit != need.limit).then_some(need));
        }
        let mut acquire = limits[limit].acquire(needs[0].weight);
        for (index, need) in needs.iter().enumerate() {
            if index > 0 {
                acquire = acquire.and(&limits[need.limit], need.weight);
            }
            if urgent && index == guest % needs.len() {
                acquire = acquire.urgent();
            }
        }
        self.present.insert(guest, Guest::Waits { acquire, needs, urgent });
        let waker = self.shared.lock().run(Task::Guest(guest));
        self.poll(guest, &waker);
    }

    pub fn poll(&mut self, guest: usize, waker: &Waker) {
        let Some(Guest::Waits { acquire, needs, urgent }) = self.present.get_mut(&guest) else {
            return;
        };
        let answer = acquire.poll_unpin(&mut Context::from_waker(waker));
        let (needs, urgent, granted) = (needs.clone(), *urgent, answer.is_ready());
        self.shared.lock().record(Event::Acquires { guest, needs: needs.clone(), urgent, granted });
        _ = answer.map(|permit| self.present.insert(guest, Guest::Holds { permit, needs }));
    }

    pub fn settle_any(&mut self, rng: &mut Rng) {
        let holders = self.present.iter_mut().filter_map(|(&guest, it)| match it {
            Guest::Holds { permit, needs } => Some((guest, permit, needs)),
            Guest::Waits { .. } => None,
        });
        let holders = Vec::from_iter(holders);
        let Some((guest, permit, needs)) = rng.choice(holders) else { return };
        let need = Need { weight: self.shared.case.weight(rng), ..pick(rng, needs) };
        self.shared.lock().record(Event::Settles { guest, need });
        permit.settle(&self.shared.limits[need.limit], need.weight);
    }

    pub fn dismiss_all(&mut self) {
        while let Some((&guest, _)) = self.present.first_key_value() {
            self.dismiss(guest);
        }
    }

    fn dismiss(&mut self, guest: usize) {
        if self.present.remove(&guest).is_some() {
            self.shared.lock().record(Event::Leaves(guest));
        }
    }
}
