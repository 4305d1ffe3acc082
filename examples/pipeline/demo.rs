//! The demo's two stores, and its check of what arrived.

use std::collections::BTreeMap;
use std::io::Read;
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Result, ensure};
use axum::extract::{Path, State};
use axum::http::{StatusCode, Uri};
use axum::routing::{get, put};
use axum::{Router, body::Bytes};
use flate2::read::GzDecoder;
use sha2::{Digest, Sha256};
use tokio::time::sleep;

use crate::loopback;

const OBJECTS: usize = 60;
const PAGE: usize = 8;

type Originals = Arc<BTreeMap<String, Bytes>>;
type Arrivals = Arc<Mutex<Vec<(String, Bytes)>>>;

pub struct Demo {
    pub from: String,
    pub to: String,
    originals: Originals,
    arrivals: Arrivals,
}

impl Demo {
    pub async fn start() -> Result<Self> {
        let originals = Originals::new((0..OBJECTS).map(original).collect());
        let arrivals = Arrivals::default();
        let from = Router::new().route("/", get(list)).route("/{name}", get(download));
        let from = loopback::serve(from.with_state(originals.clone())).await?;
        let to = Router::new().route("/{name}", put(upload));
        let to = loopback::serve(to.with_state(arrivals.clone())).await?;
        Ok(Self { from, to, originals, arrivals })
    }

    /// Checks that every object arrived once, in order, and unpacks to the original. Counts them.
    pub fn check(&self) -> Result<usize> {
        let arrivals = self.arrivals.lock().unwrap();
        let (arrived, expected) = (arrivals.len(), self.originals.len());
        ensure!(arrived == expected, "{arrived} objects arrived, not {expected}");
        for ((name, original), (arrival, packed)) in self.originals.iter().zip(&*arrivals) {
            ensure!(*arrival == format!("{name}.gz"), "{arrival} arrived in the place of {name}");
            let mut unpacked = Vec::new();
            GzDecoder::new(&packed[..]).read_to_end(&mut unpacked)?;
            ensure!(unpacked == *original, "{arrival} differs from {name}");
        }
        Ok(arrived)
    }
}

/// Sizes are skewed: most objects are small, and one is larger than the whole default budget.
fn original(i: usize) -> (String, Bytes) {
    let lines = if i == OBJECTS / 3 { 20_000 } else { 4_000 / fastrand::usize(1..=40) };
    let log: String = (0..lines).map(|line| format!("day {i}, event {line}\n")).collect();
    (format!("day-{i:03}.log"), log.into())
}

async fn list(State(originals): State<Originals>, uri: Uri) -> String {
    let mut query = url::form_urlencoded::parse(uri.query().unwrap_or("").as_bytes());
    let (_, after) = query.find(|(key, _)| key == "after").unwrap_or_default();
    sleep(Duration::from_millis(20)).await;
    let page = originals.range::<str, _>((Excluded(&*after), Unbounded)).take(PAGE);
    page.map(|(name, bytes)| format!("{} {:x} {name}\n", bytes.len(), Sha256::digest(bytes)))
        .collect()
}

async fn download(
    State(originals): State<Originals>,
    Path(name): Path<String>,
) -> Result<Bytes, StatusCode> {
    sleep(Duration::from_millis(fastrand::u64(5..40))).await;
    originals.get(&name).cloned().ok_or(StatusCode::NOT_FOUND)
}

async fn upload(State(arrivals): State<Arrivals>, Path(name): Path<String>, body: Bytes) {
    sleep(Duration::from_millis(fastrand::u64(1..8))).await;
    arrivals.lock().unwrap().push((name, body));
}
