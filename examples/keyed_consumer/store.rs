//! The service that handlers write to, over HTTP. It takes an uneven time, and can fail once.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use axum::extract::{Path, State};
use axum::{Router, http::StatusCode, routing::put};
use reqwest::Client;

use crate::log::{Message, OffsetsByKey};
use crate::loopback;

pub struct Store {
    client: Client,
    url: String,
    table: Arc<Mutex<Table>>,
}

#[derive(Default)]
struct Table {
    applied: OffsetsByKey,
    repeats: usize,
    fail_at: Option<usize>,
}

impl Store {
    /// Starts a service that refuses the first try of the message at `fail_at`.
    pub async fn start(fail_at: Option<usize>) -> Result<Self> {
        let table = Arc::new(Mutex::new(Table { fail_at, ..Table::default() }));
        let app = Router::new().route("/{key}/{offset}", put(write)).with_state(table.clone());
        let client = loopback::client().timeout(Duration::from_secs(10)).build()?;
        Ok(Self { client, url: loopback::serve(app).await?, table })
    }

    pub async fn apply(&self, Message { offset, key }: Message) -> Result<()> {
        let response = self.client.put(format!("{}/{key}/{offset}", self.url)).send().await;
        let status = response.with_context(|| format!("message {offset} failed"))?.status();
        ensure!(status.is_success(), "message {offset} failed: {status}");
        Ok(())
    }

    /// What was applied, in that order, and how many writes were ignored as repeats.
    pub fn contents(&self) -> (OffsetsByKey, usize) {
        let table = self.table.lock().unwrap();
        (table.applied.clone(), table.repeats)
    }
}

async fn write(
    State(table): State<Arc<Mutex<Table>>>,
    Path((key, offset)): Path<(u32, usize)>,
) -> StatusCode {
    tokio::time::sleep(Duration::from_millis(fastrand::u64(0..4))).await;
    let table = &mut *table.lock().unwrap();
    if table.fail_at.take_if(|at| *at == offset).is_some() {
        return StatusCode::SERVICE_UNAVAILABLE;
    }
    // A restart repeats what was handled but not committed, so a write must be safe to repeat.
    // With each key in order, the key's last offset is enough to tell.
    let applied = table.applied.entry(key).or_default();
    if applied.last().is_some_and(|&last| offset <= last) {
        table.repeats += 1;
    } else {
        applied.push(offset);
    }
    StatusCode::NO_CONTENT
}
