//! Prompts under a quota of requests and a quota of tokens, which both count any span of a minute.

use std::time::Duration;

use fastrand::Rng;
use futures::{Stream, StreamExt, stream};
use futures_inflight::{InflightExt, SharedLimit};
use tokio::time::{Instant, sleep};

use super::bucket::Bucket;
use super::meter::Meter;
use super::{Batch, Record};

const N: usize = 64;
const MINUTE: Duration = Duration::from_secs(60);
const REQUESTS: usize = 500;
const TOKENS: usize = 200_000;

#[derive(Clone, Copy)]
struct Prompt {
    tokens: usize,
    latency: Duration,
}

struct Model {
    prompts: Vec<Prompt>,
    meter: Meter,
    start: Instant,
}

impl Model {
    fn new(len: usize) -> Self {
        let mut random = Rng::with_seed(1);
        let prompts = (0..len).map(|_| Prompt {
            tokens: random.usize(50..=750),
            latency: Duration::from_millis(random.u64(500..=3000)),
        });
        Self { prompts: prompts.collect(), meter: Meter::default(), start: Instant::now() }
    }

    /// Each minute from the start holds one quota at most, so some start is in the last of these.
    fn bound(&self) -> Duration {
        let tokens: usize = self.prompts.iter().map(|prompt| prompt.tokens).sum();
        let minutes = self.prompts.len().div_ceil(REQUESTS).max(tokens.div_ceil(TOKENS));
        MINUTE * (minutes as u32 - 1)
    }

    fn prompts(&self) -> impl Stream<Item = Prompt> {
        stream::iter(self.prompts.iter().copied())
    }

    async fn ask(&self, prompt: Prompt) {
        self.meter.charge(prompt.tokens);
        sleep(prompt.latency).await;
    }

    fn record(&self) -> Record {
        assert_eq!(self.meter.calls(), self.prompts.len());
        let minutes = self.meter.spans(MINUTE).into_iter();
        let broken = minutes.filter(|&(calls, tokens)| calls > REQUESTS || tokens > TOKENS).count();
        Record { time: self.start.elapsed(), broken }
    }
}

async fn ours(model: &Model) -> Record {
    let answers = model
        .prompts()
        .schedule(|prompt| model.ask(prompt))
        .limit_shared(&SharedLimit::rate(REQUESTS, MINUTE))
        .limit_weighted(&SharedLimit::rate(TOKENS, MINUTE), |prompt| prompt.tokens)
        .buffer_completed(N);
    answers.count().await;
    model.record()
}

async fn throttled(model: &Model, wait: impl AsyncFn(Prompt)) -> Record {
    let jobs = model.prompts().then(async |prompt| (wait(prompt).await, prompt).1);
    jobs.map(|prompt| model.ask(prompt)).buffer_unordered(N).count().await;
    model.record()
}

async fn spread_evenly(prompt: Prompt) {
    sleep((MINUTE / REQUESTS as u32).max(MINUTE * prompt.tokens as u32 / TOKENS as u32)).await;
}

async fn token_buckets(model: &Model) -> Record {
    let (requests, tokens) = (Bucket::per_minute(REQUESTS), Bucket::per_minute(TOKENS));
    let wait = async |prompt: Prompt| {
        requests.take(1).await;
        tokens.take(prompt.tokens).await;
    };
    throttled(model, wait).await
}

pub(super) async fn batch(len: usize) -> Batch {
    let model = || Model::new(len);
    let runs = [
        ("**two of `SharedLimit::rate`**", ours(&model()).await),
        ("futures: a sleep before each start", throttled(&model(), spread_evenly).await),
        ("futures: two of governor's `Quota::per_minute`", token_buckets(&model()).await),
    ];
    Batch { name: "two quotas", bound: model().bound(), runs }
}
