//! Whether each turn did all that it could, and gave the right answer.

use std::task::Poll;

use futures_inflight::{End, Interrupted};

use super::line::{Need, Party};
use super::{Checker, Watched};
use crate::scheduler::case::Feed;
use crate::scheduler::coverage::Situation;
use crate::scheduler::event::{Consumer, Got, Mode, Signal};

/// A turn is not cut short before this many polls.
const LEAST_PER_TURN: usize = 16;

impl Checker<'_> {
    pub(super) fn consumer(&mut self, window: usize, act: &Consumer) {
        let Watched { batch, seen } = &mut self.windows[window];
        let party = Party::Window(window);
        match *act {
            Consumer::Asks => self.begin_turn(window, true),
            Consumer::Gets(answer) => self.gets(window, answer),
            Consumer::Enters(mode) => {
                (seen.mode, seen.reader) = (Some(mode), None);
                (seen.has_body, seen.body_finished) = (true, false);
                seen.has_driven = mode != Mode::Alongside;
            }
            Consumer::Turns => {
                seen.driver = Some(self.task);
                self.begin_turn(window, false);
            }
            Consumer::BodyPolled { finishes } => self.body_polled(window, finishes),
            Consumer::BodyWaits => (seen.turn, seen.effort) = (Some(false), 0),
            Consumer::BodyDropped => seen.has_body = false,
            Consumer::Turned(answer) => self.turned(window, answer),
            Consumer::Abandons => {
                // A window cannot tell that an `alongside` is gone.
                seen.driver = None;
                if seen.mode.take() != Some(Mode::Alongside) {
                    self.note(Situation::DriveDroppedInLine, self.lines.stands(party));
                    self.lines.step_aside(party);
                }
            }
            Consumer::DropsDriven => (seen.has_driven, seen.reader) = (false, None),
            Consumer::Pushes(item) => {
                let situations = [
                    (Situation::PushedBehindDueItem, seen.fell_due_unseen),
                    (Situation::PushedAfterLastJob, batch.end.is_none() && !batch.is_live()),
                    (Situation::PushedAfterTrigger, batch.end.is_some()),
                ];
                batch.arrive(item, false);
                situations.into_iter().for_each(|(it, is_reached)| self.note(it, is_reached));
            }
            Consumer::PushesAt(item, due) => {
                batch.delay(item, due);
                batch.admit_due(self.now);
            }
            Consumer::SetsLimit(limit) => batch.limit = limit,
            Consumer::Sees { report, size_hint } => self.inspect(window, report, size_hint),
            Consumer::DropsWindow => {
                (seen.is_gone, seen.reader) = (true, None);
                let had_jobs = !seen.alive.is_empty();
                self.note(Situation::DroppedWithJobs, had_jobs);
                self.note(Situation::DroppedInLine, self.lines.stands(party));
                self.lines.leave(party);
            }
            Consumer::Keeps(ref ids) => {
                let waiting: Vec<_> = batch.waiting().collect();
                assert_eq!(*ids, waiting, "into_waiting gives every item that has no outcome");
                let delayed = batch.delayed.len();
                self.note(Situation::KeptDelayedItems, delayed > 1);
            }
        }
    }

    /// The trigger that a look at the signals and the clock would find, if the batch were live.
    pub(super) fn pending_trigger(&self, window: usize) -> Option<End> {
        let Watched { batch, seen } = &self.windows[window];
        if seen.signals.contains(&Signal::Cancel) {
            Some(End::Interrupted(Interrupted::Cancelled))
        } else if batch.spec.deadline.is_some_and(|deadline| self.now >= deadline) {
            Some(End::Interrupted(Interrupted::Deadline))
        } else {
            (seen.signals.contains(&Signal::Drain) && batch.end.is_none()).then_some(End::Drained)
        }
    }

    fn begin_turn(&mut self, window: usize, takes: bool) {
        let trigger = self.pending_trigger(window);
        let Watched { batch, seen } = &mut self.windows[window];
        (seen.turn, seen.effort, seen.fell_due_unseen) = (Some(takes), 0, false);
        if takes {
            batch.give_back();
        }
        let Some(end) = trigger else { return };
        let says_empty = matches!(batch.spec.feed, Feed::Script { len, counted: true, .. } if len == seen.pulled);
        if batch.has_work() || batch.is_source_open() && !says_empty {
            batch.trigger(end);
            let was_spared = seen.is_spared;
            self.note(Situation::SignalRemembered, was_spared);
        } else if batch.is_source_open() {
            seen.unconfirmed = trigger;
        } else {
            seen.is_spared = true;
        }
    }

    /// `may_yield` if the turn gave nothing, and so may have been no more than a yield.
    fn end_turn(&mut self, window: usize, may_yield: bool) {
        let could_move = self.could_pull(window) || self.could_start(window);
        let seen = &mut self.windows[window].seen;
        if seen.turn.take().is_none() {
            return;
        }
        assert_eq!(seen.unpolled, None, "a job is polled as soon as it is made");
        assert_eq!(seen.unconfirmed, None, "every turn looks at the signals and the clock");
        if seen.effort < LEAST_PER_TURN && !(may_yield && seen.effort == 0) {
            assert!(seen.released.is_empty(), "a turn polls the woken jobs");
            assert!(!could_move, "a turn fills the window");
        }
        match &self.lines_to_join(window)[..] {
            [] => self.lines.step_aside(Party::Window(window)),
            lines => self.lines.stand(Party::Window(window), lines),
        }
        self.note_obstacles(window);
    }

    /// Where a turn would leave the window now: in every line up to the first that refuses it.
    fn lines_to_join(&self, window: usize) -> Vec<Need> {
        let batch = &self.windows[window].batch;
        let mut needs = batch.candidate().map(|position| batch.needs(position)).unwrap_or_default();
        let refusal = self.lines.refusal(Party::Window(window), &needs);
        needs.truncate(refusal.map_or(0, |last| last + 1));
        needs
    }

    /// The window may be turned once more after the body. That shows only if the turn does some
    /// work. If it does none and yet could move the window to another line, the model has lost track.
    fn end_extra_turn(&mut self, window: usize) {
        let seen = &mut self.windows[window].seen;
        if seen.turn.take_if(|_| seen.effort == 0).is_none() {
            return self.end_turn(window, false);
        }
        let lines = self.lines_to_join(window);
        self.has_lost_track |= !lines.is_empty() && lines != self.lines.of(Party::Window(window));
    }

    fn gets(&mut self, window: usize, answer: Poll<Option<Got>>) {
        self.end_turn(window, answer.is_pending());
        let Watched { batch, seen } = &mut self.windows[window];
        seen.reader = answer.is_pending().then_some(self.task);
        let Poll::Ready(got) = answer else { return };
        let (expected, position) = batch.deliverable.pop_front().unzip();
        assert_eq!(got, expected, "items come in the promised order, and the end after them");
        batch.in_hand = position.flatten();
        if got.is_some() {
            seen.handed_over += 1;
        } else {
            assert!(!batch.is_live(), "the stream ends only when nothing runs or can start");
            assert!(seen.handed_over >= seen.promised, "it gives what any size_hint promised");
            batch.end.get_or_insert(End::Exhausted);
        }
        let (is_driven, has_driven) = (seen.mode.is_some(), seen.has_driven);
        let party = Party::Window(window);
        self.note(Situation::HandoverKeptPlace, is_driven && self.lines.stands(party));
        self.note(Situation::ReadAfterDrive, has_driven && !is_driven);
        if !is_driven {
            self.lines.step_aside(party);
        }
    }

    fn body_polled(&mut self, window: usize, finishes: bool) {
        let Watched { batch, seen } = &mut self.windows[window];
        seen.body_finished = finishes;
        if seen.mode == Some(Mode::TryDrive) {
            assert_eq!(batch.untaken_error(), None, "try_drive polls no body after a failure");
        }
        self.end_turn(window, false);
    }

    fn turned(&mut self, window: usize, answer: Poll<Result<(), Got>>) {
        self.end_extra_turn(window);
        let Watched { batch, seen } = &mut self.windows[window];
        let error = batch.untaken_error().filter(|_| seen.mode == Some(Mode::TryDrive));
        let expected = match error {
            Some(error) => Poll::Ready(Err(error)),
            None if seen.body_finished => Poll::Ready(Ok(())),
            None => Poll::Pending,
        };
        assert_eq!(
            answer, expected,
            "the body's output is returned, unless try_drive has an error"
        );
        if answer.is_ready() {
            (seen.mode, seen.driver) = (None, None);
            self.lines.step_aside(Party::Window(window));
        }
        if error.is_some() {
            assert!(!seen.has_body, "try_drive drops its body in the turn that fails");
            let (untaken, finished) = (batch.deliverable.len() - 1, seen.body_finished);
            batch.deliverable.clear();
            seen.promised = 0;
            self.note(Situation::TryDriveFailed, true);
            self.note(Situation::TryDriveDroppedOutputs, untaken > 0);
            self.note(Situation::ErrorBeatFinishedBody, finished);
        }
    }

    fn note_obstacles(&mut self, window: usize) {
        let batch = &self.windows[window].batch;
        let is_far = batch.has_room() && batch.next().is_some_and(|next| !batch.is_in_reach(next));
        let is_full = batch.wants_more() && !batch.may_pull();
        self.note(Situation::TooFarAhead, is_far);
        self.note(Situation::LookaheadFull, is_full);
    }
}
