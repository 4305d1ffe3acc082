//! The client of the embedding service, and the limits that follow its answers.

use anyhow::{Context, Error, Result, ensure};
use futures_inflight::SharedLimit;
use reqwest::{Client, Url};
use tokio::time::Instant;

use crate::quota::{self, Quota};
use crate::{redirect, retry_after};

/// The header in which the service says how many tokens a call took.
pub const TOKENS_USED: &str = "tokens-used";
/// A call is charged at most so many times its estimate. One wild count could close the quota for days.
const MOST_OVERRUN: usize = 4;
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

pub struct Embedded {
    /// One for each text, in their order.
    pub vectors: Vec<String>,
    pub tokens_used: Option<usize>,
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
    pub async fn embed(&self, texts: &[&str]) -> Result<Embedded> {
        let estimate = texts.iter().copied().map(quota::estimate).sum();
        let call = self.quota.audit.lock().unwrap().started(Instant::now(), estimate);
        let started_under = self.bytes.capacity();
        let answer = self.post(texts, estimate).await;
        if let Ok(Embedded { tokens_used, .. }) = answer {
            self.quota.audit.lock().unwrap().settled(call, tokens_used.unwrap_or(estimate));
            self.bytes.update_capacity(|c| (c + BYTES_PER_SUCCESS * texts.len()).min(MOST_BYTES));
        } else if answer.as_ref().is_err_and(is_refusal) {
            // Calls that are refused together all ask for the same half, so a wave halves it once.
            // A capacity of 0 would pause every tenant for good. At 1, each call goes alone.
            self.bytes.update_capacity(|c| c.min(started_under / 2).max(1));
        }
        answer
    }

    async fn post(&self, texts: &[&str], estimate: usize) -> Result<Embedded> {
        let response = self.client.post(self.url.clone()).body(texts.join("\n")).send().await?;
        if let Some(wait) = retry_after::of(&response).filter(|_| !response.status().is_success()) {
            self.quota.pause(wait);
        }
        redirect::check(&self.url, &response)?;
        let used = response.headers().get(TOKENS_USED).and_then(|used| used.to_str().ok());
        let used = used.and_then(|used| used.parse::<usize>().ok());
        let body = response.error_for_status()?.text().await?;
        let vectors = Vec::from_iter(body.trim_end().split('\n').map(|v| v.trim_end().to_owned()));
        // A proxy can answer 200 with a page of its own, and a missing line would shift the others.
        let is_whole = !body.contains('<') && vectors.len() == texts.len();
        ensure!(is_whole, "the answer is not one line with a vector for each text");
        Ok(Embedded { vectors, tokens_used: used.map(|used| used.min(estimate * MOST_OVERRUN)) })
    }
}

pub fn is_refusal(error: &Error) -> bool {
    error.downcast_ref().and_then(reqwest::Error::status).is_some_and(retry_after::is_refusal)
}
