//! Tokio's cooperative budget, and its deferred wakes. `no_coop.rs` stands in without tokio.
//!
//! Once a task's budget is spent, every tokio resource answers `Pending`, ready or not. So nothing
//! is polled without budget: a failure or a signal would stay hidden. Nor is anything polled under
//! `unconstrained`: a future that yields only through the budget would never return. What cannot
//! wait for the task's next budget is polled [with a fresh one](with_fresh_budget).
//!
//! # What tokio does not document
//!
//! Apart from `dropped_wakes.rs`, the crate relies on these facts and no others. `tests.rs` has a test for each.
//!
//! | | fact | where it does not hold |
//! |---|---|---|
//! | 1 | A task of a `LocalSet` runs at the set's first poll, on a full budget, with no runtime. | There are no fresh budgets, and no wake is deferred. |
//! | 2 | A unit that is given back sets the budget to what it was before, at any later time. | A fresh budget is unconstrained. |
//! | 3 | `unconstrained` puts the budget back on the way out. | The task yields later. |
//! | 4 | The wakers of all tasks have one vtable. | A window probes the budget before it defers. |
//! | 5 | One poll of `yield_now` leaves the waker to be woken after the timers. | Timers are late. |

mod dropped_wakes;

use std::cell::Cell;
use std::future::poll_fn;
use std::mem::ManuallyDrop;
use std::panic::catch_unwind;
use std::pin::pin;
use std::rc::Rc;
use std::sync::OnceLock;
use std::task::{Context, Poll, Waker};

use tokio::runtime::Handle;
use tokio::task::LocalSet;
use tokio::task::coop::{self, RestoreOnPending};

pub(crate) use self::dropped_wakes::after_pending;

// None has a destructor, so all can be used while the thread ends.
thread_local! {
    static IS_FRESH_BUDGET: Cell<bool> = const { Cell::new(false) };
    static IS_DEFERRAL_WANTED: Cell<bool> = const { Cell::new(false) };
    /// A unit that was taken from a full budget. Giving it back is a refill, by fact 2.
    static SAVED_UNIT: Cell<Option<ManuallyDrop<RestoreOnPending>>> = const { Cell::new(None) };
}

#[inline]
pub(crate) fn has_budget() -> bool {
    coop::has_budget_remaining()
}

/// Runs `poll` on a fresh budget of its own, and leaves the task's as it is.
#[inline(never)]
pub(crate) fn with_fresh_budget<T>(poll: impl FnOnce() -> T) -> T {
    let (mut poll, mut output) = (Some(poll), None);
    run_on_fresh_budget(&mut || output = poll.take().map(|poll| poll()));
    output.expect("it has been run")
}

/// Not inlined, so that `poll` is compiled once and not for each branch.
#[inline(never)]
pub(crate) fn with_fresh_budget_if(is_needed: bool, poll: &mut dyn FnMut()) {
    if is_needed { run_on_fresh_budget(poll) } else { poll() }
}

/// Not generic, so that it is compiled once.
fn run_on_fresh_budget(poll: &mut dyn FnMut()) {
    struct Restore(bool);

    impl Drop for Restore {
        fn drop(&mut self) {
            IS_FRESH_BUDGET.set(self.0);
        }
    }

    // `unconstrained` is here for fact 3.
    let fresh = coop::unconstrained(async {
        let _restore = Restore(IS_FRESH_BUDGET.replace(true));
        refill();
        poll();
    });
    poll_once(fresh);
}

fn refill() {
    let saved = SAVED_UNIT.take().map(ManuallyDrop::into_inner);
    if let Some(saved) = saved.or_else(|| in_new_task(|_| take_unit())) {
        drop(saved);
        SAVED_UNIT.set(take_unit().map(ManuallyDrop::new));
    }
}

/// How much is left of the budget that tokio gave this task. `None` if there is no such budget.
pub(crate) fn level() -> Option<u8> {
    (!IS_FRESH_BUDGET.get() && Handle::try_current().is_ok()).then(count_units)?
}

fn count_units() -> Option<u8> {
    let Some(_restore_all) = take_unit() else { return Some(0) };
    (1..u8::MAX).find(|_| take_unit().map(|unit| unit.made_progress()).is_none())
}

/// Like [`level`], but leaves a budget that a refill would change. So it spends a unit of a full one,
/// and nothing of any other: that may be all that a nested `block_on` will ever have.
pub(crate) fn level_short_of_full() -> Option<u8> {
    if level()? == new_task()?.budget {
        take_unit()?.made_progress();
    }
    level()
}

fn take_unit() -> Option<RestoreOnPending> {
    has_budget().then(|| poll_once(poll_fn(coop::poll_proceed)))?
}

/// Has tokio wake `waker` after it has looked at its timers and sockets.
pub(crate) fn defer(waker: &Waker) {
    hand_to_tokio(waker);
    after_pending(waker);
}

fn hand_to_tokio(waker: &Waker) {
    _ = pin!(tokio::task::yield_now()).poll(&mut Context::from_waker(waker));
}

/// Has `waker` woken once the other tasks have had a turn. After a plain wake, tokio would poll this
/// task again before the future of `block_on`.
pub(crate) fn wake_after_others(waker: &Waker) {
    if is_task_vtable(std::ptr::from_ref(waker.vtable()).addr()) {
        return defer(waker);
    }
    // This may be a nested `block_on`, where no deferred wake comes. Or a job, whose window knows more.
    want_deferral();
    waker.wake_by_ref();
}

/// Asks the next window that yields on this thread to defer its wake, if it safely can.
pub(crate) fn want_deferral() {
    IS_DEFERRAL_WANTED.set(true);
}

#[inline]
pub(crate) fn take_deferral_wanted() -> bool {
    IS_DEFERRAL_WANTED.replace(false)
}

/// Whether `vtable` is the address of the vtable of a tokio task's waker.
pub(crate) fn is_task_vtable(vtable: usize) -> bool {
    Handle::try_current().is_ok() && new_task().is_some_and(|task| task.vtable == vtable)
}

/// What any task finds at its first poll.
struct NewTask {
    vtable: usize,
    budget: u8,
}

fn new_task() -> Option<&'static NewTask> {
    static FOUND: OnceLock<NewTask> = OnceLock::new();
    FOUND.get().or_else(|| {
        let task = in_new_task(|waker| {
            let vtable = std::ptr::from_ref(waker.vtable()).addr();
            Some(NewTask { vtable, budget: count_units()? })
        })?;
        Some(FOUND.get_or_init(|| task))
    })
}

/// Calls `look` inside a task of its own, by fact 1.
fn in_new_task<T: 'static>(look: fn(&Waker) -> Option<T>) -> Option<T> {
    // A `LocalSet` panics if the thread is ending and has lost one of two thread-locals. Only the
    // first can be asked about.
    if Handle::try_current().is_err_and(|error| error.is_thread_local_destroyed()) {
        return None;
    }
    let run = || {
        // Not through the task's handle, which is never ready during a task dump.
        let (tasks, found) = (LocalSet::new(), Rc::new(Cell::new(None)));
        let inside = Rc::clone(&found);
        tasks.spawn_local(poll_fn(move |cx| {
            inside.set(look(cx.waker()));
            Poll::Ready(())
        }));
        poll_once(tasks);
        found.take()
    };
    catch_unwind(run).ok()?
}

fn poll_once<T>(future: impl Future<Output = T>) -> Option<T> {
    match pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(value) => Some(value),
        Poll::Pending => None,
    }
}

#[cfg(all(test, not(inflight_loom)))]
mod tests;
