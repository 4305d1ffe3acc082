//! The earlier stages of a pipeline, as the intake of the next one.
//!
//! # Invariants
//!
//! 1. A `Look` or a `Leave` begins the count of what is taken, and leaves the fill `Due` or `Spared`.
//! 2. Taking an output makes it `Due`. A `Refill` makes it `Done`, or `PutOff` until the next turn.
//! 3. The pipeline sleeps only on `Spared` or `Done`, so no refill is forgotten.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_core::Stream;

use crate::Window;
use crate::engine::source::{Phase, Progress};
use crate::engine::{AnyWindow, HANDOVERS};
use crate::schedule::ItemSource;

/// The source of a schedule from [`Window::stage`]: the earlier window `W`, which it keeps turning.
///
/// It is not a `Stream`, so that nothing can come between the two stages.
pub struct Upstream<W> {
    window: W,
    fill: Fill,
    /// Outputs that were taken in this turn.
    taken: u64,
}

/// Whether the window has to be refilled. A stage with nothing to do is left alone.
#[derive(Clone, Copy, PartialEq)]
enum Fill {
    /// Not unless its source is woken later in this turn, as when a later stage frees a shared limit.
    Spared,
    Due,
    Done,
    /// It is due, but this turn has done enough. Otherwise each stage could double the work of a turn.
    PutOff,
}

impl<St, Fut, Out> Upstream<Window<St, Fut, Out>> {
    pub(super) fn new(mut window: Window<St, Fut, Out>) -> Self {
        window.engine.track_source_wakes();
        Self { window, fill: Fill::Due, taken: 0 }
    }

    /// Whether the window has given all that it ever will, and has not broken down.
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
    #[inline(always)]
    pub(super) fn take(&mut self, wanted: impl FnOnce(&Out) -> bool) -> Poll<Option<Out>> {
        let Some(output) =
            self.may_take().then(|| self.window.engine.take_output(wanted)).flatten()
        else {
            return if self.is_exhausted() { Poll::Ready(None) } else { Poll::Pending };
        };
        self.taken += 1;
        if self.fill != Fill::PutOff {
            self.fill = Fill::Due;
        }
        Poll::Ready(Some(output))
    }

    #[inline(always)]
    fn is_due(&self) -> bool {
        self.fill == Fill::Due || self.fill == Fill::Spared && self.window.engine.source_is_woken()
    }

    /// `Busy` if outputs may be ready, and it is only this turn that can take no more.
    #[inline(always)]
    fn without_an_output(&self) -> Progress {
        if self.taken < HANDOVERS { Progress::Idle } else { Progress::Incomplete }
    }

    #[inline(always)]
    fn or_failed(&self, progress: Progress) -> Progress {
        if self.window.engine.has_failed() { Progress::Failed } else { progress }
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

    const HAS_STAGES: bool = true;

    #[inline(always)]
    fn pull(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Option<Out>> {
        self.get_mut().take(|_| true)
    }

    /// A breakdown can cut the batch short at any time, so no item is promised.
    fn items_left(&self) -> (usize, Option<usize>) {
        (0, self.is_exhausted().then_some(0))
    }

    #[inline]
    fn has_ended(&self) -> bool {
        self.is_exhausted()
    }

    #[inline(always)]
    fn poll_upstream(self: Pin<&mut Self>, cx: &mut Context<'_>, phase: Phase) -> (Progress, u64) {
        let this = self.get_mut();
        if phase == Phase::Fill && !this.is_due() {
            return (this.or_failed(this.without_an_output()), 0);
        }
        let (done, work) = this.window.poll_phase(phase, cx);
        let is_filled = matches!(this.fill, Fill::Spared | Fill::Done);
        let progress = match phase {
            Phase::PollWoken { .. } | Phase::StepAside { .. } => {
                let progress = if is_filled { done } else { done.max(Progress::Changed) };
                this.fill = if progress == Progress::Idle { Fill::Spared } else { Fill::Due };
                this.taken = 0;
                progress
            }
            Phase::Fill => {
                let is_done = done != Progress::Incomplete && this.taken < HANDOVERS;
                this.fill = if is_done { Fill::Done } else { Fill::PutOff };
                if this.is_ready() { Progress::Changed } else { this.without_an_output() }
            }
            Phase::Park if is_filled => done,
            Phase::Park => Progress::Incomplete,
        };
        (this.or_failed(progress), work)
    }

    fn take_error(self: Pin<&mut Self>) -> Option<Out> {
        self.get_mut().window.engine.take_error()
    }
}

impl<W> fmt::Debug for Upstream<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Upstream").finish_non_exhaustive()
    }
}
