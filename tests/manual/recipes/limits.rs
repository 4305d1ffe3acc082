//! Limits that adapt, and budgets of bytes.

use futures::{FutureExt, StreamExt, TryStreamExt, future::join_all, stream};
use futures_inflight::{InflightExt, SharedLimit};
use std::{cell::Cell, io};
use tokio::time::sleep;

use crate::SECOND;

#[rustfmt::skip]
async fn adapt(limit: &SharedLimit, is_refused: impl Future<Output = bool>) {
    let started_under = limit.capacity();
    let is_refused = is_refused.await;
    limit.update_capacity(|now| match is_refused {
        true => now.min(started_under / 2).max(1), // 0 would be a pause for good.
        false => (now + 1).min(64),
    });
}

#[tokio::test(start_paused = true)]
async fn a_wave_of_refusals_halves_the_limit_once() {
    let limit = SharedLimit::new(64);
    join_all((0..8).map(|_| adapt(&limit, sleep(SECOND).map(|()| true)))).await;
    assert_eq!(limit.capacity(), 32);
    adapt(&limit, async { false }).await;
    assert_eq!(limit.capacity(), 33);
}

thread_local! {
    static BYTES_OUT: Cell<usize> = Cell::default();
    static MOST_OUT: Cell<usize> = Cell::default();
}

/// A file's first part is slow, and it has no part 50.
async fn read(part: u32) -> io::Result<Vec<u8>> {
    BYTES_OUT.set(BYTES_OUT.get() + 10);
    MOST_OUT.set(MOST_OUT.get().max(BYTES_OUT.get()));
    sleep(if part == 0 { 60 * SECOND } else { SECOND }).await;
    if part == 50 { Err(io::ErrorKind::NotFound.into()) } else { Ok(vec![0; 10]) }
}

async fn write(bytes: Vec<u8>) -> io::Result<()> {
    sleep(5 * SECOND).await;
    BYTES_OUT.set(BYTES_OUT.get() - bytes.len());
    Ok(())
}

#[rustfmt::skip]
async fn copy(parts: u32, budget: &SharedLimit) -> io::Result<()> {
    stream::iter(0..parts)
        .then(|part| budget.acquire(10).map(move |permit| (part, permit)))
        .map(|(part, permit)| async move { Ok((read(part).await?, permit)) })
        .buffer_ordered_failfast(8)
        .stage(|(bytes, permit)| async move {
            let _until_written = permit;
            write(bytes).await
        })
        .buffer_ordered_failfast(1)
        .try_collect()
        .await
}

#[tokio::test(start_paused = true)]
async fn one_budget_covers_slow_reads_and_writes_and_comes_back_after_a_failure() {
    let budget = SharedLimit::new(100);
    let copies = join_all([50; 4].map(|parts| copy(parts, &budget))).await;
    assert!(copies.iter().all(Result::is_ok));
    assert_eq!(MOST_OUT.get(), 100);

    assert!(copy(200, &budget).await.is_err());
    assert_eq!(budget.in_use(), 0);
}
