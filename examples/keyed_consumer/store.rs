//! The service that handlers write to, over HTTP. It takes an uneven time, rejects some messages
//! for a while and a few for good, and can have an outage or put one message off for an hour.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};
use std::{error, fmt};

use anyhow::{Context, Result};
use axum::extract::{Path, State};
use axum::http::{StatusCode, header::RETRY_AFTER};
use axum::response::{IntoResponse, Response};
use axum::{Router, routing::put};
use reqwest::{Client, redirect::Policy};

use crate::handler::MAX_TRIES;
use crate::log::{Message, OffsetsByKey};
use crate::{loopback, retry_after, settings};

/// The `Retry-After` during an outage.
pub const OUTAGE_PAUSE: Duration = Duration::from_millis(40);

/// What goes wrong, and at which offset.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Trouble {
    #[default]
    None,
    /// The store is down for this message, for one round of tries.
    Outage(usize),
    /// The first try of this message is told, after 10 ms, to come back in an hour.
    PutOff(usize),
}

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
    pub trouble: Trouble,
    outage_status: StatusCode,
}

/// An answer other than success.
#[derive(Debug)]
pub struct Failure {
    status: StatusCode,
    pub retry_after: Option<Duration>,
}

impl Failure {
    /// Whether the store works, and would not take this message. A 408 or a 429 says nothing of it.
    pub fn is_rejection(&self) -> bool {
        let is_busy = retry_after::is_refusal(self.status);
        self.status.is_client_error() && !is_busy && self.status != StatusCode::REQUEST_TIMEOUT
    }
}

impl Store {
    pub async fn start(trouble: Trouble) -> Result<Self> {
        let status = settings::number("CONSUMER_OUTAGE_STATUS", 503)?;
        let outage_status = u16::try_from(status).ok().filter(|status| (400..600).contains(status));
        let outage_status =
            outage_status.context("CONSUMER_OUTAGE_STATUS must be from 400 to 599")?.try_into()?;
        let table = Arc::new(Mutex::new(Table { trouble, outage_status, ..Table::default() }));
        let app = Router::new().route("/{key}/{offset}", put(write)).with_state(table.clone());
        // A redirect could end in the 200 of a login page, with nothing written.
        let client = loopback::client().redirect(Policy::none()).timeout(Duration::from_secs(10));
        Ok(Self { client: client.build()?, url: loopback::serve(app).await?, table })
    }

    pub async fn apply(&self, Message { offset, key }: Message) -> Result<()> {
        let failed = || format!("message {offset} failed");
        let request = self.client.put(format!("{}/{key}/{offset}", self.url));
        let response = request.send().await.with_context(failed)?;
        match response.status() {
            status if status.is_success() => Ok(()),
            status => Err(Failure { status, retry_after: retry_after::of(&response) }),
        }
        .with_context(failed)
    }

    pub fn table(&self) -> MutexGuard<'_, Table> {
        self.table.lock().unwrap()
    }
}

impl Table {
    /// Records the try if it is the one to put off.
    fn puts_off(&mut self, offset: usize) -> bool {
        let is_it = self.trouble == Trouble::PutOff(offset) && !self.tries.contains_key(&offset);
        self.tries.extend(is_it.then(|| (offset, vec![Instant::now()])));
        is_it
    }
}

/// Whether the store never takes the message at `offset`.
pub fn is_poison(offset: usize) -> bool {
    offset % 100 == 37
}

async fn write(
    State(table): State<Arc<Mutex<Table>>>,
    Path((key, offset)): Path<(u32, usize)>,
) -> Response {
    if table.lock().unwrap().puts_off(offset) {
        tokio::time::sleep(Duration::from_millis(10)).await;
        return (StatusCode::TOO_MANY_REQUESTS, [(RETRY_AFTER, "3600")]).into_response();
    }
    tokio::time::sleep(Duration::from_millis(fastrand::u64(0..4))).await;
    let table = &mut *table.lock().unwrap();
    let tries = table.tries.entry(offset).or_default();
    tries.push(Instant::now());
    if table.trouble == Trouble::Outage(offset) && tries.len() <= MAX_TRIES as usize {
        let pause = [(RETRY_AFTER, OUTAGE_PAUSE.as_secs_f64().to_string())];
        return (table.outage_status, pause).into_response();
    }
    // Every tenth message meets a lock, on one, two or three tries.
    if is_poison(offset) || (offset % 10 == 1 && tries.len() <= 1 + offset % 3) {
        return StatusCode::CONFLICT.into_response();
    }
    // A restart repeats what was handled but not committed, so a write must be safe to repeat.
    // With each key in order, the key's last offset is enough to tell.
    let applied = table.applied.entry(key).or_default();
    if applied.last().is_some_and(|&last| offset <= last) {
        table.repeats += 1;
    } else {
        applied.push(offset);
    }
    StatusCode::NO_CONTENT.into_response()
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.status.fmt(f)
    }
}

impl error::Error for Failure {}
