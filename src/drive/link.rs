//! The window as `Drive` and `Driven` share it, under one lock.
//!
//! # Invariants
//!
//! 1. Whenever `Drive` answers `Pending`, the window will wake the relay when it has more to do. A
//!    handover leaves it with no such promise, so `Drive` turns it once more, now or at a wake.
//! 2. If `Driven` waits, and a turn of `Drive` makes an answer for it, it is woken.
//! 3. Once `Drive` is gone, `Driven` polls the window as any consumer would.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use super::relay::Relay;
use crate::engine::{AnyWindow, BudgetLeft, TaskId};
use crate::shared_limit::nesting;

pub(super) struct Link<'a, S> {
    pub(super) window: &'a mut S,
    relay: Arc<Relay>,
    /// Wakes `relay`.
    waker: Waker,
    drive: DriveIs,
    last: LastUse,
    /// A pointer, since `Drop` can have no bounds.
    leave: fn(&mut S),
}

#[derive(Clone, Copy, PartialEq)]
enum DriveIs {
    Waiting,
    /// It will look at the window again before it waits.
    PollingBody,
    Gone,
}

#[derive(Clone, Copy)]
enum LastUse {
    Turn,
    Handover,
    Wait,
}

impl<'a, S> Link<'a, S> {
    pub(super) fn new(window: &'a mut S) -> Self
    where
        S: AnyWindow,
    {
        let leave = |window: &mut S| {
            window.controls().driver = None;
            window.step_aside();
        };
        let relay = Arc::<Relay>::default();
        let waker = Waker::from(Arc::clone(&relay));
        Self { window, relay, waker, drive: DriveIs::Waiting, last: LastUse::Turn, leave }
    }

    /// `Drive` has finished, or is being dropped.
    pub(super) fn end_drive(&mut self) {
        if std::mem::replace(&mut self.drive, DriveIs::Gone) != DriveIs::Gone {
            (self.leave)(self.window);
            self.relay.set_drive(None);
            self.relay.wake_driven();
        }
    }
}

impl<S: AnyWindow> Link<'_, S> {
    pub(super) fn before_body(&mut self, task: &Waker) -> BudgetLeft {
        self.relay.set_drive(Some(task.clone()));
        self.drive = DriveIs::PollingBody;
        self.turn(task)
    }

    /// The body has answered `Pending`.
    pub(super) fn after_body(&mut self, task: &Waker) {
        self.drive = DriveIs::Waiting;
        match self.last {
            LastUse::Wait => return,
            LastUse::Handover => _ = self.turn(task),
            LastUse::Turn => {}
        }
        self.on_relay(task, |window, cx| window.park_alongside(cx));
    }

    #[inline]
    pub(super) fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<S::Item>> {
        let _inside = nesting::enter_driven();
        if self.drive == DriveIs::Gone {
            return Pin::new(&mut *self.window).poll_next(cx);
        }
        let seen = self.relay.seen();
        // Set first, so that `Drive` still turns the window after a panic that the body catches.
        self.last = LastUse::Handover;
        let poll = self.on_relay(cx.waker(), |window, cx| Pin::new(window).poll_next(cx));
        if poll.is_pending() {
            self.last = LastUse::Wait;
            self.relay.set_driven(cx.waker(), seen);
        } else if self.drive == DriveIs::Waiting {
            self.relay.wake_drive();
        }
        poll
    }

    fn turn(&mut self, task: &Waker) -> BudgetLeft {
        self.last = LastUse::Turn;
        let budget = self.on_relay(task, |window, cx| window.turn_alongside(cx));
        if self.window.is_ready() {
            self.relay.wake_driven();
        }
        budget
    }

    #[inline]
    fn on_relay<T>(&mut self, task: &Waker, call: impl FnOnce(&mut S, &mut Context<'_>) -> T) -> T {
        self.window.controls().driver = Some(TaskId::of(task));
        call(self.window, &mut Context::from_waker(&self.waker))
    }
}
