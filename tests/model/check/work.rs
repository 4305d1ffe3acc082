//! Whether each poll and each drop was allowed when it came.

use std::collections::BTreeSet;

use futures_inflight::End;

use super::{Checked, Checker, Phase, ensure};
use crate::case::Opt;
use crate::coverage::Situation;
use crate::event::{Budget, Pull, Work};

/// What the window has yet to do.
#[derive(Default)]
pub struct Debts {
    /// The jobs that were pulled and not yet dropped.
    pub alive: BTreeSet<usize>,
    pub source_dropped: bool,
    /// A job was pulled and has not had its first poll.
    first_poll: bool,
    /// The job that has just finished, and the rules that have yet to see its output.
    output: Option<(usize, Vec<usize>)>,
    /// A rule has seen that output.
    rule_looked: bool,
    /// A panic has unwound through the window, and the next turn must end the batch.
    pub recovery: bool,
}

impl Checker<'_> {
    pub(super) fn work(&mut self, work: Work) -> Checked {
        ensure!(self.phase != Phase::BetweenTurns, "nothing happens unless the stream is polled");
        if self.phase == Phase::Dropping || self.turn.panicked {
            return self.tear_down(work);
        }
        match (work, &mut self.debts.output) {
            (Work::Panicked, _) => {
                self.turn.panicked = true;
                return Ok(());
            }
            (Work::RuleSaw { rule, job }, Some((finished, rules))) if job == *finished => {
                ensure!(rules.contains(&rule), "a rule sees an output once");
                rules.retain(|&other| other != rule);
                self.debts.rule_looked = true;
                return Ok(());
            }
            (Work::JobDropped(job), Some((finished, _))) if job == *finished => {
                return self.job_dropped(job);
            }
            _ => self.judge_output()?,
        }
        let is_first_poll =
            matches!(work, Work::JobPolled { job, .. } if job == self.batch.started);
        ensure!(self.debts.first_poll == is_first_poll, "a job is polled as soon as it is pulled");
        match work {
            Work::SourcePolled(pull) => self.source_polled(pull)?,
            Work::JobPolled { job, spent } => self.job_polled(job, spent)?,
            Work::JobFinished(job) => {
                self.debts.output = Some((job, self.case.options(Opt::is_rule).collect()));
                self.debts.rule_looked = false;
            }
            Work::SignalPolled { signal, resolved } => self.signal_polled(signal, resolved)?,
            Work::SourceDropped => {
                if self.batch.is_source_open() {
                    self.look_at_clock();
                }
                ensure!(
                    !self.batch.is_source_open(),
                    "the source is kept until the batch is stopped"
                );
                self.debts.source_dropped = true;
            }
            Work::JobDropped(job) => {
                if self.batch.running.contains(&job) {
                    self.look_at_clock();
                }
                ensure!(!self.batch.running.contains(&job), "only a trigger cancels a job");
                if self.batch.doomed.contains(&job) {
                    ensure!(
                        self.batch.doomed.pop() == Some(job),
                        "jobs are cancelled newest first"
                    );
                }
                self.job_dropped(job)?;
            }
            Work::RuleSaw { .. } => ensure!(false, "rules see an output when its job finishes"),
            Work::Panicked => unreachable!(),
        }
        Ok(())
    }

    /// While the stream is dropped or a panic unwinds, things may go in any order.
    fn tear_down(&mut self, work: Work) -> Checked {
        match work {
            Work::JobDropped(job) => {
                self.batch.doomed.retain(|&other| other != job);
                self.job_dropped(job)?;
            }
            Work::SourceDropped => self.debts.source_dropped = true,
            Work::Panicked => self.turn.panicked = true,
            _ => ensure!(false, "nothing is polled during a panic or a drop"),
        }
        Ok(())
    }

    /// Enters the last output in the batch, once the rules have had their look at it.
    pub(super) fn judge_output(&mut self) -> Checked {
        let Some((job, rules)) = self.debts.output.take() else { return Ok(()) };
        if self.turn.panicked {
            // A panic in the job's destructor loses its output. One in a rule loses only the verdict.
            if self.debts.rule_looked {
                self.batch.finish_unjudged(job);
            }
            return Ok(());
        }
        ensure!(rules.is_empty(), "every rule sees every output");
        self.batch.finish(job);
        self.history.stalled_polls = 0;
        Ok(())
    }

    fn source_polled(&mut self, pull: Pull) -> Checked {
        self.look_at_triggers();
        self.source_waits = pull == Pull::Pending;
        self.turn.source_was_pending |= self.source_waits;
        if let Some(end) = self.triggers.unconfirmed.take() {
            self.note(Situation::Spared, pull == Pull::End);
            match pull {
                Pull::End => self.batch.end_source(),
                Pull::Panic => {}
                _ => self.batch.trigger(end),
            }
            return Ok(());
        }
        ensure!(!self.batch.source_ended, "a source that has ended is not polled again");
        ensure!(self.batch.end.is_none(), "nothing starts after a trigger ({:?})", self.batch.end);
        ensure!(
            self.batch.may_start(),
            "the source is polled only when limit and backlog leave room"
        );
        ensure!(
            !self.wakes.owes_before(self.history.pass_began),
            "the pass over the woken jobs is finished before anything starts"
        );
        let has_rule = self.case.options.iter().any(|&opt| opt.is_rule() || opt == Opt::FailFast);
        ensure!(
            !has_rule || !self.wakes.owes_before(self.history.last_return),
            "with a rule, what happened while the consumer was away is seen before a start"
        );
        self.turn.polled_source = true;
        self.history.stalled_polls = 0;
        match pull {
            Pull::Job => {
                self.debts.alive.insert(self.batch.started);
                self.debts.first_poll = true;
            }
            Pull::End => self.batch.end_source(),
            Pull::Pending | Pull::Panic => {}
        }
        Ok(())
    }

    fn job_polled(&mut self, job: usize, spent: bool) -> Checked {
        self.turn.polls += 1;
        ensure!(!spent, "no job is polled without budget, which would hide its failure");
        ensure!(
            self.turn.budget == Budget::Left || self.history.yielded_for_budget,
            "no job is polled on a loan, unless a yield did not refill the budget"
        );
        if std::mem::take(&mut self.debts.first_poll) {
            self.note(Situation::StartAlongside, !self.turn.takes);
            self.batch.start();
            self.turn.starts += 1;
            return Ok(());
        }
        ensure!(self.batch.running.contains(&job), "a finished or cancelled job is not polled");
        ensure!(!self.turn.polled_source, "wakes that come after the pass wait for the next turn");
        self.history.stalled_polls += 1;
        self.wakes.poll_again(job, self.history.pass_began)
    }

    fn job_dropped(&mut self, job: usize) -> Checked {
        ensure!(self.debts.alive.remove(&job), "a job is dropped once");
        self.wakes.retire(job);
        Ok(())
    }

    /// What may not be left over when a turn returns.
    pub(super) fn check_debts(&self) -> Checked {
        ensure!(!self.debts.first_poll, "a job is polled as soon as it is pulled");
        ensure!(
            self.triggers.unconfirmed.is_none(),
            "every turn looks at the signals and the clock"
        );
        ensure!(self.batch.doomed.is_empty(), "jobs are dropped in the turn that sees the trigger");
        ensure!(
            self.debts.alive.len() == self.batch.running.len(),
            "a finished job is dropped at once"
        );
        ensure!(
            self.debts.source_dropped || !self.batch.is_triggered(),
            "the source is dropped in the turn that sees the trigger"
        );
        Ok(())
    }

    /// Ends the batch after a panic that the consumer has caught.
    pub(super) fn recover(&mut self) {
        if std::mem::take(&mut self.debts.recovery) {
            self.note(Situation::PolledAfterPanic, true);
            self.triggers.unconfirmed = None;
            self.batch.trigger(End::Failed);
            self.batch.doomed.retain(|job| self.debts.alive.contains(job));
        }
    }
}
