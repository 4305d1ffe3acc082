//! The engine's side of the seam: it owns the source, and knows its state without any bounds.

use std::pin::Pin;
use std::task::Context;

use super::source::{Closing, JobSource, Offer, Phase, Progress, Room, SourceHooks, Supply};

pub(crate) struct OwnedSource<St> {
    /// Dropped as soon as it is of no more use. `supply` says whether it can give a job.
    source: Option<Pin<Box<St>>>,
    supply: Supply,
    waiting: usize,
}

/// Copies the stock of the source, also when a call into it panics.
struct Recount<'a, St: SourceHooks>(&'a mut OwnedSource<St>);

impl<St: SourceHooks> Drop for Recount<'_, St> {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(stock) = self.0.ask(St::stock).flatten() {
            (self.0.supply, self.0.waiting) = stock;
        }
    }
}

/// Closes the source when it is dropped, so that a destructor which panics first cannot prevent it.
pub(super) struct Closer<'a, St: SourceHooks>(
    pub(super) &'a mut OwnedSource<St>,
    pub(super) Closing<'a>,
);

impl<St: SourceHooks> Drop for Closer<'_, St> {
    fn drop(&mut self) {
        self.0.close(self.1);
    }
}

impl<St> OwnedSource<St> {
    pub(super) fn new(source: St) -> Self {
        Self { source: Some(Box::pin(source)), supply: Supply::Live, waiting: 0 }
    }

    #[inline]
    pub(super) fn supply(&self) -> Supply {
        self.supply
    }

    #[inline(always)]
    pub(super) fn is_live(&self) -> bool {
        self.supply == Supply::Live
    }

    pub(super) fn waiting(&self) -> usize {
        self.waiting
    }

    #[inline(always)]
    pub(super) fn ask<T>(&self, question: impl FnOnce(&St) -> T) -> Option<T> {
        self.source.as_deref().map(question)
    }

    /// For a call that leaves the stock as it is.
    #[inline(always)]
    pub(super) fn tell<T>(&mut self, hook: impl FnOnce(Pin<&mut St>) -> T) -> Option<T> {
        self.source.as_mut().map(|source| hook(source.as_mut()))
    }

    fn end(&mut self) {
        self.supply = Supply::Done;
        self.source = None;
    }
}

impl<St: SourceHooks> OwnedSource<St> {
    /// For any other call.
    #[inline(always)]
    pub(crate) fn with<T>(&mut self, call: impl FnOnce(Pin<&mut St>) -> T) -> Option<T> {
        Recount(self).0.tell(call)
    }

    #[inline(always)]
    pub(super) fn begin_turn(&mut self) -> Option<St::InTurn> {
        Some(self.source.as_mut()?.as_mut().begin_turn())
    }

    pub(super) fn close(&mut self, closing: Closing<'_>) {
        if self.with(|source| source.close(closing)) != Some(true) {
            self.end();
        }
    }
}

impl<St: JobSource> OwnedSource<St> {
    #[inline(always)]
    pub(super) fn offer(&mut self, cx: &mut Context<'_>, room: Room) -> Offer<St::Job> {
        // A source that gives no stock is live for as long as it is there.
        if self.ask(St::stock).flatten().is_some() && !self.is_live() {
            return Offer::Nothing;
        }
        let offer = match &mut Recount(self).0.source {
            Some(source) => source.as_mut().offer(cx, room),
            None => Offer::Nothing,
        };
        self.note(offer)
    }

    pub(super) fn confirm_end(&mut self, cx: &mut Context<'_>, room: Room) -> Offer<St::Job> {
        let offer = self.with(|source| source.confirm_end(cx, room));
        self.note(offer.unwrap_or(Offer::Nothing))
    }

    #[inline(always)]
    fn note(&mut self, offer: Offer<St::Job>) -> Offer<St::Job> {
        if matches!(offer, Offer::Ended) {
            self.end();
        }
        offer
    }

    #[inline(always)]
    pub(super) fn poll_upstream(&mut self, cx: &mut Context<'_>, phase: Phase) -> Progress {
        let Some(source) = self.source.as_mut().filter(|_| St::HAS_STAGES) else {
            return Progress::Idle;
        };
        let progress = source.as_mut().poll_upstream(cx, phase);
        // Only a refill can show that the earlier stages have ended.
        if phase == Phase::Fill {
            drop(Recount(self));
        }
        progress
    }
}
