//! The gateway: a handler and a batch, under the same quotas.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use axum::{Router, extract::State, http::StatusCode, routing::post};
use futures::{TryStreamExt, stream};
use futures_inflight::{InflightExt, KeyedLimit, SharedLimit};
use reqwest::{Client, Url};

use super::call::{Call, ROUTE};

/// A real one would be a minute.
pub const PERIOD: Duration = Duration::from_millis(300);
/// In a period, for each tenant.
pub const TOKENS: usize = 1_000;
/// In a period, for all tenants together.
pub const REQUESTS: usize = 30;

pub struct Gateway {
    pub tokens: KeyedLimit<String>,
    pub requests: SharedLimit,
    client: Client,
    model: Url,
}

impl Gateway {
    pub fn new(client: Client, model: Url) -> Arc<Self> {
        let tokens = KeyedLimit::new(|_tenant| SharedLimit::rate(TOKENS, PERIOD));
        let requests = SharedLimit::rate(REQUESTS, PERIOD);
        Arc::new(Self { tokens, requests, client, model })
    }

    /// When a caller hangs up, axum drops this future. That gives up its place in both lines.
    pub async fn answer(&self, call: Call) -> Result<usize> {
        let quota = self.tokens.get(&call.tenant);
        let mut permit = quota.acquire(call.estimate()).and(&self.requests, 1).await;
        // A call that fails or is dropped may have been counted, so it keeps its estimate.
        let used = call.send(&self.client, &self.model).await?;
        permit.settle(&quota, used);
        Ok(used)
    }

    /// Gives the tokens that each call took, or the first failure.
    pub async fn run_batch(&self, calls: Vec<Call>) -> Result<Vec<usize>> {
        stream::iter(calls)
            .schedule(async |call: Call| call.send(&self.client, &self.model).await)
            .limit_per_key(4, |call| call.tenant.clone())
            .limit_weighted_per_key(&self.tokens, Call::estimate)
            .limit_shared(&self.requests)
            .buffer_completed(16)
            .settle_per_key(&self.tokens, |used| used.as_ref().ok().copied())
            .try_collect()
            .await
    }
}

pub fn app(gateway: Arc<Gateway>) -> Router {
    let handler = async |State(gateway): State<Arc<Gateway>>, path, prompt| {
        let call = Call::received(path, prompt);
        // It would go alone, and if it failed its estimate could close the quota for good.
        if call.estimate() > TOKENS {
            return Err(StatusCode::PAYLOAD_TOO_LARGE);
        }
        let used = gateway.answer(call).await;
        used.map(|used| used.to_string()).map_err(|_| StatusCode::BAD_GATEWAY)
    };
    Router::new().route(ROUTE, post(handler)).with_state(gateway)
}
