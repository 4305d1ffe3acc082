//! Whether each pull, start and call of a closure was allowed when it came.

use std::task::Poll;

use super::line::Party;
use super::{Checker, Watched};
use crate::scheduler::case::Item;
use crate::scheduler::coverage::Situation;
use crate::scheduler::event::{Measure, Work};

impl Checker<'_> {
    pub(super) fn work(&mut self, window: usize, work: &Work) {
        if let Work::Measured(id, _) | Work::Made { id, .. } | Work::Asked { id, .. } = *work {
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
                let may_go = seen.is_gone
                    || batch.source_ended
                    || batch.end.is_some() && !batch.spec.extras.resumable;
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
                if matches!(what, Measure::Memory | Measure::Weight(_)) && batch.spec.has_batches()
                {
                    let position = batch.position(id).unwrap();
                    batch.entries[position].weighed = Some(batch.entries[position].item);
                }
                if what == Measure::Key && batch.spec.extras.limits_each_key {
                    self.keyed(window, id);
                }
            }
            Work::KeyLimited { key, limit } => self.key_limited(window, key, limit),
            #[cfg(feature = "tokio")]
            Work::Tried { id, tries, delay } => self.tried(window, id, tries, delay),
            Work::Asked { id, is_stale } => self.asked(window, id, is_stale),
            Work::Merged { open, arrival, absorbs } => {
                self.merged(window, [open, arrival], absorbs)
            }
            Work::Settled { id, limit, weight } => self.settled(window, id, limit, weight),
            Work::Made { id, digest, ref in_use } => {
                self.made(window, id, digest);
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
        self.look_at_lingering(window, false);
        let batch = &self.windows[window].batch;
        let is_full =
            !self.for_some_guess(window, &self.rivals_in_turn(window), || batch.may_pull());
        let is_eager = batch.reads == batch.lookahead()
            && !batch.has_waited
            && batch.spec.all_shares().next().is_none();
        let is_eager = is_eager && batch.has_read_enough() && batch.candidate().is_some();
        if batch.has_read_enough() {
            self.note_try(window);
        }
        self.note(Situation::FullStageSawAdapterEnd, is_adapter_done && is_full);
        let Watched { batch, seen } = &mut self.windows[window];
        (seen.source_waits, seen.has_stopped_reading) = (pulled.is_pending(), false);
        match seen.unconfirmed.take() {
            Some(_) if pulled == Poll::Ready(None) => seen.is_spared = true,
            Some(end) => batch.trigger(end),
            None if is_adapter_done => {}
            None => {
                assert!(!is_full, "a pull needs room, lookahead, and no closed item that is next");
                assert!(!is_eager, "an item that can start absorbs no more than the lookahead");
                assert!(!batch.has_due(), "an item that is due arrives before a pull");
                assert!(seen.released.is_empty(), "woken jobs are polled before a pull");
            }
        }
        match pulled {
            Poll::Pending => {}
            Poll::Ready(None) => batch.source_ended = true,
            Poll::Ready(Some(entry @ (Ok(item) | Err(item)))) => {
                seen.pulled += 1;
                batch.reads += usize::from(entry.is_err() || !batch.spec.has_batches());
                if entry.is_ok() {
                    return batch.arrive(item, false);
                }
                let is_crowded = !batch.has_room() && batch.merges();
                batch.fail_at_once(item, !is_crowded);
                self.note(Situation::SourceFailed, true);
                self.note(Situation::SourceFailedWithoutRoom, is_crowded);
            }
        }
    }

    fn made(&mut self, window: usize, id: usize, digest: u32) {
        let position = self.admitted(window, id);
        self.note_start(window, position);
        let Watched { batch, seen } = &mut self.windows[window];
        assert_eq!(
            digest, batch.entries[position].item.contents.digest,
            "an item has each value that went into it, once and in order"
        );
        batch.start(position);
        batch.begin_gap(position);
        seen.alive.insert(id);
        seen.unpolled = Some(id);
    }

    /// The window tries to start the item.
    pub(super) fn comes_up(&mut self, window: usize, id: usize) -> usize {
        self.look_at_lingering(window, false);
        self.look_for_end_of_stages(window, id);
        let batch = &self.windows[window].batch;
        let position = batch.position(id).expect("only an item that has a position starts");
        let is_next = self.for_some_guess(window, &self.rivals_in_turn(window), || {
            batch.next() == Some(position)
        });
        assert!(is_next, "only the item that is next starts, and {id} is not");
        assert!(!batch.has_due(), "an item that is due arrives before a start");
        position
    }

    /// The item has passed every limit, and taken its weights.
    pub(super) fn admitted(&mut self, window: usize, id: usize) -> usize {
        let position = self.comes_up(window, id);
        let Watched { batch, seen } = &mut self.windows[window];
        batch.entries[position].weighed = None;
        let is_fresh = seen.is_fresh.take() == Some(id) || !batch.spec.extras.skips;
        assert!(is_fresh, "skip_when has said no in the turn of every start");
        let batch = &self.windows[window].batch;
        assert!(batch.candidate().is_some(), "a start needs room and memory");
        let has_unread = (batch.spec.extras.prioritized || batch.is_open(position))
            && self.could_pull(window)
            && !batch.has_read_enough()
            && !self.is_after_spent(window);
        assert!(
            !has_unread,
            "all that is ready is read before a choice by priority, or an open item's start"
        );
        for stage in self.stages(window) {
            let Watched { batch, seen } = &self.windows[stage];
            assert!(seen.released.is_empty(), "woken jobs are polled before a start");
            assert!(stage >= window || !batch.is_broken(), "nothing starts after a breakdown");
        }
        let (party, needs) = (Party::Window(window), batch.needs(position));
        self.clear_stale_places(window, &needs);
        let is_greedy = self.must_give_way(window, &needs);
        assert!(!is_greedy, "the windows that wait for a rate take turns with it");
        let Watched { batch, seen } = &mut self.windows[window];
        // A key that reaches a common line may take over the seniority of another.
        let key =
            if batch.spec.key_shares.is_empty() { 0 } else { batch.entries[position].item.key };
        let inherits = !batch.spec.key_shares.is_empty() && !batch.spec.shares.is_empty();
        self.lines.bound_seniority(party, if inherits { 0 } else { seen.served[key] });
        batch.entries[position].ticket = self.lines.take(party, self.task, &needs);
        seen.served[key] = self.lines.begin_arrivals();
        (seen.has_started, seen.may_have_waited, seen.has_stopped_reading) = (true, false, false);
        self.items_move(window);
        position
    }
}
