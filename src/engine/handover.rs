//! What the consumer gets after a turn: an item, the end, or a promise to be woken.

use std::task::{Context, Poll};

use super::turn::LastTurn;
use super::yields::TaskId;
use super::{Engine, View};
use crate::source::{Closing, Source, Supply};

impl<St, Fut, Out, Id, V> Engine<St, Fut, Out, Id, V>
where
    St: Source<Job = Fut>,
    Fut: Future<Output = Out>,
    V: View<Fut, Out, Id>,
{
    /// Releases the last item, takes a turn, and hands over the next item if it can.
    #[inline(always)]
    pub(crate) fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<V::Item>> {
        if self.controls.errand.is_some() {
            self.run_errand(cx);
            return Poll::Pending;
        }
        let skipped = if St::HOLDS_ITEMS { self.delivery.skipped } else { 0 };
        if self.ledger.release(self.delivery.handed - skipped) {
            self.feed.tell(St::released);
        }
        self.turn(cx, true);
        if St::HOLDS_ITEMS && V::ACCOUNTS_FOR_ALL && self.is_settled() {
            self.delivery.skip_gap();
        }
        // After a trigger there is an end to the outputs, and they come without any wait.
        if !self.pace.must_yield(self.delivery.handed) || self.end.is_some() {
            if St::HOLDS_ITEMS && self.controls.driver.is_none() && self.delivery.has_output() {
                self.feed.tell(St::step_aside);
            }
            if let Some((id, output)) = self.delivery.next_output() {
                return Poll::Ready(Some(V::finished(id, output)));
            }
        }
        self.poll_rest(cx)
    }

    /// Every answer but an output. Inlined although it is rare: a call would make the caller return
    /// all of its items through memory, outputs too.
    #[inline(always)]
    fn poll_rest(&mut self, cx: &mut Context<'_>) -> Poll<Option<V::Item>> {
        if self.delivery.has_output() {
            self.last_turn = LastTurn::CutShort;
        } else if let Some(outcome) = self.delivery.next_unfinished() {
            return Poll::Ready(Some(self.view.unfinished(outcome)));
        } else if self.is_over() {
            self.terminate();
            return Poll::Ready(None);
        }
        self.wait(cx);
        Poll::Pending
    }

    fn terminate(&mut self) {
        self.slots.is_finished = true;
        self.feed.close(Closing::FINAL);
        self.signals = None;
    }

    /// Makes sure that the task is woken when there is more to do.
    #[inline(never)]
    pub(super) fn wait(&mut self, cx: &mut Context<'_>) {
        self.pace.yielded(self.delivery.handed);
        if self.last_turn == LastTurn::Complete && self.wakes.sleep(cx.waker()) {
            return;
        }
        let work = self.ledger.started + self.pass.polls + self.delivery.handed;
        if self.yields.wake_soon(cx.waker(), self.task(cx), work)
            && self.last_turn != LastTurn::StartsStarved
        {
            self.last_turn = LastTurn::Yielded;
        }
    }

    #[inline]
    pub(super) fn task(&self, cx: &Context<'_>) -> TaskId {
        self.controls.driver.unwrap_or_else(|| TaskId::of(cx.waker()))
    }
}

impl<St, Fut, Out, Id, V: View<Fut, Out, Id>> Engine<St, Fut, Out, Id, V> {
    /// With nothing outstanding, the consumer has had its last chance to add to an idle source.
    #[inline]
    fn is_over(&self) -> bool {
        self.is_settled() || (self.feed.supply() == Supply::Idle && self.ledger.outstanding() == 0)
    }

    pub(crate) fn has_answer(&self) -> bool {
        self.delivery.has_output() || self.is_over()
    }

    /// If the batch has ended with an error that is yet to be handed over, takes that out, and drops
    /// the outputs before it.
    pub(crate) fn take_error(&mut self) -> Option<V::Item> {
        let mut last = None;
        if self.ends_with_error {
            while let Some((id, output)) = self.delivery.next_output() {
                last = Some(V::finished(id, output));
            }
            last = self.delivery.next_unfinished().map(|why| self.view.unfinished(why)).or(last);
        }
        last
    }
}
