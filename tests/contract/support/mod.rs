//! Jobs that a test drives by hand, and a task that polls only when it has been woken.

mod boxed;
mod rig;
mod task;
#[cfg(feature = "tokio")]
mod timeline;
mod waiter;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use futures::FutureExt;
use futures_inflight::{Permit, SharedLimit};

#[cfg(feature = "tokio")]
pub use boxed::BoxSchedule;
pub use boxed::{Boxing, listed};
pub use rig::{Fault, Output, Probe, Rig};
pub use task::Task;
#[cfg(feature = "tokio")]
pub use timeline::{Timeline, again, busiest, paused_runtime};
pub use waiter::Waiter;

pub fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// Gives `value` after `millis` on tokio's clock.
pub async fn after<T>(millis: u64, value: T) -> T {
    tokio::time::sleep(ms(millis)).await;
    value
}

/// A permit, if `limit` can give it without a wait.
pub fn at_once(limit: &SharedLimit, weight: usize) -> Option<Permit> {
    limit.acquire(weight).now_or_never()
}

/// A key for numbered items.
pub fn tens(item: &usize) -> usize {
    item / 10
}

/// The message of the panic that `action` must raise.
#[track_caller]
pub fn panic_message<T>(action: impl FnOnce() -> T) -> String {
    let Err(payload) = catch_unwind(AssertUnwindSafe(action)) else { panic!("no panic") };
    let text = payload.downcast_ref::<&str>().map(|text| text.to_string());
    text.unwrap_or_else(|| *payload.downcast::<String>().unwrap())
}

/// Uses up the tokio task's cooperative budget without yielding.
#[cfg(feature = "tokio")]
pub fn spend_budget() {
    while tokio::task::coop::consume_budget().now_or_never().is_some() {}
}

/// Asserts that `action` panics with a message that has all of `words`.
#[track_caller]
pub fn assert_panics<T>(words: &[&str], action: impl FnOnce() -> T) {
    let message = panic_message(action);
    assert!(words.iter().all(|word| message.contains(word)), "{message}");
}
