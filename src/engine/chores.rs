//! A turn in parts, as an earlier stage takes it. Each part is passed on to the stages before.
//!
//! The last stage asks for the parts, and it alone yields to the executor.

use std::task::{Context, Waker};

use super::jobs::Bell;
use super::pace::{Opening, Starts};
use super::source::{Chore, Source, Tended};
use super::{Engine, View};

impl<St, Fut, Out, Id, V> Engine<St, Fut, Out, Id, V>
where
    St: Source<Job = Fut>,
    Fut: Future<Output = Out>,
    V: View<Fut, Out, Id>,
{
    #[inline(always)]
    pub(super) fn do_chore(&mut self, chore: Chore, cx: &mut Context<'_>, task: &Waker) -> Tended {
        match chore {
            Chore::Look { makes_pass } => self.look(cx, makes_pass),
            Chore::Refill => self.refill(cx),
            Chore::Rest => {
                // A settled window does not look at its signals, and must not stay awake for one.
                if self.is_settled() {
                    self.wakes.answer(Bell::Signals);
                }
                if self.sleep(cx, task) { Tended::Quiet } else { Tended::Busy }
            }
            Chore::Leave { keeps_place } => {
                self.pass.began = None;
                self.leave(cx, keeps_place)
            }
        }
    }

    /// `Quiet` means that a refill would find all as the last one left it.
    #[inline(always)]
    fn look(&mut self, cx: &mut Context<'_>, makes_pass: bool) -> Tended {
        let _in_turn = self.feed.begin_turn();
        let state = |this: &Self| (this.ledger.ended, this.feed.supply(), this.end.is_some());
        let (was_complete, before) = (self.pace.is_complete(), state(self));
        if let Opening::Unusual { has_panicked: true, .. } = self.pace.begin_turn() {
            self.end_after_panic();
        }
        self.look_at_signals(cx);
        let pass = |this: &mut Self, cx: &mut Context<'_>| {
            !(makes_pass && this.has_woken()) || this.poll_woken(cx)
        };
        let (earlier, is_done) = if St::HAS_STAGES {
            let (earlier, budget) = self.look_upstream(cx, makes_pass);
            (earlier, earlier != Tended::Busy && budget.run(|| pass(self, cx)))
        } else {
            (Tended::Quiet, pass(self, cx))
        };
        let is_quiet = !self.source_is_woken()
            && was_complete
            && earlier == Tended::Quiet
            && before == state(self);
        if is_done && is_quiet {
            self.pace.end_turn(true, false);
            return Tended::Quiet;
        }
        self.pace.cut_short();
        if is_done { Tended::Stirred } else { Tended::Busy }
    }

    #[inline(always)]
    fn refill(&mut self, cx: &mut Context<'_>) -> Tended {
        let _in_turn = self.feed.begin_turn();
        self.pace.begin_turn();
        self.wakes.answer(Bell::Source);
        self.release();
        self.look_again(cx);
        let is_filled = self.fill(cx, Starts::FULL, false);
        self.tend(cx, Chore::Refill);
        self.pace.end_turn(is_filled, false);
        if self.is_over() && !self.delivery.has_output() && !self.is_broken() {
            self.terminate();
        }
        if is_filled { Tended::Stirred } else { Tended::Busy }
    }
}
