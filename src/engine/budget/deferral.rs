//! How a window yields to tokio, and what it does when a yield does not reach tokio.
//!
//! A task that wakes itself is polled again ahead of tokio's timers and sockets, up to 61 times. A
//! deferred wake lets them run, but never comes inside a nested `block_on`. So a busy window defers
//! its wake only when it knows that tokio is polling it: its waker is that of a tokio task, or it
//! has seen a yield under this waker refill the budget.

use std::task::Waker;

use super::HANDOVERS;
use crate::coop;

/// Starts, polls and handovers after which tokio's timers and sockets are due.
const WORK_PER_DEFERRAL: u64 = 256;
/// Fresh budgets in a row, after which there is a pause.
const FRESH_BUDGETS: u16 = 32;
/// Yields in that pause. No window gives as many items in a row, so two windows in one `select`
/// come to yield together, and the task cannot live on fresh budgets for ever.
const PAUSE: u16 = HANDOVERS as u16 + 1;

/// Tells wakers apart without keeping one alive.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct TaskId {
    data: usize,
    vtable: usize,
}

impl TaskId {
    #[inline]
    pub(crate) fn of(waker: &Waker) -> Self {
        Self { data: waker.data().addr(), vtable: std::ptr::from_ref(waker.vtable()).addr() }
    }
}

pub(super) struct Deferral {
    /// The count of work at which the next wake should be deferred.
    due: u64,
    poller: Poller,
    /// The window has just yielded in order to get the budget refilled.
    awaits_refill: bool,
    /// Such yields in a row that refilled nothing.
    in_vain: u16,
}

/// What is known of a waker that is not tokio's own, such as one from a `FuturesUnordered`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Poller {
    Unknown,
    /// The last yield left the budget at this level, to see whether tokio refills it.
    Probed(TaskId, u8),
    OnTokio(TaskId),
}

impl Deferral {
    pub(super) fn new() -> Self {
        Self { due: WORK_PER_DEFERRAL, poller: Poller::Unknown, awaits_refill: false, in_vain: 0 }
    }

    /// Has `waker` woken soon. Returns whether the next turn must begin with [`Self::resume`].
    #[inline]
    pub(super) fn wake_soon(&mut self, waker: &Waker, task: TaskId, work: u64) -> bool {
        self.awaits_refill = !coop::has_budget();
        let is_due = coop::take_deferral_wanted() || work >= self.due || self.awaits_refill;
        if is_due {
            self.due = work + WORK_PER_DEFERRAL;
            self.let_tokio_run(waker, task);
        } else {
            waker.wake_by_ref();
        }
        is_due
    }

    fn let_tokio_run(&mut self, waker: &Waker, task: TaskId) {
        if self.poller == Poller::OnTokio(task) || coop::is_task_vtable(task.vtable) {
            return coop::defer(waker);
        }
        if let Some(level) = coop::level_short_of_full() {
            self.poller = Poller::Probed(task, level);
        }
        waker.wake_by_ref();
    }

    /// Begins a turn after a yield. Returns whether it needs a fresh budget, since waiting for the budget
    /// is no use: this is a nested `block_on`, or a `select` whose other branch is ready.
    #[inline]
    pub(super) fn resume(&mut self, task: TaskId) -> bool {
        if let Poller::Probed(probed, level) = self.poller {
            let is_refilled = probed == task && coop::level() > Some(level);
            self.poller = if is_refilled { Poller::OnTokio(task) } else { Poller::Unknown };
        }
        let awaited = std::mem::take(&mut self.awaits_refill);
        if coop::has_budget() {
            self.in_vain = 0;
            return false;
        }
        let needs_fresh_budget = awaited && self.in_vain < FRESH_BUDGETS;
        self.in_vain = (self.in_vain + u16::from(awaited)) % (FRESH_BUDGETS + PAUSE);
        needs_fresh_budget
    }
}
