//! What one window has published, and the account of its time.
//!
//! # Invariants
//!
//! 1. The lock is held only to copy and add numbers: never during a poll, a wake or a drop.
//! 2. All time from the first poll up to `booked` is in `times`. Whatever changes the bottleneck
//!    that is shown books the time up to then first.

use std::sync::Arc;
use std::task::{Wake, Waker};

use super::status::Times;
use super::{Bottleneck, Status};
use crate::Report;
use crate::clock::{Clock, Instant};
use crate::sync::{Mutex, lock};

/// It is also the waker that the window sleeps on, so that it knows when the window is woken.
pub(crate) struct Shared(Mutex<State>);

pub(crate) struct Snapshot {
    pub(crate) report: Report,
    pub(crate) held: usize,
    /// The position and start of the running job that started first.
    pub(crate) oldest: Option<(u64, Instant)>,
}

/// What follows a poll.
pub(crate) enum AfterPoll {
    /// The window has nothing to do until this task is woken.
    Asleep(Waker),
    /// The window has work, and waits to be polled.
    Unattended,
    Over,
}

struct State {
    counts: Snapshot,
    attention: Attention,
    /// Why the window last stopped starting jobs.
    cause: Option<Bottleneck>,
    task: Option<Waker>,
    /// A wake came before the window had said that it sleeps.
    is_woken: bool,
    clock: Clock,
    /// When the bottleneck that is shown began. `None` before the first poll.
    booked: Option<Instant>,
    times: Times,
}

#[derive(Clone, Copy, PartialEq)]
enum Attention {
    Polled,
    Asleep,
    Unattended,
    Over,
}

impl State {
    #[inline]
    fn shown(&self) -> Option<Bottleneck> {
        match self.attention {
            // A first poll has found no cause yet. It begins by reading the source.
            Attention::Polled | Attention::Asleep => self.cause.or(Some(Bottleneck::Source)),
            Attention::Unattended => Some(Bottleneck::Consumer),
            Attention::Over => None,
        }
    }

    #[inline]
    fn attend(&mut self, attention: Attention) {
        if self.attention != Attention::Over {
            self.attention = attention;
        }
    }

    /// Reads the clock only if what is shown changes.
    #[inline]
    fn change(&mut self, now: impl FnOnce(&Clock) -> Instant, change: impl FnOnce(&mut Self)) {
        let before = self.shown();
        change(self);
        if let (Some(before), Some(booked)) = (before, self.booked) {
            if self.shown() != Some(before) {
                let now = now(&self.clock);
                self.times.add(before, now.saturating_duration_since(booked));
                self.booked = Some(now);
            }
        }
    }
}

impl Shared {
    pub(crate) fn new(is_over: bool) -> Self {
        Self(Mutex::new(State {
            counts: Snapshot { report: Report::BLANK, held: 0, oldest: None },
            attention: if is_over { Attention::Over } else { Attention::Unattended },
            cause: None,
            task: None,
            is_woken: false,
            clock: Clock::default(),
            booked: None,
            times: Times::default(),
        }))
    }

    /// Gives the time.
    #[inline]
    pub(crate) fn begin_poll(&self) -> Instant {
        let now = Instant::now();
        let mut state = lock(&self.0);
        if state.booked.is_none() && state.attention != Attention::Over {
            (state.booked, state.clock) = (Some(now), Clock::current());
        }
        state.is_woken = false;
        state.change(|_| now, |state| state.attend(Attention::Polled));
        now
    }

    /// A `cause` or `after` of `None` stays as it is.
    #[inline]
    pub(crate) fn update(
        &self,
        counts: Snapshot,
        cause: Option<Bottleneck>,
        after: Option<AfterPoll>,
    ) {
        let mut state = lock(&self.0);
        state.counts = counts;
        // The time inside the first poll goes to the cause that it finds.
        state.cause = state.cause.or(cause);
        let (attention, mut task) = match after {
            Some(AfterPoll::Asleep(task)) if state.is_woken => (Attention::Unattended, Some(task)),
            Some(AfterPoll::Asleep(task)) => (Attention::Asleep, Some(task)),
            Some(AfterPoll::Unattended) => (Attention::Unattended, None),
            Some(AfterPoll::Over) => (Attention::Over, None),
            None => (state.attention, None),
        };
        // Outside a poll, this thread may not be in the window's runtime.
        let is_polled = state.attention == Attention::Polled;
        state.change(
            |clock| if is_polled { Instant::now() } else { clock.now() },
            |state| {
                state.cause = cause.or(state.cause);
                state.attend(attention);
            },
        );
        let _old = task.take_if(|_| attention == Attention::Asleep).map(|t| state.task.replace(t));
        drop(state);
        task.into_iter().for_each(Waker::wake);
    }

    pub(crate) fn window_is_gone(&self) {
        let mut state = lock(&self.0);
        state.change(Clock::now, |state| state.attend(Attention::Over));
        let Snapshot { report, held, oldest } = &mut state.counts;
        report.cancelled += std::mem::take(&mut report.running) as u64;
        (*held, *oldest) = (0, None);
        let _gone = (state.task.take(), std::mem::take(&mut state.clock));
        drop(state);
    }

    pub(super) fn status(&self) -> Status {
        let state = lock(&self.0);
        let (now, bottleneck) = (state.clock.now(), state.shown());
        let since = |at| now.saturating_duration_since(at);
        let (mut times, lasted) =
            (state.times.clone(), state.booked.map(since).unwrap_or_default());
        bottleneck.inspect(|&bottleneck| times.add(bottleneck, lasted));
        Status {
            report: state.counts.report,
            held: state.counts.held,
            longest_running: state.counts.oldest.map(|(position, at)| (position, since(at))),
            bottleneck,
            lasted,
            is_unattended: state.attention == Attention::Unattended,
            times,
        }
    }
}

impl Wake for Shared {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        let mut state = lock(&self.0);
        state.is_woken = true;
        if state.attention == Attention::Asleep {
            state.change(Clock::now, |state| state.attend(Attention::Unattended));
        }
        let task = state.task.take();
        drop(state);
        task.into_iter().for_each(Waker::wake);
    }
}
