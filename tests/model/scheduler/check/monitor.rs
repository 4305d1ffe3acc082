//! Whether a monitor shows the true counts, and times that add up.

use futures_inflight::Bottleneck;

use super::batch::State;
use super::{Checker, Watched};
use crate::scheduler::clocked::{CAUSES, Shown};
use crate::scheduler::coverage::Situation;
use crate::scheduler::event::Task;

#[derive(Default)]
pub struct Watch {
    /// The task that polled the window last, until that is run again.
    pub poller: Option<Task>,
    first_poll: Option<u64>,
    /// Whether the window has a new limit, which applies only from its next poll.
    pub is_stale: bool,
    /// When the window gave `None` or was dropped.
    closed: Option<u64>,
    /// When the monitor was last read, and what it named.
    last: Option<(u64, Option<Bottleneck>)>,
    times: [u64; CAUSES.len()],
}

impl Watch {
    pub fn polled(&mut self, task: Task, now: u64) {
        (self.poller, self.is_stale) = (Some(task), false);
        self.first_poll.get_or_insert(now);
    }

    pub fn keep_cause(&mut self) {
        self.is_stale = true;
    }

    pub fn close(&mut self, now: u64) {
        self.closed.get_or_insert(now);
    }
}

impl Checker<'_> {
    pub(super) fn shows(&mut self, window: usize, shown: &Shown) {
        self.check_counts(window, shown.report);
        self.check_jobs(window, shown);
        self.check_times(window, shown);
        let seen = &self.windows[window].seen;
        let is_open = seen.is_made && seen.watch.closed.is_none();
        assert_eq!(shown.bottleneck.is_some(), is_open, "only an open window has a bottleneck");
        self.note(Situation::ShownAfterDrop, seen.is_gone && shown.report.cancelled > 0);
        if let Some(cause) = shown.bottleneck {
            self.check_cause(window, cause);
        }
    }

    fn check_jobs(&self, window: usize, shown: &Shown) {
        let Watched { batch, seen } = &self.windows[window];
        let held = if seen.is_gone { 0 } else { batch.held() };
        assert_eq!(shown.held, held, "held counts the outputs that are not yet handed over");
        let running = batch.entries.iter().filter(|it| it.state == State::Running && !seen.is_gone);
        let oldest = running.map(|entry| self.now - entry.started_at).max();
        assert_eq!(shown.longest_running.map(|it| it.1), oldest, "the longest job has its age");
        if let Some((position, age)) = shown.longest_running {
            let entry = &batch.entries[position];
            let is_it = entry.state == State::Running && self.now - entry.started_at == age;
            assert!(is_it, "the longest job has its position");
        }
    }

    /// The clock moves only in a step of its own, so its time goes to the cause that was shown last.
    fn check_times(&mut self, window: usize, shown: &Shown) {
        let watch = &mut self.windows[window].seen.watch;
        let last = watch.last.replace((self.now, shown.bottleneck));
        if let (Some((then, Some(cause))), Some(_)) = (last, watch.first_poll) {
            watch.times[CAUSES.iter().position(|&it| it == cause).unwrap()] += self.now - then;
        }
        assert_eq!(shown.times, watch.times, "time goes to the bottleneck that is shown");
        let whole = watch.first_poll.map_or(0, |first| watch.closed.unwrap_or(self.now) - first);
        assert_eq!(shown.times.iter().sum::<u64>(), whole, "the times add up to the batch's");
    }
}
