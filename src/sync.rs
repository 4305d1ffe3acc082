//! What threads synchronise with: std's types, or loom's in the loom models.

use std::sync::PoisonError;
#[cfg(not(all(test, inflight_loom)))]
pub(crate) use std::sync::{
    Mutex, MutexGuard, OnceLock,
    atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicU64},
};

#[cfg(all(test, inflight_loom))]
pub(crate) use {
    crate::loom_support::OnceLock,
    loom::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicU64},
    loom::sync::{Mutex, MutexGuard},
};

/// Ignores poison: whatever is under a lock here is in order before any call that may panic.
#[inline]
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Keeps its owner `Sync` and unwind safe, although a boxed closure or future inside is neither.
/// It is reached only through `&mut`, so the mutex is never locked.
#[derive(Default)]
pub(crate) struct Exclusive<T>(std::sync::Mutex<T>);

impl<T> Exclusive<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(std::sync::Mutex::new(value))
    }

    #[inline]
    pub(crate) fn get(&mut self) -> &mut T {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner)
    }
}
