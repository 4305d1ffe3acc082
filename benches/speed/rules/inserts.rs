//! Rows that trickle in, and a store that takes them in batches at a fixed pace.

use std::cell::RefCell;
use std::pin::pin;
use std::time::Duration;

use fastrand::Rng;
use futures::{Stream, StreamExt, stream};
use futures_inflight::{InflightExt, SharedLimit};
use tokio::time::{Instant, sleep, sleep_until};

use super::bucket::Bucket;
use super::meter::Meter;
use super::times;
use crate::plan::Plan;

const N: usize = 4;
const MOST: usize = 64;
const ROWS: usize = 10_000;
const GAP: Duration = Duration::from_millis(100);
const LATENCY: Duration = Duration::from_millis(200);

fn arrivals() -> impl Iterator<Item = Duration> {
    let (mut random, mut at) = (Rng::with_seed(1), Duration::ZERO);
    (0..ROWS).map(move |_| (at += Duration::from_millis(random.u64(0..=4)), at).1)
}

/// Each is the time at which it came. They come on time however slowly this is read.
fn rows() -> impl Stream<Item = Instant> {
    let start = Instant::now();
    stream::iter(arrivals()).then(move |at| async move {
        // A sleep that is over would still spend tokio's budget, and cut a peer's chunk short.
        if start + at > Instant::now() {
            sleep_until(start + at).await;
        }
        start + at
    })
}

/// When any row comes, it and all later ones still need their calls.
fn bound() -> Duration {
    let last_start = |(row, at)| at + GAP * (usize::div_ceil(ROWS - row, MOST) as u32 - 1);
    arrivals().enumerate().map(last_start).max().unwrap() + LATENCY
}

#[derive(Default)]
struct Store {
    meter: Meter,
    waits: RefCell<Vec<Duration>>,
}

impl Store {
    async fn insert(&self, batch: Vec<Instant>) {
        assert!(batch.len() <= MOST);
        self.meter.charge(1);
        self.waits.borrow_mut().extend(batch.iter().map(Instant::elapsed));
        sleep(LATENCY).await;
    }
}

async fn ours(store: &Store) {
    let batches = rows().schedule_batches(MOST, |batch| store.insert(batch));
    batches.limit_shared(&SharedLimit::rate(1, GAP)).buffer_completed(N).count().await;
}

async fn chunks_first(store: &Store, chunks: impl Stream<Item = Vec<Instant>>) {
    let bucket = Bucket::one_every(GAP);
    let admitted = chunks.then(async |batch| (bucket.take(1).await, batch).1);
    admitted.map(|batch| store.insert(batch)).buffer_unordered(N).count().await;
}

async fn ready_chunks(store: &Store) {
    chunks_first(store, rows().ready_chunks(MOST)).await;
}

async fn chunks_timeout(store: &Store) {
    chunks_first(store, tokio_stream::StreamExt::chunks_timeout(rows(), MOST, GAP)).await;
}

async fn bucket_first(store: &Store) {
    let (bucket, chunks) = (Bucket::one_every(GAP), pin!(rows().peekable().ready_chunks(MOST)));
    let admitted = stream::unfold(chunks, async |mut chunks| {
        // A turn that was taken before there is a row would be used late, too near to the next.
        chunks.as_mut().get_pin_mut().peek().await?;
        bucket.take(1).await;
        Some((chunks.next().await?, chunks))
    });
    admitted.map(|batch| store.insert(batch)).buffer_unordered(N).count().await;
}

async fn row(code: &str, run: impl AsyncFnOnce(&Store)) -> [String; 4] {
    let (store, start) = (Store::default(), Instant::now());
    run(&store).await;
    let (time, waits) = (start.elapsed(), store.waits.take());
    assert_eq!((waits.len(), store.meter.peak(GAP)), (ROWS, 1), "{code} broke a rule");
    assert!(time >= bound(), "{code} beat the bound");
    let mean_wait = waits.iter().sum::<Duration>() / ROWS as u32;
    let [seconds, over_bound] = times(time, bound());
    [code.to_owned(), seconds, over_bound, format!("{} ms", mean_wait.as_millis())]
}

pub async fn table(plan: &Plan) {
    let header = ["code", "time", "over the bound", "a row's mean wait"];
    let Some(mut table) = plan.page.table("Batches under a rate", header) else { return };
    table.row(row("**`schedule_batches`**", ours).await);
    table.row(row("`ready_chunks`, then governor", ready_chunks).await);
    table.row(row("`chunks_timeout`, then governor", chunks_timeout).await);
    table.row(row("by hand: `peek`, governor, then `ready_chunks`", bucket_first).await);
    table.publish();
}
