//! A poll in phases, as an earlier stage takes it. The next stage asks for them through
//! [`Stages`](super::stages::Stages). Only the last stage yields to the executor.

use std::task::{Context, Waker};

use super::budget::LastTurn;
use super::jobs::WakeFlag;
use super::source::JobSource;
use super::stages::{SteppedAside, Woken};
use super::turn::Plan;
use super::{Engine, View};

/// One for each method of [`Stages`](super::stages::Stages).
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    PollWoken { polls_jobs: bool },
    Fill,
    Park,
    StepAside { keeps_place: bool },
}

/// The last reply to each phase. `poll_next` has no way to return them.
pub(crate) struct Replies {
    pub(crate) woken: Woken,
    /// False if the budget ran out before the room did.
    pub(crate) is_filled: bool,
    pub(crate) is_parked: bool,
    pub(crate) stepped_aside: SteppedAside,
    /// The work of this stage and those before it.
    pub(crate) work: u64,
}

impl Default for Replies {
    #[inline]
    fn default() -> Self {
        let (woken, stepped_aside) = (Woken::Idle, SteppedAside::Needless);
        Self { woken, is_filled: false, is_parked: false, stepped_aside, work: 0 }
    }
}

impl<St, Fut, Out, Id, V> Engine<St, Fut, Out, Id, V>
where
    St: JobSource<Job = Fut>,
    Fut: Future<Output = Out>,
    V: View<Fut, Out, Id>,
{
    #[inline]
    pub(super) fn run_phase(&mut self, phase: Phase, cx: &mut Context<'_>, task: &Waker) {
        match phase {
            Phase::PollWoken { polls_jobs } => {
                self.controls.replies.woken = self.poll_woken_phase(cx, polls_jobs);
            }
            Phase::Fill => self.controls.replies.is_filled = self.fill_phase(cx),
            Phase::Park => {
                // With no job left the signals are not polled, and one must not keep the task awake.
                if self.jobs_are_over() {
                    self.wakes.take_flag(WakeFlag::Signals);
                }
                self.controls.replies.is_parked = self.park(cx, task);
            }
            Phase::StepAside { keeps_place } => {
                // The consumer goes away, so a pass that is under way will have missed something.
                self.pass.began = None;
                self.controls.replies.stepped_aside = self.step_aside(cx, keeps_place);
            }
        }
        self.controls.replies.work = self.work_done();
    }

    #[inline]
    fn poll_woken_phase(&mut self, cx: &mut Context<'_>, polls_jobs: bool) -> Woken {
        let _in_turn = self.source.begin_turn();
        let state = |this: &Self| (this.counters.ended, this.source.supply(), this.end.is_some());
        let (was_complete, before) = (self.budget.is_complete(), state(self));
        if self.budget.begin_turn() == LastTurn::UnderWay {
            self.end_after_panic();
        }
        let plan = Plan {
            polls_own_jobs: polls_jobs,
            polls_earlier_jobs: polls_jobs,
            ..Plan::NO_HANDOVER
        };
        let polled = self.poll_woken(cx, plan);
        let is_idle = was_complete
            && polled.earlier == Woken::Idle
            && !self.source_is_woken()
            && before == state(self);
        if polled.is_complete && is_idle {
            self.budget.end_turn(true, false);
            return Woken::Idle;
        }
        // The turn is complete only once a fill has followed.
        self.budget.cut_short();
        if polled.is_complete { Woken::Progress } else { Woken::Incomplete }
    }

    #[inline]
    fn fill_phase(&mut self, cx: &mut Context<'_>) -> bool {
        let _in_turn = self.source.begin_turn();
        self.budget.begin_turn();
        self.wakes.take_flag(WakeFlag::Source);
        self.source.tell(|source| source.handed_over(self.delivery.handed));
        self.release();
        self.poll_signals_before_start(cx);
        let is_filled = self.fill(cx, Plan::NO_HANDOVER);
        self.budget.end_turn(is_filled, false);
        if self.is_over() && !self.delivery.has_output() && !self.has_failed() {
            self.terminate();
        }
        is_filled
    }
}
