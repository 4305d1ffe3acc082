//! How much one turn may do, and when and how the window yields. [`TurnBudget`] keeps the counts for that.

mod deferral;

use std::task::Waker;

use self::deferral::Deferral;
pub(crate) use self::deferral::TaskId;
use crate::coop;

/// Outputs handed over in a row before the window yields, or taken from a stage in one turn.
pub(crate) const HANDOVERS: u64 = 256;
/// Woken jobs polled in one turn.
const REPOLLS: u64 = 1024;
/// Of those, polls that finish nothing. Lower, because busy jobs can ask for them for ever.
const IDLE_REPOLLS: u32 = 32;
/// Times that one turn asks its source for a job.
const STARTS: u32 = 1024;
/// Waiting outputs from which on a window that no turn can fill stops growing.
const PILE: usize = 256;

/// *Progress*, below, is the count of handovers, with an allowance for the work of earlier stages.
pub(super) struct TurnBudget {
    last_turn: LastTurn,
    /// The progress at which the window must yield.
    yield_at: u64,
    /// The last fill was cut short.
    is_unfilled: bool,
    /// The polls of woken jobs so far.
    polls: u64,
    /// Which of those is the second try of a job that ran out of tokio's budget.
    second_try: u64,
    /// Which of them last spent tokio's budget without finishing its job.
    ran_dry_at: u64,
    deferral: Deferral,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LastTurn {
    /// Nothing more can be done until something wakes.
    Complete,
    /// The window has not been polled.
    Never,
    /// The budget ran out with work left.
    CutShort,
    /// The window has yielded in order to let tokio run.
    Yielded,
    /// A job that is still running took the last of tokio's budget, and none was left for starts.
    /// It may do that every time, so the next turn begins with them.
    StartsStarved,
    /// Found at the start of a turn, this means that the last one was left by a panic.
    UnderWay,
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

impl TurnBudget {
    pub(super) fn new() -> Self {
        Self {
            last_turn: LastTurn::Never,
            yield_at: HANDOVERS,
            is_unfilled: false,
            polls: 0,
            second_try: 0,
            ran_dry_at: 0,
            deferral: Deferral::new(),
        }
    }

    pub(super) fn is_new(&self) -> bool {
        self.last_turn == LastTurn::Never
    }

    /// Asked between turns.
    pub(super) fn has_panicked(&self) -> bool {
        self.last_turn == LastTurn::UnderWay
    }

    #[inline]
    pub(super) fn is_complete(&self) -> bool {
        self.last_turn == LastTurn::Complete
    }

    #[inline]
    pub(super) fn polls(&self) -> u64 {
        self.polls
    }

    #[inline]
    pub(super) fn begin_turn(&mut self) -> LastTurn {
        std::mem::replace(&mut self.last_turn, LastTurn::UnderWay)
    }

    /// Takes back [`Self::begin_turn`].
    pub(super) fn restore(&mut self, last: LastTurn) {
        self.last_turn = last;
    }

    /// `waiting` is the number of outputs that the turn could hand over.
    #[inline]
    pub(super) fn starts_after_cut(&self, waiting: usize, progress: u64) -> Starts {
        // With a huge `n`, each turn would otherwise add `STARTS` outputs and remove one.
        let piles_up = self.is_unfilled && waiting >= PILE;
        if piles_up { Starts(u32::from(!self.must_yield(progress))) } else { Starts::FULL }
    }

    #[inline]
    pub(super) fn needs_fresh_budget(&mut self, task: TaskId) -> bool {
        self.deferral.resume(task)
    }

    #[inline]
    pub(super) fn repolls(&self) -> Repolls {
        Repolls { end: self.polls + REPOLLS, idle: IDLE_REPOLLS }
    }

    /// Counts the poll of a woken job, if one is allowed.
    #[inline]
    pub(super) fn spend_repoll(&mut self, repolls: &Repolls) -> bool {
        let allowed = self.polls < repolls.end && repolls.idle > 0 && coop::has_budget();
        self.polls += u64::from(allowed);
        allowed
    }

    /// That poll finished nothing. Returns whether tokio's budget ran out in it, and for the first time.
    #[inline]
    pub(super) fn repoll_was_idle(&mut self, repolls: &mut Repolls) -> bool {
        repolls.idle -= 1;
        if coop::has_budget() {
            return false;
        }
        self.ran_dry_at = self.polls;
        self.polls != self.second_try
    }

    pub(super) fn next_is_second_try(&mut self) {
        self.second_try = self.polls + 1;
    }

    /// Ends a turn, or a part of one, that leaves something to do.
    #[inline]
    pub(super) fn cut_short(&mut self) {
        self.last_turn = LastTurn::CutShort;
    }

    /// Ends a turn that got as far as its fill. `made_pass` is whether it polled woken jobs first.
    #[inline]
    pub(super) fn end_turn(&mut self, is_filled: bool, made_pass: bool) {
        if is_filled {
            (self.is_unfilled, self.last_turn) = (false, LastTurn::Complete);
        } else {
            self.end_unfilled(made_pass);
        }
    }

    #[cold]
    #[inline(never)]
    fn end_unfilled(&mut self, made_pass: bool) {
        let is_starved = made_pass && self.ran_dry_at == self.polls;
        self.is_unfilled = true;
        self.last_turn = if is_starved { LastTurn::StartsStarved } else { LastTurn::CutShort };
    }

    #[inline]
    pub(super) fn must_yield(&self, progress: u64) -> bool {
        progress >= self.yield_at
    }

    /// Notes that the caller is getting `Pending`.
    #[inline]
    pub(super) fn yielded(&mut self, progress: u64) {
        self.yield_at = progress + HANDOVERS;
    }

    /// `work` counts all starts, polls and handovers so far.
    #[inline]
    pub(super) fn wake_soon(&mut self, waker: &Waker, task: TaskId, work: u64) {
        if self.deferral.wake_soon(waker, task, work) && self.last_turn != LastTurn::StartsStarved {
            self.last_turn = LastTurn::Yielded;
        }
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

    /// For an offer that did the work of several.
    #[inline]
    pub(super) fn spend_more(&mut self, offers: u32) {
        self.0 = self.0.saturating_sub(offers);
    }
}

/// What one part of a poll has left of tokio's budget for the next. Busy jobs can take the whole of
/// it every time, and must not starve what comes after them.
#[derive(Clone, Copy)]
pub(crate) struct BudgetLeft {
    is_taken: bool,
}

impl BudgetLeft {
    pub(super) const SOME: Self = Self { is_taken: false };

    #[inline]
    pub(super) fn after<T>(first: impl FnOnce() -> T) -> (T, Self) {
        let had_budget = coop::has_budget();
        (first(), Self { is_taken: had_budget && !coop::has_budget() })
    }

    #[inline]
    pub(crate) fn run<T>(self, next: impl FnOnce() -> T) -> T {
        if self.is_taken { coop::with_fresh_budget(next) } else { next() }
    }
}
