//! Tokio's cooperative budget, and its deferred wakes. `no_coop.rs` stands in without tokio.
//!
//! Once a task's budget is spent, every tokio resource answers `Pending`, ready or not. So nothing
//! is polled without budget: a failure or a signal would stay hidden. Nor is anything polled under
//! `unconstrained`: a future that yields only through the budget would never return. What cannot
//! wait for the task's next budget is polled [on a loan](on_loan).

use std::cell::Cell;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::OnceLock;
use std::task::{Context, Poll, Waker};

use tokio::runtime::Handle;
use tokio::task::LocalSet;
use tokio::task::coop::{self, RestoreOnPending};

thread_local! {
    static IS_ON_LOAN: Cell<bool> = const { Cell::new(false) };
}

#[inline]
pub(super) fn has_budget() -> bool {
    coop::has_budget_remaining()
}

/// Runs `poll` on a fresh budget of its own, and leaves the task's as it is.
#[inline(never)]
pub(super) fn on_loan<T>(poll: impl FnOnce() -> T) -> T {
    struct Repay(bool);

    impl Drop for Repay {
        fn drop(&mut self) {
            IS_ON_LOAN.set(self.0);
        }
    }

    // `unconstrained` is here because it puts the task's budget back on the way out.
    at_once(coop::unconstrained(async {
        let _repay = Repay(IS_ON_LOAN.replace(true));
        refill();
        poll()
    }))
}

/// A new task has a full budget, and a unit of it that is given back restores that budget.
fn refill() {
    drop::<RestoreOnPending>(in_new_task(poll_fn(coop::poll_proceed)));
}

/// How much is left of the budget that tokio gave this task. `None` if there is no such budget.
pub(super) fn level() -> Option<u8> {
    if IS_ON_LOAN.get() || Handle::try_current().is_err() {
        return None;
    }
    let Some(_restore_all) = take_unit() else { return Some(0) };
    (1..u8::MAX).find(|_| take_unit().map(|unit| unit.made_progress()).is_none())
}

pub(super) fn spend_unit() {
    take_unit().inspect(RestoreOnPending::made_progress);
}

fn take_unit() -> Option<RestoreOnPending> {
    has_budget().then(|| at_once(poll_fn(coop::poll_proceed)))
}

/// Has tokio wake `waker` after it has looked at its timers and sockets.
pub(super) fn defer(waker: &Waker) {
    _ = pin!(tokio::task::yield_now()).poll(&mut Context::from_waker(waker));
}

/// Whether `vtable` is the address of the vtable of a tokio task's waker.
pub(super) fn is_task_vtable(vtable: usize) -> bool {
    static OF_TASKS: OnceLock<usize> = OnceLock::new();
    let own = poll_fn(|cx| Poll::Ready(std::ptr::from_ref(cx.waker().vtable()).addr()));
    Handle::try_current().is_ok() && vtable == *OF_TASKS.get_or_init(|| in_new_task(own))
}

/// Runs a future that is ready at once, as a task of its own. This needs no runtime.
fn in_new_task<T: 'static>(future: impl Future<Output = T> + 'static) -> T {
    let tasks = LocalSet::new();
    let task = tasks.spawn_local(future);
    at_once(tasks);
    at_once(coop::unconstrained(task)).expect("the task neither panics nor is aborted")
}

fn at_once<T>(future: impl Future<Output = T>) -> T {
    match pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(value) => value,
        Poll::Pending => unreachable!("this future has nothing to wait for"),
    }
}
