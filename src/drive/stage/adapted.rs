//! The earlier stages of a pipeline, with a stream of the caller's between them and the next one.
//!
//! # Invariants
//!
//! 1. Only `Adapted` makes the window work. `Staged` takes what is ready, and so needs no bounds.
//! 2. `Staged` takes no `Err`, and answers `Pending` once the window has failed. So an adapter sees neither, and
//!    cannot flush half a batch as if it were the last.
//! 3. The window is dropped along with either of the two. A `Staged` that outlives it just ends.

use std::fmt;
use std::marker::PhantomData;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use futures_core::{FusedStream, Stream};
use pin_project::pin_project;

use super::Upstream;
use crate::Window;
use crate::engine::stages::{Filled, Stages, SteppedAside, Woken};
use crate::schedule::ItemSource;
use crate::sync::{Mutex, lock};

/// The `Ok` values of the window `W`, as [`Window::stage_with`] gives them to its adapter.
///
/// It is always `Unpin`, and `Send` if the window is. Dropping it drops the window.
#[must_use = "the earlier stages are dropped along with this"]
pub struct Staged<W> {
    /// A short way to the window for the check for `Send`, as in [`Window`].
    window: PhantomData<std::sync::Mutex<W>>,
    shared: Handle<W>,
    is_terminated: bool,
}

/// The source of a schedule from [`Window::stage_with`]: the earlier window `W`, which it keeps turning,
/// and the adapter's stream `S` of `Item`s.
#[pin_project]
pub struct Adapted<W, S, Item> {
    /// As in [`Staged`].
    window: PhantomData<std::sync::Mutex<W>>,
    #[pin]
    stream: S,
    /// What the stream gave when it was only asked to confirm its end.
    peeked: Option<Option<Item>>,
    /// The work of the earlier stages, as of their last phase.
    work: u64,
    shared: Handle<W>,
}

struct Shared<W> {
    upstream: Option<Upstream<W>>,
    /// Whoever waits for `Staged`.
    reader: Option<Reader>,
    /// The later stage is in a poll, and will see what is taken before it sleeps.
    is_being_polled: bool,
}

struct Reader {
    waker: Waker,
    /// It asked during a poll of the later stage, as an adapter does.
    is_inside: bool,
}

impl Reader {
    fn wake(self) {
        self.waker.wake();
    }
}

struct Handle<W>(Arc<Mutex<Shared<W>>>);

impl<W> Drop for Handle<W> {
    fn drop(&mut self) {
        let mut shared = lock(&self.0);
        let (_upstream, reader) = (shared.upstream.take(), shared.reader.take());
        drop(shared);
        // A `Staged` that has left the adapter must not wait for a window that is gone.
        reader.filter(|_| Arc::strong_count(&self.0) > 1).into_iter().for_each(Reader::wake);
    }
}

impl<W, S, Item> Adapted<W, S, Item> {
    pub(super) fn new(upstream: Upstream<W>, adapt: impl FnOnce(Staged<W>) -> S) -> Self {
        let shared = Shared { upstream: Some(upstream), reader: None, is_being_polled: false };
        let shared = Handle(Arc::new(Mutex::new(shared)));
        let stream = adapt(Staged {
            window: PhantomData,
            shared: Handle(Arc::clone(&shared.0)),
            is_terminated: false,
        });
        Self { window: PhantomData, stream, peeked: None, work: 0, shared }
    }

    /// Polls the stream if it says that it is empty. Returns whether it was ready.
    fn peek_if_empty(self: Pin<&mut Self>, cx: &mut Context<'_>) -> bool
    where
        S: Stream<Item = Item>,
    {
        let this = self.project();
        if this.peeked.is_none() && this.stream.size_hint().1 == Some(0) {
            return this.stream.poll_next(cx).map(|item| *this.peeked = Some(item)).is_ready();
        }
        false
    }
}

impl<St, Fut, T, E> Stream for Staged<Window<St, Fut, Result<T, E>>> {
    type Item = T;

    #[inline]
    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<T>> {
        let this = self.get_mut();
        let mut shared = lock(&this.shared.0);
        let Shared { upstream, reader, is_being_polled } = &mut *shared;
        let taken = upstream.as_mut().map_or(Poll::Ready(None), |it| it.take(Result::is_ok));
        let new = || Reader { waker: cx.waker().clone(), is_inside: *is_being_polled };
        let _old = std::mem::replace(reader, taken.is_pending().then(new));
        // Read from outside the adapter. The window has room now, or an `Err` is in the way.
        if let Some(upstream) = upstream.as_ref().filter(|_| !*is_being_polled) {
            if taken.is_ready() || upstream.is_ready() {
                upstream.wake_task();
            }
        }
        drop(shared);
        this.is_terminated = matches!(taken, Poll::Ready(None));
        taken.map(|output| output?.ok())
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let shared = lock(&self.shared.0);
        (0, shared.upstream.as_ref().is_none_or(Upstream::is_exhausted).then_some(0))
    }
}

impl<St, Fut, T, E> FusedStream for Staged<Window<St, Fut, Result<T, E>>> {
    fn is_terminated(&self) -> bool {
        self.is_terminated
    }
}

impl<St, Fut, T, E, S, Item> ItemSource for Adapted<Window<St, Fut, Result<T, E>>, S, Item>
where
    Window<St, Fut, Result<T, E>>: Stream,
    S: Stream<Item = Item>,
{
    type Item = Result<Item, E>;

    /// An `Err` goes round the adapter when that has nothing to give, so after what came before it.
    #[inline]
    fn pull(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let this = self.project();
        let polled = this.peeked.take().map_or_else(|| this.stream.poll_next(cx), Poll::Ready);
        if polled.is_ready() {
            return polled.map(|item| item.map(Ok));
        }
        match lock(&this.shared.0).upstream.as_mut().map(|upstream| upstream.take(Result::is_err)) {
            Some(Poll::Ready(Some(Err(error)))) => Poll::Ready(Some(Err(error))),
            _ => Poll::Pending,
        }
    }

    fn items_left(&self) -> (usize, Option<usize>) {
        (0, self.stream.size_hint().1.filter(|_| self.peeked.is_none()))
    }

    #[inline]
    fn has_ended(&self) -> bool {
        matches!(self.peeked, Some(None))
    }

    fn take_error(self: Pin<&mut Self>) -> Option<Self::Item> {
        let mut upstream = lock(&self.shared.0).upstream.take()?;
        Pin::new(&mut upstream).take_error()?.err().map(Err)
    }
}

impl<St, Fut, T, E, S, Item> Adapted<Window<St, Fut, Result<T, E>>, S, Item>
where
    Window<St, Fut, Result<T, E>>: Stream,
{
    /// Passes a phase on to the window, unless that is gone. `poll_goes_on` if another phase is sure to follow.
    fn pass_on<R>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        poll_goes_on: bool,
        phase: impl FnOnce(Pin<&mut Upstream<Window<St, Fut, Result<T, E>>>>, &mut Context<'_>) -> R,
    ) -> Option<R> {
        let this = self.project();
        let mut shared = lock(&this.shared.0);
        let Shared { upstream, reader, is_being_polled } = &mut *shared;
        *is_being_polled = poll_goes_on;
        let upstream = upstream.as_mut()?;
        let reply = phase(Pin::new(upstream), cx);
        *this.work = upstream.work_done();
        // The later stage reads on when it has room. A wake would only keep tokio from its timers.
        let needs_wake = |it: &mut Reader| !(it.is_inside && it.waker.will_wake(cx.waker()));
        let reader = reader.take_if(|reader| upstream.is_ready() && needs_wake(reader));
        drop(shared);
        reader.into_iter().for_each(Reader::wake);
        Some(reply)
    }
}

impl<St, Fut, T, E, S, Item> Stages for Adapted<Window<St, Fut, Result<T, E>>, S, Item>
where
    Window<St, Fut, Result<T, E>>: Stream,
    S: Stream<Item = Item>,
{
    const HAS_STAGES: bool = true;

    fn poll_woken(self: Pin<&mut Self>, cx: &mut Context<'_>, polls_jobs: bool) -> Woken {
        self.pass_on(cx, true, |it, cx| it.poll_woken(cx, polls_jobs)).unwrap_or(Woken::Idle)
    }

    /// A full stage does not read, so it peeks for the adapter's end. That can come before the fill,
    /// which must then start nothing behind a `take` that is done, or of the fill, if the window ends.
    fn fill(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Filled {
        if self.as_mut().peek_if_empty(cx) {
            return Filled::Ready;
        }
        let fill = |mut it: Pin<&mut Upstream<_>>, cx: &mut Context<'_>| {
            (it.as_mut().fill(cx), it.is_exhausted())
        };
        match self.as_mut().pass_on(cx, true, fill) {
            Some((_, true)) if self.peek_if_empty(cx) => Filled::Ready,
            Some((filled, _)) => filled,
            None => Filled::Empty,
        }
    }

    fn park(self: Pin<&mut Self>, cx: &mut Context<'_>) -> bool {
        self.pass_on(cx, false, Stages::park).unwrap_or(true)
    }

    fn step_aside(self: Pin<&mut Self>, cx: &mut Context<'_>, keeps_place: bool) -> SteppedAside {
        let reply = self.pass_on(cx, false, |it, cx| it.step_aside(cx, keeps_place));
        reply.unwrap_or(SteppedAside::Needless).max(SteppedAside::Done)
    }

    fn work_done(&self) -> u64 {
        self.work
    }
}

impl<W> fmt::Debug for Staged<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Staged").finish_non_exhaustive()
    }
}

impl<W, S, Item> fmt::Debug for Adapted<W, S, Item> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Adapted").finish_non_exhaustive()
    }
}
