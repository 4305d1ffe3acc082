//! `coop.rs` without tokio: there is no budget, and no wake can be deferred.

use std::task::Waker;

#[inline]
pub(super) fn has_budget() -> bool {
    true
}

pub(super) fn on_loan<T>(poll: impl FnOnce() -> T) -> T {
    poll()
}

pub(super) fn level() -> Option<u8> {
    None
}

pub(super) fn spend_unit() {}

pub(super) fn defer(waker: &Waker) {
    waker.wake_by_ref();
}

pub(super) fn is_task_vtable(_: usize) -> bool {
    false
}
