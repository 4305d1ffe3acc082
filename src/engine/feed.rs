//! The engine's side of the seam: it owns the source, and knows its state without any bounds.

use std::pin::Pin;
use std::task::Context;

use crate::source::{Closing, Hooks, Offer, Room, Source, Supply};

pub(crate) struct Feed<St> {
    /// Dropped as soon as it is of no more use. `supply` says whether it can give a job.
    source: Option<Pin<Box<St>>>,
    supply: Supply,
    waiting: usize,
}

/// Copies the state of a source that holds items, also when a call into it panics.
struct Recount<'a, St: Hooks>(&'a mut Feed<St>);

impl<St: Hooks> Drop for Recount<'_, St> {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(source) = &self.0.source {
            (self.0.supply, self.0.waiting) = (source.supply(), source.waiting());
        }
    }
}

/// Closes the source when it is dropped, so that a destructor which panics first cannot prevent it.
pub(super) struct Closer<'a, St: Hooks>(pub(super) &'a mut Feed<St>, pub(super) Closing);

impl<St: Hooks> Drop for Closer<'_, St> {
    fn drop(&mut self) {
        self.0.close(self.1);
    }
}

impl<St> Feed<St> {
    pub(super) fn new(source: St) -> Self {
        Self { source: Some(Box::pin(source)), supply: Supply::Live, waiting: 0 }
    }

    #[inline]
    pub(super) fn supply(&self) -> Supply {
        self.supply
    }

    pub(super) fn waiting(&self) -> usize {
        self.waiting
    }

    fn end(&mut self) {
        self.supply = Supply::Done;
        self.source = None;
    }
}

impl<St: Hooks> Feed<St> {
    /// Calls into a source that holds items. For any other, this is nothing.
    #[inline(always)]
    pub(crate) fn with<T>(&mut self, call: impl FnOnce(Pin<&mut St>) -> T) -> Option<T> {
        if !St::HOLDS_ITEMS {
            return None;
        }
        let recount = Recount(self);
        recount.0.source.as_mut().map(|source| call(source.as_mut()))
    }

    /// Like [`Self::with`], for a hook that changes neither the supply nor what waits.
    #[inline(always)]
    pub(super) fn tell<T>(&mut self, hook: impl FnOnce(Pin<&mut St>) -> T) -> Option<T> {
        self.source.as_mut().filter(|_| St::HOLDS_ITEMS).map(|source| hook(source.as_mut()))
    }

    #[inline(always)]
    pub(super) fn finished(&mut self, slot: usize) {
        if let Some(source) = self.source.as_mut().filter(|_| St::HOLDS_ITEMS) {
            source.as_mut().finished(slot);
            // An item that closes a gap may have waited for this job.
            if self.supply == Supply::Done {
                self.supply = source.supply();
            }
        }
    }

    pub(super) fn close(&mut self, closing: Closing) {
        if self.with(|source| source.close(closing)).is_none() {
            self.end();
        }
    }
}

impl<St: Source> Feed<St> {
    #[inline(always)]
    pub(super) fn is_live(&self) -> bool {
        self.supply == Supply::Live
    }

    #[inline(always)]
    pub(super) fn offer(&mut self, cx: &mut Context<'_>, room: Room) -> Offer<St::Job> {
        let offer = self.ask(|source| source.offer(cx, room)).unwrap_or(Offer::Nothing);
        if matches!(offer, Offer::Ended) {
            self.end();
        }
        offer
    }

    pub(super) fn confirm_end(&mut self, cx: &mut Context<'_>) {
        if self.ask(|source| source.confirm_end(cx)) == Some(true) {
            self.end();
        }
    }

    pub(super) fn jobs_left(&self) -> (usize, Option<usize>) {
        self.source.as_ref().map_or((0, Some(0)), |source| source.jobs_left())
    }

    #[inline(always)]
    fn ask<T>(&mut self, call: impl FnOnce(Pin<&mut St>) -> T) -> Option<T> {
        if St::HOLDS_ITEMS {
            self.with(call)
        } else {
            self.source.as_mut().map(|source| call(source.as_mut()))
        }
    }
}
