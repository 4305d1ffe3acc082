//! One turn: look at the signals, make a pass over the woken jobs, fill the window.
//!
//! Most turns follow a complete one and start one job. That path is inlined, and the rest is kept
//! out of line.

use std::task::{Context, Poll};

use super::pace::{Repolls, Starts};
use super::slots::Ticket;
use super::{Engine, Order, View, coop};
use crate::source::{Offer, Room, Source};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LastTurn {
    /// Nothing more can be done until something wakes.
    Complete,
    /// The window has not been polled.
    Never,
    /// The budget ran out with work left.
    CutShort,
    /// The window has yielded in order to let tokio run.
    Yielded,
    /// A job that is still running took the last of tokio's budget, and none was left for starts.
    /// It may do that every time, so the next turn begins with them.
    StartsStarved,
    /// Found at the start of a turn, this means that the last one was left by a panic.
    UnderWay,
}

/// A pass polls the jobs that were woken before it began. It can take several turns.
#[derive(Default)]
pub(super) struct Pass {
    /// The slots that it has yet to poll, from the back.
    pub(super) slots: Vec<u32>,
    /// `delivery.handed` when it began.
    began: Option<u64>,
    /// The polls of all passes so far.
    pub(super) polls: u64,
    /// Which of those is the second try of a job that ran out of tokio's budget.
    second_try: u64,
    /// Which of them last spent tokio's budget without finishing its job.
    ran_dry_at: u64,
}

impl<St, Fut, Out, Id, V> Engine<St, Fut, Out, Id, V>
where
    St: Source<Job = Fut>,
    Fut: Future<Output = Out>,
    V: View<Fut, Out, Id>,
{
    #[inline(always)]
    pub(super) fn turn(&mut self, cx: &mut Context<'_>, hands_over: bool) {
        let _in_turn = self.feed.tell(St::begin_turn);
        let starts = match std::mem::replace(&mut self.last_turn, LastTurn::UnderWay) {
            LastTurn::Complete | LastTurn::Never => Starts::FULL,
            LastTurn::CutShort => self.starts_after_cut(hands_over),
            unusual => return self.resume(cx, unusual, hands_over),
        };
        self.work(cx, starts, true, hands_over);
    }

    #[inline(always)]
    fn starts_after_cut(&self, hands_over: bool) -> Starts {
        let waiting =
            if hands_over && self.delivery.has_output() { self.delivery.len() } else { 0 };
        self.pace.resume(waiting, self.delivery.handed)
    }

    #[inline(never)]
    fn resume(&mut self, cx: &mut Context<'_>, last_turn: LastTurn, hands_over: bool) {
        if last_turn == LastTurn::UnderWay {
            self.end_after_panic();
        }
        let starts = self.starts_after_cut(hands_over);
        let makes_pass = last_turn != LastTurn::StartsStarved || !self.pass_is_enough();
        let needs_loan = self.yields.resume(self.task(cx));
        let work: &mut dyn FnMut() = &mut || self.work(cx, starts, makes_pass, hands_over);
        if needs_loan { coop::on_loan(work) } else { work() }
    }

    #[inline(always)]
    fn work(&mut self, cx: &mut Context<'_>, starts: Starts, makes_pass: bool, hands_over: bool) {
        self.look_at_signals(cx);
        let has_woken = makes_pass && (self.wakes.has_woken() || !self.pass.slots.is_empty());
        if has_woken && !self.poll_woken(cx) {
            self.last_turn = LastTurn::CutShort;
        } else if self.fill(cx, starts, hands_over) {
            (self.pace.unfilled, self.last_turn) = (false, LastTurn::Complete);
        } else {
            self.pace.unfilled = true;
            let is_starved = has_woken && self.pass.ran_dry_at == self.pass.polls;
            self.last_turn = if is_starved { LastTurn::StartsStarved } else { LastTurn::CutShort };
        }
    }

    /// Finishes the pass under way, or makes a new one. Returns false if the budget runs out first.
    #[inline(never)]
    fn poll_woken(&mut self, cx: &mut Context<'_>) -> bool {
        let mut repolls = Repolls::after(self.pass.polls);
        loop {
            if self.pass.slots.is_empty() {
                self.begin_pass();
            }
            while let Some(&slot) = self.pass.slots.last() {
                if !repolls.allow(self.pass.polls) {
                    return false;
                }
                self.pass.slots.pop();
                self.pass.polls += 1;
                if let Poll::Ready((ticket, output)) = self.slots.poll(slot as usize) {
                    self.finish(slot as usize, ticket, output);
                    continue;
                }
                repolls.last_was_idle();
                if !coop::has_budget() {
                    self.pass.ran_dry_at = self.pass.polls;
                    if self.rules.any() && self.pass.polls != self.pass.second_try {
                        self.try_again(slot as usize);
                    }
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
        self.slots.promote(self.pass.polls, &self.wakes);
        // Both in one step, since growing by doubling shows in a short batch.
        if self.pass.slots.capacity() < self.slots.peak() {
            self.pass.slots = Vec::with_capacity(self.slots.peak().next_power_of_two());
        }
        self.wakes.take(&mut self.pass.slots);
        self.delivery.reserve(self.pass.slots.len());
        self.pass.began = Some(self.delivery.handed);
    }

    /// A pass from before the last handover misses what happened while the consumer was away. A
    /// rule has to see that before anything starts.
    #[inline]
    fn pass_is_enough(&self) -> bool {
        self.pass.began == Some(self.delivery.handed) || !self.rules.any()
    }

    /// Tokio's budget ran out inside this job, perhaps just short of its failure. So it is the
    /// first to get the next budget, ahead of any start.
    #[cold]
    fn try_again(&mut self, slot: usize) {
        self.pass.slots.push(slot as u32);
        self.pass.second_try = self.pass.polls + 1;
    }

    /// Returns false if the budget runs out before the room does.
    #[inline(always)]
    fn fill(&mut self, cx: &mut Context<'_>, mut starts: Starts, hands_over: bool) -> bool {
        // A plain source that has ended is found by the offer, which has to look anyway.
        while self.has_room() && (!St::HOLDS_ITEMS || self.feed.is_live()) {
            if !starts.spend() {
                return !self.feed.is_live();
            }
            let room = self.room(hands_over);
            match self.feed.offer(cx, room) {
                Offer::Job { position, job } => self.start(position, job),
                Offer::Again => {}
                Offer::Nothing | Offer::Ended => return true,
            }
            self.look_again(cx);
        }
        self.feed.tell(St::step_aside);
        true
    }

    #[inline(always)]
    fn has_room(&self) -> bool {
        // The outputs that fill an ordered window may all wait for an item that has not started.
        let may_close_gap = St::HOLDS_ITEMS && self.delivery.order == Order::Source;
        self.ledger.has_room() || may_close_gap && self.ledger.has_free_slot()
    }

    #[inline(always)]
    fn room(&self, hands_over: bool) -> Room {
        Room {
            slot: self.slots.next_free(),
            started: self.ledger.started,
            outstanding: self.ledger.outstanding(),
            most_outstanding: self.ledger.most_outstanding,
            steps_aside: hands_over && self.controls.driver.is_none() && self.delivery.has_output(),
            oldest: (self.delivery.order == Order::Source).then(|| self.ledger.received()),
        }
    }

    #[inline(always)]
    fn start(&mut self, position: u64, mut job: Fut) {
        let ticket = Ticket { position, id: self.view.label(&mut job, position) };
        self.ledger.count_start();
        let slot = self.slots.next_free();
        match self.slots.start(job, ticket, &mut self.wakes) {
            Poll::Ready((ticket, output)) => self.finish(slot, ticket, output),
            Poll::Pending if self.rules.any() && !coop::has_budget() => {
                // That one poll must not count as a pass over the woken jobs.
                self.pass.began = None;
                self.try_again(slot);
            }
            Poll::Pending => {}
        }
    }

    /// Any job's poll can take long, or fire a signal, and the next start must not miss that.
    #[inline(always)]
    fn look_again(&mut self, cx: &mut Context<'_>) {
        if self.signals.is_some() && self.has_room() && self.feed.is_live() {
            self.look_at_signals(cx);
        }
    }

    #[inline(always)]
    fn finish(&mut self, slot: usize, ticket: Ticket<Id>, output: Out) {
        let position = ticket.position;
        self.ledger.ended += 1;
        if let Some(trigger) = self.rules.judge(self.delivery.finished(ticket, output)) {
            self.fire(trigger, Some(position));
        }
        self.feed.finished(slot);
    }
}
