//! How long a batch with skewed keys takes under a limit per key. The clock is tokio's paused one
//! and the inputs are seeded, so the figures are the same on any machine.

use std::cell::Cell;
use std::time::Duration;

use fastrand::Rng;
use future_queue::StreamExt as _;
use futures::{Stream, StreamExt, stream};
use futures_inflight::InflightExt;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep};

use crate::plan::Plan;

#[derive(Clone, Copy)]
struct Item {
    key: usize,
    millis: u64,
}

struct Batch {
    name: &'static str,
    items: Vec<Item>,
    n: usize,
    per_key: usize,
    is_ordered: bool,
}

const KEYS: usize = 500;

/// Pages come in runs of one host, as links do. Of 40 hosts, the first are the largest.
fn crawl(len: usize) -> Batch {
    let mut random = Rng::with_seed(1);
    let runs = std::iter::repeat_with(|| {
        let key = (40.0 * random.f64().powf(1.5)) as usize;
        Vec::from_iter((0..random.usize(1..40)).map(|_| Item { key, millis: random.u64(50..250) }))
    });
    let items = runs.flatten().take(len).collect();
    Batch { name: "crawl", items, n: 32, per_key: 2, is_ordered: false }
}

/// Messages come in bursts of one key, of up to `burst`. The hottest key has about one in twenty.
fn log(name: &'static str, len: usize, burst: usize, is_ordered: bool) -> Batch {
    let mut random = Rng::with_seed(1);
    let bursts = std::iter::repeat_with(|| {
        let key = (KEYS as f64 * random.f64().powi(2)) as usize;
        Vec::from_iter(
            (0..random.usize(1..=burst)).map(|_| Item { key, millis: random.u64(10..90) }),
        )
    });
    Batch { name, items: bursts.flatten().take(len).collect(), n: 64, per_key: 1, is_ordered }
}

impl Batch {
    /// No order of starts can beat the busiest key, or all the work spread evenly over the slots.
    fn bound(&self) -> f64 {
        let mut by_key = [0; KEYS];
        self.items.iter().for_each(|item| by_key[item.key] += item.millis);
        let busiest = *by_key.iter().max().unwrap() as f64 / self.per_key as f64;
        busiest.max(by_key.iter().sum::<u64>() as f64 / self.n as f64) / 1000.0
    }

    async fn seconds(&self, outputs: impl Stream) -> f64 {
        let start = Instant::now();
        assert_eq!(outputs.count().await, self.items.len());
        start.elapsed().as_secs_f64()
    }

    async fn row(&self) -> Vec<String> {
        let running = &[const { Cell::new(0) }; KEYS];
        let job = async |item: Item| {
            let of_key: &Cell<usize> = &running[item.key];
            assert!(of_key.replace(of_key.get() + 1) < self.per_key);
            sleep(Duration::from_millis(item.millis)).await;
            of_key.set(of_key.get() - 1);
        };
        let items = || stream::iter(self.items.iter().copied());

        let ours = |lookahead: Option<usize>| {
            let schedule = items().schedule(job).limit_per_key(self.per_key, |item| item.key);
            let schedule = schedule.lookahead(lookahead.unwrap_or(1024));
            let window = if self.is_ordered {
                schedule.buffer_ordered(self.n)
            } else {
                schedule.buffer_completed(self.n)
            };
            self.seconds(if let Some(k) = lookahead { window.backlog(k) } else { window })
        };

        let gates = Vec::from_iter((0..KEYS).map(|_| Semaphore::new(self.per_key)));
        let gated = items().map(async |item| {
            let _permit = gates[item.key].acquire().await.unwrap();
            job(item).await;
        });
        let semaphores = if self.is_ordered {
            self.seconds(gated.buffered(self.n)).await
        } else {
            self.seconds(gated.buffer_unordered(self.n)).await
        };

        let grouped = items().map(|item| (1, Some(item.key), move |_| job(item)));
        let grouped =
            grouped.future_queue_grouped(self.n, (0..KEYS).map(|key| (key, self.per_key)));
        let queue = if self.is_ordered { None } else { Some(self.seconds(grouped).await) };

        let ours = [ours(None).await, ours(Some(usize::MAX)).await].map(Some);
        let times = ours.into_iter().chain([Some(semaphores), queue, Some(self.bound())]);
        let cells = times.map(|time| time.map_or("no such form".into(), |s| format!("{s:.1} s")));
        [self.name.to_owned()].into_iter().chain(cells).collect()
    }
}

#[tokio::main(flavor = "current_thread", start_paused = true)]
pub async fn batches(plan: &Plan) {
    let header = [
        "batch",
        "`limit_per_key`",
        "the same, unbounded",
        "semaphores",
        "future-queue",
        "lower bound",
    ];
    let Some(mut table) = plan.page.table("Skewed keys", header) else { return };
    let len = plan.jobs as usize / 16;
    for batch in [
        crawl(len),
        log("log", len, 1, false),
        log("log, in order", len, 1, true),
        log("log in bursts", len, 30, false),
        log("log in bursts, in order", len, 30, true),
    ] {
        table.row(batch.row().await);
    }
    table.publish();
}
