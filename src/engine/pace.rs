//! How much one turn may do, and when the window must yield to the executor.

use super::coop;

/// Outputs handed over in a row before the window yields.
pub(super) const HANDOVERS: u64 = 256;
/// Woken jobs polled in one turn.
const REPOLLS: u64 = 1024;
/// Of those, polls that finish nothing. Lower, because busy jobs can ask for them for ever.
const IDLE_REPOLLS: u32 = 32;
/// Times that one turn asks its source for a job.
const STARTS: u32 = 1024;
/// Waiting outputs from which on a window that no turn can fill stops growing.
const PILE: usize = 256;

pub(super) struct Pace {
    /// The count of handovers at which the window must yield.
    yield_at: u64,
    /// The last fill was cut short.
    pub(super) unfilled: bool,
}

/// How many more times this turn may ask for a job.
#[derive(Clone, Copy)]
pub(super) struct Starts(u32);

/// How many more woken jobs this turn may poll.
pub(super) struct Repolls {
    /// The count of all such polls at which it has to stop.
    end: u64,
    idle: u32,
}

impl Pace {
    pub(super) fn new() -> Self {
        Self { yield_at: HANDOVERS, unfilled: false }
    }

    /// The starts of a turn that follows a cut-short one, and has `waiting` outputs to hand over.
    #[inline]
    pub(super) fn resume(&self, waiting: usize, handed: u64) -> Starts {
        // With a huge `n`, each turn would otherwise add `STARTS` outputs and remove one.
        let piles_up = self.unfilled && waiting >= PILE;
        if piles_up { Starts(u32::from(!self.must_yield(handed))) } else { Starts::FULL }
    }

    #[inline]
    pub(super) fn must_yield(&self, handed: u64) -> bool {
        handed >= self.yield_at
    }

    /// Notes that the caller is getting `Pending`.
    #[inline]
    pub(super) fn yielded(&mut self, handed: u64) {
        self.yield_at = handed + HANDOVERS;
    }
}

impl Starts {
    pub(super) const FULL: Self = Self(STARTS);

    #[inline]
    pub(super) fn spend(&mut self) -> bool {
        let allowed = self.0 > 0 && coop::has_budget();
        self.0 -= u32::from(allowed);
        allowed
    }
}

impl Repolls {
    #[inline]
    pub(super) fn after(polls: u64) -> Self {
        Self { end: polls + REPOLLS, idle: IDLE_REPOLLS }
    }

    #[inline]
    pub(super) fn allow(&self, polls: u64) -> bool {
        polls < self.end && self.idle > 0 && coop::has_budget()
    }

    #[inline]
    pub(super) fn last_was_idle(&mut self) {
        self.idle -= 1;
    }
}
