//! Where a schedule's items come from: any stream, or the earlier stages of a pipeline.

use std::pin::Pin;
use std::task::{Context, Poll};

use futures_core::Stream;

use crate::engine::stages::Stages;

pub(crate) trait ItemSource: Stages {
    type Item;

    /// Earlier stages give only what they have ready. [`Stages::fill`] makes them work.
    fn pull(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>>;

    /// Like `size_hint`.
    fn items_left(&self) -> (usize, Option<usize>);

    /// Whether it is known, with no pull, that there will be no more items.
    fn has_ended(&self) -> bool {
        false
    }

    /// After an earlier stage has failed: its error.
    fn take_error(self: Pin<&mut Self>) -> Option<Self::Item> {
        None
    }
}

impl<St: Stream> ItemSource for St {
    type Item = St::Item;

    #[inline]
    fn pull(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<St::Item>> {
        self.poll_next(cx)
    }

    fn items_left(&self) -> (usize, Option<usize>) {
        self.size_hint()
    }
}
