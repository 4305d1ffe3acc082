//! Sends one batch under its tenant's limit and the service's, and retries what is refused.

use std::time::Duration;

use anyhow::{Context, Result};
use futures::future::{BoxFuture, Shared};
use futures::{StreamExt, stream};
use futures_inflight::{End, InflightExt, Outcome};
use indicatif::ProgressBar;
use tokio::{fs::File, io::AsyncWriteExt, sync::Mutex, time::Instant};

use crate::service::{Service, is_refusal};
use crate::summary::Summary;
use crate::tenants::{self, Batch};

/// Above any tenant's limit, so that the shared limits decide what runs.
const SLOTS: usize = 64;
const MOST_RETRIES: u32 = 4;

/// What all batches have in common.
pub struct Run {
    pub service: Service,
    pub first_retry: Duration,
    pub deadline: Instant,
    pub drain: Shared<BoxFuture<'static, ()>>,
    pub cancel: Shared<BoxFuture<'static, ()>>,
    pub results: Mutex<File>,
    pub progress: ProgressBar,
}

struct Input {
    id: u64,
    text: String,
    retries: u32,
}

impl Run {
    pub async fn send(&self, Batch { name, tenant, mut ids }: Batch) -> Result<Summary> {
        let (start, mut summary) = (Instant::now(), Summary { name, ..Summary::default() });
        let inputs = ids.by_ref().map(|id| Input { id, text: tenants::text(id), retries: 0 });
        let mut window = stream::iter(inputs)
            .schedule(async |input| (self.service.embed(&input.text).await, input))
            // The narrowest first: a tenant at its own limit then keeps no bytes from the others.
            .limit_shared(&tenant)
            .limit_weighted(&self.service.bytes, |input| input.text.len())
            .buffer_completed(SLOTS)
            .drain_on(self.drain.clone())
            .outcomes()
            .cancel_on(self.cancel.clone())
            .deadline(self.deadline);

        while let Some(outcome) = window.next().await {
            match outcome {
                Outcome::Finished { output: (Ok(vector), input), .. } => {
                    summary.succeeded += 1;
                    self.progress.inc(1);
                    // Calls that stood still during a slow write would keep every tenant's bytes.
                    window.alongside(self.save(input.id, &vector)).await?;
                }
                Outcome::Finished { output: (Err(error), input), .. }
                    if is_refusal(&error) && input.retries < MOST_RETRIES =>
                {
                    summary.refused += 1;
                    let at = Instant::now() + self.first_retry * 2_u32.pow(input.retries);
                    window.push_at(Input { retries: input.retries + 1, ..input }, at);
                }
                Outcome::Finished { output: (Err(error), _), .. } => {
                    summary.refused += u64::from(is_refusal(&error));
                    summary.failed += 1;
                    summary.last_failure = Some(error.into());
                    self.progress.inc(1);
                }
                Outcome::Cancelled { .. } => summary.cancelled += 1,
                Outcome::Interrupted(_) => {}
            }
        }

        let report = window.report();
        for input in window.into_waiting() {
            // An input that still waited for its retry did start, and was refused.
            match input.retries {
                0 => summary.never_started += 1,
                _ => summary.failed += 1,
            }
        }
        summary.never_started += ids.end - ids.start;
        summary.cut_short = report.end.filter(|&end| end != End::Exhausted);
        Ok(Summary { peak_running: report.peak_running, took: start.elapsed(), ..summary })
    }

    async fn save(&self, id: u64, vector: &str) -> Result<()> {
        let line = format!("{id} {vector}\n");
        let mut results = self.results.lock().await;
        results.write_all(line.as_bytes()).await.context("cannot write the results")
    }
}
