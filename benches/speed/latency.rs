//! How much sooner an ordered batch ends than under `try_buffered`, for several backlogs. The clock
//! is tokio's paused one and the latencies are seeded, so the figures are the same on any machine.

use std::convert::Infallible;
use std::f64::consts::TAU;
use std::time::Duration;

use fastrand::Rng;
use futures::{Stream, StreamExt, TryStreamExt, stream};
use futures_inflight::InflightExt;
use tokio::time::{Instant, sleep};

use crate::plan::Plan;
use crate::rounds::ratio;

const N: usize = 16;

type Latency = fn(&mut Rng) -> f64;

/// In seconds, so that the timer's steps of a millisecond do not show.
const LATENCIES: [(&str, Latency); 4] = [
    ("exponential", |random| -positive(random).ln()),
    ("log-normal, sigma 1", |random| normal(random).exp()),
    ("Pareto, alpha 1.5", |random| positive(random).powf(-1.0 / 1.5)),
    ("1% take 100 times as long", |random| if random.f64() < 0.01 { 100.0 } else { 1.0 }),
];

fn positive(random: &mut Rng) -> f64 {
    1.0 - random.f64()
}

fn normal(random: &mut Rng) -> f64 {
    (-2.0 * positive(random).ln()).sqrt() * (TAU * random.f64()).cos()
}

async fn duration(outputs: impl Stream<Item = Result<u64, Infallible>>, count: u64) -> f64 {
    let start = Instant::now();
    let Ok(outputs) = outputs.try_collect::<Vec<_>>().await;
    assert!(outputs.into_iter().eq(0..count));
    start.elapsed().as_secs_f64()
}

#[tokio::main(flavor = "current_thread", start_paused = true)]
pub async fn backlogs(plan: &Plan) {
    let header = ["job latency", "backlog 0", "n", "4 n", "16 n (default)", "64 n", "unbounded"];
    let Some(mut table) = plan.page.table("Ordered batch with uneven latency", header) else {
        return;
    };
    let count = plan.jobs;
    for (name, latency) in LATENCIES {
        let jobs = || {
            let mut random = Rng::with_seed(1);
            stream::iter(0..count).map(move |position| {
                let time = Duration::from_secs_f64(latency(&mut random));
                async move { (sleep(time).await, Ok(position)).1 }
            })
        };
        let theirs = duration(jobs().map(Ok).try_buffered(N), count).await;
        let mut row = vec![name.to_owned()];
        for backlog in [0, N, 4 * N, 16 * N, 64 * N, usize::MAX] {
            let ours = duration(jobs().buffer_ordered_failfast(N).backlog(backlog), count).await;
            row.push(ratio(theirs / ours));
        }
        table.row(row);
    }
    table.publish();
}
