//! What must hold between steps: what is over is dropped, and whatever could move has a wake pending.

use futures_inflight::End;

use super::batch::State;
use super::line::Party;
use super::rivals::Rival;
use super::supply::Supply;
use super::{Checker, Watched};
use crate::scheduler::case::Feed;
use crate::scheduler::coverage::Situation;
use crate::scheduler::event::{Mode, Task};

impl Checker<'_> {
    pub(super) fn rest(&mut self, woken: &[Task], in_use: &[usize], waiters: &[usize]) {
        assert_eq!(in_use, self.lines.in_use(), "in_use is the weight that has not come back");
        let counted = Vec::from_iter((0..waiters.len()).map(|it| self.lines.waiters(it).count()));
        self.lose_order_if(waiters != counted && self.awaits_second_look(woken));
        let mut rivals = Vec::new();
        if self.lines.is_loose {
            rivals = self.rivals_at_rest(woken);
            self.check_loose_lines(woken, waiters, &rivals);
        } else {
            assert_eq!(waiters, counted, "waiters counts who is in line");
        }
        for window in 0..self.windows.len() {
            self.windows[window].seen.was_crossed = false;
            self.check_drops(window);
            self.check_wakes(window, woken, &rivals);
            let Watched { batch, seen } = &self.windows[window];
            let is_trying = seen.mode == Some(Mode::TryDrive) && seen.driver.is_some();
            self.note(Situation::ReaderFoundFailure, is_trying && batch.untaken_error().is_some());
        }
        for guest in self.lines.called_guests().filter(|_| !self.lines.is_loose) {
            assert!(woken.contains(&Task::Guest(guest)), "an acquire that can be served is woken");
        }
    }

    /// Whether one stage may have moved another in the lines, which has not seen it yet. It is woken
    /// for that, unless it is a rate or a pause that has sent it back.
    fn awaits_second_look(&self, woken: &[Task]) -> bool {
        let last = self.shared.case.last_stage(0);
        self.stages(last).any(|stage| self.windows[stage].seen.was_crossed)
            && (self.is_turned_soon(Some(last), woken)
                || self.windows[last].seen.reader.is_some_and(|task| woken.contains(&task))
                || self.lines.supplies.iter().any(Supply::is_timed))
    }

    fn check_drops(&self, window: usize) {
        let Watched { batch, seen } = &self.windows[window];
        let running = if seen.is_gone { 0 } else { batch.count(State::Running) };
        assert_eq!(seen.alive.len(), running, "a job that is over is dropped at once");
        let is_ended = batch.end.is_some_and(|end| end != End::Exhausted);
        let is_stopped = seen.is_gone || is_ended && !batch.spec.extras.resumable;
        let is_stage = batch.spec.feed == Feed::Stage(None);
        assert!(seen.source_dropped || is_stage || !is_stopped, "a trigger drops the source");
    }

    /// The task that is to turn the window, if it sleeps.
    pub(super) fn sleeper(&self, window: usize, woken: &[Task]) -> Option<Task> {
        let seen = &self.windows[window].seen;
        let is_relayed =
            seen.mode.is_none() && self.is_turned_soon(self.shared.case.downstream(window), woken);
        // A `Driven` may be left unread at any time, so a `Drive` cannot rely on its reader.
        let turner = if seen.mode.is_some() { seen.driver } else { self.reader(window) };
        turner.filter(|task| !woken.contains(task) && !is_relayed)
    }

    fn check_wakes(&mut self, window: usize, woken: &[Task], rivals: &[Rival]) {
        let Watched { batch, seen } = &self.windows[window];
        let is_read_soon = self.is_turned_soon(self.shared.case.downstream(window), woken);
        let reader = self.reader(window);
        if let Some(task) = self.sleeper(window, woken) {
            let reason = self.stages(window).find_map(|stage| {
                let reason = || self.reason_to_turn(stage, rivals);
                let may_sleep = self.for_some_guess(stage, rivals, || reason().is_none());
                if may_sleep { None } else { reason() }
            });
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

    /// The task that waits for an item. Through a later window, it waits only while that is polled
    /// and reads its source.
    fn reader(&self, window: usize) -> Option<Task> {
        let is_left_alone = self.shared.case.downstream(window).is_some_and(|next| {
            let Watched { batch, seen } = &self.windows[next];
            let is_unpolled = seen.driver.is_none() && self.reader(next).is_none();
            seen.source_waits
                && !seen.source_dropped
                && (is_unpolled
                    || self.for_some_guess(next, &self.all_rivals(), || !batch.may_pull()))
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

    fn reason_to_turn(&self, window: usize, rivals: &[Rival]) -> Option<&'static str> {
        let Watched { batch, seen } = &self.windows[window];
        if !seen.released.is_empty() || !seen.yielded.is_empty() {
            Some("a job was woken")
        } else if batch.is_live() && self.pending_trigger(window).is_some() {
            Some("a trigger has come")
        } else if self.must_pull(window)
            || self.upstream_has_answer(window) && self.heeds_source(window)
        {
            Some("the source has something")
        } else if batch.has_due() && !batch.is_full() {
            Some("an item is due")
        } else if self.lines.is_loose {
            batch
                .candidate()
                .filter(|&it| !self.may_wait(window, it, rivals))
                .map(|_| "an item can start")
        } else if self.lines.stands(Party::Window(window)) {
            let is_called = self.lines.must_be_woken(Party::Window(window));
            let has_other_item =
                !self.needs(window).starts_with(self.lines.of(Party::Window(window)));
            (is_called || has_other_item).then_some("its place in the lines has changed")
        } else {
            batch.candidate().map(|_| "an item can start, or should stand in line")
        }
    }

    pub(super) fn could_pull(&self, window: usize) -> bool {
        let Watched { batch, seen } = &self.windows[window];
        let may_have_more = match batch.spec.feed {
            Feed::Stage(None) => self.has_answer(window - 1),
            Feed::Stage(Some(_)) => !seen.source_waits || self.has_answer(window - 1),
            _ => !seen.source_waits,
        };
        may_have_more && batch.may_pull()
    }

    pub(super) fn must_pull(&self, window: usize) -> bool {
        self.could_pull(window) && self.heeds_source(window)
    }

    /// Time alone can make an open item the next one, which a full window does not wake for.
    fn heeds_source(&self, window: usize) -> bool {
        let Watched { batch, seen } = &self.windows[window];
        batch.may_pull() && !(seen.has_stopped_reading && batch.is_full())
    }

    pub(super) fn could_start(&self, window: usize, rivals: &[Rival]) -> bool {
        let batch = &self.windows[window].batch;
        batch.candidate().is_some_and(|position| {
            if !self.lines.is_loose {
                return !self.lines.stands(Party::Window(window));
            }
            // It may be giving way at a rate, even to itself.
            let has_rate =
                batch.needs(position).iter().any(|it| self.lines.supplies[it.limit].is_rate());
            !has_rate && !self.was_crossed(window) && !self.may_wait(window, position, rivals)
        })
    }

    fn upstream_has_answer(&self, window: usize) -> bool {
        matches!(self.windows[window].batch.spec.feed, Feed::Upstream(it) if self.has_answer(it))
    }

    fn has_answer(&self, window: usize) -> bool {
        let batch = &self.windows[window].batch;
        !batch.deliverable.is_empty() || !batch.is_live()
    }
}
