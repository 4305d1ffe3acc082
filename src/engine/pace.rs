//! How much one turn may do, and when the window yields to the executor.

/// Outputs handed over in a row before the window yields.
const HANDOVERS: u64 = 256;
/// Woken jobs polled in one turn.
const REPOLLS: u32 = 1024;
/// Of those, polls that finish nothing. Lower, because busy jobs can ask for them for ever.
const IDLE_REPOLLS: u32 = 32;
/// Jobs started in one turn.
const STARTS: u32 = 1024;
/// Waiting outputs from which on a window that no turn can fill stops growing.
const PILE: usize = 256;

/// What the window remembers from one turn to the next.
pub(super) struct Pace {
    pub(super) last_turn: LastTurn,
    /// The count of handovers at which the window must yield.
    yield_at: u64,
    /// The last fill was cut short.
    pub(super) unfilled: bool,
    /// The window has just yielded in order to get tokio's budget refilled.
    awaits_refill: bool,
    /// A yield did not refill tokio's budget, so this turn goes on without it.
    ignores_tokio: bool,
    /// The last turn left none of tokio's budget for the work that runs alongside.
    pub(super) work_starved: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LastTurn {
    /// Nothing more can be done until something wakes. The next turn has a full budget.
    Complete,
    /// The budget ran out with work left.
    CutShort,
    /// Found at the start of a turn, this means that the last one was left by a panic.
    UnderWay,
    Never,
}

/// How many more jobs this turn may start.
pub(super) struct Starts(u32);

/// How many more woken jobs this turn may poll.
pub(super) struct Repolls {
    all: u32,
    idle: u32,
}

impl Pace {
    pub(super) fn new() -> Self {
        Self {
            last_turn: LastTurn::Never,
            yield_at: HANDOVERS,
            unfilled: false,
            awaits_refill: false,
            ignores_tokio: false,
            work_starved: false,
        }
    }

    /// Begins a turn that follows a complete one.
    #[inline]
    pub(super) fn begin(&mut self) -> Starts {
        self.ignores_tokio = false;
        Starts(STARTS)
    }

    /// Begins a turn that follows a cut-short one, and has `waiting` outputs to hand over.
    #[inline]
    pub(super) fn resume(&mut self, waiting: usize, handed: u64) -> Starts {
        // With a huge `n`, each turn would otherwise add `STARTS` outputs and remove one.
        let piles_up = self.unfilled && waiting >= PILE;
        let starts = if piles_up { u32::from(!self.must_yield(handed)) } else { STARTS };
        // Inside a nested `block_on` a yield refills nothing, and waiting for it would never end.
        // Until that is known the budget must be heeded: a job polled without it answers
        // `Pending` even when its failure is ready, and more jobs would start past that failure.
        self.ignores_tokio = std::mem::take(&mut self.awaits_refill) && !tokio_has_budget();
        Starts(starts)
    }

    #[inline]
    pub(super) fn must_yield(&self, handed: u64) -> bool {
        handed >= self.yield_at
    }

    #[inline]
    fn tokio_allows(&self) -> bool {
        tokio_has_budget() || self.ignores_tokio
    }

    /// Notes that the caller is getting `Pending`.
    #[inline]
    pub(super) fn yielded(&mut self, handed: u64) {
        self.yield_at = handed + HANDOVERS;
        self.awaits_refill = self.last_turn == LastTurn::CutShort && !tokio_has_budget();
    }

    /// Whether the window sits out this poll, so that busy jobs cannot starve the work alongside.
    pub(super) fn gives_way_to_work(&mut self) -> bool {
        let gives_way = std::mem::take(&mut self.work_starved) && tokio_has_budget();
        self.awaits_refill &= !gives_way;
        gives_way
    }
}

impl Starts {
    #[inline]
    pub(super) fn spend(&mut self, pace: &Pace) -> bool {
        let allowed = self.0 > 0 && pace.tokio_allows();
        self.0 -= u32::from(allowed);
        allowed
    }
}

impl Repolls {
    pub(super) const FULL: Self = Self { all: REPOLLS, idle: IDLE_REPOLLS };

    #[inline]
    pub(super) fn spend(&mut self, pace: &Pace) -> bool {
        let allowed = self.all > 0 && self.idle > 0 && pace.tokio_allows();
        self.all -= u32::from(allowed);
        allowed
    }

    #[inline]
    pub(super) fn last_was_idle(&mut self) {
        self.idle -= 1;
    }
}

#[inline]
pub(super) fn tokio_has_budget() -> bool {
    #[cfg(feature = "tokio")]
    return tokio::task::coop::has_budget_remaining();
    #[cfg(not(feature = "tokio"))]
    true
}

/// Runs `poll` so that a spent tokio budget cannot make it miss something that is ready.
pub(super) fn unconstrained<T>(mut poll: impl FnMut() -> T) -> T {
    #[cfg(feature = "tokio")]
    {
        use std::task::{Context, Poll, Waker};
        let once = tokio::task::coop::unconstrained(std::future::poll_fn(|_| Poll::Ready(poll())));
        match std::pin::pin!(once).poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(value) => value,
            Poll::Pending => unreachable!("the closure is always ready"),
        }
    }
    #[cfg(not(feature = "tokio"))]
    poll()
}
