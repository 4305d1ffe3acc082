//! Run many futures a few at a time.
//!
//! [`InflightExt`] turns any stream of futures into a [`Window`]: a stream of their outputs that
//! keeps at most `n` of them running.
//!
//! ```
//! use futures::{TryStreamExt, StreamExt, stream};
//! use futures_inflight::InflightExt;
//!
//! # futures::executor::block_on(async {
//! let lines = ["3", "1", "2"];
//! let numbers: Vec<u8> = stream::iter(&lines)
//!     .map(|line| async move { line.parse::<u8>() })
//!     .buffer_ordered_failfast(2)
//!     .try_collect()
//!     .await?;
//! assert_eq!(numbers, [3, 1, 2]);
//! # Ok::<(), std::num::ParseIntError>(()) }).unwrap();
//! ```
//!
//! | to | use |
//! |---|---|
//! | get outputs as they finish | [`InflightExt::buffer_completed`] |
//! | get outputs in source order | [`InflightExt::buffer_ordered`] |
//! | end at the first error | [`InflightExt::buffer_ordered_failfast`], [`Window::fail_fast`] |
//! | end early and drop what runs | [`Window::stop_when`], [`Window::cancel_on`], `Window::deadline` |
//! | end early and finish what runs | [`Window::drain_when`], [`Window::drain_on`] |
//! | learn what became of every job | [`Window::outcomes`], [`Window::job_outcomes`], [`Window::report`] |
//! | keep jobs moving during the loop body | [`Window::alongside`] |
//! | run jobs on other threads | `Tasks` |
//!
//! # Words
//!
//! - The **source** is the stream of futures, and a **job** is one future from it.
//! - The **consumer** is the code that polls the window. Each such poll is a **turn**.
//! - A job is **running** from its first poll until it finishes or is dropped.
//! - A job is **outstanding** from its first poll until the consumer has received its output and
//!   comes back for more.
//!
//! # Features
//!
//! `tokio` is on by default. It adds `deadline` and `Tasks`, and makes a window respect tokio's
//! cooperative budget. Only those two items need a tokio runtime. With the feature off, the crate
//! does not depend on tokio.

#![forbid(unsafe_code)]
#![warn(missing_docs, missing_debug_implementations, unreachable_pub)]

mod alongside;
mod drive;
mod engine;
mod ext;
mod fallible;
mod job;
#[cfg(all(test, inflight_loom))]
mod loom_support;
mod options;
mod outcome;
mod outcomes;
mod report;
mod schedule;
mod scheduled;
mod shared_limit;
mod source;
mod sync;
#[cfg(feature = "tokio")]
mod tasks;
mod window;

pub use alongside::Alongside;
pub use drive::{Drive, Driven, TryDrive};
pub use ext::InflightExt;
pub use fallible::{TryJob, TrySource};
pub use job::Job;
pub use outcome::Outcome;
pub use outcomes::Outcomes;
pub use report::{End, Interrupted, Report};
pub use schedule::Schedule;
pub use shared_limit::{Acquire, Permit, SharedLimit};
#[cfg(feature = "tokio")]
pub use tasks::{StillRunning, Task, Tasks};
pub use window::Window;

/// The code in the manual runs as doctests.
#[cfg(all(doctest, feature = "tokio"))]
mod manual {
    #[doc = include_str!("../README.md")]
    struct Readme;
    #[doc = include_str!("../docs/recipes.md")]
    struct Recipes;
    #[doc = include_str!("../docs/choosing.md")]
    struct Choosing;
    #[doc = include_str!("../docs/migrating.md")]
    struct Migrating;
}
