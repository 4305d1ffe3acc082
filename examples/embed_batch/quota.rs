//! What the service allows in one period, as two rates, and the pauses that it asks for.

use std::{sync::Mutex, time::Duration};

use anyhow::{Result, ensure};
use futures_inflight::SharedLimit;
use tokio::time::Instant;

use crate::{audit::Audit, settings};

pub struct Quota {
    pub requests: SharedLimit,
    pub tokens: SharedLimit,
    pub period: Duration,
    pub audit: Mutex<Audit>,
}

impl Quota {
    /// The defaults are a little under the quota of the demo's service. It counts a call when that
    /// arrives, which can be in the period after the one in which it started.
    pub fn from_settings() -> Result<Self> {
        let requests = positive("EMBED_REQUESTS", 230)?;
        let tokens = positive("EMBED_TOKENS", 9_000)?;
        let period = Duration::from_millis(positive("EMBED_PERIOD_MS", 250)? as u64);
        Ok(Self {
            requests: SharedLimit::rate(requests, period),
            tokens: SharedLimit::rate(tokens, period),
            period,
            audit: Mutex::new(Audit::new(requests, tokens, period)),
        })
    }

    /// Every call needs a request, so this holds up all tenants. Pauses may overlap.
    pub fn pause(&self, wait: Duration) {
        let until = Instant::now() + wait;
        self.requests.pause_until(until);
        self.audit.lock().unwrap().paused(until);
    }
}

/// A setting that cannot be 0.
pub fn positive(name: &str, default: u64) -> Result<usize> {
    let number = settings::number(name, default)?;
    ensure!(number > 0, "{name} must be at least 1");
    Ok(number.try_into()?)
}

/// The tokens that a text is charged before the service has counted them: one for each word.
pub fn estimate(text: &str) -> usize {
    text.split(' ').count()
}
