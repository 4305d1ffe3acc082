//! `Monitor`: the counts of a window, and why it waits, from outside.

mod bottlenecks;
mod consumer;
mod counts;
mod culprits;
mod times;

use std::task::Poll::Ready;

use futures::{Stream, StreamExt, stream};
use futures_inflight::{Bottleneck, Monitor};

use crate::support::{Timeline, ms};

const ALL: [Bottleneck; 12] = {
    use Bottleneck::*;
    let [first, second, absent] = [Shared(0), Shared(1), Shared(usize::MAX)];
    [Consumer, Slots, Order, Memory, first, second, absent, Lookahead, Keys, Time, Source, LastJobs]
};

/// A source with no `size_hint`, so that a window knows of its end only by reading it.
fn unsized_source(len: usize) -> impl Stream<Item = usize> {
    stream::iter(0..len).chain(stream::poll_fn(|_| Ready(None)))
}

/// The milliseconds at each bottleneck that has any.
fn times(monitor: &Monitor) -> Vec<(Bottleneck, u64)> {
    let status = monitor.status();
    for (cause, time) in ALL.map(|cause| (cause, status.time_at(cause))) {
        let is_listed = format!("{status:?}").contains(&format!("{cause:?}: {time:?}"));
        assert_eq!(is_listed, !time.is_zero(), "{cause:?} in {status:?}");
    }
    let times = ALL.map(|cause| (cause, status.time_at(cause).as_millis() as u64));
    times.into_iter().filter(|&(_, time)| time > 0).collect()
}

/// Runs `batch` in a task of its own, and asserts that the monitor shows these bottlenecks in turn,
/// each for that many milliseconds, and then none. Every change must be at a multiple of 10.
async fn assert_phases(
    monitor: &Monitor,
    batch: impl Future<Output: Send> + Send + 'static,
    phases: &[(Bottleneck, u64)],
) {
    let (t, batch) = (Timeline::new(0), tokio::spawn(batch));
    let mut seen: Vec<(Bottleneck, u64)> = Vec::new();
    t.until(5).await;
    while let Some(cause) = monitor.status().bottleneck.filter(|_| t.now() < 10_000) {
        match seen.last_mut() {
            Some((last, time)) if *last == cause => *time += 10,
            _ => seen.push((cause, 10)),
        }
        tokio::time::sleep(ms(10)).await;
    }
    assert_eq!(seen, phases);
    batch.await.unwrap();
    let status = monitor.status();
    for cause in ALL {
        let total = phases.iter().filter(|phase| phase.0 == cause).map(|phase| phase.1).sum();
        assert_eq!(status.time_at(cause), ms(total), "{cause:?}");
    }
}
