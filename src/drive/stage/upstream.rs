//! The earlier stages of a pipeline, as the source of the next one's items.
//!
//! # Invariants
//!
//! 1. `poll_woken` begins the count of what is taken, and leaves the fill `Due` or `NotNeeded`.
//! 2. Taking an output makes it `Due`. `fill` makes it `Done`, or `NextTurn`.
//! 3. The pipeline parks only on `NotNeeded` or `Done`, so no fill is forgotten.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_core::Stream;

use crate::Window;
use crate::engine::stages::{Filled, Stages, SteppedAside, Woken};
use crate::engine::{AnyWindow, HANDOVERS, Phase};
use crate::schedule::ItemSource;

/// The source of a schedule from [`Window::stage`]: the earlier window `W`, which it keeps turning.
///
/// It is not a `Stream`, so that nothing can come between the two stages.
pub struct Upstream<W> {
    window: W,
    fill: Fill,
    /// Outputs that were taken in this turn.
    taken: u64,
    /// The work of the earlier stages, as of their last phase.
    work: u64,
    /// Whether they have a use for `step_aside` at any time. Most have none, and it is a tenth of their cost.
    needs_step_aside: bool,
    /// Whether one of them is in the middle of a pass, which must learn that the consumer was away.
    is_in_pass: bool,
}

/// Whether the window has to be filled. A stage with nothing to do is left alone.
#[derive(Clone, Copy, PartialEq)]
enum Fill {
    /// Not unless its source is woken later in this turn, as when a later stage frees a shared limit.
    NotNeeded,
    Due,
    Done,
    /// It is due, but this turn has done enough. Otherwise each stage could double the work of a turn.
    NextTurn,
}

impl<St, Fut, Out> Upstream<Window<St, Fut, Out>> {
    pub(super) fn new(mut window: Window<St, Fut, Out>) -> Self {
        window.engine.track_source_wakes();
        Self {
            window,
            fill: Fill::Due,
            taken: 0,
            work: 0,
            needs_step_aside: true,
            is_in_pass: false,
        }
    }

    /// Whether the window has given all that it ever will, and has not failed.
    #[inline]
    pub(super) fn is_exhausted(&self) -> bool {
        self.window.engine.is_terminated() && !self.window.engine.has_failed()
    }

    /// Whether [`Self::take`] has an output, or the end.
    #[inline]
    pub(super) fn is_ready(&self) -> bool {
        self.may_take() && self.window.engine.has_output() || self.is_exhausted()
    }

    #[inline]
    fn may_take(&self) -> bool {
        self.taken < HANDOVERS && !self.window.engine.has_failed()
    }

    /// Takes an output that is ready and `wanted`. This runs no job, and wakes nobody.
    #[inline]
    pub(super) fn take(&mut self, wanted: impl FnOnce(&Out) -> bool) -> Poll<Option<Out>> {
        let Some(output) =
            self.may_take().then(|| self.window.engine.take_output(wanted)).flatten()
        else {
            return if self.is_exhausted() { Poll::Ready(None) } else { Poll::Pending };
        };
        self.taken += 1;
        if self.fill != Fill::NextTurn {
            self.fill = Fill::Due;
        }
        Poll::Ready(Some(output))
    }

    #[inline]
    fn is_due(&self) -> bool {
        self.fill == Fill::Due
            || self.fill == Fill::NotNeeded && self.window.engine.source_is_woken()
    }

    #[inline]
    fn is_filled(&self) -> bool {
        matches!(self.fill, Fill::NotNeeded | Fill::Done)
    }

    /// Has the later stage woken, if it sleeps.
    pub(super) fn wake_task(&self) {
        self.window.engine.wake_task();
    }
}

impl<St, Fut, Out> ItemSource for Upstream<Window<St, Fut, Out>>
where
    Window<St, Fut, Out>: Stream,
{
    type Item = Out;

    #[inline]
    fn pull(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Option<Out>> {
        self.get_mut().take(|_| true)
    }

    /// A failure can cut the batch short at any time, so no item is promised.
    fn items_left(&self) -> (usize, Option<usize>) {
        (0, self.is_exhausted().then_some(0))
    }

    #[inline]
    fn has_ended(&self) -> bool {
        self.is_exhausted()
    }

    fn take_error(self: Pin<&mut Self>) -> Option<Out> {
        self.get_mut().window.engine.take_error()
    }
}

impl<St, Fut, Out> Stages for Upstream<Window<St, Fut, Out>>
where
    Window<St, Fut, Out>: Stream,
{
    const HAS_STAGES: bool = true;

    #[inline]
    fn poll_woken(self: Pin<&mut Self>, cx: &mut Context<'_>, polls_jobs: bool) -> Woken {
        let this = self.get_mut();
        let replies = this.window.poll_phase(Phase::PollWoken { polls_jobs }, cx);
        let mut woken = replies.woken;
        (this.work, this.taken) = (replies.work, 0);
        this.is_in_pass = woken == Woken::Incomplete || !polls_jobs;
        if woken == Woken::Idle && !this.is_filled() {
            woken = Woken::Progress;
        }
        this.fill = if woken == Woken::Idle { Fill::NotNeeded } else { Fill::Due };
        if this.window.engine.has_failed() { Woken::Failed } else { woken }
    }

    #[inline]
    fn fill(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Filled {
        let this = self.get_mut();
        let is_due = this.is_due();
        if is_due {
            let replies = this.window.poll_phase(Phase::Fill, cx);
            let is_done = replies.is_filled && this.taken < HANDOVERS;
            (this.work, this.fill) =
                (replies.work, if is_done { Fill::Done } else { Fill::NextTurn });
        }
        if this.window.engine.has_failed() {
            Filled::Failed
        } else if is_due && this.is_ready() {
            Filled::Ready
        } else if this.taken < HANDOVERS {
            Filled::Empty
        } else {
            Filled::Incomplete
        }
    }

    #[inline]
    fn park(self: Pin<&mut Self>, cx: &mut Context<'_>) -> bool {
        let this = self.get_mut();
        let is_parked = this.window.poll_phase(Phase::Park, cx).is_parked;
        is_parked && this.is_filled() && !this.window.engine.has_failed()
    }

    #[inline]
    fn step_aside(self: Pin<&mut Self>, cx: &mut Context<'_>, keeps_place: bool) -> SteppedAside {
        let this = self.get_mut();
        if !this.needs_step_aside && !this.is_in_pass {
            return SteppedAside::Needless;
        }
        let reply = this.window.poll_phase(Phase::StepAside { keeps_place }, cx).stepped_aside;
        this.needs_step_aside = reply != SteppedAside::Needless;
        let is_due = reply == SteppedAside::LeftLine || !this.is_filled();
        (this.fill, this.taken) = (if is_due { Fill::Due } else { Fill::NotNeeded }, 0);
        reply
    }

    #[inline]
    fn work_done(&self) -> u64 {
        self.work
    }
}

impl<W> fmt::Debug for Upstream<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Upstream").finish_non_exhaustive()
    }
}
