//! A window's dealings with its shared limits: its place in line, and what its jobs hold.

use std::task::Waker;

use crate::SharedLimit;
use crate::shared_limit::{Claim, Place};

/// Gives back everything when it is dropped, which is after the jobs.
#[derive(Default)]
pub(super) struct Shares {
    /// In the order of naming, with the weights of the item that is next. They change only while
    /// the place is out of line.
    pub(super) claims: Vec<Claim>,
    place: Place,
    /// For each slot, the weight that its job holds of each limit.
    held: Vec<usize>,
}

impl Shares {
    #[track_caller]
    pub(super) fn add(&mut self, limit: &SharedLimit) {
        assert!(
            self.claims.iter().all(|claim| claim.limit.id() != limit.id()),
            "this shared limit is named twice, so a job could wait for itself: \
             name it once, with the sum of the weights"
        );
        self.claims.push(Claim { limit: limit.clone(), weight: 1 });
    }

    /// Takes the claims for the job that is about to start in `slot`, or else waits for them.
    #[inline(always)]
    pub(super) fn take(&mut self, slot: usize, waker: Option<&Waker>) -> bool {
        let is_taken = self.place.take(&self.claims, waker);
        if is_taken {
            let first = slot * self.claims.len();
            if self.held.len() <= first {
                self.held.resize(first + self.claims.len(), 0);
            }
            for (index, claim) in self.claims.iter().enumerate() {
                self.held[first + index] = claim.weight;
            }
        }
        is_taken
    }

    #[inline(always)]
    pub(super) fn give_back(&mut self, slot: usize) {
        for index in 0..self.claims.len() {
            let held = self.held.get_mut(slot * self.claims.len() + index);
            if let Some(weight @ 1..) = held.map(std::mem::take) {
                self.place.give_back(&self.claims, index, weight);
            }
        }
    }

    #[inline]
    pub(super) fn step_aside(&mut self) {
        self.place.step_aside(&self.claims);
    }
}

impl Drop for Shares {
    fn drop(&mut self) {
        self.step_aside();
        let slots = self.held.len().checked_div(self.claims.len()).unwrap_or(0);
        (0..slots).for_each(|slot| self.give_back(slot));
    }
}
