//! A monitor for each stage, and what its bottlenecks mean here.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use futures_inflight::Bottleneck::{self, Consumer, Shared, Slots, Source};
use futures_inflight::End;

use crate::progress::{self, Meter, Progress, Words};

const BEFORE: (Bottleneck, &str) = (Source, "the stage before");
const AFTER: (Bottleneck, &str) = (Consumer, "the next stage");
const CONNECTIONS: &str = "a connection (PIPELINE_CONNECTIONS)";

const LIST: Words = &[(Source, "the next page"), AFTER];
const RESERVE: Words = &[(Slots, "the budget (PIPELINE_BUDGET_BYTES)"), BEFORE, AFTER];
const DOWNLOAD: Words =
    &[(Slots, "its own downloads (PIPELINE_CONNECTIONS)"), (Shared(0), CONNECTIONS), BEFORE, AFTER];
const COMPRESS: Words = &[(Slots, "a free core"), BEFORE, AFTER];
const UPLOAD: Words =
    &[(Slots, "the store, one upload at a time"), (Shared(0), CONNECTIONS), BEFORE];

pub struct Meters {
    pub list: Meter,
    pub reserve: Meter,
    pub download: Meter,
    pub compress: Meter,
    pub upload: Meter,
    /// The listing's own monitor counts pages.
    objects: Arc<AtomicU64>,
}

impl Meters {
    pub fn new(progress: &Progress) -> Self {
        let objects = Arc::<AtomicU64>::default();
        let meter = |name, words| {
            let objects = objects.clone();
            progress.meter(name, words, move |_| objects.load(Relaxed))
        };
        Self {
            list: progress.meter("list", LIST, |status| status.report.started),
            reserve: meter("reserve", RESERVE),
            download: meter("download", DOWNLOAD),
            compress: meter("compress", COMPRESS),
            upload: meter("upload", UPLOAD),
            objects,
        }
    }

    /// The total is not known in advance, so each page makes the bars longer.
    pub fn listed(&self, objects: usize) {
        self.objects.fetch_add(objects as u64, Relaxed);
    }

    /// Prints where the time went, and how many objects got through each stage.
    pub fn finish(&self) {
        let all = [&self.list, &self.reserve, &self.download, &self.compress, &self.upload];
        all.into_iter().for_each(Meter::finish);
        println!("{}", progress::account(all));

        let [down, packed, up] = [&self.download, &self.compress, &self.upload].map(succeeded);
        let listed = self.objects.load(Relaxed);
        println!("listed={listed} downloaded={down} compressed={packed} uploaded={up}");
    }
}

/// The error that ends a stage counts as one finished job, even if it came from an earlier stage.
fn succeeded(stage: &Meter) -> u64 {
    let report = stage.monitor.status().report;
    report.finished - u64::from(report.end == Some(End::Failed))
}
