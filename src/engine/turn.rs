//! One turn, in two halves: [`Engine::poll_woken`] polls the signals and the woken jobs, and
//! [`Engine::fill`] starts new ones. An earlier stage takes the same halves as two phases.
//!
//! Most turns follow a complete one and start one job. That path is inlined, and the rest is kept
//! out of line.

use std::task::{Context, Poll, Waker};

use super::budget::{BudgetLeft, LastTurn, Starts};
use super::source::JobSource;
use super::stages::Woken;
use super::{Engine, View};
use crate::coop;

/// A pass polls the jobs that were woken before it began. It can take several turns.
#[derive(Default)]
pub(super) struct Pass {
    /// The slots that it has yet to poll, from the back.
    pub(super) slots: Vec<u32>,
    /// `delivery.handed` when it began. `None` if it may have missed something since.
    pub(super) began: Option<u64>,
}

/// What one turn is to do.
#[derive(Clone, Copy)]
pub(super) struct Plan {
    /// False only if the last turn's jobs left no budget for starts, which then go first.
    pub(super) polls_own_jobs: bool,
    pub(super) polls_earlier_jobs: bool,
    pub(super) starts: Starts,
    /// Whether the consumer gets an output after it, if there is one.
    pub(super) hands_over: bool,
}

impl Plan {
    const BEFORE_HANDOVER: Self = Self { hands_over: true, ..Self::NO_HANDOVER };
    pub(super) const NO_HANDOVER: Self = Self {
        polls_own_jobs: true,
        polls_earlier_jobs: true,
        starts: Starts::FULL,
        hands_over: false,
    };
}

/// What came of the first half of a turn.
pub(super) struct Polled {
    /// Whether every woken job has been polled, here and in the earlier stages.
    pub(super) is_complete: bool,
    /// Whether this window had woken jobs.
    pub(super) made_pass: bool,
    pub(super) earlier: Woken,
    /// What the earlier stages have left of tokio's budget.
    budget: BudgetLeft,
}

impl<St, Fut, Out, Id, V> Engine<St, Fut, Out, Id, V>
where
    St: JobSource<Job = Fut>,
    Fut: Future<Output = Out>,
    V: View<Fut, Out, Id>,
{
    /// The source is polled with `cx`. `task` is the waker that the window itself is polled with.
    #[inline(always)]
    pub(super) fn turn_before_handover(&mut self, cx: &mut Context<'_>, task: &Waker) {
        let (_in_turn, mut plan) = (self.source.begin_turn(), Plan::BEFORE_HANDOVER);
        match self.budget.begin_turn() {
            LastTurn::Complete | LastTurn::Never => {}
            LastTurn::CutShort => plan.starts = self.starts_after_cut(plan),
            last => return self.any_turn(cx, task, plan, last),
        }
        self.both_halves(cx, plan);
    }

    #[inline]
    pub(super) fn turn_without_handover(&mut self, cx: &mut Context<'_>, task: &Waker) {
        let (_in_turn, last) = (self.source.begin_turn(), self.budget.begin_turn());
        self.any_turn(cx, task, Plan::NO_HANDOVER, last);
    }

    /// Also after a yield to tokio, or a panic.
    #[inline(never)]
    fn any_turn(&mut self, cx: &mut Context<'_>, task: &Waker, mut plan: Plan, last: LastTurn) {
        if last == LastTurn::UnderWay {
            self.end_after_panic();
        } else if last == LastTurn::StartsStarved {
            plan.polls_own_jobs = !self.pass_is_enough();
            plan.polls_earlier_jobs = !self.pass_is_fresh();
        }
        plan.starts = self.starts_after_cut(plan);
        let is_usual = matches!(last, LastTurn::Complete | LastTurn::Never | LastTurn::CutShort);
        let needs_fresh_budget =
            !is_usual && self.budget.needs_fresh_budget(self.controls.task(task));
        coop::with_fresh_budget_if(needs_fresh_budget, &mut || self.both_halves(cx, plan));
    }

    #[inline]
    fn starts_after_cut(&self, plan: Plan) -> Starts {
        let has_output = plan.hands_over && self.delivery.has_output();
        let outputs = if has_output { self.delivery.len() } else { 0 };
        self.budget.starts_after_cut(outputs, self.progress())
    }

    #[inline(always)]
    fn both_halves(&mut self, cx: &mut Context<'_>, plan: Plan) {
        let polled = self.poll_woken(cx, plan);
        if !polled.is_complete {
            return self.budget.cut_short();
        }
        let is_filled = if St::HAS_STAGES {
            polled.budget.run(|| self.fill(cx, plan))
        } else {
            self.fill(cx, plan)
        };
        self.budget.end_turn(is_filled, polled.made_pass);
    }

    /// Signals go from the last stage to the first, and jobs from the first to the last.
    #[inline(always)]
    pub(super) fn poll_woken(&mut self, cx: &mut Context<'_>, plan: Plan) -> Polled {
        self.poll_signals(cx);
        let (mut earlier, mut budget) = (Woken::Idle, BudgetLeft::SOME);
        if St::HAS_STAGES {
            // The earlier stages begin no pass while this one's is under way. Otherwise busy stages
            // might never all be done in one turn.
            let is_in_pass = !self.pass.slots.is_empty() && self.pass_is_fresh();
            let polls_jobs = plan.polls_earlier_jobs && !is_in_pass;
            let mut poll = || self.source.tell(|stages| stages.poll_woken(cx, polls_jobs));
            (earlier, budget) = BudgetLeft::after(|| poll().unwrap_or(Woken::Idle));
            match earlier {
                Woken::Idle | Woken::Progress => {}
                Woken::Incomplete => {
                    return Polled { is_complete: false, made_pass: false, earlier, budget };
                }
                Woken::Failed => self.end_after_upstream_failure(cx),
            }
        }
        let made_pass =
            plan.polls_own_jobs && (self.wakes.has_woken() || !self.pass.slots.is_empty());
        let is_complete = !made_pass
            || if St::HAS_STAGES { budget.run(|| self.make_pass(cx)) } else { self.make_pass(cx) };
        Polled { is_complete, made_pass, earlier, budget }
    }

    /// Finishes the pass under way, or makes a new one. Returns false if the budget runs out first.
    #[inline(never)]
    fn make_pass(&mut self, cx: &mut Context<'_>) -> bool {
        let mut repolls = self.budget.repolls();
        loop {
            if self.pass.slots.is_empty() {
                self.begin_pass();
            }
            while let Some(&slot) = self.pass.slots.last() {
                if !self.budget.spend_repoll(&repolls) {
                    return false;
                }
                self.pass.slots.pop();
                if let Poll::Ready((ticket, output)) = self.slots.poll(slot as usize) {
                    self.finish(slot as usize, ticket, output);
                } else if self.budget.repoll_was_idle(&mut repolls) && self.rules.any() {
                    self.poll_again_first(slot as usize);
                }
            }
            if self.pass_is_enough() {
                self.poll_signals_before_start(cx);
                return true;
            }
        }
    }

    #[inline]
    fn begin_pass(&mut self) {
        self.slots.promote(self.budget.polls(), &self.wakes);
        // Both in one step, since growing by doubling shows in a short batch.
        if self.pass.slots.capacity() < self.slots.peak() {
            self.pass.slots = Vec::with_capacity(self.slots.peak().next_power_of_two());
        }
        self.wakes.take(&mut self.pass.slots);
        self.delivery.reserve(self.pass.slots.len());
        self.pass.began = Some(self.delivery.handed);
    }

    /// A pass from before the last handover misses what happened while the consumer was away.
    #[inline]
    fn pass_is_fresh(&self) -> bool {
        self.pass.began == Some(self.delivery.handed)
    }

    /// A rule has to see all of that before anything starts.
    #[inline]
    fn pass_is_enough(&self) -> bool {
        self.pass_is_fresh() || !self.rules.any()
    }

    /// Tokio's budget ran out inside this job, perhaps just short of its failure. So it is the
    /// first to get the next budget, ahead of any start.
    #[cold]
    pub(super) fn poll_again_first(&mut self, slot: usize) {
        self.pass.slots.push(slot as u32);
        self.budget.next_is_second_try();
    }
}
