//! The traps of `docs/troubleshooting.md`, each beside its cure.

use futures::{FutureExt, Stream, StreamExt, TryStreamExt, future, stream};
use futures_inflight::{InflightExt, Permit, SharedLimit};
use std::convert::Infallible;
use tokio::time::{sleep, timeout};

use crate::SECOND;

/// Nine jobs of different lengths under `pool`. A macro, since the window's type has no name.
macro_rules! queries {
    ($pool:expr) => {
        stream::iter(1..=9).schedule(|i| sleep(i * SECOND)).limit_shared($pool).buffer_completed(8)
    };
}

/// `None` if it hangs.
async fn within_an_hour<T>(work: impl Future<Output = T>) -> Option<T> {
    timeout(3600 * SECOND, work).await.ok()
}

/// A stream whose every item needs `pool` for a moment.
fn lookups(pool: &SharedLimit) -> impl Stream<Item = ()> {
    stream::repeat(()).then(|()| pool.acquire(1).map(drop))
}

#[tokio::test(start_paused = true)]
async fn a_loop_body_gets_the_windows_own_limit_only_alongside() {
    let pool = SharedLimit::new(2);
    let bare = queries!(&pool).then(|()| pool.acquire(1).map(drop)).count();
    assert_eq!(within_an_hour(bare).await, None);

    let mut rows = queries!(&pool);
    let cured = async {
        while let Some(()) = rows.next().await {
            drop(rows.alongside(pool.acquire(1)).await);
        }
        rows.report().finished
    };
    assert_eq!(within_an_hour(cured).await, Some(9));
}

#[tokio::test(start_paused = true)]
async fn a_flat_map_gets_the_windows_own_limit_only_in_a_drive() {
    let pool = SharedLimit::new(2);
    let details = |()| lookups(&pool).take(2);
    assert_eq!(within_an_hour(queries!(&pool).flat_map(details).count()).await, None);

    let mut rows = queries!(&pool);
    assert_eq!(within_an_hour(rows.drive(|rows| rows.flat_map(details).count())).await, Some(18));
}

#[tokio::test(start_paused = true)]
async fn a_zip_gets_the_windows_own_limit_only_in_a_drive() {
    let pool = SharedLimit::new(2);
    let slow = || lookups(&pool).then(|()| sleep(2 * SECOND).then(|()| pool.acquire(1).map(drop)));
    assert_eq!(within_an_hour(queries!(&pool).zip(slow()).count()).await, None);

    let mut rows = queries!(&pool);
    assert_eq!(within_an_hour(rows.drive(|rows| rows.zip(slow()).count())).await, Some(9));
}

#[tokio::test(start_paused = true)]
async fn ready_chunks_leaves_a_reservation_that_alongside_clears() {
    let pool = SharedLimit::new(2);
    let other = pool.acquire(1).await;
    let mut batches = queries!(&pool).ready_chunks(10);
    batches.next().await;
    drop(other);

    assert_eq!((pool.in_use(), pool.waiters()), (1, 1));
    assert!(within_an_hour(pool.acquire(1)).await.is_none());
    assert!(within_an_hour(batches.get_mut().alongside(pool.acquire(1))).await.is_some());
}

#[tokio::test(start_paused = true)]
async fn permits_that_fill_no_chunk_need_stage_batches() {
    let budget = SharedLimit::new(3);
    let parts = || {
        let permits = stream::iter(0..9).then(|_| budget.acquire(1));
        permits.map(future::ok::<_, ()>).buffer_ordered_failfast(8)
    };
    let write = |batch: Vec<Permit>| future::ok(batch.len());

    let whole = parts().stage_with(|parts| parts.chunks(4), write).buffer_ordered(1);
    assert_eq!(within_an_hour(whole.count()).await, None);

    let ready = parts().stage_batches(4, write).buffer_ordered(1);
    let written = ready.try_fold(0, |sum, len| future::ok(sum + len));
    assert_eq!(within_an_hour(written).await, Some(Ok(9)));
}

#[tokio::test]
async fn stages_that_cannot_fail_name_infallible() {
    let doubles = stream::iter(1..=3).map(|i| async move { Ok::<_, Infallible>(2 * i) });
    let sums = doubles.buffer_ordered(2).stage(|i| async move { Ok(i + 1) }).buffer_ordered(2);
    let Ok(sums) = sums.try_collect::<Vec<_>>().await;
    assert_eq!(sums, [3, 5, 7]);
}

#[tokio::test]
async fn chunks_of_a_window_that_borrows_can_be_spawned_once_boxed() {
    let task = tokio::spawn(async {
        let words = vec![String::from("one"), String::from("three")];
        let lengths = stream::iter(&words).map(|word| future::ready(word.len())).buffer_ordered(8);
        lengths.chunks(2).boxed().collect::<Vec<_>>().await
    });
    assert_eq!(task.await.unwrap(), [[3, 5]]);
}
