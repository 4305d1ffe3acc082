//! `coop/mod.rs` without tokio: there is no budget, and no wake can be deferred.

use std::task::Waker;

#[inline]
pub(crate) fn has_budget() -> bool {
    true
}

pub(crate) fn with_fresh_budget<T>(poll: impl FnOnce() -> T) -> T {
    poll()
}

pub(crate) fn level() -> Option<u8> {
    None
}

pub(crate) fn level_short_of_full() -> Option<u8> {
    None
}

pub(crate) fn defer(waker: &Waker) {
    waker.wake_by_ref();
}

pub(crate) fn is_task_vtable(_: usize) -> bool {
    false
}

pub(crate) fn wake_after_others(waker: &Waker) {
    waker.wake_by_ref();
}

pub(crate) fn want_deferral() {}

#[inline]
pub(crate) fn take_deferral_wanted() -> bool {
    false
}

#[inline]
pub(crate) fn after_pending(_: &Waker) {}

pub(crate) fn with_fresh_budget_if(_: bool, poll: &mut dyn FnMut()) {
    poll();
}
