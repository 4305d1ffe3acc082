//! One turn: look at the signals, make a pass over the woken jobs, fill the window.
//!
//! Most turns follow a complete one and start one job. That path is inlined, and the rest is kept
//! out of line.

use std::task::{Context, Poll, Waker};
use std::time::Duration;

use super::budget::{BudgetLeft, Starts, TurnStart, coop};
use super::jobs::Ticket;
use super::source::{JobSource, Offer, Phase, Progress, Room};
use super::stop::Verdict;
use super::{Engine, Order, View};

/// A pass polls the jobs that were woken before it began. It can take several turns.
#[derive(Default)]
pub(super) struct Pass {
    /// The slots that it has yet to poll, from the back.
    pub(super) slots: Vec<u32>,
    /// `delivery.handed` when it began. `None` if it may have missed something since.
    pub(super) began: Option<u64>,
}

impl<St, Fut, Out, Id, V> Engine<St, Fut, Out, Id, V>
where
    St: JobSource<Job = Fut>,
    Fut: Future<Output = Out>,
    V: View<Fut, Out, Id>,
{
    /// The source is polled with `cx`. `task` is the waker that the window itself is polled with.
    #[inline(always)]
    pub(super) fn turn(&mut self, cx: &mut Context<'_>, task: &Waker, hands_over: bool) {
        let _in_turn = self.source.begin_turn();
        let starts = match self.budget.begin_turn() {
            TurnStart::Usual => Starts::FULL,
            TurnStart::AfterCut => self.starts_after_cut(hands_over),
            TurnStart::Unusual { has_panicked, is_starved } => {
                if has_panicked {
                    self.end_after_panic();
                }
                return self.resume(cx, task, is_starved, hands_over);
            }
        };
        self.work(cx, starts, false, hands_over);
    }

    #[inline(always)]
    fn starts_after_cut(&self, hands_over: bool) -> Starts {
        let waiting =
            if hands_over && self.delivery.has_output() { self.delivery.len() } else { 0 };
        self.budget.starts_after_cut(waiting, self.progress())
    }

    #[inline(never)]
    fn resume(&mut self, cx: &mut Context<'_>, task: &Waker, is_starved: bool, hands_over: bool) {
        let starts = self.starts_after_cut(hands_over);
        let needs_fresh_budget = self.budget.needs_fresh_budget(self.controls.task(task));
        let work: &mut dyn FnMut() = &mut || self.work(cx, starts, is_starved, hands_over);
        if needs_fresh_budget { coop::with_fresh_budget(work) } else { work() }
    }

    #[inline(always)]
    fn work(&mut self, cx: &mut Context<'_>, starts: Starts, is_starved: bool, hands_over: bool) {
        self.look_at_signals(cx);
        let makes_pass = !is_starved || !self.pass_is_enough();
        if !St::HAS_STAGES {
            return self.pass_and_fill(cx, starts, makes_pass, hands_over);
        }
        match self.look_upstream(cx, !(is_starved && self.pass_is_fresh())) {
            (Progress::Incomplete, _) => self.budget.cut_short(),
            (_, budget) => budget.run(|| self.pass_and_fill(cx, starts, makes_pass, hands_over)),
        }
    }

    #[inline(always)]
    fn pass_and_fill(
        &mut self,
        cx: &mut Context<'_>,
        starts: Starts,
        makes_pass: bool,
        hands_over: bool,
    ) {
        let has_woken = makes_pass && self.has_woken();
        if has_woken && !self.poll_woken(cx) {
            self.budget.cut_short();
        } else {
            let is_filled = self.fill(cx, starts, hands_over);
            self.poll_upstream(cx, Phase::Fill);
            self.budget.end_turn(is_filled, has_woken);
        }
    }

    /// The passes of a pipeline come one after the other, so the earlier stages begin none while this
    /// one's is under way. Otherwise busy stages might never all be done in one turn.
    #[inline(always)]
    pub(super) fn look_upstream(
        &mut self,
        cx: &mut Context<'_>,
        makes_pass: bool,
    ) -> (Progress, BudgetLeft) {
        let makes_pass = makes_pass && (self.pass.slots.is_empty() || !self.pass_is_fresh());
        BudgetLeft::after(
            #[inline(always)]
            || self.poll_upstream(cx, Phase::PollWoken { makes_pass }),
        )
    }

    /// Has the earlier stages do a chore, and ends the batch if one of them has broken down.
    #[inline(always)]
    pub(super) fn poll_upstream(&mut self, cx: &mut Context<'_>, phase: Phase) -> Progress {
        let progress = self.source.poll_upstream(cx, phase);
        if progress == Progress::Failed {
            self.end_after_upstream_failure(cx);
        }
        progress
    }

    #[inline(always)]
    pub(super) fn has_woken(&self) -> bool {
        self.wakes.has_woken() || !self.pass.slots.is_empty()
    }

    /// Finishes the pass under way, or makes a new one. Returns false if the budget runs out first.
    #[inline(never)]
    pub(super) fn poll_woken(&mut self, cx: &mut Context<'_>) -> bool {
        let mut repolls = self.budget.repolls();
        loop {
            if self.pass.slots.is_empty() {
                self.begin_pass();
            }
            while let Some(&slot) = self.pass.slots.last() {
                if !self.budget.spend_repoll(&repolls) {
                    return false;
                }
                self.pass.slots.pop();
                if let Poll::Ready((ticket, output)) = self.slots.poll(slot as usize) {
                    self.finish(slot as usize, ticket, output);
                } else if self.budget.repoll_was_idle(&mut repolls) && self.rules.any() {
                    self.try_again(slot as usize);
                }
            }
            if self.pass_is_enough() {
                self.look_again(cx);
                return true;
            }
        }
    }

    #[inline(always)]
    fn begin_pass(&mut self) {
        self.slots.promote(self.budget.polls(), &self.wakes);
        // Both in one step, since growing by doubling shows in a short batch.
        if self.pass.slots.capacity() < self.slots.peak() {
            self.pass.slots = Vec::with_capacity(self.slots.peak().next_power_of_two());
        }
        self.wakes.take(&mut self.pass.slots);
        self.delivery.reserve(self.pass.slots.len());
        self.pass.began = Some(self.delivery.handed);
    }

    /// A pass from before the last handover misses what happened while the consumer was away.
    #[inline]
    fn pass_is_fresh(&self) -> bool {
        self.pass.began == Some(self.delivery.handed)
    }

    /// A rule has to see all of that before anything starts.
    #[inline]
    fn pass_is_enough(&self) -> bool {
        self.pass_is_fresh() || !self.rules.any()
    }

    /// Tokio's budget ran out inside this job, perhaps just short of its failure. So it is the
    /// first to get the next budget, ahead of any start.
    #[cold]
    fn try_again(&mut self, slot: usize) {
        self.pass.slots.push(slot as u32);
        self.budget.next_is_second_try();
    }

    /// Returns false if the budget runs out before the room does.
    #[inline(always)]
    pub(super) fn fill(
        &mut self,
        cx: &mut Context<'_>,
        mut starts: Starts,
        hands_over: bool,
    ) -> bool {
        while self.has_room() {
            if !starts.spend() {
                return !self.source.is_live();
            }
            let room = self.room(hands_over);
            match self.source.offer(cx, room) {
                Offer::Job { position, job } => self.start(position, job),
                Offer::Again => {}
                Offer::Nothing => return true,
                Offer::Ended => self.counters.take_no_more(),
            }
            self.look_again(cx);
        }
        self.source.tell(St::step_aside);
        true
    }

    #[inline(always)]
    fn has_room(&self) -> bool {
        // The outputs that fill an ordered window may all wait for an item that has not started.
        let may_close_gap = St::HOLDS_ITEMS && self.delivery.order == Order::Source;
        self.counters.has_room() || may_close_gap && self.counters.has_free_slot()
    }

    #[inline(always)]
    pub(super) fn room(&self, hands_over: bool) -> Room {
        Room {
            slot: self.slots.next_free(),
            started: self.counters.started,
            outstanding: self.counters.outstanding(),
            most_outstanding: self.counters.most_outstanding,
            steps_aside: hands_over && self.controls.driver.is_none() && self.delivery.has_output(),
            oldest: (self.delivery.order == Order::Source).then(|| self.counters.received()),
        }
    }

    #[inline(always)]
    pub(super) fn start(&mut self, position: u64, mut job: Fut) {
        let ticket = Ticket { position, id: self.view.label(&mut job, position) };
        self.counters.count_start();
        let slot = self.slots.next_free();
        let poll = self.slots.start(job, ticket, &mut self.wakes);
        self.source.tell(St::started);
        if let Poll::Ready((ticket, output)) = poll {
            return self.finish(slot, ticket, output);
        }
        if St::HOLDS_ITEMS {
            self.slots.started_late(position, slot);
        }
        if let Some(recorder) = &mut self.recorder {
            recorder.started(slot, position);
        }
        if self.rules.any() && !coop::has_budget() {
            // That one poll must not count as a pass over the woken jobs.
            self.pass.began = None;
            self.try_again(slot);
        }
    }

    /// Any job's poll can take long, or fire a signal, and the next start must not miss that.
    #[inline(always)]
    pub(super) fn look_again(&mut self, cx: &mut Context<'_>) {
        if self.signals.is_some() && self.has_room() && self.source.is_live() {
            self.look_at_signals(cx);
        }
    }

    #[inline(always)]
    fn finish(&mut self, slot: usize, Ticket { position, id }: Ticket<Id>, output: Out) {
        let place = self.delivery.place(position);
        // A rule may panic, so the job is on the books first.
        self.counters.ended += 1;
        let output = self.delivery.put(place, (id, output));
        match self.rules.judge(output, || self.source.ask(|source| source.tries(slot)).flatten()) {
            Some(Verdict::Retry(delay)) => return self.retry(slot, place, delay),
            Some(Verdict::Fire(trigger)) => self.fire(trigger, Some(position)),
            None => {}
        }
        self.source.tell(|source| source.finished(slot, place));
    }

    #[cold]
    fn retry(&mut self, slot: usize, place: u64, delay: Duration) {
        let _output = self.delivery.remove(place);
        self.counters.count_retried();
        self.source.with(|source| source.retry(slot, delay));
    }
}
