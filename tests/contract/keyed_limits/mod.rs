//! A shared limit for each key. An item's key is its tens.

mod changes;
mod contention;
mod endings;
mod not_next;
mod passing_up;
mod scale;
mod starts;
mod table;
mod waiting;

use futures_inflight::{KeyedLimit, SharedLimit};

use crate::support::{BoxSchedule, Output, Timeline, at_once, ms, tens};

type Limits = KeyedLimit<usize>;

fn each(capacity: usize) -> Limits {
    KeyedLimit::new(move |_| SharedLimit::new(capacity))
}

/// That much in 100 ms.
fn rates(capacity: usize) -> Limits {
    KeyedLimit::new(move |_| SharedLimit::rate(capacity, ms(100)))
}

/// A limit of 1 for each key, once as an ordinary limit and once as a rate. That of key 0 is taken, and
/// comes free at 100 ms of the clock beside it.
fn key_0_taken() -> impl Iterator<Item = (Limits, Timeline)> {
    [each(1), rates(1)].into_iter().map(|limits| {
        let (permit, clock) = (at_once(&limits.get(&0), 1).unwrap(), Timeline::new(10));
        let free = clock.until(100);
        tokio::spawn(async move { (free.await, drop(permit)) });
        (limits, clock)
    })
}

/// The items with their keys, of which any number may run at once.
fn keyed(
    clock: &Timeline,
    items: impl IntoIterator<Item = usize, IntoIter: Send + 'static>,
) -> BoxSchedule<'static, usize, Output> {
    clock.schedule(items).limit_per_key(usize::MAX, tens)
}

/// An item's weight.
fn ones(item: &usize) -> usize {
    item % 10
}
