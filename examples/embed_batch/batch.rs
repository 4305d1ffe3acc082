//! Sends one batch under its tenant's limit and the service's, and retries what is refused.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Context, Result};
use futures::future::{self, BoxFuture};
use futures::{StreamExt, stream};
use futures_inflight::Bottleneck::{Consumer, Shared, Time};
use futures_inflight::{End, InflightExt, Outcome};
use tokio::io::{AsyncWriteExt, BufWriter};
use tokio::{fs::File, sync::Mutex, time::Instant};

use crate::progress::{Meter, Words};
use crate::quota;
use crate::service::{Service, is_refusal};
use crate::summary::Summary;
use crate::tenants::{self, Batch};

/// Above any tenant's limit, so that the shared limits decide what runs.
const SLOTS: usize = 64;
const MOST_RETRIES: u32 = 4;

/// The shared limits are numbered in the order in which `send` names them.
pub const WAITS_FOR: Words = &[
    (Shared(0), "requests (EMBED_REQUESTS), or a pause"),
    (Shared(1), "tokens (EMBED_TOKENS)"),
    (Shared(2), "its tenant's limit"),
    (Shared(3), "the bytes in flight, which refusals lower"),
    (Time, "a retry (EMBED_RETRY_MS)"),
    (Consumer, "the results to be written"),
];

/// What all batches have in common.
pub struct Run {
    pub service: Service,
    pub first_retry: Duration,
    pub deadline: Instant,
    pub drain: future::Shared<BoxFuture<'static, ()>>,
    pub cancel: future::Shared<BoxFuture<'static, ()>>,
    pub results: Mutex<BufWriter<File>>,
}

#[derive(Clone)]
struct Input {
    id: u64,
    text: String,
    /// Shared, because what waits for a retry is a clone from before the try.
    was_sent: Arc<AtomicBool>,
}

/// An input's id, and its vector.
type Answer = Result<(u64, String)>;

impl Run {
    pub async fn send(
        &self,
        Batch { name, tenant, mut ids }: Batch,
        meter: &Meter,
    ) -> Result<Summary> {
        let (start, mut summary) = (Instant::now(), Summary { name, ..Summary::default() });
        let (Service { quota, bytes, .. }, first_retry) = (&self.service, self.first_retry);
        let input = |id| Input { id, text: tenants::text(id), was_sent: Arc::default() };

        // A window that waits for one limit reserves those that it named before. So the rates come
        // first, and a tenant at its own limit keeps no bytes from the others.
        let window = stream::iter(ids.by_ref().map(input))
            .schedule(|input| self.call(input))
            .limit_shared(&quota.requests)
            .limit_weighted(&quota.tokens, |input| quota::tokens(&input.text))
            .limit_shared(&tenant)
            .limit_weighted(bytes, |input| input.text.len())
            .buffer_completed(SLOTS)
            // Unlike a loop inside the job, this charges every try to the quota.
            .retry_when(move |answer, tries| back_off(answer, tries, first_retry));
        let window = window.monitor(&meter.monitor).drain_on(self.drain.clone()).outcomes();
        let mut window = window.cancel_on(self.cancel.clone()).deadline(self.deadline);

        while let Some(outcome) = window.next().await {
            match outcome {
                Outcome::Finished { output: Ok((id, vector)), .. } => {
                    summary.succeeded += 1;
                    // Calls that stood still during a slow write would keep every tenant's bytes.
                    window.alongside(self.save(id, &vector)).await?;
                }
                Outcome::Finished { output: Err(error), .. } => {
                    summary.refused += u64::from(is_refusal(&error));
                    summary.failed += 1;
                    summary.last_failure = Some(error);
                }
                Outcome::Cancelled { .. } => summary.cancelled += 1,
                Outcome::Interrupted(_) => {}
            }
        }

        let report = window.report();
        for input in window.into_waiting() {
            // An input that still waited for its retry did start, and was refused.
            match input.was_sent.load(Relaxed) {
                false => summary.never_started += 1,
                true => summary.failed += 1,
            }
        }
        summary.refused += report.retried;
        summary.never_started += ids.end - ids.start;
        summary.cut_short = report.end.filter(|&end| end != End::Exhausted);
        Ok(Summary { peak_running: report.peak_running, took: start.elapsed(), ..summary })
    }

    async fn call(&self, Input { id, text, was_sent }: Input) -> Answer {
        was_sent.store(true, Relaxed);
        Ok((id, self.service.embed(&text).await?))
    }

    async fn save(&self, id: u64, vector: &str) -> Result<()> {
        let line = format!("{id} {vector}\n");
        let mut results = self.results.lock().await;
        results.write_all(line.as_bytes()).await.context("cannot write the results")
    }
}

/// The wait before the next try, if there is one. `Retry-After` is no part of it: that has paused
/// the quota, which holds up this input along with all the others.
fn back_off(answer: &Answer, tries: u32, first: Duration) -> Option<Duration> {
    let is_wanted = answer.as_ref().is_err_and(is_refusal) && tries <= MOST_RETRIES;
    is_wanted.then(|| first * 2_u32.pow(tries - 1))
}
