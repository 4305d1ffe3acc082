//! Plain data: why a window starts nothing more.

use std::fmt;

/// Why a window starts no more jobs just now. Needs the `tokio` feature.
///
/// ```
/// # #[cfg(feature = "tokio")]
/// assert_eq!(futures_inflight::Bottleneck::Slots.to_string(), "a free slot");
/// ```
///
/// If several hold, [`Status::bottleneck`](crate::Status::bottleneck) is the first of `Consumer`,
/// `LastJobs`, and then the others in the order below. `Display` names what is waited for.
///
/// [Troubleshooting](crate::troubleshooting#it-is-slow) says what to change for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Bottleneck {
    /// Nobody polls a window that has work: it is new, has handed over an output, or was woken. Or
    /// it is kept turning, and outputs that the consumer could take or still holds are all that is
    /// left, or take up the room or the memory that it lacks.
    Consumer,
    /// `n` jobs run.
    Slots,
    /// An ordered window is as far ahead of its oldest item as the backlog allows.
    Order,
    /// The next item waits for [`limit_memory`](crate::Schedule::limit_memory).
    Memory,
    /// The next item waits for a [`SharedLimit`](crate::SharedLimit). The number says which, in the
    /// order in which the schedule named them, from 0.
    Shared(usize),
    /// The source is not read, since [`lookahead`](crate::Schedule::lookahead) items wait.
    Lookahead,
    /// An item waits for a running job of its key, or for its key's pace.
    Keys,
    /// What waits is not yet due, or backs off before a retry, or is behind an item that does.
    Time,
    /// Nothing waits, and the source has nothing ready.
    Source,
    /// Jobs run, and no more will start: the source has ended, or a trigger has come.
    LastJobs,
}

/// A bottleneck, and what else is known about it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cause {
    pub(crate) bottleneck: Bottleneck,
    /// Whether others wait for the job that has run for the longest.
    pub(crate) is_oldest_job: bool,
    /// How many of the waiting items wait for a time, if the bottleneck does not show that.
    pub(crate) paused: usize,
}

impl From<Bottleneck> for Cause {
    #[inline]
    fn from(bottleneck: Bottleneck) -> Self {
        Self { bottleneck, is_oldest_job: false, paused: 0 }
    }
}

impl fmt::Display for Bottleneck {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Consumer => "the consumer",
            Self::Slots => "a free slot",
            Self::Order => "the oldest job, to keep the order",
            Self::Memory => "memory",
            Self::Shared(limit) => return f.pad(&format!("shared limit {limit}")),
            Self::Lookahead => "room in the lookahead",
            Self::Keys => "busy keys",
            Self::Time => "a due time or a back-off",
            Self::Source => "the source",
            Self::LastJobs => "the last jobs",
        })
    }
}
