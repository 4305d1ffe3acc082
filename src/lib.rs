// A link's first definition wins, so those for rustdoc come before the page and its own. Doctests do
// without them, which keeps the page's line numbers.
#![cfg_attr(
    not(any(doctest, feature = "tokio")),
    doc = include_str!("../docs/rustdoc/links-without-tokio.md")
)]
#![cfg_attr(not(doctest), doc = include_str!("../docs/rustdoc/links.md"))]
#![doc = include_str!("../docs/overview.md")]
#![cfg_attr(docsrs, feature(doc_cfg))]
#![forbid(unsafe_code)]
#![warn(missing_docs, missing_debug_implementations, unreachable_pub)]
// What serves times stays in place without tokio, where no public item leads to it.
#![cfg_attr(not(feature = "tokio"), allow(dead_code))]

#[cfg_attr(not(feature = "tokio"), path = "no_clock.rs")]
mod clock;
#[cfg_attr(not(feature = "tokio"), path = "no_coop.rs")]
mod coop;
mod drive;
mod engine;
mod ext;
mod fallible;
mod job;
#[cfg(all(test, inflight_loom))]
mod loom_support;
#[cfg_attr(not(feature = "tokio"), allow(unreachable_pub))]
mod monitor;
mod out_of_line;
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
pub use shared_limit::{Acquire, KeyedLimit, Permit, SharedLimit};
#[cfg(feature = "tokio")]
pub use tasks::{StillRunning, Task, Tasks};
pub use window::{Outcomes, Window};

/// Makes a module of each page of the manual. Their programs need the `tokio` feature.
macro_rules! manual {
    ($($page:ident),*) => {$(
        #[cfg_attr(
            not(any(doctest, feature = "tokio")),
            doc = include_str!("../docs/rustdoc/links-without-tokio.md")
        )]
        #[cfg_attr(not(doctest), doc = include_str!("../docs/rustdoc/links.md"))]
        #[cfg_attr(
            any(feature = "tokio", not(doctest)),
            doc = include_str!(concat!("../docs/", stringify!($page), ".md"))
        )]
        pub mod $page {}
    )*};
}

manual!(guide, recipes, migrating, troubleshooting, rules);

#[cfg(all(doctest, feature = "tokio"))]
#[doc = include_str!("../README.md")]
struct Readme;
