//! The pipeline itself. Each stage runs inside the `try_drive` of the one before it, which keeps
//! that one moving while this one is full, and ends both when that one fails.
//!
//! - The listing has a window of its own. As a plain source it would be polled only while the
//!   downloads had room, so a page could time out, or fail unnoticed, behind stuck downloads.
//! - A budget does not follow an object into the next stage, so downloads and compression each
//!   have one. An object that is larger than the budget goes through a stage alone.
//! - Uploads go one at a time, since two at once could land in either order.
//! - A drain stops the listing, and also the downloads, or they would work through every page in
//!   hand. The later stages just run dry.

use anyhow::Result;
use futures::{TryStreamExt, future, stream};
use futures_inflight::{InflightExt, SharedLimit};
use tokio_util::sync::CancellationToken;

use crate::stages::Stages;

const PAGES_AHEAD: usize = 2;

pub struct Limits {
    pub bytes_per_stage: usize,
    /// For downloads and uploads together. The listing has its own, so they cannot hold it up.
    pub connections: SharedLimit,
    pub cores: usize,
}

pub async fn run(stages: &Stages, limits: &Limits, drain: &CancellationToken) -> Result<()> {
    let upload = async |object| {
        let _connection = limits.connections.acquire(1).await;
        stages.upload(object).await
    };
    let pages = stages.list().map_ok(future::ok).try_buffer_ordered(1).backlog(PAGES_AHEAD);
    let mut pages = pages.fail_fast().drain_on(drain.clone().cancelled_owned());
    let copied = pages.try_drive(async |pages| {
        let entries = pages.map_ok(|page| stream::iter(page.into_iter().map(Ok))).try_flatten();
        let mut downloads = entries
            .try_schedule(|entry| stages.download(entry))
            .limit_memory(limits.bytes_per_stage, |entry| entry.size)
            .limit_shared(&limits.connections)
            .buffer_ordered_failfast(limits.connections.capacity())
            .drain_on(drain.clone().cancelled_owned());
        let sent = downloads.try_drive(async |objects| {
            let packed = objects.try_schedule(|object| stages.compress(object));
            let packed = packed.limit_memory(limits.bytes_per_stage, |object| object.entry.size);
            packed.buffer_ordered_failfast(limits.cores).try_drive(|p| p.try_for_each(upload)).await
        });
        sent.await
    });
    copied.await
}
