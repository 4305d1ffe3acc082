//! The one state machine behind every adapter: its state and settings.
//!
//! [`turn`] moves it forward, [`handover`] answers the consumer, and [`ending`] is what a trigger
//! does to it.
//!
//! # Invariants
//!
//! 1. A job starts only while `running < limit` and `outstanding < limit + backlog`. The second
//!    does not bind the job that all of an ordered window's outputs wait for.
//! 2. Every job that has started is counted as finished, is counted as cancelled, or has its ticket
//!    in `slots`. This holds whenever foreign code runs, since that may panic.
//! 3. Jobs come from `feed` alone, and only while its supply is live.
//! 4. With the supply done and nothing running the batch is *settled*: `delivery` holds all that is
//!    left to hand over, and only a panic can still change `end`.
//! 5. No field names an associated type, and no struct has bounds. Otherwise the compiler cannot
//!    prove a window of borrowing jobs `Send` inside an `async` block.

#[cfg_attr(not(feature = "tokio"), path = "engine/no_coop.rs")]
mod coop;
mod delivery;
mod ending;
#[cfg(all(test, not(inflight_loom)))]
mod far_positions;
mod feed;
mod handover;
mod ledger;
#[cfg(all(test, inflight_loom))]
mod loom_models;
mod pace;
mod pinned;
mod slots;
mod triggers;
mod turn;
mod turning;
mod view;
mod wake_queue;
mod wakers;
mod yields;

use std::fmt;

use self::delivery::Delivery;
pub(crate) use self::delivery::Order;
use self::feed::Feed;
use self::ledger::Ledger;
use self::pace::Pace;
use self::slots::Slots;
pub(crate) use self::triggers::Trigger;
use self::triggers::{Rules, Signals};
use self::turn::{LastTurn, Pass};
pub(crate) use self::turning::{Controls, Turning, WorkBudget};
pub(crate) use self::view::{Accounts, Outputs, View};
use self::wake_queue::WakeQueue;
pub(crate) use self::yields::TaskId;
use self::yields::Yields;
use crate::source::{Source, Supply};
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
    yields: Yields,
    last_turn: LastTurn,
    pub(crate) controls: Controls,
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
            yields: Yields::new(),
            last_turn: LastTurn::Never,
            controls: Controls::default(),
            end: None,
            ends_with_error: false,
        }
    }

    /// The same engine, with an outcome for every job.
    #[track_caller]
    pub(crate) fn accounting<NewId>(
        self,
        label: fn(&mut Fut, u64) -> NewId,
    ) -> Engine<St, Fut, Out, NewId, Accounts<Fut, NewId>> {
        assert!(
            self.last_turn == LastTurn::Never,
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
            view: Accounts { label },
            ledger: self.ledger,
            pace: self.pace,
            yields: self.yields,
            last_turn: self.last_turn,
            controls: self.controls,
            end: self.end,
            ends_with_error: self.ends_with_error,
        }
    }

    pub(crate) fn add_signal(&mut self, trigger: Trigger, signal: impl Future + Send + 'static) {
        self.signals().add(trigger, signal);
    }

    #[cfg(feature = "tokio")]
    pub(crate) fn add_deadline(&mut self, at: tokio::time::Instant) {
        self.signals().add_deadline(at);
    }

    fn signals(&mut self) -> &mut Signals {
        self.signals.get_or_insert_with(|| Box::new(Signals::new(&self.wakes)))
    }

    /// Wakes the task if it waits for this window, since the consumer has given it more to do.
    pub(crate) fn rouse(&self) {
        self.wakes.rouse();
    }

    pub(crate) fn report(&self) -> Report {
        Report {
            started: self.ledger.started,
            finished: self.ledger.ended - self.ledger.cancelled,
            cancelled: self.ledger.cancelled,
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
        let (low, high) = self.feed.jobs_left();
        let has_panicked = self.last_turn == LastTurn::UnderWay;
        let low = if !self.rules.any() && self.signals.is_none() && !has_panicked {
            low.saturating_add(held)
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
