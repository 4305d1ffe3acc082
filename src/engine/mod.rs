//! The one state machine behind every adapter: its state and settings.
//!
//! [`turn`] moves it forward, [`output`] answers the consumer, and [`stop`] is what a trigger does to
//! it. Jobs come through the seam in [`source`].
//!
//! # Invariants
//!
//! 1. A job starts only while `running < limit` and `outstanding < limit + backlog`. The second
//!    does not bind the job that all of an ordered window's outputs wait for.
//! 2. Every job that has started is counted as finished, cancelled or retried, or has its ticket in
//!    `slots`. This holds whenever foreign code runs, since that may panic.
//! 3. Jobs come from `feed` alone, and only while its supply is live.
//! 4. With the supply done and nothing running the batch is *settled*: `delivery` holds all that is
//!    left to hand over, and only a panic can still change `end`.
//! 5. No field names an associated type, and no struct has bounds. Otherwise the compiler cannot
//!    prove a window of borrowing jobs `Send` inside an `async` block.

mod chores;
mod errand;
#[cfg(all(test, not(inflight_loom)))]
mod far_positions;
mod feed;
mod jobs;
mod ledger;
mod output;
mod pace;
mod rest;
pub(crate) mod source;
mod stop;
mod turn;
mod watch;

use std::fmt;
use std::task::Waker;

pub(crate) use self::errand::{Controls, RunsErrands};
use self::feed::Feed;
use self::jobs::{Bell, Slots, WakeQueue};
use self::ledger::Ledger;
use self::output::Delivery;
pub(crate) use self::output::{EveryJob, Order, Outputs, View};
use self::pace::Pace;
pub(crate) use self::pace::{HANDOVERS, Leftover, TaskId};
use self::source::{Source, Supply};
pub(crate) use self::stop::Trigger;
use self::stop::{Rules, Signals};
use self::turn::Pass;
use self::watch::Watch;
use crate::clock::Instant;
use crate::{End, Report};

/// `V` is the [`View`], and `Id` what it labels a job with: `()` for a plain window.
pub(crate) struct Engine<St, Fut, Out, Id, V> {
    // Jobs come first, so that they are dropped before the source that they may rely on.
    slots: Slots<Fut, Id>,
    delivery: Delivery<Id, Out>,
    pub(crate) feed: Feed<St>,
    wakes: WakeQueue,
    pass: Pass,
    pub(crate) rules: Rules<Out>,
    signals: Option<Box<Signals>>,
    pub(crate) view: V,
    pub(crate) ledger: Ledger,
    pace: Pace,
    pub(crate) controls: Controls,
    /// If it is set, errands poll the source with this waker, and so every wake comes by `wakes`.
    source_bell: Option<Waker>,
    watch: Option<Box<Watch>>,
    /// What a trigger made of the batch. Never `Exhausted`, which is derived.
    end: Option<End>,
    /// The last item is the `Err` that ended the batch, or its interruption.
    ends_with_error: bool,
}

// The source and the jobs are pinned in boxes, and nothing else is ever pinned.
impl<St, Fut, Out, Id, V> Unpin for Engine<St, Fut, Out, Id, V> {}

impl<St, Fut, Out, Id, V> Engine<St, Fut, Out, Id, V> {
    #[inline(always)]
    #[track_caller]
    pub(crate) fn new(source: St, view: V, order: Order, limit: usize, backlog: usize) -> Self {
        Self {
            ledger: Ledger::new(limit, backlog),
            slots: Slots::new(),
            delivery: Delivery::new(order),
            feed: Feed::new(source),
            wakes: WakeQueue::new(),
            pass: Pass::default(),
            rules: Rules::new(),
            signals: None,
            view,
            pace: Pace::new(),
            controls: Controls::default(),
            source_bell: None,
            watch: None,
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
            delivery: Delivery::new(self.delivery.order),
            feed: self.feed,
            wakes: self.wakes,
            pass: self.pass,
            rules: self.rules,
            signals: self.signals,
            view: EveryJob { label },
            ledger: self.ledger,
            pace: self.pace,
            controls: self.controls,
            source_bell: self.source_bell,
            watch: self.watch,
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
    pub(crate) fn hear_the_source(&mut self) {
        self.source_bell.get_or_insert_with(|| self.wakes.bell_waker(Bell::Source));
    }

    #[inline]
    pub(crate) fn source_is_woken(&self) -> bool {
        self.wakes.has_rung(Bell::Source)
    }

    /// Whether the window has never been polled.
    pub(crate) fn is_new(&self) -> bool {
        self.pace.is_new()
    }

    /// Wakes the task if it waits for this window, since the consumer has given it more to do.
    pub(crate) fn rouse(&self) {
        self.wakes.rouse();
    }

    pub(crate) fn report(&self) -> Report {
        Report {
            started: self.ledger.started,
            finished: self.ledger.ended - self.ledger.cancelled - self.ledger.retried,
            cancelled: self.ledger.cancelled,
            retried: self.ledger.retried,
            running: self.ledger.running(),
            waiting: self.feed.waiting(),
            peak_running: self.slots.peak(),
            peak_outstanding: self.ledger.peak_outstanding,
            end: self.end(),
        }
    }

    pub(crate) fn end(&self) -> Option<End> {
        self.end.or(self.is_settled().then_some(End::Exhausted))
    }

    pub(crate) fn is_terminated(&self) -> bool {
        self.slots.is_finished
    }

    #[inline]
    fn is_settled(&self) -> bool {
        self.feed.supply() == Supply::Done && self.ledger.running() == 0
    }

    pub(crate) fn size_hint(&self) -> (usize, Option<usize>)
    where
        St: Source,
        V: View<Fut, Out, Id>,
    {
        let held = self.ledger.running() + self.delivery.len();
        if self.is_settled() {
            return (held, Some(held));
        }
        let (low, high) = self.feed.ask(St::jobs_left).unwrap_or((0, Some(0)));
        let may_end_early = self.rules.any() || self.signals.is_some() || St::HAS_STAGES;
        let low = if !may_end_early && !self.pace.has_panicked() {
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
            .field("limit", &self.ledger.limit())
            .field("backlog", &self.ledger.backlog())
            .field("report", &self.report())
            .finish_non_exhaustive()
    }
}
