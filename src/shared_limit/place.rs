//! One waiter's place in the lines of the limits that it needs.

use std::task::Waker;

use smallvec::SmallVec;

use super::line::Refusal;
use super::rate::{GRAIN, Receipt};
use super::timing::Task;
use super::waiter::{AfterUnlock, Age, Rank, Seniority};
use super::{Claim, SharedLimit};
use crate::clock::{Alarm, Instant};

/// Its owner passes the same claims to every call while it stands in a line, and steps aside before
/// it changes or drops them: a place has no `Drop`. The first few claims will do, if it stands in no other line.
#[derive(Default)]
pub(crate) struct Place {
    /// It has one from when it first has to wait until it is served.
    age: Option<Age>,
    pub(super) is_urgent: bool,
    /// It has joined the lines of this many claims, from the first.
    lines: usize,
    alarm: Alarm,
}

/// Whether a waiter has had its turn at a rate, which has nothing to do with a window's turn.
///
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
    pub(crate) waits_for: WaitsFor,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum WaitsFor {
    /// Others to give weight back, or to go first.
    Capacity,
    /// The end of a pause, or a rate's weight.
    Time,
    /// Its owner to let other tasks run. No wake will come.
    Yield,
}

/// Where a place stands, for somebody else to take it out of those lines. Its owner must then be woken.
pub(crate) struct Spots(SmallVec<[(SharedLimit, Rank); 1]>);

impl Spots {
    pub(crate) fn leave(self) {
        for (limit, rank) in self.0.into_iter().rev() {
            limit.change(|line, after| line.leave(rank, false, after));
        }
    }
}

impl Place {
    /// Takes all of the claims at once, or else names one that it has to wait for. `waker` is then woken
    /// when there is reason to try again. With none it stays out of the lines, but has its seniority
    /// from now. The owner makes `turn` due when it lets other tasks run.
    #[inline]
    pub(crate) fn take(
        &mut self,
        claims: &mut [Claim],
        waker: Option<&Waker>,
        turn: &mut Turn,
    ) -> Result<(), Refused> {
        if let ([only], None) = (&mut *claims, self.age) {
            if only.try_take() {
                return Ok(());
            }
        }
        self.take_in_line(claims, waker, turn)
    }

    #[inline(never)]
    fn take_in_line(
        &mut self,
        claims: &mut [Claim],
        waker: Option<&Waker>,
        turn: &mut Turn,
    ) -> Result<(), Refused> {
        let mut by_id =
            SmallVec::<[_; 4]>::from_iter(claims.iter().map(|it| it.limit.id()).zip(0..));
        // Limits are locked in the order of their ids, so that two waiters cannot deadlock.
        by_id.sort_unstable();
        let task = waker.map(|waker| waker.data().addr());
        loop {
            let mut taking =
                Taking { task, turn, receipts: SmallVec::new(), after: AfterUnlock::default() };
            let Err((index, refusal)) = self.take_from(claims, &by_id, &mut taking) else {
                taking
                    .receipts
                    .into_iter()
                    .for_each(|(index, it)| claims[index].receipt = Some(it));
                (self.age, self.lines) = (None, 0);
                self.alarm.clear();
                taking.after.run();
                return Ok(());
            };
            if waker.is_none() && refusal != Refusal::Outside {
                self.begin_to_wait();
                self.step_aside(claims);
                return Err(Refused { index, waits_for: WaitsFor::Capacity });
            }
            self.stand(claims, waker)?;
            if refusal == Refusal::GiveWay {
                return Err(Refused { index, waits_for: WaitsFor::Yield });
            }
        }
    }

    /// Takes the claims of `by_id`, with all of their locks held.
    fn take_from(
        &self,
        claims: &[Claim],
        by_id: &[(usize, usize)],
        taking: &mut Taking<'_>,
    ) -> Result<(), (usize, Refusal)> {
        let Some((&(_, index), later)) = by_id.split_first() else { return Ok(()) };
        let claim = &claims[index];
        let (mut line, rank) = (claim.limit.line.lock(), self.rank(claim));
        let stands = index < self.lines && line.has(rank);
        line.check(rank, claim.weight, stands).map_err(|refusal| (index, refusal))?;
        if line.contested(stands).is_some_and(|start| taking.has_had_turn(start)) {
            return Err((index, Refusal::GiveWay));
        }
        self.take_from(claims, later, taking)?;
        let receipt = line.take(claim.weight);
        taking.receipts.extend(receipt.map(|receipt| (index, receipt)));
        if stands {
            line.leave(rank, true, &mut taking.after);
        }
        if !line.is_empty() {
            let start = receipt.map(|receipt| receipt.from);
            line.taken_before_others(start.map(|at| (at, taking.task)), &mut taking.after);
            *taking.turn = start.map_or(*taking.turn, Turn::Used);
        }
        Ok(())
    }

    /// Stands in each line up to the first that cannot serve it, and names that one. With no waker it
    /// stays only if all of them can. It takes nothing.
    pub(crate) fn stand(&mut self, claims: &[Claim], waker: Option<&Waker>) -> Result<(), Refused> {
        self.begin_to_wait();
        for (index, claim) in claims.iter().enumerate() {
            let (rank, own) = (self.rank(claim), waker.unwrap_or(Waker::noop()).clone());
            self.lines = self.lines.max(index + 1);
            let verdict =
                claim.limit.change(|line, after| line.stand(rank, claim.weight, own, after));
            if let Err(refusal) = verdict {
                self.leave_after(claims, waker.map_or(0, |_| index + 1));
                if let (Refusal::Until(at), Some(waker)) = (refusal, waker) {
                    self.alarm.set(at, waker);
                    return Err(Refused { index, waits_for: WaitsFor::Time });
                }
                self.alarm.clear();
                return Err(Refused { index, waits_for: WaitsFor::Capacity });
            }
        }
        Ok(())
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
            self.leave_all(claims);
        }
        stood
    }

    #[inline(never)]
    fn leave_all(&mut self, claims: &[Claim]) {
        self.alarm.clear();
        self.leave_after(claims, 0);
    }

    /// Leaves every line, as if it had never waited.
    pub(crate) fn give_up(&mut self, claims: &[Claim]) {
        self.step_aside(claims);
        self.age = None;
    }

    pub(crate) fn spots(&self, claims: &[Claim]) -> Spots {
        Spots(claims[..self.lines].iter().map(|it| (it.limit.clone(), self.rank(it))).collect())
    }

    /// `None` if it has not had to wait.
    pub(crate) fn seniority(&self) -> Option<Seniority> {
        self.age.map(|age| age.counts_as)
    }

    /// Steps aside, and counts as having waited since `seniority`.
    pub(crate) fn inherit(&mut self, seniority: Seniority, claims: &[Claim]) {
        self.step_aside(claims);
        self.begin_to_wait().counts_as = seniority;
    }

    fn begin_to_wait(&mut self) -> &mut Age {
        self.age.get_or_insert_with(|| {
            let own = Seniority::new();
            Age { counts_as: own, own }
        })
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
        Rank::new(self.age, claim.weight, self.is_urgent)
    }
}

/// One attempt to take from all limits.
struct Taking<'a> {
    task: Task,
    turn: &'a mut Turn,
    /// Each with the index of its claim.
    receipts: SmallVec<[(usize, Receipt); 2]>,
    after: AfterUnlock,
}

impl Taking<'_> {
    /// Whether its task must yield, given the start that has just been made before others.
    fn has_had_turn(&mut self, (at, by): (Instant, Task)) -> bool {
        if *self.turn == Turn::Unknown && by == self.task {
            *self.turn = Turn::Used(at);
        }
        matches!(*self.turn, Turn::Used(own) if at.saturating_duration_since(own) < GRAIN)
    }
}
