//! What a window asks of the stages before it: the four phases of a poll, each with its own reply.
//!
//! The stages of a pipeline take one turn together, so every stage passes each phase on to the one
//! before it. A poll begins with `poll_woken`, calls `fill` as often as it needs, and ends with `park`
//! if it returns `Pending`, and else with `step_aside`. [`phases`](super::phases) is the other side.

use std::pin::Pin;
use std::task::Context;

use futures_core::Stream;

/// The defaults are for a source with no stage before it.
pub(crate) trait Stages {
    const HAS_STAGES: bool = false;

    /// Polls their signals, and their woken jobs if `polls_jobs`. Starts nothing.
    fn poll_woken(self: Pin<&mut Self>, _cx: &mut Context<'_>, _polls_jobs: bool) -> Woken {
        Woken::Idle
    }

    /// Releases the outputs that were taken from them, and starts jobs where there is room.
    fn fill(self: Pin<&mut Self>, _cx: &mut Context<'_>) -> Filled {
        Filled::Empty
    }

    /// Has their next wake passed on to the task. Returns false if there is more to do already.
    fn park(self: Pin<&mut Self>, _cx: &mut Context<'_>) -> bool {
        true
    }

    /// Tells them that no poll may come for a while. They leave the lines of shared limits, unless
    /// `keeps_place`, which a drive sets because it will soon be back.
    fn step_aside(self: Pin<&mut Self>, _cx: &mut Context<'_>, _keeps_place: bool) -> SteppedAside {
        SteppedAside::Needless
    }

    /// Their starts, polls and handovers so far, and the items that a schedule has dealt with without a job.
    fn work_done(&self) -> u64 {
        0
    }
}

impl<St: Stream> Stages for St {}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Woken {
    /// A fill would find all as the last one left it.
    Idle,
    /// All was polled, and a fill is due.
    Progress,
    /// Some jobs are left for another turn. Nothing may start before that.
    Incomplete,
    /// A stage has ended by a failure, a cancel or a deadline.
    Failed,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Filled {
    /// The stage before has no output.
    Empty,
    /// It has an output, or has ended.
    Ready,
    /// It may have outputs, but this turn has taken as many as it may. Another turn follows.
    Incomplete,
    /// A stage has ended by a failure, a cancel or a deadline.
    Failed,
}

/// Of two stages, the greater counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum SteppedAside {
    /// No stage has a shared limit, a monitor or an adapter, so none has a use for this phase.
    Needless,
    Done,
    /// A stage has left a line, and so will not be woken. It must be filled to stand there again.
    LeftLine,
}
