//! What a trigger does to the batch.

use std::task::Context;

use super::Trigger;
use crate::engine::owned_source::Closer;
use crate::engine::source::{Closing, JobSource, Offer};
use crate::engine::turn::Plan;
use crate::engine::{Engine, Order, View};
use crate::{End, Interrupted, coop};

impl<St, Fut, Out, Id, V> Engine<St, Fut, Out, Id, V>
where
    St: JobSource<Job = Fut>,
    Fut: Future<Output = Out>,
    V: View<Fut, Out, Id>,
{
    #[inline]
    pub(in crate::engine) fn poll_signals(&mut self, cx: &mut Context<'_>) {
        if self.signals.is_some() && !self.jobs_are_over() {
            let fired = self.signals.as_mut().and_then(|signals| signals.fired(&self.wakes));
            if let Some(trigger) = fired {
                self.signal_fired(trigger, cx);
            }
        }
    }

    #[inline(never)]
    pub(in crate::engine) fn set_deadline_timer(&mut self) {
        if !self.jobs_are_over() {
            self.signals.as_mut().into_iter().for_each(|signals| signals.set_timer());
        }
    }

    #[cold]
    #[inline(never)]
    fn signal_fired(&mut self, trigger: Trigger, cx: &mut Context<'_>) {
        if self.counters.running() == 0 && self.source.is_live() {
            // A full window has not asked its source for more, so it may be done without knowing it.
            coop::with_fresh_budget(|| self.confirm_end(cx));
        }
        if self.counters.running() > 0 || self.source.is_live() {
            self.fire(trigger, None);
        } else if let Some(signals) = &mut *self.signals {
            // There is nothing to interrupt, unless the consumer adds to the source.
            signals.remember(trigger);
        }
    }

    /// A job that comes after all cannot be put back, so it starts, and is accounted for.
    fn confirm_end(&mut self, cx: &mut Context<'_>) {
        let room = self.room(Plan::NO_HANDOVER);
        let Offer::Job { position, job } = self.source.confirm_end(cx, room) else { return };
        // A source that holds items keeps this one too, unless it is an error.
        if St::HOLDS_ITEMS {
            self.finish_without_room(cx, position, job)
        } else {
            self.start(position, job)
        }
    }

    /// A consumer that catches a panic and polls again must not wait for the job that panicked.
    #[cold]
    #[inline(never)]
    pub(in crate::engine) fn end_after_panic(&mut self) {
        self.fire(Trigger::Failure, None);
    }

    /// An earlier stage has ended with an error. It becomes a failed job that needs no room.
    #[cold]
    #[inline(never)]
    pub(in crate::engine) fn end_after_upstream_failure(&mut self, cx: &mut Context<'_>) {
        let failure = self.source.with(St::take_upstream_failure).flatten();
        let cause = failure.map(|(position, job)| {
            self.put_failure(cx, position, job);
            position
        });
        self.fire(Trigger::Failure, cause);
    }

    /// `cause` is the position of the job whose output matched a rule.
    #[cold]
    #[inline(never)]
    pub(in crate::engine) fn fire(&mut self, trigger: Trigger, cause: Option<u64>) {
        let is_ordered = self.delivery.order == Order::Source;
        let end = match trigger {
            // An ordered stop that came first has dropped jobs, so it keeps its name.
            Trigger::Drain if self.end.is_some() => return,
            Trigger::Drain => {
                self.end = Some(End::Drained);
                return self.source.close(Closing { fills_gaps: is_ordered, ..Closing::DRAIN });
            }
            Trigger::Stop => End::Stopped,
            Trigger::Failure => End::Failed,
            Trigger::Deadline => End::Interrupted(Interrupted::Deadline),
            Trigger::Cancel => End::Interrupted(Interrupted::Cancelled),
        };
        // An ordered stop ends without an error, so it must leave no gap: earlier jobs go on.
        let fills_gaps = end == End::Stopped && is_ordered;
        let spared = cause.filter(|_| fills_gaps).map(|position| position + 1);
        let first_unwanted = spared.unwrap_or(0);

        // Destructors may panic, so they all wait in locals until the counts are right.
        self.end = Some(end);
        self.ends_with_error |=
            matches!((end, cause), (End::Interrupted(_), _) | (End::Failed, Some(_)));
        let (tickets, cancelled) = self.slots.cancel_from(first_unwanted);
        let drops_outputs = !V::ACCOUNTS_FOR_ALL;
        let is_failure = end == End::Failed && cause.is_some();
        let closing = Closing {
            first_unwanted,
            cancelled: &cancelled,
            drops_outputs,
            fills_gaps,
            is_failure,
        };
        let source = Closer(&mut self.source, closing);
        let jobs = self.slots.drop_later(&cancelled);
        self.counters.count_cancelled(tickets.len());
        if self.counters.running() == 0 {
            self.pass.slots.clear();
        }
        let mut stranded = Vec::new();
        if V::ACCOUNTS_FOR_ALL {
            self.delivery.cancelled(tickets);
        } else {
            stranded = match spared {
                Some(position) => self.delivery.split_at(position),
                None => self.delivery.split_at_gap(cause),
            };
            self.counters.count_dropped(tickets.len() + stranded.len());
        }
        if let End::Interrupted(why) = end {
            self.delivery.interrupted(why);
        }
        drop((jobs, stranded, source));
    }
}
