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
use crate::monitor::{AfterPoll, Bottleneck, Cause, Origin, Shared, Snapshot};

pub(super) struct Recorder {
    shared: Arc<Shared>,
    /// Tells the monitors of a wake, and then the task.
    waker: Waker,
    /// `None` before the first poll.
    origin: Option<Origin>,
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

#[derive(Clone, Copy)]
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
            let now = *self.polled_at.insert(Instant::now());
            match self.origin {
                Some(origin) => self.shared.begin_poll(origin.nanos_to(now)),
                None => self.origin = Some(self.shared.begin_first_poll(now)),
            }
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

    #[inline]
    fn oldest(&mut self, mut is_running: impl FnMut(usize) -> bool) -> Option<Started> {
        loop {
            let job = *self.jobs.front()?;
            if self.latest[job.slot] == job.number && is_running(job.slot) {
                return Some(job);
            }
            self.jobs.pop_front();
        }
    }

    fn publish(&mut self, counts: &Snapshot, cause: Option<Cause>, poll: PollIs) {
        let after = match (self.sleeper.take(), poll) {
            (_, PollIs::TheLast) => Some(AfterPoll::Over),
            (Some(task), _) => Some(AfterPoll::Asleep(task)),
            (None, PollIs::Over) => Some(AfterPoll::Unattended),
            (None, PollIs::GoingOn) => None,
        };
        if after.is_some() {
            self.polled_at = None;
        }
        self.shared.update(counts, cause, after);
    }
}

#[derive(Clone, Copy)]
enum PollIs {
    /// Another mode follows at once.
    GoingOn,
    Over,
    /// The window has given `None`.
    TheLast,
}

impl Drop for Recorder {
    fn drop(&mut self) {
        self.shared.window_is_gone();
    }
}

impl<St, Fut, Out, Id, V> Engine<St, Fut, Out, Id, V> {
    /// The state that this window's monitors share. Jobs that run already count as starting now.
    pub(crate) fn monitor_state(&mut self) -> Arc<Shared> {
        if let Some(recorder) = &*self.recorder {
            return Arc::clone(&recorder.shared);
        }
        let shared = Arc::new(Shared::new(self.is_terminated()));
        let recorder = self.recorder.insert(Box::new(Recorder {
            shared: Arc::clone(&shared),
            waker: Waker::from(Arc::clone(&shared)),
            origin: None,
            polled_at: None,
            sleeper: None,
            jobs: VecDeque::new(),
            latest: Vec::new(),
            entries: 0,
        }));
        let mut running = Vec::from_iter(
            (0..self.slots.peak()).filter_map(|slot| Some((self.slots.position(slot)?, slot))),
        );
        running.sort_unstable();
        running.into_iter().for_each(|(position, slot)| recorder.started(slot, position));
        self.controls.detour_every_poll();
        self.track_source_wakes();
        self.publish_counts();
        shared
    }

    /// For a change outside a poll.
    pub(crate) fn publish_counts(&mut self) {
        if self.recorder.is_some() {
            let (counts, _) = self.counts();
            self.recorder.iter().for_each(|recorder| recorder.shared.update(&counts, None, None));
        }
    }

    /// Also gives the oldest job.
    #[inline]
    fn counts(&mut self) -> (Snapshot, Option<Started>) {
        let is_running = |slot| self.slots.position(slot).is_some();
        let job = self.recorder.as_mut().and_then(|recorder| recorder.oldest(is_running));
        let oldest = job.map(|job| (job.position, job.at));
        (Snapshot { report: self.report(), held: self.delivery.outputs(), oldest }, job)
    }
}

impl<St: SourceHooks, Fut, Out, Id, V> Engine<St, Fut, Out, Id, V> {
    /// After each poll in a mode.
    #[inline(never)]
    pub(super) fn publish(&mut self, mode: PollMode) {
        let (counts, oldest) = self.counts();
        let is_kept_turning = mode != PollMode::Next || self.controls.driver.is_some();
        // Between `PollWoken` and `Fill`, the source has not been asked what it makes of the news.
        let has_asked =
            !matches!(mode, PollMode::Phase(Phase::PollWoken { .. } | Phase::StepAside { .. }));
        let cause = has_asked.then(|| self.cause(is_kept_turning, oldest));
        let poll = match mode {
            _ if self.is_terminated() => PollIs::TheLast,
            _ if self.budget.has_panicked() => PollIs::Over,
            PollMode::Turn | PollMode::Phase(Phase::PollWoken { .. } | Phase::Fill) => {
                PollIs::GoingOn
            }
            _ => PollIs::Over,
        };
        if let Some(recorder) = &mut *self.recorder {
            recorder.publish(&counts, cause, poll);
        }
    }

    /// Why the last fill stopped. The engine knows of its own room, and the rest is for the source to
    /// say. Outputs are the consumer's fault only if it lets the window turn without taking them.
    #[inline]
    fn cause(&mut self, is_kept_turning: bool, oldest: Option<Started>) -> Cause {
        let is_ordered = self.delivery.order == Order::Source;
        let has_outputs = self.delivery.has_output()
            || self.delivery.handed - self.delivery.skipped > self.counters.received();
        let (mut cause, is_due_to_outputs): (Cause, _) = if !self.source.is_live() {
            (Bottleneck::LastJobs.into(), self.counters.running() == 0)
        } else if !self.counters.has_free_slot() {
            (Bottleneck::Slots.into(), false)
        } else if !self.counters.has_room() {
            (if is_ordered { Bottleneck::Order } else { Bottleneck::Slots }.into(), has_outputs)
        } else {
            let slot = oldest.map(|job| job.slot);
            match self.source.tell(|source| source.obstacle(slot)) {
                Some(Cause { bottleneck: Bottleneck::Consumer, .. }) => {
                    (Bottleneck::Memory.into(), true)
                }
                Some(cause) => (cause, cause.bottleneck == Bottleneck::Order && has_outputs),
                None => (Bottleneck::Source.into(), false),
            }
        };
        if is_due_to_outputs && is_kept_turning {
            return Bottleneck::Consumer.into();
        }
        cause.is_oldest_job |= match cause.bottleneck {
            Bottleneck::LastJobs => true,
            Bottleneck::Slots => self.counters.limit() == 1,
            Bottleneck::Order | Bottleneck::Memory => {
                is_ordered && oldest.is_some_and(|job| job.position == self.delivery.handed)
            }
            _ => false,
        };
        cause
    }
}
