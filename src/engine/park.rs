//! How a poll ends: the window steps aside, sleeps or yields. The work that it has done decides the last.

use std::task::{Context, Waker};

use super::source::{JobSource, Phase, Progress};
use super::{Engine, View};

impl<St, Fut, Out, Id, V> Engine<St, Fut, Out, Id, V>
where
    St: JobSource<Job = Fut>,
    Fut: Future<Output = Out>,
    V: View<Fut, Out, Id>,
{
    /// Ends a poll of this stage and those before it. `Stirred` if stepping aside gave up a wake.
    #[inline(always)]
    pub(super) fn leave(&mut self, cx: &mut Context<'_>, keeps_place: bool) -> Progress {
        let stood = !keeps_place && self.source.tell(St::step_aside) == Some(true);
        let earlier = self.source.poll_upstream(cx, Phase::StepAside { keeps_place });
        if stood { Progress::Changed } else { earlier }
    }

    /// Makes sure that the task is woken when there is more to do.
    #[inline(always)]
    pub(super) fn wait(&mut self, cx: &mut Context<'_>, task: &Waker) {
        self.budget.yielded(self.progress());
        if !self.sleep(cx, task) {
            self.wake_soon(task);
        }
    }

    #[inline(never)]
    fn wake_soon(&mut self, task: &Waker) {
        self.budget.wake_soon(task, self.controls.task(task), self.work_done());
    }

    /// Has the next wake passed on to `task`. Returns false if there is more to do already.
    #[inline(always)]
    pub(super) fn sleep(&mut self, cx: &mut Context<'_>, task: &Waker) -> bool {
        self.source.tell(St::yielded);
        self.source.poll_upstream(cx, Phase::Park) < Progress::Incomplete
            && self.budget.is_complete()
            && match &mut self.recorder {
                None => self.wakes.sleep(task),
                Some(recorder) => recorder.sleep(&mut self.wakes, task),
            }
    }

    /// The starts, polls and handovers of this stage and those before it.
    #[inline(always)]
    pub(super) fn work_done(&self) -> u64 {
        self.counters.started + self.budget.polls() + self.delivery.handed + self.earlier_work()
    }

    #[inline(always)]
    pub(super) fn earlier_work(&self) -> u64 {
        self.source.ask(St::earlier_work).unwrap_or(0)
    }

    #[inline(always)]
    pub(super) fn progress(&self) -> u64 {
        self.progress_with(self.earlier_work())
    }

    /// A job that is ready at once is two units of work, and one handover.
    #[inline(always)]
    pub(super) fn progress_with(&self, earlier_work: u64) -> u64 {
        self.delivery.handed + earlier_work / 2
    }
}
