//! Whether each pull, start, poll and drop was allowed when it came.

use std::task::Poll;

use super::batch::State;
use super::line::Party;
use super::{Checker, Watched};
use crate::scheduler::case::{Item, Pace};
use crate::scheduler::coverage::Situation;
use crate::scheduler::event::{Measure, Work};

impl Checker<'_> {
    pub(super) fn work(&mut self, window: usize, work: &Work) {
        if let Work::Measured(id, _) | Work::Made { id, .. } = *work {
            self.mentioned(window, id);
        }
        if matches!(work, Work::Pulled(_) | Work::Made { .. } | Work::Polled { .. }) {
            let seen = &mut self.windows[window].seen;
            assert!(seen.turn.is_some(), "nothing happens unless the window is polled");
            let polled = if let Work::Polled { id, .. } = *work { Some(id) } else { None };
            let made = seen.unpolled.take();
            assert!(made.is_none() || made == polled, "a job is polled as soon as it is made");
            assert_eq!(seen.unjudged, None, "the retry rule sees each output");
            assert_eq!(seen.unlimited, None, "a key that turns up is asked for its limit");
            self.stages(window).for_each(|stage| self.windows[stage].seen.effort += 1);
        }
        let Watched { batch, seen } = &mut self.windows[window];
        match *work {
            Work::Pulled(pulled) => self.pulled(window, pulled),
            Work::SourceDropped => {
                let may_go = seen.is_gone || !batch.is_source_open();
                assert!(may_go, "the source is kept until the batch is stopped");
                seen.source_dropped = true;
            }
            Work::Staged(next) => self.staged(window, next),
            Work::StagedDropped => self.drop_stages_before(window),
            Work::Judged(error) => self.judged(window, error),
            Work::Panics(site) => self.panics(window, site),
            Work::Measured(id, what) => {
                assert!(seen.measured.insert((id, what)), "a closure sees an item at most once");
                let is_waiting = batch.waiting().any(|waiting| waiting == id);
                assert!(is_waiting, "only an item that waits has a key and a weight");
                if what == Measure::Key && batch.spec.extras.limits_each_key {
                    self.keyed(window, id);
                }
            }
            Work::KeyLimited { key, limit } => self.key_limited(window, key, limit),
            #[cfg(feature = "tokio")]
            Work::Tried { id, tries, delay } => self.tried(window, id, tries, delay),
            Work::Made { id, ref in_use } => {
                self.made(window, id);
                assert_eq!(
                    *in_use,
                    self.lines.in_use(),
                    "a job starts with all of its weight taken"
                );
            }
            Work::Polled { id, ready } => self.polled(window, id, ready),
            Work::Dropped(id) => self.dropped(window, id),
        }
    }

    pub(super) fn pulled(&mut self, window: usize, pulled: Poll<Option<Result<Item, Item>>>) {
        let is_adapter_done = self.is_adapter_done(window);
        if pulled.is_ready() {
            self.items_move(window);
        }
        let is_full = !self.windows[window].batch.may_pull();
        self.note(Situation::FullStageSawAdapterEnd, is_adapter_done && is_full);
        let Watched { batch, seen } = &mut self.windows[window];
        seen.source_waits = pulled.is_pending();
        match seen.unconfirmed.take() {
            Some(_) if pulled == Poll::Ready(None) => seen.is_spared = true,
            Some(end) => batch.trigger(end),
            None if is_adapter_done => {}
            None => {
                assert!(batch.may_pull(), "a pull needs room, lookahead, and no item that is next");
                assert!(seen.released.is_empty(), "woken jobs are polled before a pull");
            }
        }
        match pulled {
            Poll::Pending => {}
            Poll::Ready(None) => batch.source_ended = true,
            Poll::Ready(Some(entry @ (Ok(item) | Err(item)))) => {
                seen.pulled += 1;
                batch.arrive(item, false);
                if entry.is_err() {
                    batch.start(batch.entries.len() - 1);
                    batch.finish(batch.entries.len() - 1);
                    self.note(Situation::SourceFailed, true);
                }
            }
        }
    }

    fn made(&mut self, window: usize, id: usize) {
        let position = self.admitted(window, id);
        self.note_start(window, position);
        let Watched { batch, seen } = &mut self.windows[window];
        batch.start(position);
        batch.begin_gap(position);
        seen.alive.insert(id);
        seen.unpolled = Some(id);
    }

    /// The item has passed every limit, and taken its weights.
    pub(super) fn admitted(&mut self, window: usize, id: usize) -> usize {
        let batch = &self.windows[window].batch;
        let id_of = |position: usize| batch.entries[position].item.id;
        assert_eq!(Some(id), batch.next().map(id_of), "only the item that is next starts");
        let position = batch.candidate().expect("a start needs room and memory");
        let has_unread = batch.spec.extras.prioritized
            && self.could_pull(window)
            && !self.is_after_spent(window);
        assert!(!has_unread, "a window with priorities reads all that is ready before it chooses");
        for stage in self.stages(window) {
            let Watched { batch, seen } = &self.windows[stage];
            assert!(seen.released.is_empty(), "woken jobs are polled before a start");
            assert!(stage >= window || !batch.is_broken(), "nothing starts after a breakdown");
        }
        let (party, needs) = (Party::Window(window), batch.needs(position));
        self.clear_stale_places(window, &needs);
        let is_greedy = self.must_give_way(window, &needs);
        assert!(!is_greedy, "the windows that wait for a rate take turns with it");
        self.lines.take(party, &needs);
        self.windows[window].seen.has_started = true;
        self.items_move(window);
        position
    }

    fn polled(&mut self, window: usize, id: usize, ready: bool) {
        let Watched { batch, seen } = &mut self.windows[window];
        let position = batch.position(id).unwrap();
        let entry = &batch.entries[position];
        assert_eq!(entry.state, State::Running, "a finished or cancelled job is not polled");
        seen.released.remove(&id);
        seen.yielded.remove(&id);
        if ready && batch.spec.extras.retries {
            seen.unjudged = Some(id);
        } else if ready {
            batch.finish(position);
        } else if entry.item.pace == Pace::YieldsOnce {
            seen.yielded.insert(id);
        }
    }

    #[cfg(feature = "tokio")]
    fn tried(&mut self, window: usize, id: usize, tries: u32, delay: Option<u64>) {
        let Watched { batch, seen } = &mut self.windows[window];
        assert_eq!(seen.unjudged.take(), Some(id), "the retry rule sees only the outputs of jobs");
        let position = batch.position(id).unwrap();
        assert_eq!(tries, batch.entries[position].tries, "the retry rule is told the tries so far");
        let Some(delay) = delay else { return batch.finish(position) };
        batch.retry(position, delay);
        seen.measured.retain(|it| it.0 != id || matches!(it.1, Measure::Key | Measure::Priority));
        let stays = position >= batch.barrier;
        self.note(Situation::RetryLeftWaiting, stays);
        self.note(Situation::BackedOffForEver, delay == crate::scheduler::extras::NEVER);
    }

    fn dropped(&mut self, window: usize, id: usize) {
        let Watched { batch, seen } = &mut self.windows[window];
        let position = batch.position(id).unwrap();
        let is_over = batch.entries[position].state != State::Running || seen.unjudged == Some(id);
        assert!(is_over || seen.is_gone, "only a trigger cancels a job");
        assert!(seen.alive.remove(&id), "a job is dropped once");
        seen.released.remove(&id);
        seen.yielded.remove(&id);
        self.lines.give_back(&batch.needs(position));
    }
}
