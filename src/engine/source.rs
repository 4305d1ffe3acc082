//! What the engine asks of whatever gives it jobs, and what it tells it.
//!
//! The engine asks for the next job, and tells what became of it. Why an item has to wait is only a
//! name that it passes on to a monitor. A plain stream holds no items, so its hooks compile to nothing.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_core::Stream;

use super::stages::Stages;
use crate::coop;
use crate::monitor::{Bottleneck, Cause};

/// Where a window's jobs come from.
pub(crate) trait JobSource: SourceHooks + Stages {
    type Job;

    /// Called only while the supply is live. A job is polled at once.
    fn offer(self: Pin<&mut Self>, cx: &mut Context<'_>, room: Room) -> Offer<Self::Job>;

    /// Bounds on the jobs still to come, if no trigger fires.
    fn jobs_left(&self) -> (usize, Option<usize>);

    /// If all that is left is a stream which says that it is empty, polls it once to make sure.
    fn confirm_end(self: Pin<&mut Self>, cx: &mut Context<'_>, room: Room) -> Offer<Self::Job>;

    /// After an earlier stage has failed: its error as a job that fails at once, and its position. There is
    /// none if the cause was a panic.
    fn take_upstream_failure(self: Pin<&mut Self>) -> Option<(u64, Self::Job)> {
        None
    }
}

/// What the engine and a source that holds items tell each other. Apart from [`JobSource`], so that it
/// needs no bounds on the stream or the jobs.
pub(crate) trait SourceHooks {
    /// Whether items wait in it, so that a position can start after a later one, or never.
    const HOLDS_ITEMS: bool = false;

    /// Lives for as long as a turn.
    type InTurn: Default;

    /// A source that has held no items is live until it ends, and need not say.
    fn state(&self) -> Option<SourceState> {
        None
    }

    /// Why the last offer gave nothing. `Consumer` stands for memory that outputs at hand take up.
    fn obstacle(self: Pin<&mut Self>, _oldest_slot: Option<usize>) -> Cause {
        Bottleneck::Source.into()
    }

    /// Whether it wants offers while the window is full, to fill the items that wait.
    fn reads_when_full(&self) -> bool {
        false
    }

    /// Whether [`Self::leave_lines`] can ever have anything to do.
    fn has_shared_limits(&self) -> bool {
        false
    }

    fn begin_turn(self: Pin<&mut Self>) -> Self::InTurn {
        Self::InTurn::default()
    }

    /// The job of the last offer has had its first poll.
    fn started(self: Pin<&mut Self>) {}

    /// The rules are about to see the output of the job in `slot`. Gives its tries so far, if it is an item's.
    fn judging(self: Pin<&mut Self>, _slot: usize, _place: u64) -> Option<u32> {
        None
    }

    /// What the closure of a `settle` has made of that output. `index` numbers those closures.
    fn measured(self: Pin<&mut Self>, _slot: usize, _index: usize, _value: usize) {}

    /// The job in `slot` has been dropped, and its output was not good enough.
    fn retry(self: Pin<&mut Self>, _slot: usize, _delay: Duration) {}

    /// The job in `slot` has given its output, and has been dropped. `place` counts the outputs that
    /// are handed over before it, so in an ordered window it is the job's position.
    fn finished(self: Pin<&mut Self>, _slot: usize, _place: u64) {}

    /// Whether it has a use for [`Self::handed_over`].
    fn keeps_until_handover(&self) -> bool {
        false
    }

    /// The consumer has got the outputs before this place, or is getting the last of them.
    fn handed_over(self: Pin<&mut Self>, _place: u64) {}

    /// The consumer has come back after the outputs before this place.
    fn released(self: Pin<&mut Self>, _place: u64) {}

    /// The window cannot start a job just now, or will not be polled for a while. Returns whether
    /// that gives up a wake, which only another offer brings back.
    fn leave_lines(self: Pin<&mut Self>) -> bool {
        false
    }

    /// The window returns `Pending`, so other tasks get to run. Returns whether that is all that the
    /// next job has waited for.
    fn yielded(self: Pin<&mut Self>) -> bool {
        false
    }

    /// The batch ends, and the jobs that it cancels have been dropped. May be called again. Returns
    /// whether the source is to be kept.
    fn close(self: Pin<&mut Self>, _closing: Closing<'_>) -> bool {
        false
    }
}

#[derive(Clone, Copy)]
pub(crate) struct SourceState {
    pub(crate) supply: Supply,
    pub(crate) waiting: usize,
    pub(crate) withdrawn: u64,
    pub(crate) merged: u64,
}

/// Whether a source has more to give.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Supply {
    /// It may give a job, now or later.
    Live,
    /// It has nothing, unless the consumer adds to it.
    Idle,
    /// It has ended, or a trigger has closed it. Only the retry of a job that still runs can bring
    /// it back, to close a gap.
    Done,
}

/// The state of the window that asks for a job.
#[derive(Clone, Copy)]
pub(crate) struct Room {
    /// No job may start. Only a source that reads when full is asked then.
    pub(crate) is_full: bool,
    /// The slot that the job will run in.
    pub(crate) slot: usize,
    pub(crate) started: u64,
    pub(crate) outstanding: usize,
    /// `n + backlog`.
    pub(crate) most_outstanding: usize,
    /// In an ordered window, the lowest position that is still to be released.
    pub(crate) oldest: Option<u64>,
    /// An output is about to be handed over, so the window needs no wake for what it cannot start.
    pub(crate) steps_aside: bool,
}

impl Room {
    /// More than `!is_full`: an ordered window at the end of its backlog still asks for its oldest item.
    #[inline]
    pub(crate) fn has_room(&self) -> bool {
        !self.is_full && self.outstanding < self.most_outstanding
    }

    /// Whether `position` is near enough to the oldest, and the window not full of later outputs.
    #[inline]
    pub(crate) fn reaches(&self, position: u64) -> bool {
        self.oldest.is_none_or(|oldest| {
            let is_near = position - oldest < self.most_outstanding as u64;
            position == oldest || (is_near && self.outstanding < self.most_outstanding)
        })
    }
}

pub(crate) enum Offer<Job> {
    Job {
        position: u64,
        job: Job,
    },
    /// An error from a source that was read although there is no room. It needs none.
    Failure {
        position: u64,
        job: Job,
    },
    /// So many items were read, and none started. Ask again.
    Read(u32),
    /// This position will have no job. Ask again.
    Withdrawn {
        position: u64,
    },
    /// Something moved, but gave no job. Ask again.
    Again,
    /// Nothing, until the task is woken or a hook is called.
    Nothing,
    /// The source can be dropped.
    Ended,
}

/// What a trigger leaves of the batch.
#[derive(Clone, Copy)]
pub(crate) struct Closing<'a> {
    /// The jobs from this position on were cancelled, and the items from it on never start.
    pub(crate) first_unwanted: u64,
    /// The slots of those jobs.
    pub(crate) cancelled: &'a [usize],
    /// Whether the outputs from that position on were dropped too.
    pub(crate) drops_outputs: bool,
    /// Whether the items before it still start, if an ordered window would otherwise have a gap.
    pub(crate) fills_gaps: bool,
    /// Whether the trigger is the `Err` of the job that is being judged.
    pub(crate) is_failure: bool,
}

impl Closing<'_> {
    /// What runs may finish.
    pub(crate) const DRAIN: Self = Self { first_unwanted: u64::MAX, ..Self::FINAL };
    /// Nothing runs, and nothing will.
    pub(crate) const FINAL: Self = Self {
        first_unwanted: 0,
        cancelled: &[],
        drops_outputs: false,
        fills_gaps: false,
        is_failure: false,
    };
}

impl<St: Stream> SourceHooks for St {
    type InTurn = ();
}

impl<St: Stream> JobSource for St {
    type Job = St::Item;

    #[inline]
    fn offer(self: Pin<&mut Self>, cx: &mut Context<'_>, room: Room) -> Offer<St::Item> {
        match self.poll_next(cx) {
            // Each item of a stream starts as it comes, so as many came before it as have started.
            Poll::Ready(Some(job)) => Offer::Job { position: room.started, job },
            Poll::Ready(None) => Offer::Ended,
            Poll::Pending => {
                coop::after_pending(cx.waker());
                Offer::Nothing
            }
        }
    }

    fn jobs_left(&self) -> (usize, Option<usize>) {
        self.size_hint()
    }

    fn confirm_end(self: Pin<&mut Self>, cx: &mut Context<'_>, room: Room) -> Offer<St::Item> {
        if self.size_hint().1 == Some(0) { self.offer(cx, room) } else { Offer::Nothing }
    }
}
