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

pub struct Demo {
    pub from: String,
    pub to: String,
    stores: Arc<Stores>,
}

struct Stores {
    originals: BTreeMap<String, Bytes>,
    record: Mutex<Record>,
}

#[derive(Default)]
struct Record {
    arrivals: Vec<(String, Bytes)>,
    /// The sizes of the objects that were asked for and have not arrived. An object has its part of
    /// the budget for all of that time, so no delay on the way can make a sound pipeline look bad.
    on_the_way: BTreeMap<String, usize>,
    /// The most that those added up to, while there were several.
    peak_bytes: usize,
}

impl Demo {
    pub async fn start() -> Result<Self> {
        let originals = (0..OBJECTS).map(original).collect();
        let stores = Arc::new(Stores { originals, record: Mutex::default() });
        let from = Router::new().route("/", get(list)).route("/{name}", get(download));
        let from = loopback::serve(from.with_state(stores.clone())).await?;
        let to = Router::new().route("/{name}", put(upload));
        let to = loopback::serve(to.with_state(stores.clone())).await?;
        Ok(Self { from, to, stores })
    }

    /// Checks that the budget held, and that every object arrived once, in order, and unpacks to
    /// the original. Counts them.
    pub fn check(&self, budget: usize) -> Result<usize> {
        let Record { arrivals, peak_bytes, .. } = &*self.stores.record.lock().unwrap();
        ensure!(*peak_bytes <= budget, "{peak_bytes} bytes were on the way, not {budget} at most");
        let (arrived, expected) = (arrivals.len(), self.stores.originals.len());
        ensure!(arrived == expected, "{arrived} objects arrived, not {expected}");
        for ((name, original), (arrival, packed)) in self.stores.originals.iter().zip(arrivals) {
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

async fn list(State(stores): State<Arc<Stores>>, uri: Uri) -> String {
    let mut query = url::form_urlencoded::parse(uri.query().unwrap_or("").as_bytes());
    let (_, after) = query.find(|(key, _)| key == "after").unwrap_or_default();
    sleep(Duration::from_millis(20)).await;
    let page = stores.originals.range::<str, _>((Excluded(&*after), Unbounded)).take(PAGE);
    page.map(|(name, bytes)| format!("{} {:x} {name}\n", bytes.len(), Sha256::digest(bytes)))
        .collect()
}

async fn download(
    State(stores): State<Arc<Stores>>,
    Path(name): Path<String>,
) -> Result<Bytes, StatusCode> {
    let bytes = stores.originals.get(&name).ok_or(StatusCode::NOT_FOUND)?;
    stores.record.lock().unwrap().asked_for(&name, bytes.len());
    sleep(Duration::from_millis(fastrand::u64(5..40))).await;
    Ok(bytes.clone())
}

async fn upload(State(stores): State<Arc<Stores>>, Path(name): Path<String>, body: Bytes) {
    sleep(Duration::from_millis(fastrand::u64(1..8))).await;
    let mut record = stores.record.lock().unwrap();
    record.on_the_way.remove(name.trim_end_matches(".gz"));
    record.arrivals.push((name, body));
}

impl Record {
    fn asked_for(&mut self, name: &str, size: usize) {
        self.on_the_way.insert(name.to_owned(), size);
        if self.on_the_way.len() > 1 {
            self.peak_bytes = self.peak_bytes.max(self.on_the_way.values().sum());
        }
    }
}
