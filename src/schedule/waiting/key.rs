//! One key: what runs and waits under it, and what can happen to it.

use super::entry::Entry;
use super::queue::Queue;

/// Waiting items, by what their keys are doing. One can be in both.
#[derive(Clone, Copy, Default)]
pub(super) struct Totals {
    /// Behind a running job, a gap or a limit of the key.
    pub(super) behind_busy: usize,
    /// Behind a gap, a back-off, or a pause or a rate of the key.
    pub(super) paused: usize,
}

pub(super) struct Key {
    /// Many keys never need one.
    pub(super) parked: Option<Box<Queue<true>>>,
    /// The priority of an item that was let out and has not started, or else `i64::MIN`. A newer item
    /// that does not beat it can be parked at once. An item that has that very priority passes for none,
    /// which only lets another out too early.
    pub(super) let_out: i64,
    pub(super) limit: u32,
    pub(super) running: u32,
    /// Parked or not.
    pub(super) waiting: u32,
    /// Those of them that have been tried.
    pub(super) retries: u32,
    /// Delays of retries that are not yet over.
    back_offs: u32,
    pub(super) is_in_gap: bool,
    /// It waits for a shared limit of its own.
    pub(super) is_blocked: bool,
    /// What it waits for there is a time.
    pub(super) is_blocked_by_time: bool,
}

/// What can happen to a key.
#[derive(Clone, Copy)]
pub(super) enum Event {
    Arrival,
    Start {
        is_retry: bool,
        begins_gap: bool,
    },
    Finish,
    Withdrawal {
        is_retry: bool,
    },
    /// A running job's item waits again.
    BackOff,
    Block {
        by_time: bool,
    },
    Unblock,
    EndOfGap,
    EndOfBackOff,
}

/// What is left of a key after an event.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::schedule) enum KeyIs {
    InUse,
    /// No item of it waits or runs, but its gap or back-off lasts.
    Paused,
    /// Its number is free for another.
    Gone,
}

impl Key {
    pub(super) fn new() -> Self {
        Self {
            parked: None,
            let_out: i64::MIN,
            limit: 0,
            running: 0,
            waiting: 0,
            retries: 0,
            back_offs: 0,
            is_in_gap: false,
            is_blocked: false,
            is_blocked_by_time: false,
        }
    }

    #[inline]
    fn is_busy(&self) -> bool {
        self.running >= self.limit || self.is_in_gap || self.is_blocked
    }

    #[inline]
    pub(super) fn is_ready(&self) -> bool {
        !self.is_busy() && self.back_offs == 0
    }

    pub(super) fn totals(&self) -> Totals {
        let is_paused = self.is_in_gap || self.back_offs > 0 || self.is_blocked_by_time;
        let waiting_if = |holds: bool| if holds { self.waiting as usize } else { 0 };
        Totals { behind_busy: waiting_if(self.is_busy()), paused: waiting_if(is_paused) }
    }

    #[inline]
    fn apply(&mut self, event: Event) {
        match event {
            Event::Arrival => self.waiting += 1,
            Event::Start { is_retry, begins_gap } => {
                (self.waiting, self.running) = (self.waiting - 1, self.running + 1);
                self.retries -= u32::from(is_retry);
                (self.let_out, self.is_in_gap) = (i64::MIN, begins_gap);
            }
            Event::Withdrawal { is_retry } => {
                (self.waiting, self.let_out) = (self.waiting - 1, i64::MIN);
                self.retries -= u32::from(is_retry);
            }
            Event::Finish => self.running -= 1,
            Event::BackOff => {
                (self.waiting, self.running) = (self.waiting + 1, self.running - 1);
                (self.retries, self.back_offs) = (self.retries + 1, self.back_offs + 1);
            }
            Event::Block { by_time } => {
                (self.is_blocked, self.is_blocked_by_time) = (true, by_time)
            }
            Event::Unblock => (self.is_blocked, self.is_blocked_by_time) = (false, false),
            Event::EndOfGap => self.is_in_gap = false,
            Event::EndOfBackOff => self.back_offs -= 1,
        }
    }

    #[inline]
    pub(super) fn apply_and_count(&mut self, event: Event, totals: &mut Option<Totals>) {
        match totals {
            None => self.apply(event),
            Some(totals) => self.apply_counted(event, totals),
        }
    }

    #[cold]
    fn apply_counted(&mut self, event: Event, totals: &mut Totals) {
        let before = self.totals();
        self.apply(event);
        let after = self.totals();
        totals.behind_busy = totals.behind_busy - before.behind_busy + after.behind_busy;
        totals.paused = totals.paused - before.paused + after.paused;
    }

    /// None of its items waits.
    #[inline]
    pub(super) fn state(&self) -> KeyIs {
        if self.running > 0 {
            KeyIs::InUse
        } else if self.is_in_gap || self.back_offs > 0 {
            KeyIs::Paused
        } else {
            KeyIs::Gone
        }
    }

    #[inline]
    pub(super) fn let_first_out(&mut self) -> Option<Entry> {
        let parked = self.parked.as_mut()?;
        let entry = parked.pop()?;
        parked.shrink();
        self.let_out = entry.priority;
        Some(entry)
    }
}
