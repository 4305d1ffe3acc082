//! Items that stay open until they start: `coalesce`, `linger` and batches.

mod batches;
mod coalesce;
mod endings;
mod errors;
#[cfg(feature = "tokio")]
mod field_faults;
#[cfg(feature = "tokio")]
mod linger;
mod panics;
mod reading;
mod stages;
#[cfg(feature = "tokio")]
mod times;
mod weights;

use futures::channel::mpsc::{UnboundedSender, unbounded};
use futures::stream::BoxStream;
use futures::{FutureExt, Stream, StreamExt, future};
use futures_inflight::InflightExt;

use crate::support::Output;
use crate::withdrawing::{Log, Maker, Scheduled};

/// The batches whose jobs were made.
type Sent = Log<Vec<usize>>;

impl Sent {
    /// The job of a batch is that which `job` makes of its first value.
    fn maker<F: Future<Output = Output> + Send + 'static>(
        &self,
        mut job: impl FnMut(usize) -> F + Send + 'static,
    ) -> Maker<Vec<usize>> {
        let sent = self.clone();
        Box::new(move |batch| (sent.add(batch.clone()), job(batch[0]).boxed()).1)
    }

    fn schedule<F: Future<Output = Output> + Send + 'static>(
        &self,
        values: impl Stream<Item = usize> + Send + 'static,
        most: usize,
        job: impl FnMut(usize) -> F + Send + 'static,
    ) -> Scheduled<usize, Vec<usize>> {
        values.boxed().schedule_batches(most, self.maker(job))
    }

    /// Batches whose jobs are ready at once.
    fn quick(
        &self,
        values: impl Stream<Item = usize> + Send + 'static,
        most: usize,
    ) -> Scheduled<usize, Vec<usize>> {
        self.schedule(values, most, future::ok)
    }
}

/// Feeds a source, which ends when this is dropped.
struct Feed<T>(UnboundedSender<T>);

impl<T: Send + 'static> Feed<T> {
    fn new() -> (Self, BoxStream<'static, T>) {
        let (sender, receiver) = unbounded();
        (Self(sender), receiver.boxed())
    }

    fn send(&self, values: impl IntoIterator<Item = T>) {
        values.into_iter().for_each(|value| self.0.unbounded_send(value).unwrap());
    }
}

/// A source that gives each value at its time, and then ends.
#[cfg(feature = "tokio")]
fn arriving(
    t: &crate::support::Timeline,
    values: impl IntoIterator<Item = (usize, u64), IntoIter: Send + 'static>,
) -> BoxStream<'static, usize> {
    let t = t.clone();
    crate::support::listed(values)
        .then(move |(value, time)| t.until(time).map(move |()| value))
        .boxed()
}

/// A `merge` under which the newer item replaces the one that waits.
fn newest(open: &mut usize, arrival: usize) -> Option<usize> {
    *open = arrival;
    None
}

/// The key of a batch of numbers.
#[expect(clippy::ptr_arg, reason = "a schedule's closures get a reference to its item")]
fn tens_of_batch(batch: &Vec<usize>) -> usize {
    batch[0] / 10
}
