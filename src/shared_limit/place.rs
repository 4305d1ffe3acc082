//! One waiter's place in the lines of the limits that it needs.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::Waker;

use super::SharedLimit;
use super::line::Refusal;
use super::waiter::{AfterUnlock, Rank};
use crate::clock::Alarm;

static NEXT_SENIORITY: AtomicU64 = AtomicU64::new(0);

/// A weight that is wanted from a limit, or held of it.
pub(crate) struct Claim {
    pub(crate) limit: SharedLimit,
    pub(crate) weight: usize,
}

/// Its owner passes the same claims to every call while it stands in a line, and steps aside before
/// it changes or drops them.
#[derive(Default)]
pub(crate) struct Place {
    /// The lower the older. It has one from when it first has to wait until it is served.
    seniority: Option<u64>,
    pub(super) is_urgent: bool,
    /// It stands in the lines of this many claims, from the first.
    lines: usize,
    alarm: Alarm,
    /// How often its owner had yielded when it got its seniority.
    yields_before: Option<u64>,
}

/// Why a place has taken nothing.
#[derive(Clone, Copy)]
pub(crate) struct Refused {
    /// Of the claim that it waits for.
    pub(crate) index: usize,
    /// No wake will come: it can take as soon as its owner has let other tasks run.
    pub(crate) gives_way: bool,
}

impl Place {
    /// Takes all of the claims at once, or else names one that it has to wait for. `waker` is then woken
    /// when there is reason to try again. With none it stays out of the lines, but has its seniority
    /// from now. `yields` counts the times that the owner has let other tasks run. With no count it
    /// never gives way.
    #[inline]
    pub(crate) fn take(
        &mut self,
        claims: &[Claim],
        waker: Option<&Waker>,
        yields: Option<u64>,
    ) -> Result<(), Refused> {
        if matches!(claims, [Claim { limit, weight }] if limit.try_take(*weight)) {
            self.seniority = None;
            return Ok(());
        }
        self.take_in_line(claims, waker, yields)
    }

    #[inline(never)]
    fn take_in_line(
        &mut self,
        claims: &[Claim],
        waker: Option<&Waker>,
        yields: Option<u64>,
    ) -> Result<(), Refused> {
        let Some(first) = next_to_lock(claims, 0) else { return Ok(()) };
        if self.seniority.is_none() {
            self.yields_before = yields;
        }
        let may_give_way = yields.is_some() && self.yields_before == yields;
        loop {
            let mut after = AfterUnlock::default();
            let Err((index, refusal)) = self.take_from(claims, first, may_give_way, &mut after)
            else {
                (self.seniority, self.lines) = (None, 0);
                self.alarm.clear();
                after.run();
                return Ok(());
            };
            self.seniority.get_or_insert_with(new_seniority);
            if waker.is_none() && refusal != Refusal::Outside {
                self.step_aside(claims);
                return Err(Refused { index, gives_way: false });
            }
            self.stand(claims, waker).map_err(|index| Refused { index, gives_way: false })?;
            if refusal == Refusal::GiveWay {
                return Err(Refused { index, gives_way: true });
            }
        }
    }

    /// Gives back `weight` to the limit of `claim`. If this place stands in its line, the owner must go
    /// on to try for it or to step aside.
    #[inline]
    pub(crate) fn give_back(&self, claim: &Claim, weight: usize) {
        claim.limit.give_back(weight, || Some(self.rank(claim)));
    }

    /// Leaves every line, and keeps its seniority. Returns whether it stood in one.
    #[inline]
    pub(crate) fn step_aside(&mut self, claims: &[Claim]) -> bool {
        let stood = self.lines > 0;
        if stood {
            self.alarm.clear();
            self.leave_after(claims, 0);
        }
        stood
    }

    pub(super) fn has_waited(&self) -> bool {
        self.seniority.is_some()
    }

    /// Takes the claim at `index` and those that are locked after it, with all of their locks held.
    fn take_from(
        &mut self,
        claims: &[Claim],
        index: usize,
        may_give_way: bool,
        after: &mut AfterUnlock,
    ) -> Result<(), (usize, Refusal)> {
        let claim = &claims[index];
        let (mut line, rank, stands) =
            (claim.limit.line.lock(), self.rank(claim), index < self.lines);
        line.check(rank, claim.weight, stands).map_err(|refusal| (index, refusal))?;
        if may_give_way && line.is_turn_of_others(stands) {
            return Err((index, Refusal::GiveWay));
        }
        if let Some(next) = next_to_lock(claims, claim.limit.id()) {
            self.take_from(claims, next, may_give_way, after)?;
        }
        let start = line.take(claim.weight);
        if stands {
            line.leave(rank, true, after);
        }
        if !line.is_empty() {
            line.taken_before_others(start, after);
        }
        Ok(())
    }

    /// Stands in each line up to the first that cannot serve it, and names that one. With no waker it
    /// stays only if all of them can.
    fn stand(&mut self, claims: &[Claim], waker: Option<&Waker>) -> Result<(), usize> {
        for (index, claim) in claims.iter().enumerate() {
            let (rank, own) = (self.rank(claim), waker.unwrap_or(Waker::noop()).clone());
            self.lines = self.lines.max(index + 1);
            let verdict =
                claim.limit.change(|line, after| line.stand(rank, claim.weight, own, after));
            if let Err(refusal) = verdict {
                self.leave_after(claims, waker.map_or(0, |_| index + 1));
                match (refusal, waker) {
                    (Refusal::Until(at), Some(waker)) => self.alarm.set(at, waker),
                    _ => self.alarm.clear(),
                }
                return Err(index);
            }
        }
        Ok(())
    }

    fn leave_after(&mut self, claims: &[Claim], kept: usize) {
        while self.lines > kept {
            self.lines -= 1;
            let (claim, rank) = (&claims[self.lines], self.rank(&claims[self.lines]));
            claim.limit.change(|line, after| line.leave(rank, false, after));
        }
    }

    #[inline]
    fn rank(&self, claim: &Claim) -> Rank {
        Rank::new(self.seniority, claim.weight, self.is_urgent)
    }
}

/// Limits are locked in the order of their ids, so that two waiters cannot deadlock.
#[inline]
fn next_to_lock(claims: &[Claim], last_id: usize) -> Option<usize> {
    let id = |&index: &usize| claims[index].limit.id();
    (0..claims.len()).filter(|index| id(index) > last_id).min_by_key(id)
}

fn new_seniority() -> u64 {
    NEXT_SENIORITY.fetch_add(1, Relaxed)
}
