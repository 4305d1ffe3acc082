//! The futures that keep a window turning under any consumer, and the stream that they give it.

use std::convert::Infallible;
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures_core::{FusedStream, Stream};
use pin_project::pin_project;

use super::for_each_window;
use super::link::Link;
use crate::Window;
use crate::engine::AnyWindow;
use crate::sync::{Mutex, lock};

/// The items of the window `S`, while [`drive`](Window::drive) or [`try_drive`](Window::try_drive)
/// keeps it turning.
///
/// It may be polled from anywhere: as the source of another window, inside a job, on another thread,
/// or after its [`Drive`] is gone. What it does not take stays in the window. It is always `Unpin`,
/// and `Send` if the window is.
///
/// # Cancel safety
///
/// `next()` is cancel safe.
#[must_use = "the window's items wait until this is polled"]
pub struct Driven<'a, S> {
    link: Arc<Mutex<Link<'a, S>>>,
}

/// The future of [`Window::drive`] and [`Outcomes::drive`](crate::Outcomes::drive). It gives the
/// output of the body `Work`, and keeps the window `S` turning meanwhile.
#[pin_project]
#[must_use = "neither the body nor the window moves until this is awaited"]
pub struct Drive<'a, S, Work> {
    /// `None` once it has finished. It goes first, since later stages may rely on this one.
    #[pin]
    work: Option<Work>,
    driver: Driver<'a, S>,
}

/// The future of [`Window::try_drive`]. It gives the output of the body `Work`, unless the window
/// `S` ends with an error first.
#[pin_project]
#[must_use = "neither the body nor the window moves until this is awaited"]
pub struct TryDrive<'a, S, Work>(#[pin] pub(crate) Drive<'a, S, Work>);

struct Driver<'a, S>(Arc<Mutex<Link<'a, S>>>);

impl<S> Drop for Driver<'_, S> {
    fn drop(&mut self) {
        lock(&self.0).end_drive();
    }
}

impl<'a, S, Work> Drive<'a, S, Work> {
    pub(crate) fn new(window: &'a mut S, body: impl FnOnce(Driven<'a, S>) -> Work) -> Self
    where
        S: AnyWindow,
    {
        let driver = Driver(Arc::new(Mutex::new(Link::new(window))));
        Self { work: Some(body(Driven { link: Arc::clone(&driver.0) })), driver }
    }
}

impl<St, Fut, T, E, R, Work> Future for TryDrive<'_, Window<St, Fut, Result<T, E>>, Work>
where
    Window<St, Fut, Result<T, E>>: Stream,
    Work: Future<Output = Result<R, E>>,
{
    type Output = Result<R, E>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<R, E>> {
        let poll = poll_unless(self.project().0, cx, |window| window.engine.take_error()?.err());
        poll.map(|output| output?)
    }
}

/// Turns the window and polls the body, unless `error` finds one before or after that poll.
fn poll_unless<S: AnyWindow, Work: Future, E>(
    drive: Pin<&mut Drive<'_, S, Work>>,
    cx: &mut Context<'_>,
    error: impl Fn(&mut S) -> Option<E>,
) -> Poll<Result<Work::Output, E>> {
    let mut this = drive.project();
    let work = this.work.as_mut().as_pin_mut().expect("a finished drive is not polled again");
    let shared = &*this.driver.0;

    let mut link = lock(shared);
    let budget = link.before_body(cx.waker());
    let early = error(link.window);
    drop(link);

    let output = if let Some(error) = early {
        Err(error)
    } else {
        let poll = budget.run(|| work.poll(cx));
        let mut link = lock(shared);
        if poll.is_pending() {
            link.after_body(cx.waker());
        }
        let late = error(link.window);
        drop(link);
        match (late, poll) {
            (Some(error), _) => Err(error),
            (None, Poll::Ready(output)) => Ok(output),
            (None, Poll::Pending) => return Poll::Pending,
        }
    };
    this.work.set(None);
    lock(shared).end_drive();
    Poll::Ready(output)
}

macro_rules! impls {
    ([$($generic:ident),*] $window:ty) => {
        impl<$($generic,)* Work: Future> Future for Drive<'_, $window, Work>
        where
            $window: Stream,
        {
            type Output = Work::Output;

            fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Work::Output> {
                poll_unless(self, cx, |_| None::<Infallible>).map(|Ok(output)| output)
            }
        }

        impl<$($generic),*> Stream for Driven<'_, $window>
        where
            $window: Stream,
        {
            type Item = <$window as Stream>::Item;

            #[inline]
            fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
                lock(&self.link).poll_next(cx)
            }

            fn size_hint(&self) -> (usize, Option<usize>) {
                lock(&self.link).window.size_hint()
            }
        }

        impl<$($generic),*> FusedStream for Driven<'_, $window>
        where
            $window: FusedStream,
        {
            fn is_terminated(&self) -> bool {
                lock(&self.link).window.is_terminated()
            }
        }
    };
}
for_each_window!(impls);

// None of these shows the window, whose lock may be held by a turn that is formatting them.
impl<S> fmt::Debug for Driven<'_, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Driven").finish_non_exhaustive()
    }
}

impl<S, Work> fmt::Debug for Drive<'_, S, Work> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Drive").finish_non_exhaustive()
    }
}

impl<S, Work> fmt::Debug for TryDrive<'_, S, Work> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TryDrive").finish_non_exhaustive()
    }
}
