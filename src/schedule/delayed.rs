//! Items that are not yet due, under one timer. `no_delayed.rs` stands in without tokio.

use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::time::{Instant, Sleep, sleep_until};

use super::heap::Heap;
use crate::sync::Exclusive;

pub(super) struct Delayed<Item> {
    /// By due time, and then in the order in which they were added.
    items: Heap<(Instant, u64), Item>,
    added: u64,
    /// Made at its first poll, since that needs a runtime.
    timer: Exclusive<Option<Pin<Box<Sleep>>>>,
}

impl<Item> Delayed<Item> {
    pub(super) fn new() -> Self {
        Self { items: Heap::new(), added: 0, timer: Exclusive::default() }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.items.len()
    }

    pub(super) fn add(&mut self, item: Item, at: Instant) {
        self.items.push((at, self.added), item);
        self.added += 1;
    }

    #[inline]
    pub(super) fn take_due(&mut self) -> Option<Item> {
        self.items.peek().filter(|&((at, _), _)| at <= Instant::now())?;
        self.items.pop().map(|(_, item)| item)
    }

    /// Ready when the first item is due.
    pub(super) fn poll_due(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let Some(((at, _), _)) = self.items.peek() else { return Poll::Pending };
        let timer = self.timer.get().get_or_insert_with(|| Box::pin(sleep_until(at)));
        if timer.deadline() != at {
            timer.as_mut().reset(at);
        }
        timer.as_mut().poll(cx)
    }

    /// The timer holds the task's waker, and would wake it for nothing.
    pub(super) fn stop_timer(&mut self) {
        *self.timer.get() = None;
    }

    /// By due time.
    pub(super) fn drain(&mut self) -> impl Iterator<Item = Item> {
        self.items.drain().map(|(_, item)| item)
    }
}
