//! What the clock adds to a line: a rate, and a pause. Neither moves anybody in it.

use super::rate::{GRAIN, Rate, Receipt, Receipts};
use crate::clock::Instant;

/// Tells tasks apart: the address in the waker, if the waiter gave one.
pub(super) type Task = Option<usize>;

#[derive(Default)]
pub(super) struct Timing {
    pub(super) rate: Option<Rate>,
    pub(super) paused_until: Option<Instant>,
    /// The time of the last check, which is that of a start that follows under the same lock.
    now: Option<Instant>,
    /// The last start under the rate that left others in line.
    pub(super) contested: Option<(Instant, Task)>,
    /// Weight may be free sooner than a sleeper reckoned, so its timer may be set too late.
    pub(super) may_be_late: bool,
}

impl Timing {
    pub(super) fn of(rate: Rate) -> Self {
        Self { rate: Some(rate), ..Self::default() }
    }

    /// Reads the clock. Returns whether there is still a need to.
    #[inline]
    pub(super) fn tick(&mut self) -> bool {
        let now = *self.now.insert(Instant::now());
        self.paused_until.take_if(|until| *until <= now);
        if let Some(rate) = &mut self.rate {
            rate.returns.forget_before(now);
        }
        self.rate.is_some() || self.paused_until.is_some()
    }

    /// When `needed` of the capacity is there and no pause holds, if not as of the last tick.
    #[inline]
    pub(super) fn time_of(&self, needed: u128, capacity: usize) -> Option<Instant> {
        let most = (capacity as u128).saturating_sub(needed);
        self.rate.as_ref().and_then(|rate| rate.returns.time_of(most)).max(self.paused_until)
    }

    /// The last such start, if it was only a moment before the last tick.
    #[inline]
    pub(super) fn just_contested(&self) -> Option<(Instant, Task)> {
        let now = self.now?;
        self.contested.filter(|&(at, _)| now.saturating_duration_since(at) < GRAIN)
    }

    /// Gives a receipt if this is a rate, and so keeps the account.
    #[inline]
    pub(super) fn take(&mut self, weight: usize, capacity: usize) -> Option<Receipt> {
        let (rate, now) = self.rate.as_mut().zip(self.now)?;
        let (receipt, overtakes) = rate.take(weight, capacity, now);
        self.may_be_late |= overtakes;
        Some(receipt)
    }

    /// Changes a charge from `old` to `new`. Returns false if this is no rate.
    pub(super) fn settle(
        &mut self,
        old: usize,
        new: usize,
        capacity: usize,
        receipts: &mut Receipts,
    ) -> bool {
        self.tick();
        let Some((rate, now)) = self.rate.as_mut().zip(self.now) else { return false };
        if new < old {
            rate.refund(old - new, now, receipts);
        } else {
            rate.borrow(new - old, capacity, now, receipts);
        }
        true
    }

    /// Changes nothing, since the caller may be outside the runtime whose clock counts.
    pub(super) fn is_paused(&self) -> bool {
        self.paused_until.is_some_and(|until| until > Instant::now())
    }
}
