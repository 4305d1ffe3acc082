//! A source that can fail, as a source of jobs that can fail.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_core::Stream;
use pin_project::pin_project;

/// The source of a window from [`try_buffer_completed`](crate::InflightExt::try_buffer_completed)
/// or [`try_buffer_ordered`](crate::InflightExt::try_buffer_ordered). It makes a [`TryJob`] of each
/// item of `St`.
#[pin_project]
#[must_use = "a stream does nothing until it is polled"]
pub struct TrySource<St>(#[pin] St);

/// A job from a source that can fail: the future `Fut`, or one that gives the source's error at once.
#[pin_project]
#[must_use = "a job does nothing until it is polled"]
pub struct TryJob<Fut, E>(#[pin] Kind<Fut, E>);

#[pin_project(project = KindFields)]
enum Kind<Fut, E> {
    Job(#[pin] Fut),
    Failure(Option<E>),
}

impl<St> TrySource<St> {
    pub(crate) fn new(source: St) -> Self {
        Self(source)
    }
}

impl<Fut, E> TryJob<Fut, E> {
    #[inline]
    pub(crate) fn new(item: Result<Fut, E>) -> Self {
        Self(item.map_or_else(|error| Kind::Failure(Some(error)), Kind::Job))
    }
}

impl<St: Stream<Item = Result<Fut, E>>, Fut, E> Stream for TrySource<St> {
    type Item = TryJob<Fut, E>;

    #[inline]
    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.project().0.poll_next(cx).map(|item| item.map(TryJob::new))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl<Fut: Future<Output = Result<T, E>>, T, E> Future for TryJob<Fut, E> {
    type Output = Result<T, E>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<T, E>> {
        match self.project().0.project() {
            KindFields::Job(job) => job.poll(cx),
            KindFields::Failure(error) => {
                Poll::Ready(Err(error.take().expect("a finished job is not polled again")))
            }
        }
    }
}

impl<St> fmt::Debug for TrySource<St> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TrySource").finish_non_exhaustive()
    }
}

impl<Fut, E> fmt::Debug for TryJob<Fut, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TryJob").finish_non_exhaustive()
    }
}
