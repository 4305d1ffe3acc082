//! What the wake queue synchronises with: std's types, or loom's in the loom models.

#[cfg(not(all(test, inflight_loom)))]
pub(super) use std::sync::{
    Mutex, OnceLock,
    atomic::{AtomicBool, AtomicU32},
};

#[cfg(all(test, inflight_loom))]
pub(super) use {
    super::loom_models::OnceLock,
    loom::sync::Mutex,
    loom::sync::atomic::{AtomicBool, AtomicU32},
};
