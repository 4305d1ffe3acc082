//! Sends one corpus in batches, under its tenant's limit and the service's, and retries what is
//! refused.

use std::cell::Cell;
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
use crate::service::{Embedded, Service, is_refusal};
use crate::summary::Summary;
use crate::tenants::{self, Corpus};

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

/// What all corpora have in common.
pub struct Run {
    pub service: Service,
    /// The most texts in one call, and the most tokens by their estimates.
    pub batch_texts: usize,
    pub batch_tokens: usize,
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

struct Answer {
    ids: Vec<u64>,
    result: Result<Embedded>,
}

impl Run {
    pub async fn send(
        &self,
        Corpus { name, tenant, mut ids }: Corpus,
        meter: &Meter,
    ) -> Result<Summary> {
        let (start, mut summary) = (Instant::now(), Summary { name, ..Summary::default() });
        let (Service { quota, bytes, .. }, first_retry) = (&self.service, self.first_retry);
        let input = |id| Input { id, text: tenants::text(id), was_sent: Arc::default() };
        let in_flight = Cell::new(0);

        // A window that waits for one limit reserves those that it named before. So the rates come
        // first, and a tenant at its own limit keeps no bytes from the others.
        let window = stream::iter(ids.by_ref().map(input))
            .schedule_batches(self.batch_texts, |batch| self.call(batch, &in_flight))
            .limit_batch(self.batch_tokens, |input| quota::estimate(&input.text))
            .limit_shared(&quota.requests)
            .limit_weighted(&quota.tokens, |batch| {
                batch.iter().map(|input| quota::estimate(&input.text)).sum()
            })
            .limit_shared(&tenant)
            .limit_weighted(bytes, |batch| batch.iter().map(|input| input.text.len()).sum())
            .buffer_completed(SLOTS)
            // A call that failed may have been counted, so it keeps its estimate.
            .settle(&quota.tokens, |answer| answer.result.as_ref().ok()?.tokens_used)
            // Unlike a loop inside the job, this charges every try to the quota.
            .retry_when(move |answer, tries| back_off(answer, tries, first_retry));
        let window = window.monitor(&meter.monitor).drain_on(self.drain.clone()).outcomes();
        let mut window = window.cancel_on(self.cancel.clone()).deadline(self.deadline);

        while let Some(outcome) = window.next().await {
            match outcome {
                Outcome::Finished { output: Answer { ids, result: Ok(embedded) }, .. } => {
                    summary.succeeded += ids.len() as u64;
                    // Calls that stood still during a slow write would keep every tenant's bytes.
                    window.alongside(self.save(&ids, &embedded.vectors)).await?;
                }
                Outcome::Finished { output: Answer { ids, result: Err(error) }, .. } => {
                    summary.refused += u64::from(is_refusal(&error));
                    summary.failed += ids.len() as u64;
                    summary.last_failure = Some(error);
                }
                // The outcome does not say how large its batch was.
                Outcome::Cancelled { .. } => summary.cancelled = in_flight.get() as u64,
                Outcome::Interrupted(_) => {}
            }
        }

        let report = window.report();
        for input in window.into_waiting().into_iter().flatten() {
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

    /// The inputs of a call that is cancelled stay in the count of `in_flight`.
    async fn call(&self, batch: Vec<Input>, in_flight: &Cell<usize>) -> Answer {
        batch.iter().for_each(|input| input.was_sent.store(true, Relaxed));
        let (ids, texts): (_, Vec<_>) = batch.iter().map(|input| (input.id, &*input.text)).unzip();
        in_flight.set(in_flight.get() + batch.len());
        let result = self.service.embed(&texts).await;
        in_flight.set(in_flight.get() - batch.len());
        Answer { ids, result }
    }

    async fn save(&self, ids: &[u64], vectors: &[String]) -> Result<()> {
        let lines = String::from_iter(ids.iter().zip(vectors).map(|(id, v)| format!("{id} {v}\n")));
        let mut results = self.results.lock().await;
        results.write_all(lines.as_bytes()).await.context("cannot write the results")
    }
}

/// The wait before the next try, if there is one. `Retry-After` is no part of it: that has paused
/// the quota, which holds up this batch along with all the others.
fn back_off(answer: &Answer, tries: u32, first: Duration) -> Option<Duration> {
    let is_wanted = answer.result.as_ref().is_err_and(is_refusal) && tries <= MOST_RETRIES;
    is_wanted.then(|| first * 2_u32.pow(tries - 1))
}
