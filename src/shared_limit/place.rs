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
    /// Takes all of the claims at once, or none. In that case `waker` is woken when there is reason
    /// to try again. With no waker it stays out of the lines, but has its seniority from now.
    #[inline(always)]
    pub(crate) fn take(&mut self, claims: &[Claim], waker: Option<&Waker>) -> bool {
        // The usual case: one limit, and nobody in its line.
        if let [Claim { limit, weight }] = claims {
            let mut line = lock(&limit.line);
            if line.is_empty() {
                if line.fits(0, *weight) {
                    line.take(*weight);
                    self.ticket = None;
                    return true;
                } else if waker.is_none() && self.ticket.is_some() {
                    return false;
                }
            }
        }
        self.take_in_line(claims, waker)
    }

    #[inline(never)]
    fn take_in_line(&mut self, claims: &[Claim], waker: Option<&Waker>) -> bool {
        loop {
            let mut after = AfterUnlock::default();
            let Err(may_push_in) = self.take_from(claims, 0, &mut after) else {
                *self = Self::default();
                after.run();
                return true;
            };
            self.ticket.get_or_insert_with(|| NEXT_TICKET.fetch_add(1, Relaxed));
            let is_worth_standing = waker.is_some() || may_push_in;
            if !is_worth_standing || !self.stand(claims, waker.unwrap_or(Waker::noop())) {
                if waker.is_none() {
                    self.step_aside(claims);
                }
                return false;
            }
        }
    }

    /// Gives back `weight` to the limit of claim `index`. If this place stands in its line, the
    /// owner must go on to try for it or to step aside.
    #[inline(always)]
    pub(crate) fn give_back(&self, claims: &[Claim], index: usize, weight: usize) {
        claims[index].limit.give_back(weight, || Some(self.rank(&claims[index])));
    }

    /// Leaves every line, and keeps its seniority.
    #[inline]
    pub(crate) fn step_aside(&mut self, claims: &[Claim]) {
        if self.lines > 0 {
            self.leave_after(claims, 0);
        }
    }

    /// Takes the claims whose limits have an id above `done`, with all of their locks held. Or else
    /// says whether the limit that refused has reserved its capacity for juniors.
    fn take_from(
        &self,
        claims: &[Claim],
        done: usize,
        after: &mut AfterUnlock,
    ) -> Result<(), bool> {
        let rest = claims.iter().enumerate().filter(|(_, claim)| claim.limit.id() > done);
        let Some((index, claim)) = rest.min_by_key(|(_, claim)| claim.limit.id()) else {
            return Ok(());
        };
        let (mut line, rank, stands) =
            (lock(&claim.limit.line), self.rank(claim), index < self.lines);
        let is_in_front = line.is_in_front(rank);
        if !(if stands { is_in_front } else { line.is_free(rank, claim.weight) }) {
            return Err(is_in_front);
        }
        self.take_from(claims, claim.limit.id(), after)?;
        line.take(claim.weight);
        if stands {
            line.leave(rank, after);
        } else {
            line.settle(after);
        }
        Ok(())
    }

    /// Stands in each line up to the first that cannot serve it. Returns whether all of them can.
    fn stand(&mut self, claims: &[Claim], waker: &Waker) -> bool {
        for (claim, lines) in claims.iter().zip(1..) {
            let (rank, waker) = (self.rank(claim), waker.clone());
            self.lines = self.lines.max(lines);
            if !claim.limit.change(|line, after| line.stand(rank, claim.weight, waker, after)) {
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
        Rank::new(self.ticket, claim.weight)
    }
}
