//! How a poll ends: the window steps aside, parks or yields. The work that it has done decides the last.

use std::pin::Pin;
use std::task::{Context, Waker};

use super::source::JobSource;
use super::stages::SteppedAside;
use super::{Engine, View};
use crate::coop;

impl<St, Fut, Out, Id, V> Engine<St, Fut, Out, Id, V>
where
    St: JobSource<Job = Fut>,
    Fut: Future<Output = Out>,
    V: View<Fut, Out, Id>,
{
    /// Ends a poll that does not return `Pending`, for this stage and those before it.
    #[inline]
    pub(super) fn step_aside(&mut self, cx: &mut Context<'_>, keeps_place: bool) -> SteppedAside {
        let is_monitored = self.recorder.is_some();
        let step_aside = |mut source: Pin<&mut St>| {
            let own = if !keeps_place && source.as_mut().leave_lines() {
                SteppedAside::LeftLine
            } else if source.has_shared_limits() {
                SteppedAside::Done
            } else {
                SteppedAside::Needless
            };
            own.max(source.step_aside(cx, keeps_place))
        };
        let of_source = self.source.tell(step_aside).unwrap_or(SteppedAside::Needless);
        if is_monitored { of_source.max(SteppedAside::Done) } else { of_source }
    }

    /// Ends a poll that returns `Pending`: makes sure that the task is woken when there is more to do.
    #[inline]
    pub(super) fn park_or_yield(&mut self, cx: &mut Context<'_>, task: &Waker) {
        self.budget.yielded(self.progress());
        if !self.park(cx, task) {
            self.wake_soon(task);
        }
    }

    #[inline(never)]
    fn wake_soon(&mut self, task: &Waker) {
        self.budget.wake_soon(task, self.controls.task(task), self.work_done());
    }

    /// Has the next wake passed on to `task`. Returns false if there is more to do already.
    #[inline]
    pub(super) fn park(&mut self, cx: &mut Context<'_>, task: &Waker) -> bool {
        if self.source.tell(St::yielded) == Some(true) && self.budget.is_complete() {
            coop::want_deferral();
            self.budget.cut_short();
        }
        if self.source.tell(|stages| stages.park(cx)) == Some(false) || !self.budget.is_complete() {
            return false;
        }
        if self.signals.is_some() && !self.wakes.has_woken() {
            self.set_deadline_timer();
        }
        match &mut *self.recorder {
            None => self.wakes.sleep(task),
            Some(recorder) => recorder.sleep(&mut self.wakes, task),
        }
    }

    /// The starts, polls and handovers of this stage and those before it.
    #[inline]
    pub(super) fn work_done(&self) -> u64 {
        self.counters.started + self.budget.polls() + self.delivery.handed + self.earlier_work()
    }

    #[inline]
    pub(super) fn earlier_work(&self) -> u64 {
        self.source.ask(St::work_done).unwrap_or(0)
    }

    #[inline]
    pub(super) fn progress(&self) -> u64 {
        self.progress_with(self.earlier_work())
    }

    /// A job that is ready at once is two units of work, and one handover.
    #[inline]
    pub(super) fn progress_with(&self, earlier_work: u64) -> u64 {
        self.delivery.handed + earlier_work / 2
    }
}
