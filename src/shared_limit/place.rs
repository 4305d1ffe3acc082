//! One waiter's place in the lines of the limits that it needs.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::Waker;

use super::SharedLimit;
use super::line::{AfterUnlock, Rank};
use crate::sync::lock;

static NEXT_TICKET: AtomicU64 = AtomicU64::new(0);

/// A weight that is wanted from a limit, or held of it.
pub(crate) struct Claim {
    pub(crate) limit: SharedLimit,
    pub(crate) weight: usize,
}

/// Its owner passes the same claims to every call while it stands in a line, and steps aside before
/// it changes or drops them.
#[derive(Default)]
pub(crate) struct Place {
    /// Its seniority, from when it first has to wait until it is served.
    ticket: Option<u64>,
    /// It stands in the lines of this many claims, from the first.
    lines: usize,
}

impl Place {
    /// Takes all of the claims at once. Or else it takes none, and has `waker` woken when that may
    /// have changed.
    #[inline]
    pub(crate) fn take_or_wait(&mut self, claims: &[Claim], waker: &Waker) -> bool {
        loop {
            let mut after = AfterUnlock::default();
            if self.take_from(claims, 0, &mut after) {
                *self = Self::default();
                after.run();
                return true;
            }
            if !self.stand(claims, waker) {
                return false;
            }
        }
    }

    /// Leaves every line, and keeps its seniority.
    #[inline]
    pub(crate) fn step_aside(&mut self, claims: &[Claim]) {
        if self.lines > 0 {
            self.leave_after(claims, 0);
        }
    }

    /// Takes the claims whose limits have an id above `done`, with all of their locks held.
    fn take_from(&self, claims: &[Claim], done: usize, after: &mut AfterUnlock) -> bool {
        let rest = claims.iter().filter(|claim| claim.limit.id() > done);
        let Some(claim) = rest.min_by_key(|claim| claim.limit.id()) else { return true };
        let (mut line, rank) = (lock(&claim.limit.line), self.rank(claim));
        let is_served =
            line.serves(rank, claim.weight) && self.take_from(claims, claim.limit.id(), after);
        if is_served {
            line.take(rank, claim.weight, after);
        }
        is_served
    }

    /// Stands in each line up to the first that cannot serve it. Returns whether all of them can.
    fn stand(&mut self, claims: &[Claim], waker: &Waker) -> bool {
        self.ticket.get_or_insert_with(|| NEXT_TICKET.fetch_add(1, Relaxed));
        for (claim, lines) in claims.iter().zip(1..) {
            let (rank, mut waker) = (self.rank(claim), Some(waker.clone()));
            self.lines = self.lines.max(lines);
            if !claim.limit.change(|line, after| line.stand(rank, claim.weight, &mut waker, after))
            {
                self.leave_after(claims, lines);
                return false;
            }
        }
        true
    }

    fn leave_after(&mut self, claims: &[Claim], kept: usize) {
        while self.lines > kept {
            self.lines -= 1;
            let (claim, rank) = (&claims[self.lines], self.rank(&claims[self.lines]));
            claim.limit.change(|line, after| line.leave(rank, after));
        }
    }

    #[inline]
    fn rank(&self, claim: &Claim) -> Rank {
        Rank::new(self.ticket.unwrap_or(u64::MAX), claim.weight)
    }
}
