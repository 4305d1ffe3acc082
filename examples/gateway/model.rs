//! The mock model. It refuses nothing, and records every call.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use axum::{Router, routing::post};

use super::call::{Call, ROUTE};

pub struct Arrival {
    pub call: Call,
    pub at: Instant,
    pub used: usize,
}

/// In order of arrival.
pub type Record = Arc<Mutex<Vec<Arrival>>>;

pub fn app(record: Record) -> Router {
    let answer = move |path, prompt| async move {
        let call = Call::received(path, prompt);
        let used = call.estimate() - call.max_tokens / 2;
        record.lock().unwrap().push(Arrival { call, at: Instant::now(), used });
        used.to_string()
    };
    Router::new().route(ROUTE, post(answer))
}
