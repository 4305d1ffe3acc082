//! Shared limits that follow the clock: rates and pauses.

mod fairness;
mod lines;
mod pauses;
mod rates;
mod runtimes;

use futures_inflight::SharedLimit;

use crate::support::{at_once, ms};

/// A rate per 100 ms, all of which has just been taken.
fn spent_rate(capacity: usize) -> SharedLimit {
    let rate = SharedLimit::rate(capacity, ms(100));
    drop(at_once(&rate, capacity).unwrap());
    rate
}
