//! Turning a window while other work runs.

use std::task::Context;

use super::{Engine, TaskId, View, coop};
use crate::source::Source;

/// `Window` and `Outcomes`.
pub(crate) trait HasEngine {
    fn engine(&mut self) -> &mut impl Turning;
}

/// An engine, whatever its types.
pub(crate) trait Turning {
    /// Takes a turn that hands nothing over and releases nothing.
    fn turn_alongside(&mut self, cx: &mut Context<'_>) -> WorkBudget;

    /// Makes sure that the task is woken when such a turn has more to do.
    fn wait_alongside(&mut self, cx: &mut Context<'_>);

    /// Lets others pass, since the window may not be polled for a while.
    fn step_aside(&mut self);

    /// Whether a consumer that asked now would get an item, or the end.
    fn has_answer(&self) -> bool;

    fn set_driver(&mut self, task: Option<TaskId>);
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

impl<St, Fut, Out, Id, V> Turning for Engine<St, Fut, Out, Id, V>
where
    St: Source<Job = Fut>,
    Fut: Future<Output = Out>,
    V: View<Fut, Out, Id>,
{
    fn turn_alongside(&mut self, cx: &mut Context<'_>) -> WorkBudget {
        let had_budget = coop::has_budget();
        self.turn(cx, false);
        WorkBudget { is_taken: had_budget && !coop::has_budget() }
    }

    fn wait_alongside(&mut self, cx: &mut Context<'_>) {
        if !self.is_settled() {
            self.wait(cx);
        }
    }

    #[inline]
    fn step_aside(&mut self) {
        self.feed.tell(St::step_aside);
    }

    fn has_answer(&self) -> bool {
        self.delivery.has_output() || self.is_over()
    }

    #[inline]
    fn set_driver(&mut self, task: Option<TaskId>) {
        self.driver = task;
    }
}
