//! Plain data: the counts of a batch, and how it ended.

use std::{error, fmt, io};

/// The counts of one window at one moment, from [`Window::report`](crate::Window::report).
///
/// ```
/// # use futures::{StreamExt, stream};
/// # use futures_inflight::InflightExt;
/// # futures::executor::block_on(async {
/// let mut window = stream::iter(0..10).map(|i| async move { i }).buffer_completed(4);
/// window.next().await;
///
/// let report = window.report();
/// assert_eq!((report.started, report.peak_outstanding, report.end), (4, 4, None));
/// # });
/// ```
///
/// `started == finished + cancelled + retried + running` always holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Report {
    /// Jobs that have been polled at least once. Each try of an item is a job.
    pub started: u64,
    /// Jobs that gave an output, an `Err` included, whether or not it was handed over.
    pub finished: u64,
    /// Jobs that were dropped before they gave an output. What they had done is unknown: see
    /// [`Outcome::Cancelled`](crate::Outcome::Cancelled).
    pub cancelled: u64,
    /// Tries whose output was dropped, because `retry_when` asked for another.
    pub retried: u64,
    /// Items that were dropped by [`skip_when`](crate::Schedule::skip_when), or given back by
    /// [`take_waiting`](crate::Window::take_waiting). They have no output and no outcome.
    pub withdrawn: u64,
    /// Arrivals that [`coalesce`](crate::Schedule::coalesce) or a batch has absorbed into an earlier item.
    pub merged: u64,
    /// Jobs that are running now.
    pub running: usize,
    /// Items that were pulled or pushed, and whose jobs have not started or are to start again. Only
    /// a schedule has any.
    pub waiting: usize,
    /// The most jobs that ran at once.
    pub peak_running: usize,
    /// The most jobs that were outstanding at once.
    pub peak_outstanding: usize,
    /// Why the batch ends, or `None` while it goes on. It is set at the trigger, so outputs may
    /// still follow.
    pub end: Option<End>,
}

impl Report {
    pub(crate) const BLANK: Self = Self {
        started: 0,
        finished: 0,
        cancelled: 0,
        retried: 0,
        withdrawn: 0,
        merged: 0,
        running: 0,
        waiting: 0,
        peak_running: 0,
        peak_outstanding: 0,
        end: None,
    };
}

/// Why a batch ended.
///
/// ```
/// # use futures::{StreamExt, stream};
/// # use futures_inflight::{End, InflightExt};
/// # futures::executor::block_on(async {
/// let mut window = stream::iter(0..).map(|i| async move { i }).buffer_ordered(2).stop_when(|&i| i == 3);
/// while window.next().await.is_some() {}
/// assert_eq!(window.report().end, Some(End::Stopped));
/// assert_eq!(End::Stopped.to_string(), "the batch was stopped");
/// # });
/// ```
///
/// While jobs still run after a drain or an ordered stop, a trigger that drops them can follow.
/// The report then names that one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum End {
    /// The source ended and its last job finished.
    Exhausted,
    /// A job failed under [`fail_fast`](crate::Window::fail_fast), an earlier stage ended with an
    /// error, or the window was polled again after a panic.
    Failed,
    /// An output matched [`stop_when`](crate::Window::stop_when).
    Stopped,
    /// [`drain_when`](crate::Window::drain_when) or [`drain_on`](crate::Window::drain_on) fired.
    Drained,
    /// The batch was cancelled, or reached its deadline.
    Interrupted(Interrupted),
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exhausted => f.write_str("the batch ran to its end"),
            Self::Failed => f.write_str("the batch failed"),
            Self::Stopped => f.write_str("the batch was stopped"),
            Self::Drained => f.write_str("the batch was drained"),
            Self::Interrupted(why) => why.fmt(f),
        }
    }
}

/// The error of a batch that was cut short from outside.
///
/// ```
/// use futures_inflight::Interrupted;
/// use std::io;
///
/// assert_eq!(io::Error::from(Interrupted::Deadline).kind(), io::ErrorKind::TimedOut);
/// assert_eq!(String::from(Interrupted::Cancelled), "the batch was cancelled");
/// ```
///
/// It converts into [`io::Error`], [`String`], and any error type that accepts every
/// [`Error`](error::Error). For an error type of your own, implement `From<Interrupted>`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Interrupted {
    /// A [`cancel_on`](crate::Window::cancel_on) signal resolved.
    Cancelled,
    /// The clock reached the `deadline`.
    Deadline,
}

impl fmt::Display for Interrupted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Cancelled => "the batch was cancelled",
            Self::Deadline => "the batch reached its deadline",
        })
    }
}

impl error::Error for Interrupted {}

/// `Deadline` becomes [`TimedOut`](io::ErrorKind::TimedOut) and `Cancelled` becomes
/// [`Other`](io::ErrorKind::Other). Neither is [`io::ErrorKind::Interrupted`], which callers retry.
impl From<Interrupted> for io::Error {
    fn from(why: Interrupted) -> Self {
        match why {
            Interrupted::Cancelled => Self::other(why),
            Interrupted::Deadline => Self::new(io::ErrorKind::TimedOut, why),
        }
    }
}

impl From<Interrupted> for String {
    fn from(why: Interrupted) -> Self {
        why.to_string()
    }
}
