//! `clock.rs` without tokio. No public item then leads here, so this only has to compile.

use std::task::Waker;
use std::time::Duration;
pub(crate) use std::time::Instant;

pub(crate) fn after(_: Instant, _: Duration) -> Instant {
    unreachable!("only the `tokio` feature has times")
}

#[derive(Default)]
pub(crate) struct Alarm(());

impl Alarm {
    pub(crate) fn set(&mut self, _: Instant, _: &Waker) {
        unreachable!("only the `tokio` feature has timers")
    }

    pub(crate) fn clear(&mut self) {}
}

#[derive(Default)]
pub(crate) struct Clock(());

impl Clock {
    pub(crate) fn current() -> Self {
        Self(())
    }

    pub(crate) fn now(&self) -> Instant {
        unreachable!("only the `tokio` feature has monitors")
    }
}
