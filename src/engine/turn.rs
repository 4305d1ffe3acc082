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
    /// The budget ran out with work left, or the window yielded.
    CutShort,
    /// A job that is still running took the last of tokio's budget, and none was left for starts.
    /// It may do that every time, so the next turn begins with them.
    StartsStarved,
    /// Found at the start of a turn, this means that the last one was left by a panic.
    UnderWay,
    Never,
}

/// The woken jobs that are being polled. One pass can take several turns.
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
        match std::mem::replace(&mut self.last_turn, LastTurn::UnderWay) {
            LastTurn::Complete => self.work(cx, Starts::FULL, true),
            unusual => self.resume(cx, unusual, hands_over),
        }
    }

    #[inline(never)]
    fn resume(&mut self, cx: &mut Context<'_>, last_turn: LastTurn, hands_over: bool) {
        if last_turn == LastTurn::UnderWay {
            self.end_after_panic();
        }
        let waiting =
            if hands_over && self.delivery.has_output() { self.delivery.len() } else { 0 };
        let starts = self.pace.resume(waiting, self.delivery.handed);
        let makes_pass = last_turn != LastTurn::StartsStarved || !self.pass_is_enough();
        if self.yields.resume(self.task(cx)) {
            coop::on_loan(|| self.work_out_of_line(cx, starts, makes_pass));
        } else {
            self.work_out_of_line(cx, starts, makes_pass);
        }
    }

    #[inline(never)]
    fn work_out_of_line(&mut self, cx: &mut Context<'_>, starts: Starts, makes_pass: bool) {
        self.work(cx, starts, makes_pass);
    }

    #[inline(always)]
    fn work(&mut self, cx: &mut Context<'_>, starts: Starts, makes_pass: bool) {
        self.look_at_signals(cx);
        let mut if_unfilled = LastTurn::CutShort;
        if makes_pass && (self.wakes.has_woken() || !self.pass.slots.is_empty()) {
            let Some(after_pass) = self.poll_woken(cx) else {
                self.last_turn = LastTurn::CutShort;
                return;
            };
            if_unfilled = after_pass;
        }
        self.pace.unfilled = !self.fill(cx, starts);
        self.last_turn = if self.pace.unfilled { if_unfilled } else { LastTurn::Complete };
    }

    /// Finishes the pass under way, or makes a new one. Gives `None` if it is cut short, and else
    /// what the turn counts as should it then fail to fill the window.
    #[inline(never)]
    fn poll_woken(&mut self, cx: &mut Context<'_>) -> Option<LastTurn> {
        let (mut repolls, mut if_unfilled) = (Repolls::FULL, LastTurn::CutShort);
        loop {
            if self.pass.slots.is_empty() {
                // In one step, since growing by doubling shows in a short batch.
                self.pass.slots.reserve(self.slots.peak());
                self.slots.promote(self.pass.polls, &self.wakes);
                self.wakes.take(&mut self.pass.slots);
                self.pass.began = Some(self.delivery.handed);
            }
            while let Some(&slot) = self.pass.slots.last() {
                repolls.spend().then_some(())?;
                self.pass.slots.pop();
                self.pass.polls += 1;
                if let Poll::Ready((ticket, output)) = self.slots.poll(slot as usize) {
                    self.finish(slot as usize, ticket, output);
                    continue;
                }
                repolls.last_was_idle();
                if !coop::has_budget() {
                    if_unfilled = LastTurn::StartsStarved;
                    if self.rules.any() && self.pass.polls != self.pass.second_try {
                        self.try_again(slot as usize);
                    }
                }
            }
            if self.pass_is_enough() {
                self.look_again(cx);
                return Some(if_unfilled);
            }
        }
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

    /// Returns false if the budget runs out first.
    #[inline(always)]
    fn fill(&mut self, cx: &mut Context<'_>, mut starts: Starts) -> bool {
        while self.may_start() {
            if !starts.spend() {
                return false;
            }
            let room = self.room();
            match self.feed.offer(cx, room) {
                Offer::Job { position, job } => self.start(room.slot, position, job),
                Offer::Again => {}
                Offer::Nothing | Offer::Ended => return true,
            }
            self.look_again(cx);
        }
        self.feed.tell(St::step_aside);
        true
    }

    #[inline(always)]
    fn may_start(&self) -> bool {
        // The outputs that fill an ordered window may all wait for an item that has not started.
        let may_close_gap = St::HOLDS_ITEMS && self.delivery.order == Order::Source;
        (self.ledger.has_room() || may_close_gap && self.ledger.has_free_slot())
            && self.feed.is_live()
    }

    #[inline(always)]
    fn room(&self) -> Room {
        let oldest = || self.delivery.handed - u64::from(self.ledger.in_hand);
        Room {
            slot: self.slots.next_free(),
            started: self.ledger.started,
            outstanding: self.ledger.outstanding,
            most_outstanding: self.ledger.most_outstanding,
            oldest: (self.delivery.order == Order::Source).then(oldest),
        }
    }

    #[inline(always)]
    fn start(&mut self, slot: usize, position: u64, mut job: Fut) {
        let ticket = Ticket { position, id: self.view.label(&mut job, position) };
        self.ledger.count_start();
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
        if self.signals.is_some() && self.may_start() {
            self.look_at_signals(cx);
        }
    }

    #[inline(always)]
    fn finish(&mut self, slot: usize, ticket: Ticket<Id>, output: Out) {
        let position = ticket.position;
        self.ledger.running -= 1;
        if let Some(trigger) = self.rules.judge(self.delivery.finished(ticket, output)) {
            self.fire(trigger, Some(position));
        }
        self.feed.with(|source| source.finished(slot));
    }
}
