//! What must hold between steps: the counts are true, and whatever could move has a wake pending.

use futures_inflight::{End, Interrupted, Report};

use super::batch::State;
use super::line::Party;
use super::{Checker, Watched};
use crate::scheduler::case::Feed;
use crate::scheduler::coverage::Situation;
use crate::scheduler::event::{Mode, Task};

impl Checker<'_> {
    pub(super) fn rest(&mut self, woken: &[Task], in_use: &[usize]) {
        assert_eq!(in_use, self.lines.in_use, "in_use is the weight of the jobs and the permits");
        for window in 0..self.windows.len() {
            self.check_drops(window);
            self.check_wakes(window, woken);
            let Watched { batch, seen } = &self.windows[window];
            let is_trying = seen.mode == Some(Mode::TryDrive) && seen.driver.is_some();
            self.note(Situation::ReaderFoundFailure, is_trying && batch.untaken_error().is_some());
        }
        for guest in self.lines.called_guests() {
            assert!(woken.contains(&Task::Guest(guest)), "an acquire that can be served is woken");
        }
    }

    fn check_drops(&self, window: usize) {
        let Watched { batch, seen } = &self.windows[window];
        let running = if seen.is_gone { 0 } else { batch.count(State::Running) };
        assert_eq!(seen.alive.len(), running, "a job that is over is dropped at once");
        let is_stopped = seen.is_gone || batch.end.is_some_and(|end| end != End::Exhausted);
        assert!(seen.source_dropped || !is_stopped, "a trigger drops the source");
    }

    fn check_wakes(&mut self, window: usize, woken: &[Task]) {
        let Watched { batch, seen } = &self.windows[window];
        let is_read_soon = self.is_turned_soon(self.shared.case.downstream(window), woken);
        let reader = self.reader(window);
        let is_relayed = seen.mode.is_none() && is_read_soon;
        // A `Driven` may be left unread at any time, so a `Drive` cannot rely on its reader.
        let turner = if seen.mode.is_some() { seen.driver } else { reader };
        if let Some(task) = turner.filter(|task| !woken.contains(task) && !is_relayed) {
            let reason = self.reason_to_turn(window);
            assert_eq!(reason, None, "{task:?} sleeps, though window {window} could move");
            let must_fail = seen.mode == Some(Mode::TryDrive) && batch.untaken_error().is_some();
            assert!(!must_fail, "{task:?} sleeps, though its try_drive has failed");
        }
        if let Some(task) = reader.filter(|_| self.has_answer(window)) {
            assert!(
                woken.contains(&task) || is_read_soon,
                "{task:?} sleeps, though window {window} has an answer"
            );
            let is_apart = seen.driver.is_some_and(|driver| driver != task);
            self.note(Situation::ReaderWokenApart, is_apart);
        }
    }

    /// The task that waits for an item. Through a later window, it waits only while that is polled.
    fn reader(&self, window: usize) -> Option<Task> {
        let is_left_alone = self.shared.case.downstream(window).is_some_and(|next| {
            let seen = &self.windows[next].seen;
            seen.source_waits
                && !seen.source_dropped
                && seen.driver.is_none()
                && self.reader(next).is_none()
        });
        self.windows[window].seen.reader.filter(|_| !is_left_alone)
    }

    /// Whether a task is woken that turns this window, or one that reads from it. The source of a
    /// driven window may wake its `Drive` alone, or its reader once that `Drive` has finished.
    fn is_turned_soon(&self, window: Option<usize>, woken: &[Task]) -> bool {
        window.is_some_and(|window| {
            let seen = &self.windows[window].seen;
            let turner = if seen.mode.is_some() { seen.driver } else { seen.reader };
            turner.is_some_and(|task| woken.contains(&task))
                || self.is_turned_soon(self.shared.case.downstream(window), woken)
        })
    }

    fn reason_to_turn(&self, window: usize) -> Option<&'static str> {
        let Watched { batch, seen } = &self.windows[window];
        if !seen.released.is_empty() || !seen.yielded.is_empty() {
            Some("a job was woken")
        } else if batch.is_live() && self.pending_trigger(window).is_some() {
            Some("a trigger has come")
        } else if self.could_pull(window) || batch.may_pull() && self.upstream_has_answer(window) {
            Some("the source has something")
        } else if let Some(is_called) = self.lines.is_called(Party::Window(window)) {
            is_called.then_some("its place in the lines has changed")
        } else {
            batch.candidate().map(|_| "an item can start, or should stand in line")
        }
    }

    pub(super) fn could_pull(&self, window: usize) -> bool {
        let Watched { batch, seen } = &self.windows[window];
        !seen.source_waits && batch.may_pull()
    }

    pub(super) fn could_start(&self, window: usize) -> bool {
        let batch = &self.windows[window].batch;
        let is_served =
            |next| self.lines.refusal(Party::Window(window), &batch.needs(next)).is_none();
        batch.candidate().is_some_and(is_served)
    }

    fn upstream_has_answer(&self, window: usize) -> bool {
        matches!(self.windows[window].batch.spec.feed, Feed::Upstream(it) if self.has_answer(it))
    }

    fn has_answer(&self, window: usize) -> bool {
        let batch = &self.windows[window].batch;
        !batch.deliverable.is_empty() || !batch.is_live()
    }

    pub(super) fn inspect(&mut self, window: usize, report: Report, hint: (usize, Option<usize>)) {
        let Watched { batch, seen } = &mut self.windows[window];
        let [waiting, running, finished, cancelled] =
            [State::Waiting, State::Running, State::Finished, State::Cancelled]
                .map(|state| batch.count(state));
        assert_eq!(report.waiting, waiting + batch.delayed.len(), "the report counts who waits");
        assert_eq!(
            [report.started, report.running as u64, report.finished, report.cancelled],
            [running + finished + cancelled, running, finished, cancelled].map(|it| it as u64),
            "the report counts the started, running, finished and cancelled jobs"
        );
        assert_eq!(
            (report.peak_running, report.peak_outstanding),
            (batch.peak_running, batch.peak_outstanding),
            "the report gives the peaks"
        );
        assert_eq!(report.end, batch.end, "the report names the end when it comes");

        seen.promised = seen.promised.max(seen.handed_over + hint.0);
        if let Some(most) = hint.1 {
            assert!(batch.end.is_some(), "size_hint has no upper bound while a push could start");
            let to_come = if batch.is_live() { 1 } else { 0 } + batch.deliverable.len();
            assert!(most >= to_come, "size_hint allows for what is still to come");
        }
        let (end, skipped) = (batch.end, batch.skipped_an_outcome);
        self.reached.extend(end.map(situation));
        self.note(Situation::OutcomeSkipped, skipped);
    }
}

fn situation(end: End) -> Situation {
    match end {
        End::Exhausted => Situation::Exhausted,
        End::Failed => Situation::Failed,
        End::Stopped => Situation::Stopped,
        End::Drained => Situation::Drained,
        End::Interrupted(Interrupted::Cancelled) => Situation::Cancelled,
        End::Interrupted(Interrupted::Deadline) => Situation::Deadline,
        _ => panic!("the model knows no {end:?}"),
    }
}
