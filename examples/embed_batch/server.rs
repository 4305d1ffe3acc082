//! The demo's embedding service: usually quick, now and then very slow, and easy to overload.

use std::{sync::Arc, time::Duration};

use axum::{Router, extract::State, http::StatusCode, routing::post};
use sha2::{Digest, Sha256};
use tokio::sync::Semaphore;

/// The bytes of text that it works on at once. Its callers are not told.
const CAPACITY: usize = 4_096;

pub fn app() -> Router {
    Router::new().route("/", post(embed)).with_state(Arc::new(Semaphore::new(CAPACITY)))
}

pub fn vector(text: &str) -> String {
    format!("{:?}", &Sha256::digest(text)[..8])
}

async fn embed(State(room): State<Arc<Semaphore>>, text: String) -> Result<String, StatusCode> {
    let bytes = text.len().try_into().map_err(|_| StatusCode::PAYLOAD_TOO_LARGE)?;
    let _room = room.try_acquire_many(bytes).map_err(|_| StatusCode::TOO_MANY_REQUESTS)?;
    // A long tail: half of the calls take about 1 ms, and one in a thousand 600 ms.
    tokio::time::sleep(Duration::from_micros(600_000 / fastrand::u64(1..=1_000))).await;
    Ok(vector(&text))
}
