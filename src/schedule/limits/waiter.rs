//! The shared limits that an item needs, and its place in their lines.

use std::task::Waker;

use crate::shared_limit::{Claim, Place, Refused, Turn};

/// The weights in `claims` change only while `place` stands in no line.
#[derive(Default)]
pub(super) struct Waiter {
    /// With the weights of the item that last tried.
    pub(super) claims: Vec<Claim>,
    pub(super) place: Place,
}

/// How far an item goes at its limits.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::schedule) enum Attempt {
    Take,
    /// It stands in line until it could take, and then stays there.
    Check,
}

impl Waiter {
    #[inline(always)]
    pub(super) fn attempt(
        &mut self,
        attempt: Attempt,
        weights: &[usize],
        waker: Option<&Waker>,
        turn: &mut Turn,
    ) -> Result<(), Refused> {
        self.set_weights(weights);
        match attempt {
            Attempt::Take => self.place.take(&mut self.claims, waker, turn),
            Attempt::Check => self.place.stand(&self.claims, waker),
        }
    }

    #[inline]
    pub(super) fn set_weights(&mut self, weights: &[usize]) {
        if self.claims.iter().zip(weights).any(|(claim, &weight)| claim.weight != weight) {
            self.step_aside();
            self.claims.iter_mut().zip(weights).for_each(|(claim, &weight)| claim.weight = weight);
        }
    }

    /// Returns whether it stood in a line.
    #[inline]
    pub(super) fn step_aside(&mut self) -> bool {
        self.place.step_aside(&self.claims)
    }

    #[inline]
    pub(super) fn give_back(&self, weights: &[usize]) {
        for (claim, &weight) in self.claims.iter().zip(weights) {
            self.place.give_back(claim, weight);
        }
    }
}
