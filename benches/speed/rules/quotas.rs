//! Prompts under a quota of requests and a quota of tokens, which both count any span of a minute.

use std::cell::RefCell;
use std::num::NonZeroU32;
use std::time::Duration;

use fastrand::Rng;
use futures::{Stream, StreamExt, stream};
use futures_inflight::{InflightExt, SharedLimit};
use governor::clock::Clock;
use governor::{Quota, RateLimiter};
use tokio::time::{Instant, sleep};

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
    /// When each request came, and its tokens.
    starts: RefCell<Vec<(Instant, usize)>>,
    start: Instant,
}

impl Model {
    fn new(len: usize) -> Self {
        let mut random = Rng::with_seed(1);
        let prompts = (0..len).map(|_| Prompt {
            tokens: random.usize(50..=750),
            latency: Duration::from_millis(random.u64(500..=3000)),
        });
        Self { prompts: prompts.collect(), starts: RefCell::default(), start: Instant::now() }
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
        self.starts.borrow_mut().push((Instant::now(), prompt.tokens));
        sleep(prompt.latency).await;
    }

    fn record(&self) -> Record {
        let starts = self.starts.borrow();
        assert_eq!(starts.len(), self.prompts.len());
        let is_over_quota = |&last: &usize| {
            let first = starts.partition_point(|&(at, _)| at + MINUTE <= starts[last].0);
            let minute = &starts[first..=last];
            minute.len() > REQUESTS || minute.iter().map(|start| start.1).sum::<usize>() > TOKENS
        };
        Record {
            time: self.start.elapsed(),
            broken: (0..starts.len()).filter(is_over_quota).count(),
        }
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

#[derive(Clone)]
struct TokioClock;

impl Clock for TokioClock {
    type Instant = std::time::Instant;

    fn now(&self) -> Self::Instant {
        Instant::now().into_std()
    }
}

async fn token_buckets(model: &Model) -> Record {
    let cells = |count: usize| NonZeroU32::new(count as u32).unwrap();
    let bucket = |size| RateLimiter::direct_with_clock(Quota::per_minute(cells(size)), TokioClock);
    let (requests, tokens) = (bucket(REQUESTS), bucket(TOKENS));
    let wait = async |prompt: Prompt| {
        // Not `until_n_ready`, whose timer does not follow the paused clock.
        for (bucket, count) in [(&requests, 1), (&tokens, prompt.tokens)] {
            while let Err(early) = bucket.check_n(cells(count)).unwrap() {
                sleep(early.wait_time_from(TokioClock.now())).await;
            }
        }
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
