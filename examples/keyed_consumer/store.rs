//! The service that handlers write to, over HTTP. It takes an uneven time, rejects some messages
//! for a while and a few for good, and can have an outage.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};
use std::{error, fmt};

use anyhow::{Context, Error, Result, anyhow};
use axum::extract::{Path, State};
use axum::{Router, http::StatusCode, routing::put};
use reqwest::Client;

use crate::handler::MAX_TRIES;
use crate::log::{Message, OffsetsByKey};
use crate::loopback;

pub struct Store {
    client: Client,
    url: String,
    table: Arc<Mutex<Table>>,
}

#[derive(Default)]
pub struct Table {
    /// In the order in which they were applied.
    pub applied: OffsetsByKey,
    pub repeats: usize,
    /// When each try of an offset was answered.
    pub tries: HashMap<usize, Vec<Instant>>,
    outage_at: Option<usize>,
}

/// The store works, and would not take this message.
#[derive(Debug)]
pub struct Rejected(StatusCode);

impl Store {
    /// Starts a service that is down for the message at `outage_at`, for one round of tries.
    pub async fn start(outage_at: Option<usize>) -> Result<Self> {
        let table = Arc::new(Mutex::new(Table { outage_at, ..Table::default() }));
        let app = Router::new().route("/{key}/{offset}", put(write)).with_state(table.clone());
        let client = loopback::client().timeout(Duration::from_secs(10)).build()?;
        Ok(Self { client, url: loopback::serve(app).await?, table })
    }

    pub async fn apply(&self, Message { offset, key }: Message) -> Result<()> {
        let response = self.client.put(format!("{}/{key}/{offset}", self.url)).send().await;
        let result = response.map_err(Error::from).and_then(|response| match response.status() {
            status if status.is_success() => Ok(()),
            status if status.is_client_error() => Err(Rejected(status).into()),
            status => Err(anyhow!("{status}")),
        });
        result.with_context(|| format!("message {offset} failed"))
    }

    pub fn table(&self) -> MutexGuard<'_, Table> {
        self.table.lock().unwrap()
    }
}

/// Whether the store never takes the message at `offset`.
pub fn is_poison(offset: usize) -> bool {
    offset % 100 == 37
}

async fn write(
    State(table): State<Arc<Mutex<Table>>>,
    Path((key, offset)): Path<(u32, usize)>,
) -> StatusCode {
    tokio::time::sleep(Duration::from_millis(fastrand::u64(0..4))).await;
    let table = &mut *table.lock().unwrap();
    let tries = table.tries.entry(offset).or_default();
    tries.push(Instant::now());
    if table.outage_at == Some(offset) && tries.len() <= MAX_TRIES as usize {
        return StatusCode::SERVICE_UNAVAILABLE;
    }
    // Every tenth message meets a lock, on one, two or three tries.
    if is_poison(offset) || (offset % 10 == 1 && tries.len() <= 1 + offset % 3) {
        return StatusCode::CONFLICT;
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

impl fmt::Display for Rejected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl error::Error for Rejected {}
