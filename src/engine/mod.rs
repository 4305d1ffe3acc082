//! The one state machine behind every adapter: its state and settings.
//!
//! [`turn`] moves it forward, [`output`] is what the consumer gets, and [`stop`] is what a trigger does
//! to it. Jobs come from a [`JobSource`].
//!
//! # Invariants
//!
//! 1. A job starts only while `running < limit` and `outstanding < limit + backlog`. The second
//!    does not bind the job that all of an ordered window's outputs wait for, and neither binds an error
//!    that takes no slot.
//! 2. Every job that has started is counted as finished, cancelled or retried, or has its ticket in
//!    `slots`. This holds whenever foreign code runs, since that may panic.
//! 3. Jobs come from `source` alone, and only while its supply is live.
//! 4. With the supply done and nothing running *the jobs are over*: `delivery` holds all that is
//!    left to hand over, and only a panic can still change `end`.
//! 5. No field names an associated type, and no public struct has bounds. Otherwise the compiler cannot
//!    prove a window of borrowing jobs `Send` inside an `async` block.

mod budget;
mod counters;
#[cfg(all(test, not(inflight_loom)))]
mod far_positions;
mod fill;
mod jobs;
mod output;
mod owned_source;
mod park;
mod phases;
mod poll_mode;
mod recorder;
pub(crate) mod source;
pub(crate) mod stages;
mod stop;
mod turn;

use std::fmt;
use std::pin::Pin;
use std::task::Waker;

use self::budget::TurnBudget;
pub(crate) use self::budget::{BudgetLeft, HANDOVERS, TaskId};
use self::counters::Counters;
use self::jobs::{Slots, WakeFlag, WakeQueue};
use self::output::Delivery;
pub(crate) use self::output::{EveryJob, Order, Outputs, Ranges, View};
use self::owned_source::OwnedSource;
pub(crate) use self::phases::Phase;
pub(crate) use self::poll_mode::{AnyWindow, Controls};
use self::recorder::Recorder;
use self::source::{JobSource, SourceHooks, Supply};
pub(crate) use self::stop::Trigger;
use self::stop::{Rules, Signals};
use self::turn::Pass;
use crate::clock::Instant;
use crate::out_of_line::OutOfLine;
use crate::{End, Report};

/// `V` is the [`View`], and `Id` what it labels a job with: `()` for a plain window.
pub(crate) struct Engine<St, Fut, Out, Id, V> {
    // Jobs come first, so that they are dropped before the source that they may rely on.
    slots: Slots<Fut, Id>,
    delivery: Delivery<Id, Out>,
    pub(crate) source: OwnedSource<St>,
    wakes: WakeQueue,
    pass: Pass,
    pub(crate) rules: Rules<Out>,
    signals: OutOfLine<Option<Box<Signals>>>,
    pub(crate) view: V,
    pub(crate) counters: Counters,
    budget: TurnBudget,
    pub(crate) controls: Controls,
    /// If it is set, a poll with a mode polls the source with this waker, and so every wake comes by `wakes`.
    source_waker: Option<Waker>,
    recorder: OutOfLine<Option<Box<Recorder>>>,
    /// What a trigger made of the batch. Never `Exhausted`, which is derived.
    end: Option<End>,
    /// The last item is the `Err` that ended the batch, or its interruption.
    ends_with_error: bool,
}

// The source and the jobs are pinned in boxes, and nothing else is ever pinned.
impl<St, Fut, Out, Id, V> Unpin for Engine<St, Fut, Out, Id, V> {}

impl<St, Fut, Out, Id, V> Engine<St, Fut, Out, Id, V> {
    #[inline]
    #[track_caller]
    pub(crate) fn new(source: St, view: V, order: Order, limit: usize, backlog: usize) -> Self {
        Self {
            counters: Counters::new(limit, backlog),
            slots: Slots::new(),
            delivery: Delivery::new(order),
            source: OwnedSource::new(source),
            wakes: WakeQueue::new(),
            pass: Pass::default(),
            rules: Rules::new(),
            signals: OutOfLine::default(),
            view,
            budget: TurnBudget::new(),
            controls: Controls::default(),
            source_waker: None,
            recorder: OutOfLine::default(),
            end: None,
            ends_with_error: false,
        }
    }

    /// The same engine, with an outcome for every job.
    #[track_caller]
    pub(crate) fn accounting<NewId>(
        self,
        label: fn(&mut Fut, u64) -> NewId,
    ) -> Engine<St, Fut, Out, NewId, EveryJob<Fut, NewId>> {
        assert!(
            self.is_new(),
            "this window has been polled, so its jobs cannot all be accounted for: \
             call `outcomes` or `job_outcomes` before the first poll"
        );
        Engine {
            slots: Slots::new(),
            delivery: self.delivery.for_other_ids(),
            source: self.source,
            wakes: self.wakes,
            pass: self.pass,
            rules: self.rules,
            signals: self.signals,
            view: EveryJob { label },
            counters: self.counters,
            budget: self.budget,
            controls: self.controls,
            source_waker: self.source_waker,
            recorder: self.recorder,
            end: self.end,
            ends_with_error: self.ends_with_error,
        }
    }

    pub(crate) fn add_signal(&mut self, trigger: Trigger, signal: impl Future + Send + 'static) {
        self.signals().add(trigger, signal);
    }

    pub(crate) fn add_deadline(&mut self, at: Instant) {
        self.signals().add_deadline(at);
    }

    fn signals(&mut self) -> &mut Signals {
        self.signals.get_or_insert_with(|| Box::new(Signals::new(&self.wakes)))
    }

    /// From now on the window can tell whether its source was woken.
    pub(crate) fn track_source_wakes(&mut self) {
        self.source_waker.get_or_insert_with(|| self.wakes.flag_waker(WakeFlag::Source));
    }

    #[inline]
    pub(crate) fn source_is_woken(&self) -> bool {
        self.wakes.is_flag_set(WakeFlag::Source)
    }

    /// Whether the window has never been polled.
    pub(crate) fn is_new(&self) -> bool {
        self.budget.is_new()
    }

    /// Wakes the task if it waits for this window, since the consumer has given it more to do.
    pub(crate) fn wake_task(&self) {
        self.wakes.wake_task();
    }

    /// Runs a call that takes items out of the source, and is given their positions.
    pub(crate) fn withdraw<T>(
        &mut self,
        call: impl FnOnce(Pin<&mut St>, &mut dyn FnMut(u64)) -> T,
    ) -> Option<T>
    where
        St: SourceHooks,
    {
        self.source.with(|source| call(source, &mut |position| self.delivery.withdraw(position)))
    }

    pub(crate) fn report(&self) -> Report {
        Report {
            started: self.counters.started,
            finished: self.counters.ended - self.counters.cancelled - self.counters.retried,
            cancelled: self.counters.cancelled,
            retried: self.counters.retried,
            running: self.counters.running(),
            withdrawn: self.source.state().withdrawn,
            merged: self.source.state().merged,
            waiting: self.source.state().waiting,
            peak_running: self.slots.peak(),
            peak_outstanding: self.counters.peak_outstanding,
            end: self.end(),
        }
    }

    pub(crate) fn end(&self) -> Option<End> {
        self.end.or(self.jobs_are_over().then_some(End::Exhausted))
    }

    pub(crate) fn is_terminated(&self) -> bool {
        self.slots.is_finished
    }

    #[inline]
    fn jobs_are_over(&self) -> bool {
        self.source.supply() == Supply::Done && self.counters.running() == 0
    }

    pub(crate) fn size_hint(&self) -> (usize, Option<usize>)
    where
        St: JobSource,
        V: View<Fut, Out, Id>,
    {
        let held = self.counters.running() + self.delivery.len();
        if self.jobs_are_over() {
            return (held, Some(held));
        }
        let (low, high) = self.source.ask(St::jobs_left).unwrap_or((0, Some(0)));
        let may_end_early = self.rules.any() || self.signals.is_some() || St::HAS_STAGES;
        let low = if !may_end_early && !self.budget.has_panicked() {
            low.saturating_add(held)
        } else if V::ACCOUNTS_FOR_ALL && self.rules.may_retry {
            // A job that runs may be put back to wait, and never get an outcome.
            self.delivery.len()
        } else if V::ACCOUNTS_FOR_ALL {
            held
        } else {
            0
        };
        let interruption = usize::from(self.signals.is_some());
        (low, high.and_then(|high| high.checked_add(held)?.checked_add(interruption)))
    }

    pub(crate) fn debug(&self, name: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct(name)
            .field("order", &self.delivery.order)
            .field("limit", &self.counters.limit())
            .field("backlog", &self.counters.backlog())
            .field("report", &self.report())
            .finish_non_exhaustive()
    }
}
