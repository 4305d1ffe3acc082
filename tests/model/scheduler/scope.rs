//! A consumer while its window is lent to `alongside`, `drive` or `try_drive`.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use futures::stream::{self, LocalBoxStream};
use futures::{FutureExt, StreamExt, future};

use super::actors::Supply;
use super::consumer::{Handle, Mailbox, Order, ask};
use super::event::{Consumer, Got, Mode, Task};
use super::subject::{Busy, Subject, from_output};
use super::world::Shared;

pub struct Scope<'s> {
    pub shared: &'s Shared,
    pub window: usize,
    pub mode: Mode,
    /// Whether the `Driven` is read by a task of its own, and so may outlive the `Drive`.
    pub apart: bool,
    /// The window to make, with the `Driven` as its source.
    pub downstream: Option<usize>,
}

enum Reader<'a> {
    Direct(LocalBoxStream<'a, Got>),
    Window(usize, Handle<'a>),
}

#[derive(Default)]
struct Body<'a> {
    reader: RefCell<Option<Reader<'a>>>,
    allowance: Cell<usize>,
    finishes: Cell<bool>,
    waker: RefCell<Option<Waker>>,
}

impl Scope<'_> {
    /// Follows orders until nothing borrows the window any more.
    pub async fn run(&self, subject: &mut dyn Subject, mailbox: &Mailbox) {
        let (shared, window) = (self.shared, self.window);
        shared.record(window, Consumer::Enters(self.mode));
        shared.lock().rouse(Task::Consumer(window));
        let body = Rc::new(Body::default());
        let future = self.lend(subject, &body);
        let mut busy = Some((shared.on_drop(window, Consumer::Abandons), future));
        while busy.is_some() || body.reader.borrow().is_some() {
            let (addressee, order) = mailbox.receive().await;
            match order {
                _ if addressee != window => self.pass_on(&body, addressee, order),
                Order::Poll(waker) => {
                    busy.take_if(|(abandons, future)| {
                        let returned = self.turn(future, &waker);
                        returned.then(|| abandons.disarm()).is_some()
                    });
                }
                Order::Read(waker) if self.apart => {
                    if let Some(Reader::Direct(driven)) = &mut *body.reader.borrow_mut() {
                        _ = driven.poll_next_unpin(&mut Context::from_waker(&waker));
                    }
                }
                Order::Allow(items) if !self.apart => {
                    body.allowance.set(body.allowance.get() + items);
                    body.wake();
                }
                Order::Finish => {
                    body.finishes.set(true);
                    body.wake();
                }
                Order::Abandon => busy = None,
                Order::DropDriven => drop(body.reader.take()),
                _ => {}
            }
            let is_owned_by_body = !self.apart;
            body.reader.borrow_mut().take_if(|reader| {
                is_owned_by_body && busy.is_none()
                    || matches!(reader, Reader::Window(_, handle) if handle.is_gone())
            });
        }
    }

    fn lend<'a>(&self, subject: &'a mut dyn Subject, body: &Rc<Body<'a>>) -> Busy<'a> {
        let (shared, window, theirs) = (self.shared.clone(), self.window, body.clone());
        let dropped = shared.on_drop(window, Consumer::BodyDropped);
        let work = future::poll_fn(move |cx| {
            let _owned = &dropped;
            shared.record(window, Consumer::BodyPolled { finishes: theirs.finishes.get() });
            let poll = theirs.poll(cx);
            if poll.is_pending() {
                shared.record(window, Consumer::BodyWaits);
            }
            poll.map(Ok)
        });
        if self.mode == Mode::Alongside {
            return subject.alongside(work.boxed_local());
        }
        let (drive, mut driven) = subject.drive(self.mode == Mode::TryDrive, work.boxed_local());
        let shared = self.shared.clone();
        let dropped = shared.on_drop(window, Consumer::DropsDriven);
        let driven = stream::poll_fn(move |cx| {
            let _owned = &dropped;
            ask(&shared, window, || driven.poll_next_unpin(cx))
        });
        body.reader.replace(Some(match self.downstream {
            Some(next) => {
                let supply = Supply::Upstream(driven.boxed_local());
                Reader::Window(next, Handle::new(self.shared, next, supply))
            }
            None => Reader::Direct(driven.boxed_local()),
        }));
        drive
    }

    /// Says whether the future has returned.
    fn turn(&self, future: &mut Busy<'_>, waker: &Waker) -> bool {
        let answer = self.shared.catching(self.window, || {
            self.shared.record(self.window, Consumer::Turns);
            future.poll_unpin(&mut Context::from_waker(waker))
        });
        let answer = answer.map_err(|fault| from_output(Err(fault)));
        self.shared.record(self.window, Consumer::Turned(answer));
        answer.is_ready()
    }

    /// A window in the body is polled by the body alone.
    fn pass_on(&self, body: &Body<'_>, addressee: usize, order: Order) {
        let is_allowed = self.apart || !matches!(order, Order::Poll(_) | Order::Enter { .. });
        if let (true, Some(Reader::Window(_, handle))) =
            (is_allowed, &mut *body.reader.borrow_mut())
        {
            handle.order(addressee, order);
        }
    }
}

impl Body<'_> {
    fn wake(&self) {
        self.waker.borrow().iter().for_each(Waker::wake_by_ref);
    }

    fn poll(&self, cx: &mut Context<'_>) -> Poll<()> {
        self.waker.replace(Some(cx.waker().clone()));
        while self.allowance.get() > 0 {
            let answer = match &mut *self.reader.borrow_mut() {
                Some(Reader::Direct(driven)) => Some(driven.poll_next_unpin(cx)),
                Some(Reader::Window(window, handle)) => {
                    handle.order(*window, Order::Poll(cx.waker().clone()))
                }
                None => None,
            };
            match answer {
                Some(Poll::Pending) => break,
                Some(Poll::Ready(Some(_))) => self.allowance.set(self.allowance.get() - 1),
                _ => self.allowance.set(0),
            }
        }
        if self.finishes.get() { Poll::Ready(()) } else { Poll::Pending }
    }
}
