//! What a mock service was asked for, and when.

use std::cell::RefCell;
use std::time::Duration;

use tokio::time::Instant;

#[derive(Default)]
pub struct Meter(RefCell<Vec<(Instant, usize)>>);

impl Meter {
    pub fn charge(&self, weight: usize) {
        self.0.borrow_mut().push((Instant::now(), weight));
    }

    pub fn calls(&self) -> usize {
        self.0.borrow().len()
    }

    /// For each call, the calls and the weight of the span that ends with it.
    pub fn spans(&self, period: Duration) -> Vec<(usize, usize)> {
        let calls = self.0.borrow();
        let up_to = |last: usize| {
            let first = calls.partition_point(|&(at, _)| at + period <= calls[last].0);
            (last + 1 - first, calls[first..=last].iter().map(|call| call.1).sum())
        };
        (0..calls.len()).map(up_to).collect()
    }

    /// The most weight in any span shorter than `period`.
    pub fn peak(&self, period: Duration) -> usize {
        self.spans(period).into_iter().map(|(_, weight)| weight).max().unwrap_or(0)
    }
}
