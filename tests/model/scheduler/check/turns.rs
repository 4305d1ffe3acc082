//! How a turn begins, and whether it did all that it could.

use futures_inflight::{End, Interrupted};

use super::line::Party;
use super::{Checker, Watched};
use crate::scheduler::case::Feed;
use crate::scheduler::coverage::Situation;
use crate::scheduler::event::Signal;

/// A turn is not cut short before this many polls.
const LEAST_PER_TURN: usize = 16;

impl Checker<'_> {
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

    /// A poll of the last stage is a turn of them all, and their signals count from the last on.
    pub(super) fn begin_turn(&mut self, window: usize, takes: bool) {
        for stage in self.stages(window).rev() {
            if !self.windows[stage].seen.is_gone {
                self.begin_stage(stage, takes && stage == window);
                self.follow_through(stage);
            }
        }
    }

    fn begin_stage(&mut self, window: usize, takes: bool) {
        let (trigger, is_adapter_done) =
            (self.pending_trigger(window), self.is_adapter_done(window));
        let Watched { batch, seen } = &mut self.windows[window];
        (seen.turn, seen.effort, seen.fell_due_unseen) = (Some(takes), 0, false);
        (seen.is_attended, seen.has_started, seen.has_moved) = (true, false, false);
        #[cfg(feature = "tokio")]
        seen.watch.polled(self.task, self.now);
        if takes {
            batch.give_back();
        }
        if std::mem::take(&mut seen.has_panicked) {
            batch.wreck();
            seen.promised = 0;
        }
        let Some(end) = trigger else { return };
        let says_empty = matches!(batch.spec.feed, Feed::Script { len, counted: true, .. } if len == seen.pulled);
        if batch.has_work() || batch.is_source_open() && !says_empty && !is_adapter_done {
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
    pub(super) fn end_turn(&mut self, window: usize, may_yield: bool) {
        if self.windows[window].seen.turn.is_none() {
            return;
        }
        self.settle_stages(window);
        self.stages(window).for_each(|stage| self.look_at_lingering(stage, true));
        self.join_lines(window);
        for stage in self.stages(window) {
            let rivals = self.rivals_in_turn(stage);
            let could_move = !self.for_some_guess(stage, &rivals, || {
                (!self.must_pull(stage) || self.was_crossed(stage))
                    && !self.could_start(stage, &rivals)
            });
            let batch = &self.windows[stage].batch;
            let has_stopped =
                batch.is_full() && self.for_some_guess(stage, &rivals, || !batch.may_pull());
            let Watched { batch, seen } = &mut self.windows[stage];
            // An earlier stage that is idle takes no turn.
            seen.has_stopped_reading = has_stopped || seen.has_stopped_reading && stage < window;
            batch.has_waited = batch.reads > 0;
            (seen.turn, seen.is_fresh) = (None, None);
            assert!(!seen.has_panicked, "a panic reaches the consumer");
            assert_eq!(seen.unpolled, None, "a job is polled as soon as it is made");
            assert_eq!(seen.unjudged, None, "the retry rule sees each output");
            assert_eq!(seen.unconfirmed, None, "every turn looks at the signals and the clock");
            if seen.effort < LEAST_PER_TURN && !(may_yield && seen.effort == 0) {
                assert!(seen.released.is_empty(), "a turn polls the woken jobs");
                assert!(!could_move, "a turn fills the window");
            }
            self.note_obstacles(stage);
        }
    }

    /// The window may be turned once more after the body. That shows only if the turn does some
    /// work. If it does none and yet could move the window to another line, the order in line is lost.
    pub(super) fn end_extra_turn(&mut self, window: usize) {
        let seen = &self.windows[window].seen;
        if seen.turn.is_none() || seen.effort > 0 {
            return self.end_turn(window, false);
        }
        for stage in self.stages(window) {
            self.windows[stage].seen.turn = None;
            let lines = self.lines_to_join(stage);
            self.lose_order_if(!lines.is_empty() && lines != self.lines.of(Party::Window(stage)));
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
