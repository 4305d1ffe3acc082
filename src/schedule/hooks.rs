//! What the engine tells a schedule and asks of it, apart from the next job.

use std::pin::Pin;
use std::time::Duration;

use super::Schedule;
use crate::engine::source::{Closing, SourceHooks, SourceState, Supply};
use crate::monitor::Cause;
use crate::shared_limit::nesting::{self, Inside};

impl<St, Item, F, Fut, const TRY: bool> SourceHooks for Schedule<St, Item, F, Fut, TRY> {
    const HOLDS_ITEMS: bool = true;

    type InTurn = Inside;

    #[inline]
    fn state(&self) -> Option<SourceState> {
        if self.policy.is_bare && self.source.is_some() {
            return None;
        }
        let waiting = self.policy.waiting.len();
        let supply = match &self.policy.ending {
            Some(gaps) if gaps.wants_any() => Supply::Live,
            Some(_) => Supply::Done,
            None if self.source.is_some() || waiting > 0 => Supply::Live,
            None => Supply::Idle,
        };
        Some(SourceState {
            supply,
            waiting,
            withdrawn: self.policy.withdrawn,
            merged: self.policy.merged,
        })
    }

    fn obstacle(self: Pin<&mut Self>, oldest_slot: Option<usize>) -> Cause {
        let has_source = self.source.is_some();
        self.policy().obstacle(has_source, oldest_slot)
    }

    #[inline]
    fn reads_when_full(&self) -> bool {
        self.policy.is_merging() && self.source.is_some()
    }

    #[inline]
    fn has_shared_limits(&self) -> bool {
        self.policy
            .limits
            .as_ref()
            .is_some_and(|it| it.has_limits_of_keys() || !it.claims().is_empty())
    }

    #[inline]
    fn begin_turn(self: Pin<&mut Self>) -> Inside {
        nesting::enter_turn(self.policy.claims())
    }

    #[inline]
    fn started(self: Pin<&mut Self>) {
        self.policy().waiting.begin_gap();
    }

    #[inline]
    fn judging(self: Pin<&mut Self>, slot: usize, place: u64) -> Option<u32> {
        self.policy().judging(slot, place)
    }

    fn measured(self: Pin<&mut Self>, slot: usize, index: usize, weight: usize) {
        if let Some(limits) = &mut self.policy().limits {
            limits.settle(slot, index, weight);
        }
    }

    fn retry(self: Pin<&mut Self>, slot: usize, delay: Duration) {
        self.policy().retry(slot, delay);
    }

    #[inline]
    fn finished(self: Pin<&mut Self>, slot: usize, place: u64) {
        if !self.policy.is_bare {
            let this = self.project();
            this.policy.finished(slot, place, &mut **this.items);
        }
    }

    #[inline]
    fn keeps_until_handover(&self) -> bool {
        self.policy.is_resumable()
    }

    #[inline]
    fn handed_over(self: Pin<&mut Self>, place: u64) {
        if self.policy.is_resumable() {
            let this = self.project();
            this.policy.handed_over(place, &mut **this.items);
        }
    }

    #[inline]
    fn released(self: Pin<&mut Self>, place: u64) {
        self.policy().released(place);
    }

    #[inline]
    fn leave_lines(self: Pin<&mut Self>) -> bool {
        self.policy().leave_lines()
    }

    #[inline]
    fn yielded(self: Pin<&mut Self>) -> bool {
        self.policy().limits.as_mut().is_some_and(|limits| limits.yielded())
    }

    fn close(self: Pin<&mut Self>, closing: Closing<'_>) -> bool {
        let mut this = self.project();
        this.policy.close(closing, &mut **this.items);
        // As with `.map(job)`, what the closure holds goes with the stream, or as soon as it can.
        let may_start_more = this.policy.ending.as_ref().is_some_and(|gaps| gaps.wants(0));
        let _job = this.job.take_if(|_| !may_start_more);
        if !this.policy.is_resumable() {
            this.source.set(None);
        }
        true
    }
}
