//! The crate's promises, one module each. They share a binary so that it is linked once.

mod alongside;
mod auto_traits;
mod chained;
#[cfg(feature = "tokio")]
mod combinations;
#[cfg(feature = "tokio")]
mod deadline;
#[cfg(feature = "tokio")]
mod delays;
mod drive;
mod fail_fast;
mod fairness;
mod fallible;
mod field_faults;
mod key_limits;
#[cfg(feature = "tokio")]
mod key_pace;
#[cfg(feature = "tokio")]
mod keyed_limits;
mod keys;
mod memory;
mod memory_limit;
mod merging;
#[cfg(feature = "tokio")]
mod monitors;
mod nesting;
mod order;
mod outcomes;
mod panics;
mod priority;
mod pushes;
#[cfg(feature = "tokio")]
mod quotas;
#[cfg(feature = "tokio")]
mod retries;
#[cfg(feature = "tokio")]
mod scale;
mod schedule_endings;
mod schedule_memory;
mod schedule_panics;
mod schedule_types;
#[cfg(feature = "tokio")]
mod settling;
mod shared_limit;
mod shared_windows;
mod signals;
mod stages;
mod stop_and_drain;
mod support;
#[cfg(feature = "tokio")]
mod tasks;
#[cfg(feature = "tokio")]
mod timed_field_faults;
#[cfg(feature = "tokio")]
mod tokio_budget;
#[cfg(feature = "tokio")]
mod tokio_yields;
mod try_drive;
mod types;
mod urgent;
mod wakers;
mod window;
mod withdrawing;
