//! The second half of a turn, which starts jobs, and what follows when a job finishes.

use std::pin::pin;
use std::task::{Context, Poll};
use std::time::Duration;

use super::jobs::Ticket;
use super::source::{JobSource, Offer, Room};
use super::stages::Filled;
use super::stop::{Trigger, Verdict};
use super::turn::Plan;
use super::{Engine, Order, View};
use crate::coop;

impl<St, Fut, Out, Id, V> Engine<St, Fut, Out, Id, V>
where
    St: JobSource<Job = Fut>,
    Fut: Future<Output = Out>,
    V: View<Fut, Out, Id>,
{
    /// Fills this window, and then those before it. Returns false if the budget runs out first.
    #[inline(always)]
    pub(super) fn fill(&mut self, cx: &mut Context<'_>, plan: Plan) -> bool {
        // A schedule's code is large, and one copy of it builds much faster than one for each caller.
        if St::HOLDS_ITEMS { self.fill_out_of_line(cx, plan) } else { self.start_jobs(cx, plan) }
    }

    #[inline(never)]
    fn fill_out_of_line(&mut self, cx: &mut Context<'_>, plan: Plan) -> bool {
        let is_filled = self.start_jobs(cx, plan);
        if St::HAS_STAGES && self.source.with(|stages| stages.fill(cx)) == Some(Filled::Failed) {
            self.end_after_upstream_failure(cx);
        }
        is_filled
    }

    #[inline(always)]
    fn start_jobs(&mut self, cx: &mut Context<'_>, mut plan: Plan) -> bool {
        loop {
            let is_full = !self.has_room();
            if is_full && !(St::HOLDS_ITEMS && self.leave_lines_and_read_on()) {
                return true;
            }
            if !plan.starts.spend() {
                return !self.source.is_live();
            }
            let room = Room { is_full, ..self.room(plan) };
            match self.source.offer(cx, room) {
                Offer::Job { position, job } => self.start(position, job),
                Offer::Failure { position, job } => self.finish_without_room(cx, position, job),
                Offer::Read(items) => plan.starts.spend_more(items - 1),
                Offer::Withdrawn { position } => self.delivery.withdraw(position),
                Offer::Again => {}
                Offer::Nothing => return true,
                Offer::Ended => self.counters.take_no_more(),
            }
            self.poll_signals_before_start(cx);
        }
    }

    /// The window cannot start a job. Returns whether its source is to be asked all the same.
    #[inline]
    fn leave_lines_and_read_on(&mut self) -> bool {
        self.source.tell(St::leave_lines);
        self.source.ask(St::reads_when_full) == Some(true) && self.source.is_live()
    }

    #[inline]
    fn has_room(&self) -> bool {
        if St::HOLDS_ITEMS {
            // The outputs that fill an ordered window may all wait for an item that has not started.
            let is_ordered = self.delivery.order == Order::Source;
            let has_room = self.counters.has_room() || is_ordered && self.counters.has_free_slot();
            return has_room && self.source.is_live();
        }
        self.counters.has_room()
    }

    #[inline]
    pub(super) fn room(&self, plan: Plan) -> Room {
        let hands_over = plan.hands_over && self.delivery.has_output();
        Room {
            is_full: false,
            slot: self.slots.next_free(),
            started: self.counters.started,
            outstanding: self.counters.outstanding(),
            most_outstanding: self.counters.most_outstanding,
            steps_aside: hands_over && self.controls.driver.is_none(),
            oldest: (self.delivery.order == Order::Source).then_some(self.delivery.oldest),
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
        if let Some(recorder) = &mut *self.recorder {
            recorder.started(slot, position);
        }
        if self.rules.any() && !coop::has_budget() {
            // That one poll must not count as a pass over the woken jobs.
            self.pass.began = None;
            self.poll_again_first(slot);
        }
    }

    /// Any job's poll can take long, or fire a signal, and the next start must not miss that.
    #[inline]
    pub(super) fn poll_signals_before_start(&mut self, cx: &mut Context<'_>) {
        if self.signals.is_some() && self.has_room() && self.source.is_live() {
            self.poll_signals(cx);
        }
    }

    #[inline(always)]
    pub(super) fn finish(&mut self, slot: usize, Ticket { position, id }: Ticket<Id>, output: Out) {
        let place = self.delivery.place(position);
        // A rule may panic, so the job is counted first.
        self.counters.ended += 1;
        let output = self.delivery.put(place, (id, output));
        if self.rules.any() {
            let tries = self.source.tell(|source| source.judging(slot, place)).flatten();
            let measured =
                |index, value| _ = self.source.tell(|it| it.measured(slot, index, value));
            match self.rules.judge(output, tries, measured) {
                Some(Verdict::Retry(delay)) => return self.retry(slot, place, delay),
                Some(Verdict::Fire(trigger)) => self.fire(trigger, Some(position)),
                None => {}
            }
        }
        self.source.tell(|source| source.finished(slot, place));
    }

    #[cold]
    #[inline(never)]
    pub(super) fn finish_without_room(&mut self, cx: &mut Context<'_>, position: u64, job: Fut) {
        let (place, trigger) = self.put_failure(cx, position, job);
        trigger.into_iter().for_each(|trigger| self.fire(trigger, Some(position)));
        self.source.tell(|source| source.finished(self.slots.next_free(), place));
    }

    /// For a job that fails at once, and takes no slot. Gives its place, and what the rules make of it.
    #[inline(never)]
    pub(super) fn put_failure(
        &mut self,
        cx: &mut Context<'_>,
        position: u64,
        mut job: Fut,
    ) -> (u64, Option<Trigger>) {
        let (place, id) = (self.delivery.place(position), self.view.label(&mut job, position));
        let Poll::Ready(error) = pin!(job).poll(cx) else { unreachable!("it fails at once") };
        self.counters.started += 1;
        self.counters.ended += 1;
        match self.rules.judge(self.delivery.put(place, (id, error)), None, |_, _| {}) {
            Some(Verdict::Fire(trigger)) => (place, Some(trigger)),
            _ => (place, None),
        }
    }

    #[cold]
    fn retry(&mut self, slot: usize, place: u64, delay: Duration) {
        let _output = self.delivery.remove(place);
        self.counters.count_retried();
        self.source.with(|source| source.retry(slot, delay));
    }
}
