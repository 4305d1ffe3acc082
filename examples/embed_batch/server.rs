//! The demo's embedding service: usually quick, now and then very slow, and easy to overload. It
//! allows so many requests and tokens in each period, and past that says when to come back.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::http::{StatusCode, header::RETRY_AFTER};
use axum::response::{IntoResponse, Response};
use axum::{Router, extract::State, routing::post};
use sha2::{Digest, Sha256};
use tokio::sync::Semaphore;

use crate::service::TOKENS_USED;

/// The bytes of text that it works on at once. Its callers are not told.
const CAPACITY: usize = 4_096;
const REQUESTS: usize = 250;
const TOKENS: usize = 11_000;
const BYTES_PER_TOKEN: usize = 8;
/// At this call, another program with the same key uses up what is left of the period's quota.
const RIVAL_AT: u64 = 100;

struct Server {
    room: Semaphore,
    usage: Mutex<Usage>,
}

struct Usage {
    period: Duration,
    period_ends: Instant,
    requests: usize,
    tokens: usize,
    calls: u64,
}

pub fn app(period: Duration) -> Router {
    let usage = Usage { period, period_ends: Instant::now(), requests: 0, tokens: 0, calls: 0 };
    let server = Server { room: Semaphore::new(CAPACITY), usage: Mutex::new(usage) };
    Router::new().route("/", post(embed)).with_state(Arc::new(server))
}

pub fn vector(text: &str) -> String {
    format!("{:?}", &Sha256::digest(text)[..8])
}

async fn embed(State(server): State<Arc<Server>>, texts: String) -> Response {
    let tokens = texts.len().div_ceil(BYTES_PER_TOKEN);
    if let Err(wait) = server.usage.lock().unwrap().charge(tokens) {
        let seconds = wait.as_secs_f64().to_string();
        return (StatusCode::TOO_MANY_REQUESTS, [(RETRY_AFTER, seconds)]).into_response();
    }
    let Ok(_room) = server.room.try_acquire_many(texts.len().try_into().unwrap_or(u32::MAX)) else {
        return StatusCode::TOO_MANY_REQUESTS.into_response();
    };
    // A long tail: half of the calls take about 1 ms, and one in a thousand 600 ms.
    tokio::time::sleep(Duration::from_micros(600_000 / fastrand::u64(1..=1_000))).await;
    let vectors = Vec::from_iter(texts.lines().map(vector));
    ([(TOKENS_USED, tokens.to_string())], vectors.join("\n")).into_response()
}

impl Usage {
    /// Counts a call. If that is over the quota, gives the time until the next period.
    fn charge(&mut self, tokens: usize) -> Result<(), Duration> {
        let now = Instant::now();
        if now >= self.period_ends {
            (self.period_ends, self.requests, self.tokens) = (now + self.period, 0, 0);
        }
        self.calls += 1;
        self.requests += if self.calls == RIVAL_AT { REQUESTS + 1 } else { 1 };
        self.tokens += tokens;
        let is_within = self.requests <= REQUESTS && self.tokens <= TOKENS;
        if is_within { Ok(()) } else { Err(self.period_ends - now) }
    }
}
