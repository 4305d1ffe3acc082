//! What can end a batch early: rules that look at outputs, and signals from outside.

use std::pin::Pin;
use std::task::{Context, Waker};

use super::coop;
use super::wake_queue::WakeQueue;
use crate::sync::Exclusive;

/// When several fire together, the greatest wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Trigger {
    Drain,
    Stop,
    Failure,
    #[cfg(feature = "tokio")]
    Deadline,
    Cancel,
}

type Rule<Out> = Box<dyn FnMut(&Out) -> bool + Send>;
type Signal = Pin<Box<dyn Future<Output = ()> + Send>>;
type List<T> = Exclusive<Vec<(Trigger, T)>>;

pub(crate) struct Rules<Out> {
    /// Apart from the others because it needs no box, and no `'static` output.
    is_failure: Option<fn(&Out) -> bool>,
    others: Option<Box<List<Rule<Out>>>>,
    any: bool,
}

impl<Out> Rules<Out> {
    pub(super) fn new() -> Self {
        Self { is_failure: None, others: None, any: false }
    }

    pub(crate) fn fail_when(&mut self, is_failure: fn(&Out) -> bool) {
        self.is_failure = Some(is_failure);
        self.any = true;
    }

    pub(crate) fn add(&mut self, trigger: Trigger, rule: Rule<Out>) {
        self.others.get_or_insert_default().get().push((trigger, rule));
        self.any = true;
    }

    pub(super) fn any(&self) -> bool {
        self.any
    }

    /// Shows `output` to every rule, even after one has matched: a rule may be counting.
    #[inline]
    pub(super) fn judge(&mut self, output: &Out) -> Option<Trigger> {
        if !self.any() {
            return None;
        }
        let matched = self.others.as_mut().and_then(|rules| Self::greatest_match(rules, output));
        match self.is_failure {
            Some(is_failure) if is_failure(output) => Some(Trigger::Failure),
            _ => matched,
        }
    }

    #[inline(never)]
    fn greatest_match(rules: &mut List<Rule<Out>>, output: &Out) -> Option<Trigger> {
        let rules = rules.get().iter_mut();
        rules.filter_map(|(trigger, rule)| rule(output).then_some(*trigger)).max()
    }
}

pub(super) struct Signals {
    pending: List<Signal>,
    /// Signals are polled with the bell's waker, and only after it has rung.
    bell: Waker,
    /// A trigger that found nothing to interrupt, and fires again at the next look.
    remembered: Option<Trigger>,
    /// The earliest deadline. Its timer is among `pending`, but a timer fires only when the runtime
    /// gets to run, so the clock is read as well.
    #[cfg(feature = "tokio")]
    deadline: Option<tokio::time::Instant>,
}

impl Signals {
    pub(super) fn new(wakes: &WakeQueue) -> Self {
        Self {
            pending: List::default(),
            bell: wakes.bell_waker(),
            remembered: None,
            #[cfg(feature = "tokio")]
            deadline: None,
        }
    }

    pub(super) fn add(&mut self, trigger: Trigger, signal: impl Future + Send + 'static) {
        let signal = Box::pin(async move {
            signal.await;
        });
        self.pending.get().push((trigger, signal));
        self.bell.wake_by_ref();
    }

    #[cfg(feature = "tokio")]
    pub(super) fn add_deadline(&mut self, at: tokio::time::Instant) {
        self.deadline = Some(self.deadline.map_or(at, |other| other.min(at)));
        // The block puts off making the timer, which needs a runtime, until the first poll.
        self.add(Trigger::Deadline, async move { tokio::time::sleep_until(at).await });
    }

    pub(super) fn remember(&mut self, trigger: Trigger) {
        self.remembered = Some(trigger);
    }

    #[inline]
    pub(super) fn fired(&mut self, wakes: &WakeQueue) -> Option<Trigger> {
        let resolved =
            if wakes.answer_bell() { self.take_resolved() } else { self.remembered.take() };
        #[cfg(feature = "tokio")]
        if self.deadline.is_some_and(|at| at <= tokio::time::Instant::now()) {
            return resolved.max(Some(Trigger::Deadline));
        }
        resolved
    }

    #[cold]
    fn take_resolved(&mut self) -> Option<Trigger> {
        let mut cx = Context::from_waker(&self.bell);
        let mut greatest = self.remembered.take();
        self.pending.get().retain_mut(|(trigger, signal)| {
            // A loan each, so that a busy signal hides no other, and leaves the jobs their budget.
            let resolved = coop::on_loan(|| signal.as_mut().poll(&mut cx)).is_ready();
            greatest = greatest.max(resolved.then_some(*trigger));
            !resolved
        });
        greatest
    }
}
