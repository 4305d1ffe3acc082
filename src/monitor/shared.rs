//! What one window has published, and the account of its time.
//!
//! # Invariants
//!
//! 1. The lock is held only to copy and add numbers: never during a poll, a wake or a drop.
//! 2. All time from the first poll up to `booked` is in `times`. Whatever changes the bottleneck
//!    that is shown books the time up to then first.
//! 3. A poll takes the lock only as it ends. Its start waits in `poll_began`, and whoever takes the lock
//!    next books that first.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Wake, Waker};
use std::time::Duration;

use super::times::Times;
use super::{Bottleneck, Cause, Status};
use crate::Report;
use crate::clock::{Clock, Instant};
use crate::sync::{AtomicU64, Mutex, MutexGuard, lock};

/// It is also the waker that the window sleeps on, so that it knows when the window is woken.
pub(crate) struct Shared {
    state: Mutex<State>,
    /// Relaxed: it stands for nothing else, and the lock orders its reset before the next store.
    poll_began: AtomicU64,
}

/// In `poll_began`.
const NO_POLL: u64 = u64::MAX;

/// Gives times as nanoseconds since the first poll, which are much cheaper to add than instants.
#[derive(Clone, Copy)]
pub(crate) struct Origin(Instant);

impl Origin {
    #[inline]
    pub(crate) fn nanos_to(self, at: Instant) -> u64 {
        let time = at.saturating_duration_since(self.0);
        time.as_secs().min(u64::MAX / 2_000_000_000) * 1_000_000_000
            + u64::from(time.subsec_nanos())
    }
}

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
    cause: Option<Cause>,
    task: Option<Waker>,
    /// A wake came before the window had said that it sleeps.
    is_woken: bool,
    clock: Clock,
    /// `None` before the first poll.
    origin: Option<Origin>,
    /// When the bottleneck that is shown began.
    booked: u64,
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
            Attention::Polled | Attention::Asleep => {
                Some(self.cause.map_or(Bottleneck::Source, |cause| cause.bottleneck))
            }
            Attention::Unattended => Some(Bottleneck::Consumer),
            Attention::Over => None,
        }
    }

    /// Reads the clock only if what is shown changes.
    #[inline]
    fn change(
        &mut self,
        attention: Attention,
        cause: Option<Cause>,
        now: impl FnOnce(&Clock, Origin) -> u64,
    ) {
        let Some(before) = self.shown() else { return };
        self.attention = attention;
        if cause.is_some() {
            self.cause = cause;
        }
        if let Some(origin) = self.origin.filter(|_| self.shown() != Some(before)) {
            let now = now(&self.clock, origin).max(self.booked);
            self.times.add(before, now - self.booked);
            self.booked = now;
        }
    }
}

/// For a thread that may not be in the window's runtime.
fn from_anywhere(clock: &Clock, origin: Origin) -> u64 {
    origin.nanos_to(clock.now())
}

impl Shared {
    pub(crate) fn new(is_over: bool) -> Self {
        let state = Mutex::new(State {
            counts: Snapshot { report: Report::BLANK, held: 0, oldest: None },
            attention: if is_over { Attention::Over } else { Attention::Unattended },
            cause: None,
            task: None,
            is_woken: false,
            clock: Clock::default(),
            origin: None,
            booked: 0,
            times: Times::default(),
        });
        Self { state, poll_began: AtomicU64::new(NO_POLL) }
    }

    #[cold]
    pub(crate) fn begin_first_poll(&self, now: Instant) -> Origin {
        let mut state = lock(&self.state);
        if state.attention != Attention::Over {
            (state.origin, state.clock) = (Some(Origin(now)), Clock::current());
            state.attention = Attention::Polled;
        }
        Origin(now)
    }

    /// An update must follow before the next call.
    #[inline]
    pub(crate) fn begin_poll(&self, nanos: u64) {
        self.poll_began.store(nanos, Relaxed);
    }

    #[inline]
    fn lock(&self) -> MutexGuard<'_, State> {
        let mut state = lock(&self.state);
        let began = self.poll_began.load(Relaxed);
        if began != NO_POLL {
            self.poll_began.store(NO_POLL, Relaxed);
            state.is_woken = false;
            state.change(Attention::Polled, None, |_, _| began);
        }
        state
    }

    /// A `cause` or `after` of `None` stays as it is.
    pub(crate) fn update(&self, counts: &Snapshot, cause: Option<Cause>, after: Option<AfterPoll>) {
        let mut state = self.lock();
        state.counts = Snapshot { ..*counts };
        if state.cause.is_none() {
            // The time inside the first poll goes to the cause that it finds.
            state.cause = cause;
        }
        let (attention, mut task) = match after {
            Some(AfterPoll::Asleep(task)) if state.is_woken => (Attention::Unattended, Some(task)),
            Some(AfterPoll::Asleep(task)) => (Attention::Asleep, Some(task)),
            Some(AfterPoll::Unattended) => (Attention::Unattended, None),
            Some(AfterPoll::Over) => (Attention::Over, None),
            None => (state.attention, None),
        };
        let is_polled = state.attention == Attention::Polled;
        state.change(attention, cause, |clock, origin| {
            if is_polled { origin.nanos_to(Instant::now()) } else { from_anywhere(clock, origin) }
        });
        if attention == Attention::Asleep && task.is_some() {
            std::mem::swap(&mut state.task, &mut task);
            return drop(state);
        }
        drop(state);
        task.into_iter().for_each(Waker::wake);
    }

    pub(crate) fn window_is_gone(&self) {
        let mut state = self.lock();
        state.change(Attention::Over, None, from_anywhere);
        let Snapshot { report, held, oldest } = &mut state.counts;
        report.cancelled += std::mem::take(&mut report.running) as u64;
        (*held, *oldest) = (0, None);
        let _gone = (state.task.take(), std::mem::take(&mut state.clock));
        drop(state);
    }

    pub(super) fn status(&self) -> Status {
        let state = self.lock();
        let (now, bottleneck) = (state.clock.now(), state.shown());
        let lasted =
            state.origin.map_or(0, |origin| origin.nanos_to(now).saturating_sub(state.booked));
        let mut times = state.times.clone();
        bottleneck.inspect(|&bottleneck| times.add(bottleneck, lasted));
        let cause = state.cause.filter(|cause| Some(cause.bottleneck) == bottleneck);
        Status {
            report: state.counts.report,
            held: state.counts.held,
            longest_running: state
                .counts
                .oldest
                .map(|(job, at)| (job, now.saturating_duration_since(at))),
            bottleneck,
            lasted: Duration::from_nanos(lasted),
            is_unattended: state.attention == Attention::Unattended,
            is_behind_oldest: cause.is_some_and(|cause| cause.is_oldest_job),
            paused: cause.map_or(0, |cause| cause.paused),
            times,
        }
    }
}

impl Wake for Shared {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        let mut state = self.lock();
        state.is_woken = true;
        if state.attention == Attention::Asleep {
            state.change(Attention::Unattended, None, from_anywhere);
        }
        let task = state.task.take();
        drop(state);
        task.into_iter().for_each(Waker::wake);
    }
}
