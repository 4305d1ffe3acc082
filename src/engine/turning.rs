//! Turning a window while other work runs.
//!
//! This goes through the window's own `poll_next`, with an errand set. Then `Window: Stream` is all
//! that generic code has to know in order to use `alongside` and `drive`. It could not name any
//! other bound, since the seam is private.

use std::pin::Pin;
use std::task::{Context, Waker};

use futures_core::Stream;

use super::{Engine, TaskId, View, coop};
use crate::source::Source;

#[derive(Default)]
pub(crate) struct Controls {
    /// What the next poll does in place of giving an item.
    pub(super) errand: Option<Errand>,
    /// The task behind the window's waker, if a drive keeps the window turning for it.
    pub(crate) driver: Option<TaskId>,
}

#[derive(Clone, Copy)]
pub(crate) enum Errand {
    Turn,
    Wait,
    StepAside,
}

/// `Window` and `Outcomes`.
pub(crate) trait Turning: Stream + Unpin {
    fn controls(&mut self) -> &mut Controls;

    /// Whether a consumer that asked now would get an item, or the end.
    fn has_answer(&self) -> bool;

    /// Takes a turn that hands nothing over and releases nothing.
    fn turn_alongside(&mut self, cx: &mut Context<'_>) -> WorkBudget {
        let had_budget = coop::has_budget();
        self.run(Errand::Turn, cx);
        WorkBudget { is_taken: had_budget && !coop::has_budget() }
    }

    /// Makes sure that the task is woken when such a turn has more to do.
    fn wait_alongside(&mut self, cx: &mut Context<'_>) {
        self.run(Errand::Wait, cx);
    }

    /// Lets others pass, since the window may not be polled for a while.
    fn step_aside(&mut self) {
        self.run(Errand::StepAside, &mut Context::from_waker(Waker::noop()));
    }

    fn run(&mut self, errand: Errand, cx: &mut Context<'_>) {
        self.controls().errand = Some(errand);
        _ = Pin::new(self).poll_next(cx);
    }
}

/// What a turn has left of tokio's budget for the work that runs alongside.
pub(crate) struct WorkBudget {
    is_taken: bool,
}

impl WorkBudget {
    /// Polls the work. Busy jobs can take the whole budget every time, and must not starve it.
    pub(crate) fn run<T>(self, poll: impl FnOnce() -> T) -> T {
        if self.is_taken { coop::on_loan(poll) } else { poll() }
    }
}

impl<St, Fut, Out, Id, V> Engine<St, Fut, Out, Id, V>
where
    St: Source<Job = Fut>,
    Fut: Future<Output = Out>,
    V: View<Fut, Out, Id>,
{
    #[cold]
    #[inline(never)]
    pub(super) fn run_errand(&mut self, cx: &mut Context<'_>) {
        match self.controls.errand.take() {
            Some(Errand::Turn) => self.turn(cx, false),
            Some(Errand::Wait) if !self.is_settled() => self.wait(cx),
            Some(Errand::StepAside) => _ = self.feed.tell(St::step_aside),
            Some(Errand::Wait) | None => {}
        }
    }
}
