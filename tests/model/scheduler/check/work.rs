//! Whether each pull, start, poll and drop was allowed when it came.

use std::task::Poll;

use futures_inflight::End;

use super::batch::State;
use super::line::Party;
use super::{Checker, Watched};
use crate::scheduler::case::{Feed, Item, Pace};
use crate::scheduler::coverage::Situation;
use crate::scheduler::event::{Mode, Work};

impl Checker<'_> {
    pub(super) fn work(&mut self, window: usize, work: &Work) {
        let Watched { batch, seen } = &mut self.windows[window];
        if matches!(work, Work::Pulled(_) | Work::Made { .. } | Work::Polled { .. }) {
            assert!(seen.turn.is_some(), "nothing happens unless the window is polled");
            let polled = if let Work::Polled { id, .. } = *work { Some(id) } else { None };
            let made = seen.unpolled.take();
            assert!(made.is_none() || made == polled, "a job is polled as soon as it is made");
            seen.effort += 1;
        }
        match *work {
            Work::Pulled(pulled) => self.pulled(window, pulled),
            Work::SourceDropped => {
                let may_go = seen.is_gone || !batch.is_source_open();
                assert!(may_go, "the source is kept until the batch is stopped");
                seen.source_dropped = true;
            }
            Work::Measured(id, what) => {
                assert!(seen.measured.insert((id, what)), "a closure sees an item at most once");
                let is_waiting = batch.waiting().any(|waiting| waiting == id);
                assert!(is_waiting, "only an item that waits has a key and a weight");
            }
            Work::Made { id, ref in_use } => {
                self.made(window, id);
                assert_eq!(*in_use, self.lines.in_use, "a job starts with all of its weight taken");
            }
            Work::Polled { id, ready } => self.polled(window, id, ready),
            Work::Dropped(id) => self.dropped(window, id),
        }
    }

    fn pulled(&mut self, window: usize, pulled: Poll<Option<Result<Item, Item>>>) {
        let Watched { batch, seen } = &mut self.windows[window];
        seen.source_waits = pulled.is_pending();
        match seen.unconfirmed.take() {
            Some(_) if pulled == Poll::Ready(None) => seen.is_spared = true,
            Some(end) => batch.trigger(end),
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
        let Watched { batch, seen } = &self.windows[window];
        let id_of = |position: usize| batch.entries[position].item.id;
        assert_eq!(Some(id), batch.next().map(id_of), "only the item that is next starts");
        let position = batch.candidate().expect("a start needs room and memory");
        assert!(seen.released.is_empty(), "woken jobs are polled before a start");
        self.note_start(window, position);
        let Watched { batch, seen } = &mut self.windows[window];
        self.lines.take(Party::Window(window), &batch.needs(position));
        batch.start(position);
        seen.alive.insert(id);
        seen.unpolled = Some(id);
    }

    fn polled(&mut self, window: usize, id: usize, ready: bool) {
        let Watched { batch, seen } = &mut self.windows[window];
        let position = batch.position(id).unwrap();
        let entry = &batch.entries[position];
        assert_eq!(entry.state, State::Running, "a finished or cancelled job is not polled");
        seen.released.remove(&id);
        seen.yielded.remove(&id);
        if ready {
            batch.finish(position);
        } else if entry.item.pace == Pace::YieldsOnce {
            seen.yielded.insert(id);
        }
    }

    fn dropped(&mut self, window: usize, id: usize) {
        let Watched { batch, seen } = &mut self.windows[window];
        let position = batch.position(id).unwrap();
        let is_over = batch.entries[position].state != State::Running;
        assert!(is_over || seen.is_gone, "only a trigger cancels a job");
        assert!(seen.alive.remove(&id), "a job is dropped once");
        seen.released.remove(&id);
        seen.yielded.remove(&id);
        self.lines.give_back(&batch.needs(position));
    }

    fn note_start(&mut self, window: usize, position: usize) {
        use Situation::*;
        let Watched { batch, seen } = &self.windows[window];
        let (fits, is_alone) = (batch.fits_in_memory(position), batch.outstanding() == 0);
        let kept = batch
            .entries
            .iter()
            .skip(batch.oldest)
            .filter(|it| it.state == State::Finished || it.state == State::Running);
        let undropped: u128 =
            kept.chain([&batch.entries[position]]).map(|it| it.item.memory as u128).sum();
        let needs_dropped = batch.spec.memory.is_some_and(|max| undropped > max as u128);
        let unasked = seen.turn == Some(false);
        let shares_upstream = |upstream: usize| {
            let theirs = &self.windows[upstream].batch.spec.shares;
            theirs.iter().any(|share| batch.spec.shares.iter().any(|it| it.limit == share.limit))
        };
        let situations = [
            (KeyPassed, batch.entries[..position].iter().any(|it| it.state == State::Waiting)),
            (OldestPassedBacklog, !batch.has_room()),
            (OldestPassedMemory, !fits && !is_alone),
            (HeavierThanMemory, !fits && is_alone),
            (GapFilledAfterDrain, batch.end == Some(End::Drained)),
            (GapFilledAfterStop, batch.end == Some(End::Stopped)),
            (
                TookDroppedMemory,
                batch.end == Some(End::Stopped) && fits && needs_dropped && position > batch.oldest,
            ),
            (DelayedItemStarted, batch.entries[position].was_delayed),
            (StartedAlongside, unasked && seen.mode == Some(Mode::Alongside)),
            (StartedByDrive, unasked && seen.mode != Some(Mode::Alongside)),
            (
                ChainUnderOneLimit,
                matches!(batch.spec.feed, Feed::Upstream(it) if shares_upstream(it)),
            ),
        ];
        situations.into_iter().for_each(|(situation, is_reached)| self.note(situation, is_reached));
    }
}
