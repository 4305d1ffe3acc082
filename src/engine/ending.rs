//! What a trigger does to the batch.

use std::task::Context;

use super::feed::Closer;
use super::{Engine, Order, Trigger, View, coop};
use crate::source::{Closing, Source};
use crate::{End, Interrupted};

impl<St: Source, Fut, Out, Id, V: View<Fut, Out, Id>> Engine<St, Fut, Out, Id, V> {
    #[inline]
    pub(super) fn look_at_signals(&mut self, cx: &mut Context<'_>) {
        if self.signals.is_some() && !self.is_settled() {
            let fired = self.signals.as_mut().and_then(|signals| signals.fired(&self.wakes));
            if let Some(trigger) = fired {
                self.signal_fired(trigger, cx);
            }
        }
    }

    #[cold]
    fn signal_fired(&mut self, trigger: Trigger, cx: &mut Context<'_>) {
        if self.ledger.running() == 0 && self.feed.is_live() {
            // A full window has not asked its source for more, so it may be done without knowing it.
            coop::on_loan(|| self.feed.confirm_end(cx));
        }
        if self.ledger.running() > 0 || self.feed.is_live() {
            self.fire(trigger, None);
        } else if let Some(signals) = &mut self.signals {
            // There is nothing to interrupt, unless the consumer adds to the source.
            signals.remember(trigger);
        }
    }

    /// A consumer that catches a panic and polls again must not wait for the job that panicked.
    #[cold]
    pub(super) fn end_after_panic(&mut self) {
        self.fire(Trigger::Failure, None);
    }

    /// `cause` is the position of the job whose output matched a rule.
    #[cold]
    pub(super) fn fire(&mut self, trigger: Trigger, cause: Option<u64>) {
        let end = match trigger {
            Trigger::Drain => {
                // An ordered stop that came first has dropped jobs, so it keeps its name.
                self.end.get_or_insert(End::Drained);
                return self.feed.close(Closing::DRAIN);
            }
            Trigger::Stop => End::Stopped,
            Trigger::Failure => End::Failed,
            #[cfg(feature = "tokio")]
            Trigger::Deadline => End::Interrupted(Interrupted::Deadline),
            Trigger::Cancel => End::Interrupted(Interrupted::Cancelled),
        };
        // An ordered stop ends without an error, so it must leave no gap: earlier jobs go on.
        let spares_earlier = end == End::Stopped && self.delivery.order == Order::Source;
        let spared = cause.filter(|_| spares_earlier).map(|position| position + 1);
        let first_unwanted = spared.unwrap_or(0);

        // Destructors may panic, so they all wait in locals until the books are closed.
        self.end = Some(end);
        self.ends_with_error |= end != End::Stopped && (end != End::Failed || cause.is_some());
        let closing = Closing { first_unwanted, drops_outputs: !V::ACCOUNTS_FOR_ALL };
        let source = Closer(&mut self.feed, closing);
        let (tickets, jobs) = self.slots.cancel_from(first_unwanted);
        self.ledger.count_cancelled(tickets.len());
        if self.ledger.running() == 0 {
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
            self.ledger.count_dropped(tickets.len() + stranded.len());
        }
        if let End::Interrupted(why) = end {
            self.delivery.interrupted(why);
        }
        drop((jobs, stranded, source));
    }
}
