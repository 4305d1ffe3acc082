//! Work outside any window, which takes its share with `acquire`.

use std::collections::BTreeMap;
use std::task::{Context, Waker};

use fastrand::Rng;
use futures::FutureExt;
use futures_inflight::{Acquire, Permit};

use super::event::{Event, Task};
use super::extras::Kit;
use super::world::Shared;

const MOST_GUESTS: usize = 3;

pub struct Guests {
    shared: Shared,
    present: BTreeMap<usize, Guest>,
}

enum Guest {
    Waits { acquire: Acquire, limit: usize, weight: usize, urgent: bool },
    Holds { _permit: Permit },
}

impl Guests {
    pub fn new(shared: &Shared) -> Self {
        Self { shared: shared.clone(), present: BTreeMap::new() }
    }

    pub fn come_or_go(&mut self, rng: &mut Rng) {
        let guest = rng.usize(..MOST_GUESTS);
        if self.present.contains_key(&guest) || rng.bool() {
            self.dismiss(guest);
        } else if let Some(limit) = rng.choice(0..self.shared.limits.len()) {
            let weight = self.shared.case.weight(rng);
            let acquire = self.shared.limits[limit].acquire(weight);
            let urgent = self.shared.case.kit == Kit::Full && rng.bool();
            let acquire = if urgent { acquire.urgent() } else { acquire };
            self.present.insert(guest, Guest::Waits { acquire, limit, weight, urgent });
            let waker = self.shared.lock().run(Task::Guest(guest));
            self.poll(guest, &waker);
        }
    }

    pub fn poll(&mut self, guest: usize, waker: &Waker) {
        let Some(Guest::Waits { acquire, limit, weight, urgent }) = self.present.get_mut(&guest)
        else {
            return;
        };
        let answer = acquire.poll_unpin(&mut Context::from_waker(waker));
        let (limit, weight, urgent, granted) = (*limit, *weight, *urgent, answer.is_ready());
        self.shared.lock().record(Event::Acquires { guest, limit, weight, urgent, granted });
        _ = answer.map(|_permit| self.present.insert(guest, Guest::Holds { _permit }));
    }

    pub fn dismiss_all(&mut self) {
        (0..MOST_GUESTS).for_each(|guest| self.dismiss(guest));
    }

    fn dismiss(&mut self, guest: usize) {
        if self.present.remove(&guest).is_some() {
            self.shared.lock().record(Event::Leaves(guest));
        }
    }
}
