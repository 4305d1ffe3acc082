//! Each type of source and job compiles the whole engine anew, so tests share boxed ones. Those that
//! are about sizes, allocations or what may be borrowed keep their own.

use futures::future::BoxFuture;
use futures::stream::{self, BoxStream};
use futures::{FutureExt, Stream, StreamExt};
use futures_inflight::{InflightExt, Schedule};

type Jobs<'a, T> = BoxStream<'a, BoxFuture<'a, T>>;
type Maker<'a, Item, T> = Box<dyn FnMut(Item) -> BoxFuture<'a, T> + Send + 'a>;
pub type BoxSchedule<'a, Item, T> =
    Schedule<BoxStream<'a, Item>, Item, Maker<'a, Item, T>, BoxFuture<'a, T>>;

/// `stream::iter`, with one type for all arrays and ranges.
pub fn listed<'a, T>(items: impl IntoIterator<Item = T, IntoIter: Send + 'a>) -> BoxStream<'a, T> {
    stream::iter(items).boxed()
}

pub trait Boxing<'a>: Stream + Send + Sized + 'a {
    fn boxed_jobs<T>(self) -> Jobs<'a, T>
    where
        Self::Item: Future<Output = T> + Send,
    {
        self.map(FutureExt::boxed).boxed()
    }

    fn boxed_schedule<F: Future + Send + 'a>(
        self,
        mut job: impl FnMut(Self::Item) -> F + Send + 'a,
    ) -> BoxSchedule<'a, Self::Item, F::Output> {
        self.boxed().schedule(Box::new(move |item| job(item).boxed()))
    }
}

impl<'a, S: Stream + Send + 'a> Boxing<'a> for S {}
