//! What goes from one stage of a pipeline to the next: outputs, errors, the end and a breakdown.

use std::task::Poll;

use futures_inflight::End;

use super::{Checker, Watched};
use crate::scheduler::case::{Feed, Item};
use crate::scheduler::coverage::Situation;
use crate::scheduler::event::Got;
use crate::scheduler::extras::Adapter;

impl Checker<'_> {
    /// The stages of the pipeline that `window` is in, as far as they have not been dropped.
    pub(super) fn stages(&self, window: usize) -> std::ops::Range<usize> {
        let mut stages = self.shared.case.stages(window);
        while stages.start < stages.end && self.windows[stages.start].seen.is_gone {
            stages.start += 1;
        }
        stages
    }

    /// The log has no event for `stage` taking an item. It shows when the item is first mentioned,
    /// and so does the arrival of an item that has come due and may be merged.
    pub(super) fn mentioned(&mut self, window: usize, id: usize) {
        let batch = &mut self.windows[window].batch;
        if let Some(index) = batch.delayed.iter().position(|(_, item)| item.id == id) {
            assert!(index == 0 && batch.has_due(), "items arrive when they are due, in that order");
            let (_, item) = batch.delayed.remove(0);
            batch.arrive(item, true);
        } else if batch.spec.feed == Feed::Stage(None) && batch.position(id).is_none() {
            let item = self.shared.case.cast(window, self.take(window, id, false));
            self.pulled(window, Poll::Ready(Some(Ok(item))));
        }
    }

    pub(super) fn staged(&mut self, window: usize, next: Poll<Option<usize>>) {
        if next == Poll::Ready(None) {
            self.settle_stages(window - 1);
        }
        let earlier = &self.windows[window - 1].batch;
        let has_value = !earlier.is_broken() && earlier.next_output().is_some_and(|it| !it.fails);
        match next {
            Poll::Ready(Some(id)) => _ = self.take(window, id, false),
            Poll::Ready(None) => assert!(earlier.is_spent(), "Staged ends with the earlier stage"),
            Poll::Pending => assert!(!has_value, "Staged gives a value that is ready"),
        }
    }

    /// An error is that of one of the window's own jobs, or has just come over.
    pub(super) fn judged(&mut self, window: usize, error: Got) {
        let Watched { batch, seen } = &self.windows[window];
        let id = if let Got::Output { id, .. } = error { Some(id) } else { None };
        if id.is_some_and(|id| batch.position(id).is_some()) {
            return;
        }
        let Some(id) = id.filter(|_| !self.windows[window - 1].batch.is_broken()) else {
            assert!(seen.turn.is_some(), "nothing happens unless the window is polled");
            return assert_eq!(
                self.break_off(window),
                error,
                "a breakdown is passed on with its error"
            );
        };
        let is_adapted = batch.spec.feed != Feed::Stage(None);
        self.note(Situation::ErrorWentRoundAdapter, is_adapted);
        self.note(Situation::ErrorWentThrough, !is_adapted);
        let item = Item { memory: 0, ..self.take(window, id, true) };
        self.pulled(window, Poll::Ready(Some(Err(item))));
        // An error is none of the items that an adapter counts.
        self.windows[window].seen.pulled -= 1;
    }

    fn break_off(&mut self, window: usize) -> Got {
        let (earlier, batch) = (&self.windows[window - 1].batch, &self.windows[window].batch);
        let error = earlier.untaken_error().expect("only a breakdown ends the later stages");
        let situations = [
            (Situation::FullStageBrokeOff, !batch.has_room()),
            (Situation::BrokeOffWithoutRule, !batch.spec.extras.logs_errors),
            (Situation::BreakdownDroppedOutputs, earlier.deliverable.len() > 1),
            (Situation::InterruptionPassedOn, matches!(error, Got::Interrupted(_))),
            (
                Situation::BreakdownCrossedTwoStages,
                window == 2 && self.windows[0].batch.is_broken(),
            ),
        ];
        situations.into_iter().for_each(|(situation, is_reached)| self.note(situation, is_reached));
        self.windows[window].batch.break_off(error);
        error
    }

    fn take(&mut self, window: usize, id: usize, fails: bool) -> Item {
        // The earlier stage may have been stuck for want of this.
        self.doubt_lingering(window - 1);
        let Watched { batch, seen } = &mut self.windows[window - 1];
        batch.has_waited = batch.reads > 0;
        assert!(!seen.is_gone && !batch.is_broken(), "what a broken stage still had is dropped");
        let item = batch.next_output().filter(|item| (item.id, item.fails) == (id, fails));
        let item = item.expect("the next stage takes the outputs in their order");
        batch.in_hand = batch.deliverable.pop_front().and_then(|(_, position)| position);
        batch.give_back();
        item
    }

    /// After any event. A breakdown that no rule will log goes on at once, and a stage that has no
    /// more use for its source drops all the stages before it.
    pub(super) fn follow_through(&mut self, window: usize) {
        let stages = self.stages(window);
        for later in stages.start + 1..stages.end {
            let Watched { batch, .. } = &self.windows[later];
            let is_unlogged = batch.is_source_open() && !batch.spec.extras.logs_errors;
            if is_unlogged && self.windows[later - 1].batch.is_broken() {
                self.break_off(later);
            }
            if !self.windows[later].batch.is_source_open() {
                self.drop_stages_before(later);
            }
        }
    }

    /// Whether all that is left to read is the end of the stage before.
    pub(super) fn is_after_spent(&self, window: usize) -> bool {
        let is_stage = matches!(self.windows[window].batch.spec.feed, Feed::Stage(_));
        is_stage && self.windows[window - 1].batch.is_spent()
    }

    /// The log has no event for `stage` finding that end. It shows if an item that lingered comes up.
    pub(super) fn look_for_end_of_stages(&mut self, window: usize, id: usize) {
        let batch = &self.windows[window].batch;
        if batch.lingering().any(|position| batch.entries[position].item.id == id) {
            (self.stages(window).start + 1..=window).for_each(|later| self.see_end_before(later));
        }
    }

    pub(super) fn drop_stages_before(&mut self, window: usize) {
        for stage in self.stages(window).start..window {
            let (end, had_jobs) =
                (self.windows[window].batch.end, !self.windows[stage].seen.alive.is_empty());
            self.note(Situation::LaterDrainDroppedJobs, had_jobs && end == Some(End::Drained));
            let is_adapted = matches!(self.windows[window].batch.spec.feed, Feed::Stage(Some(_)));
            let is_open = end.is_none() && !self.windows[window].seen.is_gone;
            self.note(Situation::AdapterDroppedJobs, had_jobs && is_adapted && is_open);
            self.drops_window(stage);
        }
    }

    /// Whether the adapter's `size_hint` says that it has ended, and no poll has confirmed that.
    pub(super) fn is_adapter_done(&self, window: usize) -> bool {
        let Watched { batch, seen } = &self.windows[window];
        batch.spec.feed == Feed::Stage(Some(Adapter::Take(seen.pulled))) && batch.is_source_open()
    }

    /// At the end of its turn, every stage up to `window` knows what has become of the one before it.
    pub(super) fn settle_stages(&mut self, window: usize) {
        for later in self.stages(window).start + 1..=window {
            let earlier = &self.windows[later - 1].batch;
            assert!(!earlier.is_broken(), "a breakdown ends every later stage in the same poll");
            assert!(
                !self.is_adapter_done(later),
                "even a full stage sees that its adapter has ended"
            );
            self.see_end_before(later);
        }
    }

    fn see_end_before(&mut self, later: usize) {
        let (earlier, batch) = (&self.windows[later - 1].batch, &self.windows[later].batch);
        if earlier.is_spent() {
            let (is_direct, end) = (batch.spec.feed == Feed::Stage(None), earlier.end);
            self.note(Situation::DrainWentThrough, end == Some(End::Drained) && batch.has_work());
            self.drops_window(later - 1);
            self.windows[later].batch.source_ended |= is_direct;
        }
    }
}
