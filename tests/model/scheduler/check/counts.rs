//! Whether a report and a `size_hint` are true.

use futures_inflight::{End, Interrupted, Report};

use super::batch::State;
use super::{Checker, Watched};
use crate::scheduler::coverage::Situation;

impl Checker<'_> {
    pub(super) fn check_counts(&self, window: usize, report: Report) {
        let Watched { batch, seen } = &self.windows[window];
        let [waiting, mut running, finished, mut cancelled] =
            [State::Waiting, State::Running, State::Finished, State::Cancelled]
                .map(|state| batch.count(state));
        if seen.is_gone {
            cancelled += std::mem::take(&mut running);
        } else {
            assert_eq!(
                report.waiting,
                waiting + batch.delayed.len(),
                "the report counts who waits"
            );
            assert_eq!(report.end, batch.end, "the report names the end when it comes");
        }
        let started = running + finished + cancelled + batch.retried;
        assert_eq!(
            [report.started, report.running as u64, report.finished, report.cancelled],
            [started, running, finished, cancelled].map(|it| it as u64),
            "the report counts the started, running, finished and cancelled jobs"
        );
        assert_eq!(report.retried, batch.retried as u64, "the report counts the repeated tries");
        let merged: usize = batch.entries.iter().map(|entry| entry.absorbed).sum();
        assert_eq!(
            [report.withdrawn, report.merged],
            [batch.withdrawn, merged].map(|it| it as u64),
            "the report counts what was withdrawn and merged"
        );
        assert_eq!(
            (report.peak_running, report.peak_outstanding),
            (batch.peak_running, batch.peak_outstanding),
            "the report gives the peaks"
        );
    }

    pub(super) fn inspect(&mut self, window: usize, report: Report, hint: (usize, Option<usize>)) {
        self.check_counts(window, report);
        self.stages(window).for_each(|stage| self.windows[stage].seen.is_made = true);
        let Watched { batch, seen } = &mut self.windows[window];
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
