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

impl Bottleneck {
    /// A small number of its own.
    #[inline]
    pub(super) fn index(self) -> usize {
        match self {
            Self::Consumer => 0,
            Self::Slots => 1,
            Self::Order => 2,
            Self::Memory => 3,
            Self::Lookahead => 4,
            Self::Keys => 5,
            Self::Time => 6,
            Self::Source => 7,
            Self::LastJobs => 8,
            Self::Shared(limit) => limit.saturating_add(9),
        }
    }

    pub(super) fn by_index() -> impl Iterator<Item = Self> {
        use Bottleneck::{Consumer, Keys, LastJobs, Lookahead, Memory, Order, Slots, Source, Time};
        let own = [Consumer, Slots, Order, Memory, Lookahead, Keys, Time, Source, LastJobs];
        own.into_iter().chain((0..).map(Self::Shared))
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
