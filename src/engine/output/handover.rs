//! What the consumer gets after a turn: an item, the end, or a promise to be woken.

use std::task::{Context, Poll, Waker};

use super::View;
use crate::End;
use crate::engine::Engine;
use crate::engine::source::{Closing, JobSource, Supply};

impl<St, Fut, Out, Id, V> Engine<St, Fut, Out, Id, V>
where
    St: JobSource<Job = Fut>,
    Fut: Future<Output = Out>,
    V: View<Fut, Out, Id>,
{
    #[inline]
    pub(crate) fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<V::Item>> {
        if self.controls.has_mode() {
            return self.poll_in_mode(cx);
        }
        let task = cx.waker();
        self.poll_item(cx, task)
    }

    /// Releases the last item, takes a turn, and hands over the next item if it can.
    #[inline(never)]
    pub(in crate::engine) fn poll_item(
        &mut self,
        cx: &mut Context<'_>,
        task: &Waker,
    ) -> Poll<Option<V::Item>> {
        self.release();
        // From before the turn, or busy earlier stages could put the handover off for ever.
        let earlier_work = self.earlier_work();
        self.turn_before_handover(cx, task);
        if St::HOLDS_ITEMS && V::ACCOUNTS_FOR_ALL && self.jobs_are_over() {
            self.delivery.skip_gap();
        }
        // After a trigger there is an end to the outputs, and they come without any wait.
        if !self.budget.must_yield(self.progress_with(earlier_work)) || self.end.is_some() {
            if self.delivery.has_output() {
                self.step_aside(cx, self.controls.driver.is_some());
                if self.source.ask(St::keeps_until_handover) == Some(true) {
                    self.announce_handover();
                }
            }
            if let Some((id, output)) = self.delivery.next_output() {
                if St::HOLDS_ITEMS {
                    self.delivery.pass_withdrawn();
                }
                return Poll::Ready(Some(V::finished(id, output)));
            }
        }
        if self.delivery.has_output() {
            self.budget.cut_short();
        } else if let Some(outcome) = self.delivery.next_unfinished() {
            return Poll::Ready(Some(self.view.unfinished(outcome)));
        } else if self.is_over() {
            self.terminate();
            return Poll::Ready(None);
        }
        self.park_or_yield(cx, task);
        Poll::Pending
    }

    /// The source may run a destructor. That counts as part of the turn, so its panic fails the batch, and
    /// leaves the output to be handed over.
    #[inline(never)]
    fn announce_handover(&mut self) {
        let last = self.budget.begin_turn();
        self.source.tell(|source| source.handed_over(self.delivery.handed + 1));
        self.budget.restore(last);
    }

    /// The consumer is back, so what it was given is outstanding no longer.
    #[inline]
    pub(in crate::engine) fn release(&mut self) {
        let skipped = if St::HOLDS_ITEMS { self.delivery.skipped } else { 0 };
        self.counters.release(self.delivery.handed - skipped);
        if St::HOLDS_ITEMS {
            self.delivery.oldest = self.delivery.handed;
            self.source.tell(|source| source.released(self.delivery.handed));
        }
    }

    #[inline(never)]
    pub(in crate::engine) fn terminate(&mut self) {
        self.slots.is_finished = true;
        self.source.close(Closing::FINAL);
        *self.signals = None;
    }
}

impl<St, Fut, Out, Id, V: View<Fut, Out, Id>> Engine<St, Fut, Out, Id, V> {
    /// With nothing outstanding, the consumer has had its last chance to add to an idle source.
    #[inline]
    pub(in crate::engine) fn is_over(&self) -> bool {
        self.jobs_are_over()
            || (self.source.supply() == Supply::Idle && self.counters.outstanding() == 0)
    }

    #[inline]
    pub(crate) fn has_output(&self) -> bool {
        self.delivery.has_output()
    }

    pub(crate) fn is_ready(&self) -> bool {
        self.has_output() || self.is_over()
    }

    /// Whether the batch has ended by a failure, a cancel, a deadline or a panic.
    #[inline]
    pub(crate) fn has_failed(&self) -> bool {
        matches!(self.end, Some(End::Failed | End::Interrupted(_)))
    }

    /// Hands over the next output without a turn, if there is one and it is `wanted`. That is how the next
    /// stage gets it, and the fill phase then releases it.
    #[inline]
    pub(crate) fn take_output(&mut self, wanted: impl FnOnce(&Out) -> bool) -> Option<V::Item> {
        self.delivery.peek().is_some_and(wanted).then_some(())?;
        let (id, output) = self.delivery.next_output()?;
        self.delivery.pass_withdrawn();
        Some(V::finished(id, output))
    }

    /// If the batch has ended with an error that is yet to be handed over, takes that out, and drops
    /// the outputs before it.
    pub(crate) fn take_error(&mut self) -> Option<V::Item> {
        self.ends_with_error.then_some(())?;
        let last = std::iter::from_fn(|| self.take_output(|_| true)).last();
        self.delivery.next_unfinished().map(|why| self.view.unfinished(why)).or(last)
    }
}
