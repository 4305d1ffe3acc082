//! The client of the embedding service, and the limits that follow its answers.

use anyhow::{Context, Error, Result, ensure};
use futures_inflight::SharedLimit;
use reqwest::{Client, Url};
use tokio::time::Instant;

use crate::quota::{self, Quota};
use crate::{redirect, retry_after};

const BYTES_PER_SUCCESS: usize = 16;
/// Without a ceiling, a calm hour would raise the limit so far that halving it changed nothing.
const MOST_BYTES: usize = 16_384;

pub struct Service {
    client: Client,
    url: Url,
    pub quota: Quota,
    /// The bytes of text in flight, for all tenants together.
    pub bytes: SharedLimit,
}

impl Service {
    pub fn new(client: Client, url: &str, quota: Quota, first_limit: usize) -> Result<Self> {
        let parsed = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = parsed.with_context(|| format!("{url:?} is not an HTTP URL"))?;
        ensure!(
            (1..=MOST_BYTES).contains(&first_limit),
            "the first limit must be from 1 to {MOST_BYTES} bytes"
        );
        Ok(Self { client, url, quota, bytes: SharedLimit::new(first_limit) })
    }

    /// Makes one call. The limits change here, while the call still holds its share: in the loop
    /// that reads the answers, another call could already have taken the place of a refused one.
    pub async fn embed(&self, text: &str) -> Result<String> {
        self.quota.audit.lock().unwrap().started(Instant::now(), quota::tokens(text));
        let started_under = self.bytes.capacity();
        let answer = self.post(text).await;
        if answer.is_ok() {
            self.bytes.update_capacity(|c| (c + BYTES_PER_SUCCESS).min(MOST_BYTES));
        } else if answer.as_ref().is_err_and(is_refusal) {
            // Calls that are refused together all ask for the same half, so a wave halves it once.
            // A capacity of 0 would pause every tenant for good. At 1, each text goes alone.
            self.bytes.update_capacity(|c| c.min(started_under / 2).max(1));
        }
        answer
    }

    async fn post(&self, text: &str) -> Result<String> {
        let response = self.client.post(self.url.clone()).body(text.to_owned()).send().await?;
        if let Some(wait) = retry_after::of(&response).filter(|_| !response.status().is_success()) {
            self.quota.pause(wait);
        }
        redirect::check(&self.url, &response)?;
        let vector = response.error_for_status()?.text().await?.trim_end().to_owned();
        // A proxy can answer 200 with a page of its own, and a result must fit on one line.
        ensure!(!vector.contains(['<', '\n']), "the answer is not a vector on one line");
        Ok(vector)
    }
}

pub fn is_refusal(error: &Error) -> bool {
    error.downcast_ref().and_then(reqwest::Error::status).is_some_and(retry_after::is_refusal)
}
