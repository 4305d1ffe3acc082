//! How long weight stays out under a rate, and what a later change of that weight does.

use std::time::Duration;

use smallvec::SmallVec;

use super::returns::Returns;
use crate::clock::{self, Instant};

/// Starts within this time come back together, with the last of them. So a rate has about as many
/// entries at most as its period has milliseconds.
pub(super) const GRAIN: Duration = Duration::from_millis(1);

pub(super) struct Rate {
    pub(super) period: Duration,
    pub(super) returns: Returns,
    /// The time of the entry that a start may still join, and the latest time that it may be put off to.
    open: Option<(Instant, Instant)>,
}

/// Weight that was charged to a rate: by a start, or later as a debt.
#[derive(Clone, Copy)]
pub(crate) struct Receipt {
    /// When its period began.
    pub(super) from: Instant,
    weight: usize,
    capacity: usize,
}

/// Those of one job or permit under one rate, oldest first.
pub(crate) type Receipts = SmallVec<[Receipt; 2]>;

impl Rate {
    pub(super) fn new(period: Duration) -> Self {
        Self { period, returns: Returns::default(), open: None }
    }

    /// Also gives whether this weight comes back before that of an earlier charge.
    #[inline]
    pub(super) fn take(&mut self, weight: usize, capacity: usize, now: Instant) -> (Receipt, bool) {
        let receipt = Receipt { from: now, weight, capacity };
        if weight == 0 {
            return (receipt, false);
        }
        let at = self.until(&receipt);
        let open = self.open.filter(|&(entry, latest)| entry <= at && at < latest);
        self.open = Some((at, open.map_or_else(|| clock::after(at, GRAIN), |(_, latest)| latest)));
        (receipt, self.returns.add(at, weight, open.map(|(entry, _)| entry)))
    }

    /// Charges more, from now until a period after there is room for it.
    pub(super) fn borrow(
        &mut self,
        debt: usize,
        capacity: usize,
        now: Instant,
        receipts: &mut Receipts,
    ) {
        let over = receipts.iter().take_while(|receipt| self.until(receipt) <= now).count();
        receipts.drain(..over);
        receipts.push(match self.returns.time_of(capacity.saturating_sub(debt) as u128) {
            None => self.take(debt, capacity, now).0,
            Some(from) => {
                let receipt = Receipt { from, weight: debt, capacity };
                self.returns.add(self.until(&receipt), debt, None);
                receipt
            }
        });
    }

    /// Gives weight back, from the newest charge on. What is left of one is as if it had never been more.
    pub(super) fn refund(&mut self, mut weight: usize, now: Instant, receipts: &mut Receipts) {
        while let Some(old) = receipts.pop() {
            let part = old.weight.min(weight);
            let new = Receipt { weight: old.weight - part, ..old };
            let was_until = self.until(&old);
            let until = if old.weight <= old.capacity { was_until } else { self.until(&new) };
            if was_until > now {
                self.returns.remove(was_until, if until == was_until { part } else { old.weight });
                if (now < until && until < was_until) && new.weight > 0 {
                    self.returns.add(until, new.weight, None);
                }
            }
            weight -= part;
            if new.weight > 0 {
                return receipts.push(new);
            }
        }
    }

    #[inline]
    fn until(&self, &Receipt { from, weight, capacity }: &Receipt) -> Instant {
        let is_heavy = weight > capacity && capacity > 0;
        clock::after(from, if is_heavy { self.stretched(weight, capacity) } else { self.period })
    }

    /// The period, times the weight over the capacity.
    #[cold]
    fn stretched(&self, weight: usize, capacity: usize) -> Duration {
        let nanos = self.period.as_nanos().checked_mul(weight as u128);
        let nanos = nanos.and_then(|nanos| u64::try_from(nanos.div_ceil(capacity as u128)).ok());
        nanos.map_or(Duration::MAX, Duration::from_nanos)
    }
}
