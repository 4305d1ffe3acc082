//! A weight that is wanted from a limit, or held of it.

use super::SharedLimit;
use super::rate::Receipt;

pub(crate) struct Claim {
    pub(crate) limit: SharedLimit,
    pub(crate) weight: usize,
    /// Of the last time that it was taken, if the limit is a rate.
    pub(crate) receipt: Option<Receipt>,
}

impl Claim {
    #[inline]
    pub(crate) fn new(limit: SharedLimit, weight: usize) -> Self {
        Self { limit, weight, receipt: None }
    }

    #[inline]
    pub(crate) fn is_on(&self, limit: &SharedLimit) -> bool {
        self.limit.id() == limit.id()
    }

    /// Returns false if the line has to decide. It does whenever somebody stands in it.
    #[inline]
    pub(super) fn try_take(&mut self) -> bool {
        if self.limit.is_rate {
            self.try_take_from_rate()
        } else {
            self.limit.line.try_take(self.weight)
        }
    }

    #[inline(never)]
    fn try_take_from_rate(&mut self) -> bool {
        self.receipt = self.limit.line.lock().take_from_idle_rate(self.weight);
        self.receipt.is_some()
    }
}
