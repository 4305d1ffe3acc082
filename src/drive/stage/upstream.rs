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
use crate::engine::source::{Chore, Tended};
use crate::engine::{HANDOVERS, RunsErrands};
use crate::schedule::Intake;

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
        window.engine.hear_the_source();
        Self { window, fill: Fill::Due, taken: 0 }
    }

    /// Whether the window has given all that it ever will, and has not broken down.
    #[inline]
    pub(super) fn is_exhausted(&self) -> bool {
        self.window.engine.is_terminated() && !self.window.engine.is_broken()
    }

    /// Whether [`Self::take`] has an output, or the end.
    #[inline]
    pub(super) fn has_answer(&self) -> bool {
        self.may_take() && self.window.engine.has_output() || self.is_exhausted()
    }

    #[inline]
    fn may_take(&self) -> bool {
        self.taken < HANDOVERS && !self.window.engine.is_broken()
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
    fn without_an_answer(&self) -> Tended {
        if self.taken < HANDOVERS { Tended::Quiet } else { Tended::Busy }
    }

    #[inline(always)]
    fn or_broken(&self, tended: Tended) -> Tended {
        if self.window.engine.is_broken() { Tended::Broken } else { tended }
    }

    /// Has the later stage woken, if it sleeps.
    pub(super) fn rouse(&self) {
        self.window.engine.rouse();
    }
}

impl<St, Fut, Out> Intake for Upstream<Window<St, Fut, Out>>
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
    fn tend(self: Pin<&mut Self>, cx: &mut Context<'_>, chore: Chore) -> (Tended, u64) {
        let this = self.get_mut();
        if chore == Chore::Refill && !this.is_due() {
            return (this.or_broken(this.without_an_answer()), 0);
        }
        let (done, work) = this.window.send_chore(chore, cx);
        let is_filled = matches!(this.fill, Fill::Spared | Fill::Done);
        let tended = match chore {
            Chore::Look { .. } | Chore::Leave { .. } => {
                let tended = if is_filled { done } else { done.max(Tended::Stirred) };
                this.fill = if tended == Tended::Quiet { Fill::Spared } else { Fill::Due };
                this.taken = 0;
                tended
            }
            Chore::Refill => {
                let is_done = done != Tended::Busy && this.taken < HANDOVERS;
                this.fill = if is_done { Fill::Done } else { Fill::PutOff };
                if this.has_answer() { Tended::Stirred } else { this.without_an_answer() }
            }
            Chore::Rest if is_filled => done,
            Chore::Rest => Tended::Busy,
        };
        (this.or_broken(tended), work)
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
