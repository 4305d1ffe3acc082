//! What the code around a window did, and whether it got the right answers.

use std::task::Poll;

use futures_inflight::End;

use super::line::Party;
use super::{Checker, Watched};
use crate::scheduler::coverage::Situation;
use crate::scheduler::event::{Consumer, Got, Mode};

impl Checker<'_> {
    pub(super) fn consumer(&mut self, window: usize, act: &Consumer) {
        let Watched { batch, seen } = &mut self.windows[window];
        let party = Party::Window(window);
        match *act {
            Consumer::Asks => {
                self.note_try_before_poll(window);
                self.begin_turn(window, true);
            }
            Consumer::Catches => self.catches(window),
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
            Consumer::BodyWaits => {
                for stage in self.stages(window) {
                    let seen = &mut self.windows[stage].seen;
                    (seen.turn, seen.effort) = (Some(false), 0);
                    (seen.has_started, seen.has_moved) = (false, false);
                }
            }
            Consumer::BodyDropped => seen.has_body = false,
            Consumer::Turned(answer) => self.turned(window, answer),
            Consumer::Abandons => {
                // A window cannot tell that an `alongside` is gone.
                seen.driver = None;
                if seen.mode.take() != Some(Mode::Alongside) {
                    self.note(Situation::DriveDroppedInLine, self.lines.stands(party));
                    self.step_aside(window);
                }
            }
            Consumer::DropsDriven => (seen.has_driven, seen.reader) = (false, None),
            Consumer::Pushes(item) => {
                let situations = [
                    (Situation::PushedBehindDueItem, seen.fell_due_unseen),
                    (Situation::PushedAfterLastJob, batch.end.is_none() && !batch.is_live()),
                    (Situation::PushedAfterTrigger, batch.end.is_some()),
                ];
                if batch.is_lazy() {
                    batch.delay(item, self.now)
                } else {
                    batch.arrive(item, false)
                }
                situations.into_iter().for_each(|(it, is_reached)| self.note(it, is_reached));
            }
            Consumer::PushesAt(item, due) => {
                batch.delay(item, due);
                batch.admit_due(self.now);
            }
            Consumer::SetsLimit(limit) => {
                batch.limit = limit;
                #[cfg(feature = "tokio")]
                seen.watch.keep_cause();
            }
            Consumer::Sees { report, size_hint } => self.inspect(window, report, size_hint),
            Consumer::DropsWindow => self.stages(window).for_each(|stage| self.drops_window(stage)),
            Consumer::Takes { ref shown, ref picked, ref taken } => match taken {
                Some(taken) => self.takes(window, shown, picked, taken),
                None => self.note(Situation::PickPanicked, !picked.is_empty()),
            },
            Consumer::Keeps(ref names) => self.keeps(window, names),
            Consumer::Resumes { ref items, has_source } => self.resumes(window, items, has_source),
        }
    }

    pub(super) fn drops_window(&mut self, window: usize) {
        self.items_move(window);
        let (seen, party) = (&mut self.windows[window].seen, Party::Window(window));
        (seen.is_gone, seen.reader, seen.turn) = (true, None, None);
        #[cfg(feature = "tokio")]
        seen.watch.close(self.now);
        let had_jobs = !seen.alive.is_empty();
        self.note(Situation::DroppedWithJobs, had_jobs);
        self.note(Situation::DroppedInLine, self.lines.stands(party));
        self.lines.leave(party);
    }

    fn gets(&mut self, window: usize, answer: Poll<Option<Got>>) {
        self.end_turn(window, answer.is_pending());
        let Watched { batch, seen } = &mut self.windows[window];
        seen.reader = answer.is_pending().then_some(self.task);
        let Poll::Ready(got) = answer else { return };
        let (expected, position) = batch.deliverable.pop_front().unzip();
        assert_eq!(got, expected, "items come in the promised order, and the end after them");
        batch.in_hand = position.flatten();
        if let Some(entry) = batch.in_hand.map(|position| &mut batch.entries[position]) {
            entry.is_kept &= entry.has_failed_batch;
        }
        if got.is_some() {
            seen.handed_over += 1;
        } else {
            assert!(!batch.is_live(), "the stream ends only when nothing runs or can start");
            assert!(seen.handed_over >= seen.promised, "it gives what any size_hint promised");
            batch.end.get_or_insert(End::Exhausted);
        }
        #[cfg(feature = "tokio")]
        if got.is_none() {
            seen.watch.close(self.now);
        }
        let (is_driven, has_driven) = (seen.mode.is_some(), seen.has_driven);
        let party = Party::Window(window);
        self.note(Situation::HandoverKeptPlace, is_driven && self.lines.stands(party));
        self.note(Situation::ReadAfterDrive, has_driven && !is_driven);
        if !is_driven {
            self.step_aside(window);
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
            self.step_aside(window);
        }
        let Watched { batch, seen } = &mut self.windows[window];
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
}
