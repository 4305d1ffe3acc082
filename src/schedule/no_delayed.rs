//! `delayed.rs` without tokio: there is no clock, so no item is ever delayed.

use std::marker::PhantomData;
use std::task::{Context, Poll};

pub(super) struct Delayed<Item>(PhantomData<Item>);

impl<Item> Delayed<Item> {
    pub(super) fn new() -> Self {
        Self(PhantomData)
    }

    pub(super) fn len(&self) -> usize {
        0
    }

    pub(super) fn take_due(&mut self) -> Option<Item> {
        None
    }

    pub(super) fn poll_due(&mut self, _: &mut Context<'_>) -> Poll<()> {
        Poll::Pending
    }

    pub(super) fn stop_timer(&mut self) {}

    pub(super) fn drain(&mut self) -> impl Iterator<Item = Item> {
        std::iter::empty()
    }
}
