//! Tokio's clock and timers. `no_clock.rs` stands in without tokio.

use std::pin::{Pin, pin};
use std::task::{Context, Waker};
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::task::coop::unconstrained;
pub(crate) use tokio::time::Instant;
use tokio::time::{Sleep, sleep_until};

use crate::sync::Exclusive;

/// A wait of a hundred years or more gets no timer, so a paused clock does not run on to it.
const NEVER: Duration = Duration::from_secs(100 * YEAR.as_secs());
/// No timer is set for longer. Before tokio 1.54, one of 796 days or more made others late by years.
const YEAR: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// `now + wait`, or a time that never comes if there is no such sum.
#[inline]
pub(crate) fn after(now: Instant, mut wait: Duration) -> Instant {
    loop {
        match now.checked_add(wait) {
            Some(at) => return at,
            None => wait /= 2,
        }
    }
}

/// Wakes a task at a time, or sooner. So the task reads the clock, and sets it again.
#[derive(Default)]
pub(crate) struct Alarm(Exclusive<Option<Pin<Box<Option<Sleep>>>>>);

impl Alarm {
    /// Takes the place of any earlier call. The timer is a new one each time, since the caller may
    /// be on another runtime than before.
    pub(crate) fn set(&mut self, at: Instant, waker: &Waker) {
        let now = Instant::now();
        if at.saturating_duration_since(now) >= NEVER {
            return self.clear();
        }
        assert!(
            Handle::try_current().is_ok(),
            "this waits for a rate, a pause, a delay or a deadline, which needs a timer, but there is \
             no tokio runtime here: poll it inside a runtime that has timers enabled"
        );
        let timer = self.0.get().get_or_insert_with(|| Box::pin(None));
        timer.set(Some(sleep_until(at.min(after(now, YEAR)))));
        let sleep = timer.as_mut().as_pin_mut().expect("it has just been set");
        // On a spent budget the timer would not be started.
        if pin!(unconstrained(sleep)).poll(&mut Context::from_waker(waker)).is_ready() {
            waker.wake_by_ref();
        }
    }

    /// A timer holds the task's waker, and would wake it for nothing.
    #[inline]
    pub(crate) fn clear(&mut self) {
        if let Some(timer) = self.0.get() {
            timer.set(None);
        }
    }
}

/// The clock of one runtime, for any thread. A paused clock can be read only inside its runtime.
#[derive(Default)]
pub(crate) struct Clock(Option<Handle>);

impl Clock {
    pub(crate) fn current() -> Self {
        Self(Handle::try_current().ok())
    }

    pub(crate) fn now(&self) -> Instant {
        let can_enter = || !Handle::try_current().is_err_and(|no| no.is_thread_local_destroyed());
        let _inside = self.0.as_ref().filter(|_| can_enter()).map(Handle::enter);
        Instant::now()
    }
}
