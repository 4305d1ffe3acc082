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
//! [The options](#options) lists all that a window can do, and the rest of this page says what each
//! promises. The `docs` folder of the repository has a guide to moving over from futures, recipes,
//! and cures for common trouble.
//!
//! # Features
//!
//! `tokio` is on by default, and needs tokio 1.47 or later. It adds [`deadline`], [`push_at`] and
//! [`Tasks`], and makes a window respect tokio's cooperative budget. Only those three items need a
//! tokio runtime. With the feature off, the crate does not depend on tokio.
//!
// The first definition of a link wins, so these replace the file links at the end of the rules.
//! [`buffer_completed(n)`]: InflightExt::buffer_completed
//! [`buffer_ordered(n)`]: InflightExt::buffer_ordered
//! [`buffer_ordered_failfast(n)`]: InflightExt::buffer_ordered_failfast
//! [`try_buffer_completed(n)`]: InflightExt::try_buffer_completed
//! [`try_buffer_ordered(n)`]: InflightExt::try_buffer_ordered
//! [`schedule(job)`]: InflightExt::schedule
//! [`try_schedule(job)`]: InflightExt::try_schedule
//! [`fail_fast`]: Window::fail_fast
//! [`stop_when`]: Window::stop_when
//! [`drain_when`]: Window::drain_when
//! [`drain_on`]: Window::drain_on
//! [`set_limit`]: Window::set_limit
//! [`backlog`]: Window::backlog
//! [`report`]: Window::report
//! [`alongside`]: Window::alongside
//! [`drive`]: Window::drive
//! [`cancel_on`]: Window::cancel_on
//! [`outcomes`]: Window::outcomes
//! [`job_outcomes`]: Window::job_outcomes
//! [`try_drive`]: Window::try_drive
//! [`limit_per_key`]: Schedule::limit_per_key
//! [`limit_memory`]: Schedule::limit_memory
//! [`lookahead`]: Schedule::lookahead
//! [`limit_shared`]: Schedule::limit_shared
//! [`limit_weighted`]: Schedule::limit_weighted
//! [`push`]: Window::push
//! [`into_waiting`]: Window::into_waiting
//! [`SharedLimit`]: SharedLimit
#![cfg_attr(
    feature = "tokio",
    doc = "[`deadline`]: Window::deadline",
    doc = "[`push_at`]: Window::push_at",
    doc = "[`Tasks`]: Tasks"
)]
#![cfg_attr(
    not(feature = "tokio"),
    doc = "[`deadline`]: #features",
    doc = "[`push_at`]: #features",
    doc = "[`Tasks`]: #features"
)]
//!
#![doc = include_str!("../docs/rules.md")]
#![cfg_attr(docsrs, feature(doc_cfg))]
#![forbid(unsafe_code)]
#![warn(missing_docs, missing_debug_implementations, unreachable_pub)]
// What serves times stays in place without tokio, where no public item leads to it.
#![cfg_attr(not(feature = "tokio"), allow(dead_code))]

#[cfg_attr(not(feature = "tokio"), path = "no_clock.rs")]
mod clock;
mod drive;
mod engine;
mod ext;
mod fallible;
mod job;
#[cfg(all(test, inflight_loom))]
mod loom_support;
#[cfg_attr(not(feature = "tokio"), allow(unreachable_pub))]
mod monitor;
mod outcome;
mod report;
mod schedule;
mod shared_limit;
mod steps;
mod sync;
#[cfg(feature = "tokio")]
mod tasks;
mod window;

pub use drive::{Adapted, Alongside, Drive, Driven, Staged, TryDrive, Upstream};
pub use ext::InflightExt;
pub use fallible::{TryJob, TrySource};
pub use job::Job;
#[cfg(feature = "tokio")]
pub use monitor::{Bottleneck, Monitor, Status};
pub use outcome::Outcome;
pub use report::{End, Interrupted, Report};
pub use schedule::Schedule;
pub use shared_limit::{Acquire, Permit, SharedLimit};
#[cfg(feature = "tokio")]
pub use tasks::{StillRunning, Task, Tasks};
pub use window::{Outcomes, Window};

/// The code in the manual runs as doctests. That of the rules runs with the crate docs.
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
    #[doc = include_str!("../docs/troubleshooting.md")]
    struct Troubleshooting;
}
