//! The one way to keep a window turning without reading it: for `alongside`, a drive or a later stage.
//!
//! This goes through the window's own `poll_next`, with an errand set. Then `Window: Stream` is all
//! that generic code has to know in order to use any of them. It could not name any other bound,
//! since the seam is private. The polls of a monitored window take the same detour, so a plain
//! window pays one branch for all of it.

use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use futures_core::Stream;

use super::jobs::Bell;
use super::pace::{Leftover, TaskId};
use super::source::{Chore, Source, Tended};
use super::{Engine, View};

#[derive(Default)]
pub(crate) struct Controls {
    errand: Option<Errand>,
    /// The task behind the window's waker, if a drive keeps the window turning for it.
    pub(crate) driver: Option<TaskId>,
    /// What came of the last chore, and the work done by then.
    reply: (Tended, u64),
}

/// What the next poll does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Errand {
    /// What any poll does, but with a monitor looking on.
    Answer,
    /// A turn that hands nothing over and releases nothing.
    Turn,
    /// Makes sure that the task is woken when such a turn has more to do.
    Wait,
    Chore(Chore),
}

impl Controls {
    #[inline(always)]
    pub(super) fn has_errand(&self) -> bool {
        self.errand.is_some()
    }

    pub(super) fn detour_every_poll(&mut self) {
        self.errand = Some(Errand::Answer);
    }

    #[inline]
    pub(super) fn task(&self, waker: &Waker) -> TaskId {
        self.driver.unwrap_or_else(|| TaskId::of(waker))
    }
}

/// `Window` and `Outcomes`.
pub(crate) trait RunsErrands: Stream + Unpin {
    fn controls(&mut self) -> &mut Controls;

    /// Whether a consumer that asked now would get an item, or the end.
    fn has_answer(&self) -> bool;

    fn turn_alongside(&mut self, cx: &mut Context<'_>) -> Leftover {
        Leftover::after(|| self.run(Errand::Turn, cx)).1
    }

    fn wait_alongside(&mut self, cx: &mut Context<'_>) {
        self.run(Errand::Wait, cx);
    }

    /// Lets others pass, since the window may not be polled for a while.
    fn step_aside(&mut self) {
        self.send_chore(
            Chore::Leave { keeps_place: false },
            &mut Context::from_waker(Waker::noop()),
        );
    }

    /// Also gives the work that this stage and those before it have done.
    #[inline(always)]
    fn send_chore(&mut self, chore: Chore, cx: &mut Context<'_>) -> (Tended, u64) {
        self.run(Errand::Chore(chore), cx);
        self.controls().reply
    }

    #[inline(always)]
    fn run(&mut self, errand: Errand, cx: &mut Context<'_>) {
        self.controls().errand = Some(errand);
        _ = Pin::new(self).poll_next(cx);
    }
}

/// An errand under way. It tidies up when it is dropped, so also after a panic.
struct Visit<'a, St: Source, Fut, Out, Id, V> {
    engine: &'a mut Engine<St, Fut, Out, Id, V>,
    errand: Errand,
    /// The engine's, which cannot lend it and be changed at once.
    bell: Option<Waker>,
}

impl<'a, St: Source, Fut, Out, Id, V> Visit<'a, St, Fut, Out, Id, V> {
    #[inline(always)]
    fn begin(engine: &'a mut Engine<St, Fut, Out, Id, V>, errand: Errand) -> Self {
        engine.controls.errand = None;
        if let Some(watch) = &mut engine.watch {
            engine.controls.detour_every_poll();
            watch.begin(errand);
        }
        Self { bell: engine.source_bell.take(), engine, errand }
    }
}

impl<St: Source, Fut, Out, Id, V> Drop for Visit<'_, St, Fut, Out, Id, V> {
    #[inline(always)]
    fn drop(&mut self) {
        std::mem::swap(&mut self.engine.source_bell, &mut self.bell);
        if self.engine.watch.is_some() {
            self.engine.publish(self.errand);
        }
    }
}

impl<St, Fut, Out, Id, V> Engine<St, Fut, Out, Id, V>
where
    St: Source<Job = Fut>,
    Fut: Future<Output = Out>,
    V: View<Fut, Out, Id>,
{
    #[inline(always)]
    pub(super) fn run_errand(&mut self, cx: &mut Context<'_>) -> Poll<Option<V::Item>> {
        match self.controls.errand {
            Some(Errand::Chore(chore)) => self.run_chore(chore, cx.waker()),
            Some(errand) => return self.run_whole(errand, cx.waker()),
            None => {}
        }
        Poll::Pending
    }

    #[cold]
    #[inline(never)]
    fn run_whole(&mut self, errand: Errand, task: &Waker) -> Poll<Option<V::Item>> {
        let Visit { engine, bell, .. } = &mut Visit::begin(self, errand);
        let cx = &mut Context::from_waker(bell.as_ref().unwrap_or(task));
        if errand != Errand::Wait {
            // A whole turn asks the source in any case.
            engine.wakes.answer(Bell::Source);
        }
        match errand {
            Errand::Answer => return engine.answer(cx, task),
            Errand::Turn => engine.turn(cx, task, false),
            _ if engine.is_settled() => {}
            _ => engine.wait(cx, task),
        }
        Poll::Pending
    }

    #[inline(never)]
    fn run_chore(&mut self, chore: Chore, task: &Waker) {
        let Visit { engine, bell, .. } = &mut Visit::begin(self, Errand::Chore(chore));
        let cx = &mut Context::from_waker(bell.as_ref().unwrap_or(task));
        engine.controls.reply = (engine.do_chore(chore, cx, task), engine.work_done());
    }
}
