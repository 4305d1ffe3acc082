//! The seam between the engine and whatever gives it jobs.
//!
//! The engine asks for the next job, and tells what became of it. It never learns why an item has
//! to wait. A plain stream holds no items, so its hooks are empty and compile to nothing.

use std::pin::Pin;
use std::task::{Context, Poll};

use futures_core::Stream;

/// Where a window's jobs come from.
pub(crate) trait Source: Hooks {
    type Job;

    /// Called only while the supply is live and a slot is free. A job is polled at once.
    fn offer(self: Pin<&mut Self>, cx: &mut Context<'_>, room: Room) -> Offer<Self::Job>;

    /// Bounds on the jobs still to come, if no trigger fires.
    fn jobs_left(&self) -> (usize, Option<usize>);

    /// If all that is left is a stream which says that it is empty, polls it once to make sure.
    /// Returns whether that has ended the source for good.
    fn confirm_end(self: Pin<&mut Self>, cx: &mut Context<'_>) -> bool;
}

/// What the engine tells a source that holds items. Apart from [`Source`], so that it needs no
/// bounds on the stream or the jobs.
pub(crate) trait Hooks {
    /// Whether items can wait in this source. If so it outlives a trigger, and can leave out
    /// positions. If not, none of the hooks is called.
    const HOLDS_ITEMS: bool = false;

    /// Lives for as long as a turn.
    type InTurn: Default;

    fn supply(&self) -> Supply {
        Supply::Live
    }

    fn waiting(&self) -> usize {
        0
    }

    fn begin_turn(self: Pin<&mut Self>) -> Self::InTurn {
        Self::InTurn::default()
    }

    /// The job in `slot` has given its output, and has been dropped.
    fn finished(self: Pin<&mut Self>, _slot: usize) {}

    /// The consumer has come back after the oldest output.
    fn released(self: Pin<&mut Self>) {}

    /// The window cannot start a job just now, or will not be polled for a while.
    fn step_aside(self: Pin<&mut Self>) {}

    /// The batch ends, and the jobs that it cancels have been dropped. May be called again.
    fn close(self: Pin<&mut Self>, _closing: Closing) {}
}

/// Whether a source has more to give.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Supply {
    /// It may give a job, now or later.
    Live,
    /// It has nothing, unless the consumer adds to it.
    Idle,
    /// It has ended, or a trigger has closed it. Only the finish of a job that still runs can bring
    /// it back, to close a gap.
    Done,
}

/// The state of the window that asks for a job.
#[derive(Clone, Copy)]
pub(crate) struct Room {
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
    /// Whether `position` is near enough to the oldest, and the window not full of later outputs.
    #[inline]
    pub(crate) fn reaches(self, position: u64) -> bool {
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
    /// Something moved, but gave no job. Ask again.
    Again,
    /// Nothing, until the task is woken or a hook is called.
    Nothing,
    /// The source can be dropped.
    Ended,
}

/// What a trigger leaves of the batch.
#[derive(Clone, Copy)]
pub(crate) struct Closing {
    /// The jobs from this position on were cancelled, and the items from it on never start.
    pub(crate) first_unwanted: u64,
    /// Whether the outputs from that position on were dropped too.
    pub(crate) drops_outputs: bool,
}

impl Closing {
    /// What runs may finish.
    pub(crate) const DRAIN: Self = Self { first_unwanted: u64::MAX, drops_outputs: false };
    /// Nothing runs, and nothing will.
    pub(crate) const FINAL: Self = Self { first_unwanted: 0, drops_outputs: false };
}

impl<St: Stream> Hooks for St {
    type InTurn = ();
}

impl<St: Stream> Source for St {
    type Job = St::Item;

    #[inline(always)]
    fn offer(self: Pin<&mut Self>, cx: &mut Context<'_>, room: Room) -> Offer<St::Item> {
        match self.poll_next(cx) {
            // Each item of a stream starts as it comes, so as many came before it as have started.
            Poll::Ready(Some(job)) => Offer::Job { position: room.started, job },
            Poll::Ready(None) => Offer::Ended,
            Poll::Pending => Offer::Nothing,
        }
    }

    fn jobs_left(&self) -> (usize, Option<usize>) {
        self.size_hint()
    }

    fn confirm_end(self: Pin<&mut Self>, cx: &mut Context<'_>) -> bool {
        self.size_hint().1 == Some(0) && matches!(self.poll_next(cx), Poll::Ready(None))
    }
}
