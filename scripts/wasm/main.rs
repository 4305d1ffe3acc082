//! What `scripts/long-tests wasm` runs. A panic there is a trap, so one program has all the checks,
//! and the one that must panic comes last.

use std::future::ready;
use std::task::Poll;

use futures::executor::block_on;
use futures::future::{self, poll_fn};
use futures::{StreamExt, TryStreamExt, join, stream};
use futures_inflight::{InflightExt, Interrupted, SharedLimit};

fn main() {
    block_on(async {
        both_orders().await;
        endings().await;
        keys_and_a_shared_limit().await;
        stages().await;
    });
    #[cfg(feature = "tokio")]
    a_rate_reads_the_clock();
}

/// Gives `value` after that many yields.
async fn after<T>(mut yields: u64, value: T) -> T {
    poll_fn(|cx| {
        let Some(left) = yields.checked_sub(1) else { return Poll::Ready(()) };
        yields = left;
        cx.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
    value
}

async fn both_orders() {
    let jobs = || stream::iter([30, 10, 20]).map(|yields| after(yields, yields));
    assert_eq!(jobs().buffer_completed(3).collect::<Vec<_>>().await, [10, 20, 30]);
    assert_eq!(jobs().buffer_ordered(3).collect::<Vec<_>>().await, [30, 10, 20]);
    let many = stream::iter(0..10_000).map(|item| after(item % 3, item)).buffer_ordered(500);
    assert_eq!(many.collect::<Vec<_>>().await, Vec::from_iter(0..10_000));
}

async fn endings() {
    let jobs = stream::iter([after(99, Ok(())), after(1, Err("broken"))]);
    let mut window = jobs.buffer_ordered_failfast(2);
    assert_eq!((window.next().await, window.report().cancelled), (Some(Err("broken")), 1));

    let stuck = stream::repeat_with(future::pending::<Result<(), Interrupted>>);
    let window = stuck.buffer_completed(4).cancel_on(after(3, ()));
    assert_eq!(window.collect::<Vec<_>>().await, [Err(Interrupted::Cancelled)]);
}

async fn keys_and_a_shared_limit() {
    let limit = SharedLimit::new(3);
    let batch = async || {
        let schedule = stream::iter(0..100).schedule(|item| after(2, item));
        let schedule = schedule.limit_per_key(1, |item| item % 2).limit_shared(&limit);
        let mut window = schedule.buffer_completed(9);
        (window.by_ref().count().await, window.report().peak_running)
    };
    assert_eq!((join!(batch(), batch()), limit.in_use()), (((100, 2), (100, 2)), 0));
}

async fn stages() {
    let first = stream::iter(0..4).map(|item| after(item, Ok::<_, ()>(item))).buffer_ordered(2);
    let second = first.stage(|item| ready(Ok(2 * item))).buffer_ordered(2);
    assert_eq!(second.try_collect().await, Ok(vec![0, 2, 4, 6]));
}

#[cfg(feature = "tokio")]
fn a_rate_reads_the_clock() {
    drop(block_on(SharedLimit::rate(1, std::time::Duration::from_secs(1)).acquire(1)));
}
