//! One waiter's place in the lines of the limits that it needs.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::Waker;

use super::SharedLimit;
use super::line::Refusal;
use super::rate::GRAIN;
use super::timing::Task;
use super::waiter::{AfterUnlock, Rank};
use crate::clock::{Alarm, Instant};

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
}

/// A rate's weight comes back in lumps, of which only one start is reserved for each waiter. Whoever runs
/// first could take all the rest. So after a start that left others in line, a task yields before its next.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Turn {
    /// Nothing is known of its task, which may be making one waiter after another. The line remembers.
    #[default]
    Unknown,
    /// It has made such a start, and has not yielded since.
    Used(Instant),
    Due,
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
    /// from now. The owner makes `turn` due when it lets other tasks run.
    #[inline]
    pub(crate) fn take(
        &mut self,
        claims: &[Claim],
        waker: Option<&Waker>,
        turn: &mut Turn,
    ) -> Result<(), Refused> {
        if matches!(claims, [Claim { limit, weight }] if limit.try_take(*weight)) {
            self.seniority = None;
            return Ok(());
        }
        self.take_in_line(claims, waker, turn)
    }

    #[inline(never)]
    fn take_in_line(
        &mut self,
        claims: &[Claim],
        waker: Option<&Waker>,
        turn: &mut Turn,
    ) -> Result<(), Refused> {
        let Some(first) = next_to_lock(claims, 0) else { return Ok(()) };
        let task = waker.map(|waker| waker.data().addr());
        loop {
            let mut after = AfterUnlock::default();
            let Err((index, refusal)) = self.take_from(claims, first, task, turn, &mut after)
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
        task: Task,
        turn: &mut Turn,
        after: &mut AfterUnlock,
    ) -> Result<(), (usize, Refusal)> {
        let claim = &claims[index];
        let (mut line, rank, stands) =
            (claim.limit.line.lock(), self.rank(claim), index < self.lines);
        line.check(rank, claim.weight, stands).map_err(|refusal| (index, refusal))?;
        if let Some((at, by)) = line.contested(stands) {
            if *turn == Turn::Unknown && by == task {
                *turn = Turn::Used(at);
            }
            if matches!(*turn, Turn::Used(own) if at.saturating_duration_since(own) < GRAIN) {
                return Err((index, Refusal::GiveWay));
            }
        }
        if let Some(next) = next_to_lock(claims, claim.limit.id()) {
            self.take_from(claims, next, task, turn, after)?;
        }
        let start = line.take(claim.weight);
        if stands {
            line.leave(rank, true, after);
        }
        if !line.is_empty() {
            line.taken_before_others(start.map(|at| (at, task)), after);
            *turn = start.map_or(*turn, Turn::Used);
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
