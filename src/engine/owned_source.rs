//! The engine's source, and a copy of its state that can be read without any bounds.

use std::pin::Pin;
use std::task::Context;

use super::source::{Closing, JobSource, Offer, Room, SourceHooks, SourceState, Supply};

pub(crate) struct OwnedSource<St> {
    /// Dropped as soon as it is of no more use. `state` says whether it can give a job.
    source: Option<Pin<Box<St>>>,
    state: SourceState,
}

/// Copies the state of the source, also when a call into it panics.
struct Recount<'a, St: SourceHooks>(&'a mut OwnedSource<St>);

impl<St: SourceHooks> Drop for Recount<'_, St> {
    #[inline]
    fn drop(&mut self) {
        if let Some(state) = self.0.ask(St::state).flatten() {
            self.0.state = state;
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
        let state = SourceState { supply: Supply::Live, waiting: 0, withdrawn: 0, merged: 0 };
        Self { source: Some(Box::pin(source)), state }
    }

    #[inline]
    pub(super) fn supply(&self) -> Supply {
        self.state.supply
    }

    #[inline]
    pub(super) fn is_live(&self) -> bool {
        self.state.supply == Supply::Live
    }

    pub(super) fn state(&self) -> SourceState {
        self.state
    }

    #[inline]
    pub(crate) fn ask<T>(&self, question: impl FnOnce(&St) -> T) -> Option<T> {
        self.source.as_deref().map(question)
    }

    /// For a call that cannot change the [`SourceState`]. Any other goes through [`Self::with`].
    #[inline]
    pub(super) fn tell<T>(&mut self, hook: impl FnOnce(Pin<&mut St>) -> T) -> Option<T> {
        self.source.as_mut().map(|source| hook(source.as_mut()))
    }

    /// The caller must not change the [`SourceState`].
    pub(crate) fn get(&mut self) -> Option<Pin<&mut St>> {
        self.source.as_mut().map(Pin::as_mut)
    }

    #[inline(never)]
    fn end(&mut self) {
        self.state.supply = Supply::Done;
        self.source = None;
    }
}

impl<St: SourceHooks> OwnedSource<St> {
    /// Like [`Self::tell`], and then copies the state.
    #[inline]
    pub(crate) fn with<T>(&mut self, call: impl FnOnce(Pin<&mut St>) -> T) -> Option<T> {
        Recount(self).0.tell(call)
    }

    #[inline]
    pub(super) fn begin_turn(&mut self) -> Option<St::InTurn> {
        Some(self.source.as_mut()?.as_mut().begin_turn())
    }

    #[inline(never)]
    pub(super) fn close(&mut self, closing: Closing<'_>) {
        if self.with(|source| source.close(closing)) != Some(true) {
            self.end();
        }
    }
}

impl<St: JobSource> OwnedSource<St> {
    #[inline]
    pub(super) fn offer(&mut self, cx: &mut Context<'_>, room: Room) -> Offer<St::Job> {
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

    #[inline]
    fn note(&mut self, offer: Offer<St::Job>) -> Offer<St::Job> {
        if matches!(offer, Offer::Ended) {
            self.end();
        }
        offer
    }
}
