//! Where a turn leaves a window in the lines of its limits.

use super::line::Party;
use super::{Checker, Watched};
use crate::scheduler::share::Need;

impl Checker<'_> {
    /// Where a turn would leave the window now: in every line up to the first that refuses it.
    /// One that gives way at a rate, or was crossed, is refused by none and stands in them all.
    pub(super) fn lines_to_join(&self, window: usize) -> Vec<Need> {
        let mut needs = self.needs(window);
        match self.lines.obstacle(Party::Window(window), &needs) {
            Some(last) => needs.truncate(last + 1),
            None if self.may_give_way(window, &needs) || self.was_crossed(window) => {}
            None => needs.clear(),
        }
        needs
    }

    /// Whether it may leave a rate to others for now. It need not see that the only waiter is itself.
    fn may_give_way(&self, window: usize, needs: &[Need]) -> bool {
        needs
            .iter()
            .any(|need| self.lines.waiters_after_turn(Party::Window(window), need).next().is_some())
            || self
                .lines
                .has_had_turn((!self.leaves_with_output(window)).then_some(self.task), needs)
    }

    pub(super) fn must_give_way(&self, window: usize, needs: &[Need]) -> bool {
        let party = Party::Window(window);
        self.windows[window].seen.has_started
            && !self.lines.is_loose
            && needs
                .iter()
                .any(|need| self.lines.waiters_after_turn(party, need).any(|it| it != party))
    }

    /// Whether another stage is under one of its limits, and may have changed the line after this one's
    /// turn. This one is then woken to see it. A poll that only finishes jobs and hands over has no
    /// such excuse, since the next may be far off.
    pub(super) fn was_crossed(&self, window: usize) -> bool {
        let (stages, Watched { batch, seen }) =
            (self.shared.case.stages(window), &self.windows[window]);
        let is_rival = |it: usize| batch.spec.shares_a_limit_with(self.windows[it].batch.spec);
        stages.clone().any(|it| it != window && is_rival(it))
            && (seen.has_moved || !self.leaves_with_output(stages.end - 1))
    }

    /// A job may pause the limit of another stage, which has had its try in this poll.
    #[cfg(feature = "tokio")]
    pub(super) fn paused_in_poll(&mut self, limit: usize) {
        for Watched { batch, seen } in &mut self.windows[..self.shared.case.stages] {
            seen.was_crossed |=
                seen.turn.is_some() && batch.spec.shares.iter().any(|it| it.limit == limit);
        }
    }

    /// Whether the turn under way ends in a handover, for which the window steps aside.
    fn leaves_with_output(&self, window: usize) -> bool {
        let Watched { batch, seen } = &self.windows[window];
        seen.turn == Some(true) && seen.mode.is_none() && !batch.deliverable.is_empty()
    }

    pub(super) fn items_move(&mut self, window: usize) {
        self.stages(window).for_each(|stage| self.windows[stage].seen.has_moved = true);
    }

    /// Those of the item that nothing but a shared limit could keep from starting.
    pub(super) fn needs(&self, window: usize) -> Vec<Need> {
        let batch = &self.windows[window].batch;
        let candidate = (!batch.spec.shares.is_empty()).then(|| batch.candidate()).flatten();
        candidate.map(|position| batch.needs(position)).unwrap_or_default()
    }

    /// The stages of a pipeline join the lines in one poll, in an order that nobody can see. So those
    /// that are new there get the same seniority.
    pub(super) fn join_lines(&mut self, window: usize) {
        if self.lines.is_loose {
            return;
        }
        let stages = self.stages(window);
        // An earlier stage that is not woken need not look at its limits again.
        for stage in stages.start..window {
            let (party, lines) = (Party::Window(stage), self.lines_to_join(stage));
            let is_sent_back = !lines.is_empty() && lines.len() < self.lines.of(party).len();
            self.lose_order_if(is_sent_back && self.lines.is_called(party) == Some(false));
        }
        // A stage may leave a line only after another has had its try at it.
        let leaves = |it| !self.lines_to_join(it).starts_with(self.lines.of(Party::Window(it)));
        if stages.clone().any(leaves) {
            self.items_move(window);
        }
        self.lines.begin_arrivals();
        // Where one stage stands depends on the others.
        for stage in stages.clone().cycle().take(stages.len().pow(2)) {
            match &self.lines_to_join(stage)[..] {
                [] => self.lines.step_aside(Party::Window(stage)),
                lines => self.lines.stand(Party::Window(stage), lines),
            }
        }
        for stage in stages.clone() {
            let has_place = self.lines.places.contains_key(&Party::Window(stage));
            let may_have_waited = std::mem::take(&mut self.windows[stage].seen.may_have_waited);
            self.lose_order_if(may_have_waited && !has_place);
        }
        for stage in stages.filter(|_| window < self.shared.case.stages) {
            self.windows[stage].seen.was_crossed |= self.was_crossed(stage);
            self.lose_order_if(self.lines.is_in_doubt(Party::Window(stage), &self.needs(stage)));
        }
    }

    /// In the middle of a poll, another stage may have left a line that it has no more use for, or
    /// have stepped aside for a handover. Nothing shows whether it has yet been sent back to an earlier
    /// line, or has stepped aside at a trigger, unless `window` could not take `needs` otherwise.
    pub(super) fn clear_stale_places(&mut self, window: usize, needs: &[Need]) {
        for stage in self.stages(window).filter(|&stage| stage != window) {
            if self.leaves_with_output(stage)
                || !self.needs(stage).starts_with(self.lines.of(Party::Window(stage)))
            {
                self.lines.step_aside(Party::Window(stage));
            }
        }
        for stage in self.stages(window).filter(|&stage| stage != window) {
            let party = Party::Window(stage);
            let may_take = self.lines.refusal(Party::Window(window), needs).is_none()
                && !self.must_give_way(window, needs);
            let kept = match self.lines.refusal(party, self.lines.of(party)) {
                _ if may_take => return,
                _ if self.windows[stage].batch.end.is_some() => 0,
                Some(refused) => refused + 1,
                None => continue,
            };
            self.lines.keep_lines(party, kept);
        }
        // An earlier poll of this step may have left them in other lines, and no count has shown it yet.
        let was_crossed = self.stages(window).any(|stage| self.windows[stage].seen.was_crossed);
        self.lose_order_if(
            was_crossed && self.lines.refusal(Party::Window(window), needs).is_some(),
        );
    }

    /// The window has tried the item that is next, and goes on with its turn.
    pub(super) fn note_try(&mut self, window: usize) {
        let needs = self.needs(window);
        let is_refused = self.lines.refusal(Party::Window(window), &needs).is_some();
        self.windows[window].seen.may_have_waited |=
            is_refused || self.may_give_way(window, &needs);
    }

    /// A window that merges may have joined a line before it reads on, and so polls `upstream`.
    pub(super) fn note_try_before_poll(&mut self, upstream: usize) {
        let Some(window) = self.shared.case.downstream(upstream) else { return };
        let Watched { batch, seen } = &self.windows[window];
        if seen.turn.is_some() && batch.has_read_enough() {
            self.note_try(window);
            self.lose_order_if(self.windows[window].seen.may_have_waited);
        }
    }

    pub(super) fn step_aside(&mut self, window: usize) {
        for stage in self.stages(window) {
            self.lines.step_aside(Party::Window(stage));
            self.windows[stage].seen.is_attended = false;
        }
    }
}
