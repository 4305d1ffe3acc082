//! What can end a batch early: rules that look at outputs, and signals from outside.

use std::pin::Pin;
use std::task::{Context, Waker};
use std::time::Duration;

use crate::clock::{Alarm, Instant};
use crate::coop;
use crate::engine::jobs::{WakeFlag, WakeQueue};
use crate::out_of_line::OutOfLine;
use crate::sync::Exclusive;

/// When several fire together, the greatest wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Trigger {
    Drain,
    Stop,
    Failure,
    Deadline,
    Cancel,
}

type Rule<Out> = Box<dyn FnMut(&Out) -> bool + Send>;
type Retry<Out> = Box<dyn FnMut(&Out, u32) -> Option<Duration> + Send>;
type Measure<Out> = Box<dyn FnMut(&Out) -> Option<usize> + Send>;
type Signal = Pin<Box<dyn Future<Output = ()> + Send>>;

pub(crate) struct Rules<Out> {
    /// Apart from the others because it needs no box, and no `'static` output.
    is_failure: Option<fn(&Out) -> bool>,
    boxed: OutOfLine<Option<Box<Exclusive<Boxed<Out>>>>>,
    /// Whether either is set, so that a window with no rule pays one test and not two.
    any: bool,
    pub(crate) may_retry: bool,
}

struct Boxed<Out> {
    /// The closures of `settle`. The engine only passes their numbers on to the source.
    measures: Vec<Measure<Out>>,
    retry: Option<Retry<Out>>,
    triggers: Vec<(Trigger, Rule<Out>)>,
}

/// What the rules make of an output.
pub(crate) enum Verdict {
    Retry(Duration),
    Fire(Trigger),
}

impl<Out> Rules<Out> {
    pub(crate) fn new() -> Self {
        Self { is_failure: None, boxed: OutOfLine::default(), any: false, may_retry: false }
    }

    pub(crate) fn fail_when(&mut self, is_failure: fn(&Out) -> bool) {
        self.is_failure = Some(is_failure);
        self.any = true;
    }

    pub(crate) fn add(&mut self, trigger: Trigger, rule: Rule<Out>) {
        self.boxed().triggers.push((trigger, rule));
    }

    pub(crate) fn add_measure(&mut self, measure: Measure<Out>) {
        self.boxed().measures.push(measure);
    }

    /// Returns the rule that was there before.
    pub(crate) fn set_retry(&mut self, rule: Retry<Out>) -> Option<Retry<Out>> {
        self.may_retry = true;
        self.boxed().retry.replace(rule)
    }

    fn boxed(&mut self) -> &mut Boxed<Out> {
        let none = || {
            Box::new(Exclusive::new(Boxed {
                measures: Vec::new(),
                retry: None,
                triggers: Vec::new(),
            }))
        };
        self.any = true;
        self.boxed.get_or_insert_with(none).get()
    }

    #[inline]
    pub(crate) fn any(&self) -> bool {
        self.any
    }

    /// Only the job of an item has `tries`, and is measured. `measured` is given each closure's index and number.
    #[inline]
    pub(crate) fn judge(
        &mut self,
        output: &Out,
        tries: Option<u32>,
        mut measured: impl FnMut(usize, usize),
    ) -> Option<Verdict> {
        match self.boxed.as_mut().and_then(|rules| rules.get().judge(output, tries, &mut measured))
        {
            retry @ Some(Verdict::Retry(_)) => retry,
            _ if self.is_failure.is_some_and(|is_failure| is_failure(output)) => {
                Some(Verdict::Fire(Trigger::Failure))
            }
            verdict => verdict,
        }
    }
}

impl<Out> Boxed<Out> {
    /// A last try is shown to every rule, even after one has matched: a rule may be counting.
    #[inline(never)]
    fn judge(
        &mut self,
        output: &Out,
        tries: Option<u32>,
        measured: &mut dyn FnMut(usize, usize),
    ) -> Option<Verdict> {
        for (index, measure) in self.measures.iter_mut().enumerate().filter(|_| tries.is_some()) {
            measure(output).inspect(|&value| measured(index, value));
        }
        let delay = self.retry.as_mut().zip(tries).and_then(|(rule, tries)| rule(output, tries));
        delay.map(Verdict::Retry).or_else(|| {
            let rules = self.triggers.iter_mut();
            let matches = rules.filter_map(|(trigger, rule)| rule(output).then_some(*trigger));
            matches.max().map(Verdict::Fire)
        })
    }
}

pub(crate) struct Signals {
    pending: Exclusive<Vec<(Trigger, Signal)>>,
    /// Signals are polled with this, and only after it has been woken.
    flag_waker: Waker,
    /// A trigger that found nothing to interrupt, and fires again at the next poll.
    remembered: Option<Trigger>,
    /// The earliest deadline, until it fires. The clock decides that, since a timer fires only when
    /// the runtime gets to run.
    deadline: Option<Instant>,
    alarm: Alarm,
}

impl Signals {
    pub(crate) fn new(wakes: &WakeQueue) -> Self {
        Self {
            pending: Exclusive::default(),
            flag_waker: wakes.flag_waker(WakeFlag::Signals),
            remembered: None,
            deadline: None,
            alarm: Alarm::default(),
        }
    }

    pub(crate) fn add(&mut self, trigger: Trigger, signal: impl Future + Send + 'static) {
        let signal = Box::pin(async move {
            signal.await;
        });
        self.pending.get().push((trigger, signal));
        self.flag_waker.wake_by_ref();
    }

    pub(crate) fn add_deadline(&mut self, at: Instant) {
        self.deadline = Some(self.deadline.map_or(at, |other| other.min(at)));
        self.flag_waker.wake_by_ref();
    }

    /// Each time that the window parks, since it may have moved to another runtime.
    pub(crate) fn set_timer(&mut self) {
        match self.deadline {
            Some(at) => self.alarm.set(at, &self.flag_waker),
            None => self.alarm.clear(),
        }
    }

    pub(crate) fn remember(&mut self, trigger: Trigger) {
        self.remembered = Some(trigger);
    }

    pub(crate) fn fired(&mut self, wakes: &WakeQueue) -> Option<Trigger> {
        let resolved = if wakes.take_flag(WakeFlag::Signals) {
            self.take_resolved()
        } else {
            self.remembered.take()
        };
        if self.deadline.take_if(|at| *at <= Instant::now()).is_some() {
            return resolved.max(Some(Trigger::Deadline));
        }
        resolved
    }

    #[cold]
    fn take_resolved(&mut self) -> Option<Trigger> {
        let mut cx = Context::from_waker(&self.flag_waker);
        let mut greatest = self.remembered.take();
        self.pending.get().retain_mut(|(trigger, signal)| {
            // A fresh budget each, so that a busy signal hides no other, and leaves the jobs their budget.
            let resolved = coop::with_fresh_budget(|| signal.as_mut().poll(&mut cx)).is_ready();
            if !resolved {
                coop::after_pending(cx.waker());
            }
            greatest = greatest.max(resolved.then_some(*trigger));
            !resolved
        });
        greatest
    }
}
