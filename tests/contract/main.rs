//! The crate's promises, one module each. They share a binary so that it is linked once.

mod alongside;
mod chained;
#[cfg(feature = "tokio")]
mod deadline;
mod fail_fast;
mod fairness;
mod fallible;
mod memory;
mod order;
mod outcomes;
mod panics;
mod signals;
mod stop_and_drain;
mod support;
#[cfg(feature = "tokio")]
mod tasks;
#[cfg(feature = "tokio")]
mod tokio_budget;
#[cfg(feature = "tokio")]
mod tokio_yields;
mod types;
mod wakers;
mod window;
