//! The pipeline itself. Each stage keeps those before it moving, and ends when one of them fails.
//!
//! - The listing is a stage. As a plain source it would be polled only while the next stage had
//!   room, so a page could time out, or fail unnoticed, behind stuck downloads.
//! - One budget covers all stages: an object takes its listed size before its download, and the
//!   `Permit` travels with it until its upload is over. `limit_memory` or `limit_weighted` would
//!   cover one stage only. An object that is larger than the budget goes through alone.
//! - Objects take their budget one at a time, in order. Otherwise later ones could hold all of it
//!   while they waited for an earlier one.
//! - Uploads go one at a time, since two at once could land in either order.
//! - The drain is on the downloads, which then drop the stages before them. On the listing, it
//!   would let the downloads work through every page in hand. The later stages just run dry.

use anyhow::Result;
use futures::{Stream, StreamExt, TryStreamExt, future, stream};
use futures_inflight::InflightExt;
use tokio_util::sync::WaitForCancellationFutureOwned as Signal;

use crate::stages::Stages;

const PAGES_AHEAD: usize = 2;

/// Gives one item for each object that has been stored.
pub fn copy(stages: &Stages, drain: Signal) -> impl Stream<Item = Result<()>> + Send {
    let Stages { connections, cores, meters, .. } = stages;
    let pages = stages.list().map_ok(future::ok).try_buffer_ordered(1).backlog(PAGES_AHEAD);
    let pages = pages.fail_fast().monitor(&meters.list.monitor);
    let room = pages.stage_with(|pages| pages.flat_map(stream::iter), |e| stages.reserve(e));
    let room = room.buffer_ordered_failfast(1).backlog(0).monitor(&meters.reserve.monitor);
    let got = room.stage(|object| stages.download(object)).limit_shared(connections);
    let got = got.buffer_ordered_failfast(connections.capacity()).drain_on(drain);
    let packed = got.monitor(&meters.download.monitor).stage(|object| stages.compress(object));
    let packed = packed.buffer_ordered_failfast(*cores).monitor(&meters.compress.monitor);
    let sent = packed.stage(|object| stages.upload(object)).limit_shared(connections);
    sent.buffer_ordered_failfast(1).monitor(&meters.upload.monitor)
}
