//! The future that keeps a window turning while the consumer works.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_core::Stream;
use pin_project::pin_project;

use super::for_each_window;
use crate::engine::AnyWindow;

/// The future of [`Window::alongside`](crate::Window::alongside) and
/// [`Outcomes::alongside`](crate::Outcomes::alongside). It gives the output of the work `W`, and
/// keeps the window `S` turning meanwhile.
///
/// ```
/// # use futures::{StreamExt, stream};
/// # use futures_inflight::InflightExt;
/// # futures::executor::block_on(async {
/// let mut window = stream::iter(0..9).map(|i| async move { i }).buffer_completed(3);
/// assert_eq!(window.alongside(async { "saved" }).await, "saved");
/// assert_eq!(window.report().started, 3);
/// # });
/// ```
#[pin_project]
#[must_use = "neither the work nor the window moves until this is awaited"]
pub struct Alongside<'a, S, W> {
    window: &'a mut S,
    #[pin]
    work: W,
}

impl<'a, S, W> Alongside<'a, S, W> {
    pub(crate) fn new(window: &'a mut S, work: W) -> Self {
        Self { window, work }
    }
}

macro_rules! impls {
    ([$($generic:ident),*] $window:ty) => {
        impl<$($generic,)* W: Future> Future for Alongside<'_, $window, W>
        where
            $window: Stream,
        {
            type Output = W::Output;

            fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<W::Output> {
                let this = self.project();
                let poll = this.window.turn_alongside(cx).run(|| this.work.poll(cx));
                match poll {
                    Poll::Ready(_) => this.window.step_aside(),
                    Poll::Pending => this.window.park_alongside(cx),
                }
                poll
            }
        }
    };
}
for_each_window!(impls);

impl<S: fmt::Debug, W> fmt::Debug for Alongside<'_, S, W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Alongside").field("window", &self.window).finish_non_exhaustive()
    }
}
