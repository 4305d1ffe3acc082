//! The one way to keep a window turning without reading it: for `alongside`, a drive or a later stage.
//!
//! This goes through the window's own `poll_next`, with a mode set. Then `Window: Stream` is all
//! that generic code has to know in order to use any of them. It could not name any other bound,
//! since `JobSource` is private. The polls of a monitored window take the same detour, so a plain
//! window pays one branch for all of it.

use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use futures_core::Stream;

use super::budget::{BudgetLeft, TaskId};
use super::jobs::WakeFlag;
use super::phases::{Phase, Replies};
use super::source::JobSource;
use super::{Engine, View};

#[derive(Default)]
pub(crate) struct Controls {
    mode: Option<PollMode>,
    /// The task behind the window's waker, if a drive keeps the window turning for it.
    pub(crate) driver: Option<TaskId>,
    pub(super) replies: Replies,
}

/// What the next poll does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum PollMode {
    /// What any poll does, but with a monitor looking on.
    Next,
    /// A turn that hands nothing over and releases nothing.
    Turn,
    /// Makes sure that the task is woken when such a turn has more to do.
    Park,
    Phase(Phase),
}

impl Controls {
    #[inline]
    pub(super) fn has_mode(&self) -> bool {
        self.mode.is_some()
    }

    pub(super) fn detour_every_poll(&mut self) {
        self.mode = Some(PollMode::Next);
    }

    #[inline]
    pub(super) fn task(&self, waker: &Waker) -> TaskId {
        self.driver.unwrap_or_else(|| TaskId::of(waker))
    }
}

/// `Window` and `Outcomes`.
pub(crate) trait AnyWindow: Stream + Unpin {
    fn controls(&mut self) -> &mut Controls;

    /// Whether a consumer that asked now would get an item, or the end.
    fn is_ready(&self) -> bool;

    fn turn_alongside(&mut self, cx: &mut Context<'_>) -> BudgetLeft {
        BudgetLeft::after(|| self.run(PollMode::Turn, cx)).1
    }

    fn park_alongside(&mut self, cx: &mut Context<'_>) {
        self.run(PollMode::Park, cx);
    }

    /// Lets others pass, since the window may not be polled for a while.
    fn step_aside(&mut self) {
        self.poll_phase(
            Phase::StepAside { keeps_place: false },
            &mut Context::from_waker(Waker::noop()),
        );
    }

    #[inline]
    fn poll_phase(&mut self, phase: Phase, cx: &mut Context<'_>) -> &Replies {
        self.run(PollMode::Phase(phase), cx);
        &self.controls().replies
    }

    #[inline]
    fn run(&mut self, mode: PollMode, cx: &mut Context<'_>) {
        self.controls().mode = Some(mode);
        _ = Pin::new(self).poll_next(cx);
    }
}

/// A poll with a mode. It tidies up when it is dropped, so also after a panic.
struct ModeGuard<'a, St: JobSource, Fut, Out, Id, V> {
    engine: &'a mut Engine<St, Fut, Out, Id, V>,
    mode: PollMode,
    /// Taken out of the engine, which cannot lend it and be changed at once.
    flag_waker: Option<Waker>,
}

impl<'a, St: JobSource, Fut, Out, Id, V> ModeGuard<'a, St, Fut, Out, Id, V> {
    #[inline]
    fn begin(engine: &'a mut Engine<St, Fut, Out, Id, V>, mode: PollMode) -> Self {
        engine.controls.mode = None;
        if let Some(recorder) = &mut *engine.recorder {
            engine.controls.detour_every_poll();
            recorder.begin(mode);
        }
        Self { flag_waker: engine.source_waker.take(), engine, mode }
    }
}

impl<St: JobSource, Fut, Out, Id, V> Drop for ModeGuard<'_, St, Fut, Out, Id, V> {
    #[inline]
    fn drop(&mut self) {
        std::mem::swap(&mut self.engine.source_waker, &mut self.flag_waker);
        if self.engine.recorder.is_some() {
            self.engine.publish(self.mode);
        }
    }
}

impl<St, Fut, Out, Id, V> Engine<St, Fut, Out, Id, V>
where
    St: JobSource<Job = Fut>,
    Fut: Future<Output = Out>,
    V: View<Fut, Out, Id>,
{
    #[inline]
    pub(super) fn poll_in_mode(&mut self, cx: &mut Context<'_>) -> Poll<Option<V::Item>> {
        match self.controls.mode {
            Some(PollMode::Phase(phase)) => self.poll_phase(phase, cx.waker()),
            Some(mode) => return self.poll_whole(mode, cx.waker()),
            None => {}
        }
        Poll::Pending
    }

    #[cold]
    #[inline(never)]
    fn poll_whole(&mut self, mode: PollMode, task: &Waker) -> Poll<Option<V::Item>> {
        let ModeGuard { engine, flag_waker, .. } = &mut ModeGuard::begin(self, mode);
        let cx = &mut Context::from_waker(flag_waker.as_ref().unwrap_or(task));
        if mode != PollMode::Park {
            // A whole turn asks the source in any case.
            engine.wakes.take_flag(WakeFlag::Source);
        }
        match mode {
            PollMode::Next => return engine.poll_item(cx, task),
            PollMode::Turn => engine.turn_without_handover(cx, task),
            _ if engine.jobs_are_over() => {}
            _ => engine.park_or_yield(cx, task),
        }
        Poll::Pending
    }

    #[inline(never)]
    fn poll_phase(&mut self, phase: Phase, task: &Waker) {
        let ModeGuard { engine, flag_waker, .. } =
            &mut ModeGuard::begin(self, PollMode::Phase(phase));
        let cx = &mut Context::from_waker(flag_waker.as_ref().unwrap_or(task));
        engine.run_phase(phase, cx, task);
    }
}
