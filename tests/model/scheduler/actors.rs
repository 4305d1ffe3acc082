//! The sources, jobs and signals that a window is given. They log what is done to them.

use std::pin::Pin;
use std::task::{Context, Poll};

use futures::stream::LocalBoxStream;
use futures::{Stream, StreamExt, future};
use futures_inflight::Interrupted;

use super::case::{Item, Pace, one_in};
use super::event::{Got, Signal, Site, Work};
use super::on_drop::OnDrop;
use super::world::Shared;

pub type Output = Result<Item, Fault>;

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Item(Item),
    Interrupted(Interrupted),
}

impl From<Interrupted> for Fault {
    fn from(why: Interrupted) -> Self {
        Self::Interrupted(why)
    }
}

pub enum Supply<'a> {
    Script {
        left: usize,
        counted: bool,
        stalls: bool,
    },
    /// One item for each that the upstream window gives.
    Upstream(LocalBoxStream<'a, Got>),
    /// One for each that an adapter gives, which may know the most that it has left.
    Adapted {
        items: LocalBoxStream<'a, ()>,
        most: Option<usize>,
    },
}

pub struct Source<'a> {
    shared: Shared,
    window: usize,
    supply: Supply<'a>,
    _dropped: OnDrop,
}

impl<'a> Source<'a> {
    pub fn new(shared: &Shared, window: usize, supply: Supply<'a>) -> Self {
        let _dropped = shared.on_drop(window, Work::SourceDropped);
        Self { shared: shared.clone(), window, supply, _dropped }
    }

    fn poll_has_more(&mut self, cx: &mut Context<'_>) -> Poll<bool> {
        match &mut self.supply {
            Supply::Upstream(driven) => driven.poll_next_unpin(cx).map(|got| got.is_some()),
            Supply::Adapted { items, most } => items.poll_next_unpin(cx).map(|next| {
                *most = most.map(|most| most - usize::from(next.is_some()));
                next.is_some()
            }),
            Supply::Script { left, stalls, .. } => {
                let mut world = self.shared.lock();
                if world.stalled.contains_key(&self.window) || *stalls && one_in(&mut world.rng, 3)
                {
                    world.stalled.insert(self.window, cx.waker().clone());
                    return Poll::Pending;
                }
                Poll::Ready(left.checked_sub(1).map(|fewer| *left = fewer).is_some())
            }
        }
    }
}

impl Stream for Source<'_> {
    type Item = Output;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Output>> {
        self.shared.may_panic(self.window, Site::Source);
        let has_more = self.poll_has_more(cx);
        let (shared, window) = (&self.shared, self.window);
        #[allow(clippy::result_large_err, reason = "an error is an item too")]
        let draw = || {
            let item = shared.item(window);
            if shared.case.windows[window].fallible && one_in(&mut shared.lock().rng, 5) {
                return Err(Item { fails: true, memory: 0, ..item });
            }
            Ok(item)
        };
        let pulled = has_more.map(|has_more| has_more.then(draw));
        shared.record(window, Work::Pulled(pulled));
        pulled.map_err(Fault::Item)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        match self.supply {
            Supply::Script { left, counted: true, .. } => (left, Some(left)),
            Supply::Adapted { most, .. } => (0, most),
            _ => (0, None),
        }
    }
}

pub struct Probe {
    shared: Shared,
    window: usize,
    item: Item,
    is_new: bool,
}

impl Probe {
    pub fn new(shared: &Shared, window: usize, item: Item) -> Self {
        shared.may_panic(window, Site::Start(item.id));
        shared.record(
            window,
            Work::Made { id: item.id, digest: item.contents.digest, in_use: shared.in_use() },
        );
        Self { shared: shared.clone(), window, item, is_new: true }
    }
}

impl Future for Probe {
    type Output = Output;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Output> {
        self.shared.may_panic(self.window, Site::Job(self.item.id));
        let is_new = std::mem::take(&mut self.is_new);
        let (item, name) = (self.item, (self.window, self.item.id));
        let ready = match item.pace {
            Pace::Ready => true,
            Pace::YieldsOnce => !is_new,
            Pace::Held => !is_new && !self.shared.lock().held.contains_key(&name),
        };
        self.shared.record(self.window, Work::Polled { id: item.id, ready });
        if ready {
            #[cfg(feature = "tokio")]
            if let Some((limit, millis)) = item.traits.pauses {
                self.shared.pause(limit, millis);
            }
            return Poll::Ready(if item.fails { Err(Fault::Item(item)) } else { Ok(item) });
        }
        if item.pace == Pace::Held {
            self.shared.lock().held.insert(name, cx.waker().clone());
        } else {
            cx.waker().wake_by_ref();
        }
        Poll::Pending
    }
}

impl Drop for Probe {
    fn drop(&mut self) {
        self.shared.lock().held.remove(&(self.window, self.item.id));
        self.shared.record(self.window, Work::Dropped(self.item.id));
    }
}

pub fn signal(shared: &Shared, window: usize, signal: Signal) -> impl Future + Send + use<> {
    let shared = shared.clone();
    future::poll_fn(move |cx| {
        let mut world = shared.lock();
        if world.fired.contains(&(window, signal)) {
            return Poll::Ready(());
        }
        world.listeners.insert((window, signal), cx.waker().clone());
        Poll::Pending
    })
}

pub fn rule(matches: fn(&Item) -> bool) -> impl FnMut(&Output) -> bool + Send {
    move |output| matches!(output, Ok(item) | Err(Fault::Item(item)) if matches(item))
}
