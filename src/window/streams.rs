//! `Window` and `Outcomes` as streams. One engine does the work for all of them.
//!
//! Each has one impl, whose bound is the private `JobSource`. The reader of the docs could not open that
//! trait, so the docs show an impl for each kind of source in its place. Those cannot be the real ones:
//! a stage's bound names a window again, and the compiler would follow it for ever.

use crate::engine::{AnyWindow, Controls};
use crate::{Outcomes, Schedule, TryJob, Window};

macro_rules! impl_stream {
    ([$($generics:tt)*] $stream:ty, $item:ty, $($bounds:tt)*) => {
        impl<$($generics)*> futures_core::Stream for $stream where $($bounds)* {
            type Item = $item;

            #[inline]
            fn poll_next(
                mut self: std::pin::Pin<&mut Self>,
                cx: &mut std::task::Context<'_>,
            ) -> std::task::Poll<Option<$item>> {
                self.engine.poll_next(cx)
            }

            fn size_hint(&self) -> (usize, Option<usize>) {
                self.engine.size_hint()
            }
        }

        impl<$($generics)*> futures_core::FusedStream for $stream where $($bounds)* {
            fn is_terminated(&self) -> bool {
                self.engine.is_terminated()
            }
        }
    };
}
#[cfg(doc)]
pub(crate) use impl_stream;

#[cfg(not(doc))]
impl_stream!(
    [St, Fut, Out] Window<St, Fut, Out>, Out,
    St: crate::engine::source::JobSource<Job = Fut>, Fut: Future<Output = Out>
);

#[cfg(not(doc))]
impl_stream!(
    [St, Fut, Out, Id] Outcomes<St, Fut, Out, Id>, crate::Outcome<Id, Out>,
    St: crate::engine::source::JobSource<Job = Fut>, Fut: Future<Output = Out>
);

/// Shows in the docs that the windows over `$source` are streams, and has the compiler check that.
macro_rules! streams_over {
    (impl[$($generics:tt)*] $source:ty, $job:ty, $out:ty where $($bounds:tt)*) => {
        #[cfg(doc)]
        $crate::window::impl_stream!(
            [$($generics)*] $crate::Window<$source, $job, $out>, $out, $($bounds)*
        );
        #[cfg(doc)]
        $crate::window::impl_stream!(
            [$($generics)*, Id] $crate::Outcomes<$source, $job, $out, Id>,
            $crate::Outcome<Id, $out>, $($bounds)*
        );
        $crate::window::streams_over!(unlisted impl[$($generics)*] $source, $job, $out where $($bounds)*);
    };
    (unlisted impl[$($generics:tt)*] $source:ty, $job:ty, $out:ty where $($bounds:tt)*) => {
        const _: () = {
            fn _holds<$($generics)*>(
                window: $crate::Window<$source, $job, $out>,
            ) -> impl futures_core::Stream<Item = $out>
            where
                $($bounds)*
            {
                window
            }
        };
    };
}
pub(crate) use streams_over;

streams_over!(
    impl[St, Fut, Out] St, Fut, Out
    where St: futures_core::Stream<Item = Fut>, Fut: Future<Output = Out>
);

streams_over!(
    impl[St, Item, F, Fut, Out] Schedule<St, Item, F, Fut>, Fut, Out
    where St: futures_core::Stream<Item = Item>, F: FnMut(Item) -> Fut, Fut: Future<Output = Out>
);

streams_over!(
    impl[St, Item, F, Fut, E, Out] Schedule<St, Item, F, TryJob<Fut, E>, true>, TryJob<Fut, E>, Out
    where
        St: futures_core::Stream<Item = Result<Item, E>>,
        F: FnMut(Item) -> Fut,
        TryJob<Fut, E>: Future<Output = Out>
);

// The docs cannot tell this from the impl for any other item.
streams_over!(
    unlisted impl[St, T, F, Fut, Out] Schedule<St, Vec<T>, F, Fut>, Fut, Out
    where St: futures_core::Stream<Item = T>, F: FnMut(Vec<T>) -> Fut, Fut: Future<Output = Out>
);

impl<St, Fut, Out> AnyWindow for Window<St, Fut, Out>
where
    Self: futures_core::Stream,
{
    #[inline]
    fn controls(&mut self) -> &mut Controls {
        &mut self.engine.controls
    }

    fn is_ready(&self) -> bool {
        self.engine.is_ready()
    }
}

impl<St, Fut, Out, Id> AnyWindow for Outcomes<St, Fut, Out, Id>
where
    Self: futures_core::Stream,
{
    #[inline]
    fn controls(&mut self) -> &mut Controls {
        &mut self.engine.controls
    }

    fn is_ready(&self) -> bool {
        self.engine.is_ready()
    }
}
