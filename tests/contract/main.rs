//! The crate's promises, one module each. They share a binary so that it is linked once.

mod alongside;
mod auto_traits;
mod chained;
#[cfg(feature = "tokio")]
mod deadline;
#[cfg(feature = "tokio")]
mod delays;
mod drive;
mod fail_fast;
mod fairness;
mod fallible;
mod field_faults;
mod keys;
mod memory;
mod memory_limit;
mod nesting;
mod order;
mod outcomes;
mod panics;
mod pushes;
mod schedule_endings;
mod schedule_memory;
mod schedule_panics;
mod schedule_types;
mod shared_limit;
mod shared_windows;
mod signals;
mod stop_and_drain;
mod support;
#[cfg(feature = "tokio")]
mod tasks;
#[cfg(feature = "tokio")]
mod tokio_budget;
#[cfg(feature = "tokio")]
mod tokio_yields;
mod try_drive;
mod types;
mod wakers;
mod window;
