//! A turn in parts, as an earlier stage takes it. Each part is passed on to the stages before.
//!
//! The last stage asks for the parts, and it alone yields to the executor.

use std::task::{Context, Waker};

use super::budget::{Starts, TurnStart};
use super::jobs::WakeFlag;
use super::source::{JobSource, Phase, Progress};
use super::{Engine, View};

impl<St, Fut, Out, Id, V> Engine<St, Fut, Out, Id, V>
where
    St: JobSource<Job = Fut>,
    Fut: Future<Output = Out>,
    V: View<Fut, Out, Id>,
{
    #[inline(always)]
    pub(super) fn do_phase(
        &mut self,
        phase: Phase,
        cx: &mut Context<'_>,
        task: &Waker,
    ) -> Progress {
        match phase {
            Phase::PollWoken { makes_pass } => self.look(cx, makes_pass),
            Phase::Fill => self.refill(cx),
            Phase::Park => {
                // A settled window does not look at its signals, and must not stay awake for one.
                if self.jobs_are_over() {
                    self.wakes.take_flag(WakeFlag::Signals);
                }
                if self.sleep(cx, task) { Progress::Idle } else { Progress::Incomplete }
            }
            Phase::StepAside { keeps_place } => {
                self.pass.began = None;
                self.leave(cx, keeps_place)
            }
        }
    }

    /// `Quiet` means that a refill would find all as the last one left it.
    #[inline(always)]
    fn look(&mut self, cx: &mut Context<'_>, makes_pass: bool) -> Progress {
        let _in_turn = self.source.begin_turn();
        let state = |this: &Self| (this.counters.ended, this.source.supply(), this.end.is_some());
        let (was_complete, before) = (self.budget.is_complete(), state(self));
        if let TurnStart::Unusual { has_panicked: true, .. } = self.budget.begin_turn() {
            self.end_after_panic();
        }
        self.look_at_signals(cx);
        let pass = |this: &mut Self, cx: &mut Context<'_>| {
            !(makes_pass && this.has_woken()) || this.poll_woken(cx)
        };
        let (earlier, is_done) = if St::HAS_STAGES {
            let (earlier, budget) = self.look_upstream(cx, makes_pass);
            (earlier, earlier != Progress::Incomplete && budget.run(|| pass(self, cx)))
        } else {
            (Progress::Idle, pass(self, cx))
        };
        let is_quiet = !self.source_is_woken()
            && was_complete
            && earlier == Progress::Idle
            && before == state(self);
        if is_done && is_quiet {
            self.budget.end_turn(true, false);
            return Progress::Idle;
        }
        self.budget.cut_short();
        if is_done { Progress::Changed } else { Progress::Incomplete }
    }

    #[inline(always)]
    fn refill(&mut self, cx: &mut Context<'_>) -> Progress {
        let _in_turn = self.source.begin_turn();
        self.budget.begin_turn();
        self.wakes.take_flag(WakeFlag::Source);
        self.release();
        self.look_again(cx);
        let is_filled = self.fill(cx, Starts::FULL, false);
        self.poll_upstream(cx, Phase::Fill);
        self.budget.end_turn(is_filled, false);
        if self.is_over() && !self.delivery.has_output() && !self.has_failed() {
            self.terminate();
        }
        if is_filled { Progress::Changed } else { Progress::Incomplete }
    }
}
