//! What a monitored window tells its [`Shared`]: when it is polled, its counts, and why it waits.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::Waker;

use super::jobs::WakeQueue;
use super::phases::Phase;
use super::poll_mode::PollMode;
use super::source::SourceHooks;
use super::{Engine, Order};
use crate::clock::Instant;
use crate::monitor::{AfterPoll, Bottleneck, Shared, Snapshot};

pub(super) struct Recorder {
    shared: Arc<Shared>,
    /// Tells the monitors of a wake, and then the task.
    waker: Waker,
    /// When the poll under way began. It goes on through several modes.
    polled_at: Option<Instant>,
    /// The task that the window has gone to sleep on, in this mode.
    sleeper: Option<Waker>,
    /// In the order of their starts: every running job, and some that are over.
    jobs: VecDeque<Started>,
    /// For each slot, the number of the last entry that was made for it.
    latest: Vec<u64>,
    entries: u64,
}

struct Started {
    number: u64,
    slot: usize,
    position: u64,
    at: Instant,
}

impl Recorder {
    pub(super) fn begin(&mut self, mode: PollMode) {
        // Stepping aside is no poll, and can come without one.
        if self.polled_at.is_none() && !matches!(mode, PollMode::Phase(Phase::StepAside { .. })) {
            self.polled_at = Some(self.shared.begin_poll());
        }
    }

    pub(super) fn sleep(&mut self, wakes: &mut WakeQueue, task: &Waker) -> bool {
        self.sleeper = wakes.sleep(&self.waker).then(|| task.clone());
        self.sleeper.is_some()
    }

    /// A job that did not finish at its first poll.
    #[inline(never)]
    pub(super) fn started(&mut self, slot: usize, position: u64) {
        if slot >= self.latest.len() {
            self.latest.resize(slot + 1, 0);
        }
        self.entries += 1;
        self.latest[slot] = self.entries;
        // Behind a job that is stuck, the entries of those that are over would pile up.
        if self.jobs.len() >= 2 * self.latest.len() {
            self.jobs.retain(|job| self.latest[job.slot] == job.number);
        }
        let at = self.polled_at.unwrap_or_else(Instant::now);
        self.jobs.push_back(Started { number: self.entries, slot, position, at });
    }

    fn oldest(&mut self, mut is_running: impl FnMut(usize) -> bool) -> Option<(u64, Instant)> {
        loop {
            let job = self.jobs.front()?;
            if self.latest[job.slot] == job.number && is_running(job.slot) {
                return Some((job.position, job.at));
            }
            self.jobs.pop_front();
        }
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        self.shared.window_is_gone();
    }
}

impl<St, Fut, Out, Id, V> Engine<St, Fut, Out, Id, V> {
    /// The state that this window's monitors share. Jobs that run already count as starting now.
    pub(crate) fn monitor_state(&mut self) -> Arc<Shared> {
        if let Some(recorder) = &self.recorder {
            return Arc::clone(&recorder.shared);
        }
        let shared = Arc::new(Shared::new(self.is_terminated()));
        let recorder = self.recorder.insert(Box::new(Recorder {
            shared: Arc::clone(&shared),
            waker: Waker::from(Arc::clone(&shared)),
            polled_at: None,
            sleeper: None,
            jobs: VecDeque::new(),
            latest: Vec::new(),
            entries: 0,
        }));
        let mut running = Vec::from_iter(self.slots.running());
        running.sort_unstable();
        running.into_iter().for_each(|(position, slot)| recorder.started(slot, position));
        self.controls.detour_every_poll();
        self.track_source_wakes();
        self.publish_counts();
        shared
    }

    /// For a change outside a poll.
    pub(crate) fn publish_counts(&mut self) {
        if let Some((counts, recorder)) = self.counts() {
            recorder.shared.update(counts, None, None);
        }
    }

    #[inline]
    fn counts(&mut self) -> Option<(Snapshot, &mut Recorder)> {
        self.recorder.as_ref()?;
        let (report, held) = (self.report(), self.delivery.outputs());
        let recorder = self.recorder.as_deref_mut()?;
        let oldest = recorder.oldest(|slot| self.slots.position(slot).is_some());
        Some((Snapshot { report, held, oldest }, recorder))
    }
}

impl<St: SourceHooks, Fut, Out, Id, V> Engine<St, Fut, Out, Id, V> {
    /// After each poll in a mode.
    #[inline(never)]
    pub(super) fn publish(&mut self, mode: PollMode) {
        let is_kept_turning = mode != PollMode::Next || self.controls.driver.is_some();
        // Between `PollWoken` and `Fill`, the source has not been asked what it makes of the news.
        let has_asked =
            !matches!(mode, PollMode::Phase(Phase::PollWoken { .. } | Phase::StepAside { .. }));
        let cause = has_asked.then(|| self.cause(is_kept_turning));
        let goes_on = !self.budget.has_panicked()
            && matches!(
                mode,
                PollMode::Turn | PollMode::Phase(Phase::PollWoken { .. } | Phase::Fill)
            );
        let is_terminated = self.is_terminated();
        let Some((counts, recorder)) = self.counts() else { return };
        let after = match recorder.sleeper.take() {
            _ if is_terminated => Some(AfterPoll::Over),
            Some(task) => Some(AfterPoll::Asleep(task)),
            None => (!goes_on).then_some(AfterPoll::Unattended),
        };
        if after.is_some() {
            recorder.polled_at = None;
        }
        recorder.shared.update(counts, cause, after);
    }

    /// Why the last fill stopped. The engine knows of its own room, and the rest is the source's
    /// answer. Outputs are the consumer's fault only if it lets the window turn without taking them.
    fn cause(&self, is_kept_turning: bool) -> Bottleneck {
        let has_outputs = self.delivery.has_output()
            || self.delivery.handed - self.delivery.skipped > self.counters.received();
        let (cause, is_due_to_outputs) = if !self.source.is_live() {
            (Bottleneck::LastJobs, self.counters.running() == 0)
        } else if !self.counters.has_free_slot() {
            (Bottleneck::Slots, false)
        } else if !self.counters.has_room() {
            let is_ordered = self.delivery.order == Order::Source;
            (if is_ordered { Bottleneck::Order } else { Bottleneck::Slots }, has_outputs)
        } else {
            match self.source.ask(St::obstacle).unwrap_or(Bottleneck::Source) {
                Bottleneck::Consumer => (Bottleneck::Memory, true),
                cause => (cause, cause == Bottleneck::Order && has_outputs),
            }
        };
        if is_due_to_outputs && is_kept_turning { Bottleneck::Consumer } else { cause }
    }
}
