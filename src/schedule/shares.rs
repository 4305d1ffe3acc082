//! A window's dealings with its shared limits: its place in line, and what its jobs hold.

use std::task::Waker;

use crate::SharedLimit;
use crate::shared_limit::{Claim, Place};

/// Gives back everything when it is dropped, which is after the jobs.
#[derive(Default)]
pub(super) struct Shares {
    /// In the order of naming, with the weights of the item that last asked.
    claims: Vec<Claim>,
    place: Place,
    /// For each slot, the weight that its job holds of each limit.
    held: Vec<usize>,
}

impl Shares {
    #[inline]
    pub(super) fn claims(&self) -> &[Claim] {
        &self.claims
    }

    #[track_caller]
    pub(super) fn add(&mut self, limit: &SharedLimit) {
        assert!(
            self.claims.iter().all(|claim| claim.limit.id() != limit.id()),
            "this shared limit is named twice, so a job could wait for itself: \
             name it once, with the sum of the weights"
        );
        self.claims.push(Claim { limit: limit.clone(), weight: 0 });
    }

    /// Takes `weights` for the job that is about to start in `slot`, or stands in line for them.
    #[inline]
    pub(super) fn take_or_wait(&mut self, slot: usize, weights: &[usize], waker: &Waker) -> bool {
        if !self.claims.iter().map(|claim| &claim.weight).eq(weights) {
            self.step_aside();
            self.claims.iter_mut().zip(weights).for_each(|(claim, &weight)| claim.weight = weight);
        }
        let is_taken = self.place.take_or_wait(&self.claims, waker);
        if is_taken {
            let end = (slot + 1) * weights.len();
            if self.held.len() < end {
                self.held.resize(end, 0);
            }
            self.held[end - weights.len()..].iter_mut().zip(weights).for_each(|(to, &w)| *to = w);
        }
        is_taken
    }

    #[inline]
    pub(super) fn give_back(&mut self, slot: usize) {
        let held = self.held.iter_mut().skip(slot * self.claims.len());
        for (claim, weight) in self.claims.iter().zip(held).filter(|(_, weight)| **weight > 0) {
            claim.limit.give_back(std::mem::take(weight));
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
