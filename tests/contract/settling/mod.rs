//! Several limits in one acquire, and weights that are corrected after the start.

mod debts;
mod estimates;
mod permits;
mod several;
mod windows;

use futures_inflight::SharedLimit;

use crate::support::{Timeline, ms};

/// A rate of 10 in 100 ms, and a clock that starts now.
fn rate_of_ten() -> (SharedLimit, Timeline) {
    (SharedLimit::rate(10, ms(100)), Timeline::new(10))
}

/// Each change of the weight that is out, from now until none is, as the time and the new weight.
async fn returns(rate: &SharedLimit, clock: &Timeline) -> Vec<(u64, usize)> {
    let mut changes = vec![(clock.now(), rate.in_use())];
    while rate.in_use() > 0 {
        assert!(clock.now() < 1000, "weight stays out: {changes:?}");
        clock.until(clock.now() + 1).await;
        changes.push((clock.now(), rate.in_use()));
        changes.dedup_by_key(|change| change.1);
    }
    changes
}
