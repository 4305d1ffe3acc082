//! Taking items back: `skip_when`, `take_waiting`, and the rest of a `resumable` schedule.

mod endings;
#[cfg(feature = "tokio")]
mod field_faults;
mod lines;
mod order;
mod panics;
mod rest;
mod scale;
mod skips;
mod take_waiting;
#[cfg(feature = "tokio")]
mod times;

use std::sync::{Arc, Mutex};

use futures::future::BoxFuture;
use futures::stream::BoxStream;
use futures_inflight::{Outcome, Schedule, Window};

use crate::support::{Boxing, Output, Rig, Task, listed};

pub type Job = BoxFuture<'static, Output>;
pub type Maker<Item> = Box<dyn FnMut(Item) -> Job + Send>;
pub type Scheduled<Value, Item> = Schedule<BoxStream<'static, Value>, Item, Maker<Item>, Job>;
pub type Running<Value, Item> = Window<Scheduled<Value, Item>, Job, Output>;

/// Numbers whose jobs `rig` controls.
pub fn numbers(
    rig: &Rig,
    items: impl IntoIterator<Item = usize, IntoIter: Send + 'static>,
) -> Scheduled<usize, usize> {
    listed(items).boxed_schedule(rig.maker())
}

/// The jobs of `rig`, for a stage or a fallible source.
pub fn probes(rig: &Rig) -> Maker<usize> {
    let mut make = rig.maker();
    Box::new(move |item| Box::pin(make(item)))
}

/// Numbers whose jobs are ready at once.
fn quick(
    items: impl IntoIterator<Item = usize, IntoIter: Send + 'static>,
) -> Scheduled<usize, usize> {
    listed(items).boxed_schedule(futures::future::ok)
}

pub fn oks(items: impl IntoIterator<Item = usize>) -> Vec<Output> {
    items.into_iter().map(Ok).collect()
}

pub fn finished(id: usize, item: usize) -> Outcome<usize, Output> {
    Outcome::Finished { id, output: Ok(item) }
}

/// The items of `into_rest`, and all that its source still has.
pub fn read_out<Item, Value>(
    (items, source): (Vec<Item>, Option<BoxStream<'static, Value>>),
) -> (Vec<Item>, Option<Vec<Value>>) {
    (items, source.map(|mut source| Task::new().take(&mut source)))
}

/// A list that a test shares with the closures of a schedule.
#[derive(Clone, Default)]
pub struct Log<T>(Arc<Mutex<Vec<T>>>);

impl<T: Clone> Log<T> {
    pub fn add(&self, entry: T) {
        self.0.lock().unwrap().push(entry);
    }

    pub fn all(&self) -> Vec<T> {
        self.0.lock().unwrap().clone()
    }
}

impl Log<usize> {
    /// A rule for `skip_when`, to which an item is stale once it is in this list.
    fn has(&self) -> impl FnMut(&usize) -> bool + use<> {
        let stale = self.clone();
        move |item| stale.all().contains(item)
    }
}

/// Panics at one call, however many closures share it.
#[derive(Clone)]
pub struct Fuse(Arc<Mutex<usize>>);

impl Fuse {
    pub fn at_call(call: usize) -> Self {
        Self(Arc::new(Mutex::new(call)))
    }

    pub fn burn(&self) {
        let mut left = self.0.lock().unwrap();
        *left = left.wrapping_sub(1);
        if *left == 0 {
            drop(left);
            // Without the panic hook, which would flood the output.
            std::panic::resume_unwind(Box::new("blown"));
        }
    }
}

/// A window in the order that a loop over both has come to.
macro_rules! either_order {
    ($schedule:expr, $is_ordered:expr, $n:expr) => {{
        let schedule = $schedule;
        if $is_ordered { schedule.buffer_ordered($n) } else { schedule.buffer_completed($n) }
    }};
}
pub(crate) use either_order;
