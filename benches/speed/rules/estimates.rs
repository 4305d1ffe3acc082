//! Prompts under a quota of tokens, whose real number is known only from the answer.

use std::time::Duration;

use fastrand::Rng;
use futures::{StreamExt, stream};
use futures_inflight::{InflightExt, SharedLimit};
use tokio::time::{Instant, sleep};

use super::bucket::Bucket;
use super::meter::Meter;
use super::times;
use crate::plan::Plan;

const N: usize = 32;
const MINUTE: Duration = Duration::from_secs(60);
const TOKENS: usize = 100_000;
const PROMPTS: usize = 1000;

#[derive(Clone, Copy)]
struct Prompt {
    sent: usize,
    /// With those of the answer.
    used: usize,
    latency: Duration,
}

type Estimate = fn(&Prompt) -> usize;

fn prompts() -> impl Iterator<Item = Prompt> {
    let mut random = Rng::with_seed(1);
    (0..PROMPTS).map(move |_| {
        let (sent, answer) = (random.usize(100..=600), random.usize(50..=750));
        Prompt { sent, used: sent + answer, latency: Duration::from_millis(random.u64(500..=3000)) }
    })
}

/// Each minute from the start holds one quota at most, so some start is in the last of these.
fn bound() -> Duration {
    MINUTE * (prompts().map(|prompt| prompt.used).sum::<usize>().div_ceil(TOKENS) as u32 - 1)
}

async fn ask(meter: &Meter, prompt: Prompt) -> usize {
    meter.charge(prompt.used);
    sleep(prompt.latency).await;
    prompt.used
}

async fn ours(meter: &Meter, estimate: Estimate) {
    let quota = SharedLimit::rate(TOKENS, MINUTE);
    let calls = stream::iter(prompts()).schedule(|prompt| ask(meter, prompt));
    let answers = calls.limit_weighted(&quota, estimate).buffer_completed(N);
    answers.settle(&quota, |&used| Some(used)).count().await;
}

/// A bucket can be charged what was missing, but gives nothing back.
async fn token_bucket(meter: &Meter, estimate: Estimate) {
    let bucket = Bucket::per_minute(TOKENS);
    let call = async |prompt| {
        let missing = ask(meter, prompt).await.saturating_sub(estimate(&prompt));
        if missing > 0 {
            bucket.take(missing).await;
        }
    };
    let admit = async |prompt| (bucket.take(estimate(&prompt)).await, prompt).1;
    stream::iter(prompts()).then(admit).map(call).buffer_unordered(N).count().await;
}

/// The time, and the most tokens in any minute.
async fn measure(run: impl AsyncFnOnce(&Meter)) -> (Duration, usize) {
    let (meter, start) = (Meter::default(), Instant::now());
    run(&meter).await;
    assert_eq!(meter.calls(), PROMPTS);
    (start.elapsed(), meter.peak(MINUTE))
}

pub async fn table(plan: &Plan) {
    let header = ["estimate", "code", "time", "over the bound", "most in a minute"];
    let Some(mut table) = plan.page.table("A quota with estimates", header) else { return };
    let estimates: [(_, Estimate); 3] = [
        ("exact", |prompt| prompt.used),
        ("high", |prompt| prompt.sent + 2000),
        ("low", |prompt| prompt.sent + 100),
    ];
    for (name, estimate) in estimates {
        let settled = measure(async |meter| ours(meter, estimate).await).await;
        let bucket = measure(async |meter| token_bucket(meter, estimate).await).await;
        let is_ever_low = prompts().any(|prompt| estimate(&prompt) < prompt.used);
        assert!(is_ever_low || settled.1 <= TOKENS, "we passed the quota with {name} estimates");
        for (code, (time, peak)) in [("**`settle`**", settled), ("governor", bucket)] {
            let [seconds, over_bound] = times(time, bound());
            table.row([name, code, &seconds, &over_bound, &peak.to_string()]);
        }
    }
    table.publish();
}
