//! The code around one window, which does as it is ordered.
//!
//! A `Drive` borrows its window, and a later window borrows from that. So each consumer is an
//! `async fn` that keeps those borrows between orders. No waker ever resumes it: only an order does.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use futures::future::{self, LocalBoxFuture};
use futures::{FutureExt, task};
use futures_inflight::End;

use super::actors::{Source, Supply};
use super::case::Form;
use super::event::{Consumer, Got, Mode};
use super::scope::Scope;
use super::subject::{self, Subject};
use super::world::Shared;
use super::{handling, pipeline};

/// An order that makes no sense at the time is ignored.
pub enum Order {
    /// Polls `next()`, or the `alongside` or `Drive` that is under way.
    Poll(Waker),
    /// Polls the `Driven`, if it is apart from the body.
    Read(Waker),
    Enter {
        mode: Mode,
        apart: bool,
    },
    /// Lets the body take this many more items.
    Allow(usize),
    /// Lets the body return.
    Finish,
    Abandon,
    DropDriven,
    Push {
        delay: Option<u64>,
    },
    TakeWaiting,
    SetLimit(usize),
    Close {
        keeps_waiting: bool,
    },
}

/// Carries an order in, and the answer to a poll out.
#[derive(Clone, Default)]
pub struct Mailbox {
    order: Rc<RefCell<Option<(usize, Order)>>>,
    answer: Rc<Cell<Option<Poll<Option<Got>>>>>,
}

impl Mailbox {
    pub async fn receive(&self) -> (usize, Order) {
        future::poll_fn(|_| self.order.take().map_or(Poll::Pending, Poll::Ready)).await
    }
}

/// A consumer that waits for its next order, or that has dropped its window.
pub struct Handle<'a> {
    mailbox: Mailbox,
    consumer: Option<LocalBoxFuture<'a, ()>>,
}

impl<'a> Handle<'a> {
    pub fn new(shared: &Shared, window: usize, supply: Supply<'a>) -> Self {
        let mailbox = Mailbox::default();
        let consumer = consume(shared.clone(), window, supply, mailbox.clone()).boxed_local();
        let mut handle = Self { mailbox, consumer: Some(consumer) };
        handle.resume();
        handle
    }

    /// `window` is this consumer's, or one downstream of it.
    pub fn order(&mut self, window: usize, order: Order) -> Option<Poll<Option<Got>>> {
        self.mailbox.order.replace(Some((window, order)));
        self.resume();
        self.mailbox.answer.take()
    }

    pub fn is_gone(&self) -> bool {
        self.consumer.is_none()
    }

    fn resume(&mut self) {
        let cx = &mut Context::from_waker(task::noop_waker_ref());
        self.consumer.take_if(|consumer| consumer.poll_unpin(cx).is_ready());
    }
}

async fn consume(shared: Shared, window: usize, supply: Supply<'_>, mailbox: Mailbox) {
    let (source, stages) = (Source::new(&shared, window, supply), shared.case.stages(window));
    let window = stages.end - 1;
    let mut subject = match stages.len() {
        1 => subject::build(&shared, window, source),
        _ => pipeline::build(&shared, window, source),
    };
    // Declared after the window, so that the log has it before anything that the window drops.
    let dropping = shared.on_drop(window, Consumer::DropsWindow);
    let mut downstream = shared.case.downstream(window);
    let mut sleeper: Option<Waker> = None;
    shared.record(window, subject.view());
    let keeps_waiting = loop {
        let (addressee, order) = mailbox.receive().await;
        match order {
            _ if addressee != window => continue,
            Order::Poll(waker) => {
                let cx = &mut Context::from_waker(&waker);
                let answer = ask(&shared, window, || subject.poll_next(cx));
                mailbox.answer.set(Some(answer));
                sleeper = answer.is_pending().then_some(waker);
            }
            Order::Enter { mode, apart } => {
                let can_try = shared.case.windows[window].form == Form::Plain;
                let mode = if mode == Mode::TryDrive && !can_try { Mode::Drive } else { mode };
                let downstream = downstream.take_if(|_| mode != Mode::Alongside);
                let scope = Scope { shared: &shared, window, mode, apart, downstream };
                scope.run(&mut *subject, &mailbox).await;
            }
            // Whoever changes a window has left its `next()`, and comes back to it unasked.
            Order::Push { delay } if !is_exhausted(&*subject) => {
                handling::push(&shared, window, &mut *subject, delay);
                sleeper.iter().for_each(Waker::wake_by_ref);
            }
            Order::TakeWaiting => handling::take_waiting(&shared, window, &mut *subject),
            Order::SetLimit(limit) => {
                shared.record(window, Consumer::SetsLimit(limit));
                subject.set_limit(limit);
                sleeper.iter().for_each(Waker::wake_by_ref);
            }
            Order::Close { keeps_waiting } => break keeps_waiting,
            _ => continue,
        }
        shared.record(window, subject.view());
    };
    drop(dropping);
    shared.mark_done(window);
    if keeps_waiting {
        handling::keep(&shared, window, subject);
    }
}

/// Logs one poll of a window or of its `Driven`.
pub fn ask(
    shared: &Shared,
    window: usize,
    mut poll: impl FnMut() -> Poll<Option<Got>>,
) -> Poll<Option<Got>> {
    let answer = shared.catching(window, || {
        shared.record(window, Consumer::Asks);
        poll()
    });
    shared.record(window, Consumer::Gets(answer));
    if answer == Poll::Ready(None) {
        shared.mark_done(window);
    }
    answer
}

fn is_exhausted(subject: &dyn Subject) -> bool {
    matches!(subject.view(), Consumer::Sees { report, .. } if report.end == Some(End::Exhausted))
}
