//! Small inputs from public reports about other libraries, on tokio's paused clock.
//!
//! The source that fails for ever is in `fallible.rs`, and the job that runs a window under its own
//! limit is in `nesting.rs`.

use std::cell::Cell;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, future, stream};
use futures_inflight::{InflightExt, SharedLimit};
use tokio::time::{Instant, sleep, timeout};

use crate::support::Boxing;

fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

/// The output of `work`, and the seconds that it took.
async fn timed<T>(work: impl Future<Output = T>) -> (T, u64) {
    let start = Instant::now();
    (timeout(secs(9999), work).await.expect("it hangs"), start.elapsed().as_secs())
}

/// scrapy 2638
#[tokio::test(start_paused = true)]
async fn pages_sorted_by_host_keep_every_host_busy() {
    let pages = stream::iter(0..400).boxed_schedule(|_| sleep(secs(1)));
    let crawl = pages.limit_per_key(1, |page| page / 50).buffer_completed(8);
    assert_eq!(timed(crawl.count()).await, (400, 50));
}

/// lychee PR 465
#[tokio::test(start_paused = true)]
async fn a_crawl_that_feeds_itself_ends_when_it_is_idle() {
    let links = async |page: u32| (sleep(secs(1)).await, [2 * page, 2 * page + 1]).1;
    let mut pages = stream::iter([1]).boxed_schedule(links).buffer_completed(8);
    let crawl = async {
        while let Some(found) = pages.next().await {
            pages.extend(found.into_iter().filter(|&page| page < 16));
        }
        pages.report().finished
    };
    assert_eq!(timed(crawl).await, (15, 4));
}

/// lance PR 2721
#[tokio::test(start_paused = true)]
async fn a_byte_budget_covers_the_parts_behind_a_slow_first_one() {
    let (held, peak) = (Cell::new(0), Cell::new(0));
    let download = |part| {
        held.set(held.get() + 10);
        peak.set(peak.get().max(held.get()));
        sleep(secs(if part == 0 { 60 } else { 1 }))
    };
    let parts = stream::iter(0..200).schedule(download).limit_memory(100, |_| 10).buffer_ordered(8);
    assert_eq!(parts.map(|()| held.set(held.get() - 10)).count().await, 200);
    assert_eq!(peak.get(), 100);
}

/// cockroachdb/crlib PR 14
#[tokio::test(start_paused = true)]
async fn an_item_heavier_than_the_budget_runs_alone() {
    let items = || stream::iter([10, 150, 10]).boxed_schedule(|_| sleep(secs(1)));
    let by_memory = items().limit_memory(100, |&weight| weight);
    assert_eq!(timed(by_memory.buffer_completed(8).count()).await, (3, 3));
    let by_share = items().limit_weighted(&SharedLimit::new(100), |&weight| weight);
    assert_eq!(timed(by_share.buffer_completed(8).count()).await, (3, 3));
}

/// tokio 5308
#[tokio::test(start_paused = true)]
async fn nothing_starts_over_a_limit_that_was_lowered_while_others_waited() {
    let (limit, over) = (SharedLimit::new(6), Cell::new(0));
    let job = |_| {
        over.set(over.get() + u32::from(limit.in_use() > limit.capacity()));
        sleep(secs(2))
    };
    let batch =
        || stream::iter(0..12).schedule(job).limit_shared(&limit).buffer_completed(8).count();
    let lower = async { (sleep(secs(1)).await, limit.set_capacity(1)) };
    let (_, seconds) = timed(future::join4(batch(), batch(), batch(), lower)).await;
    assert_eq!((over.get(), seconds), (0, 2 + 30 * 2));
}

/// fastq 80
#[tokio::test(start_paused = true)]
async fn a_pause_lets_running_jobs_finish_and_starts_the_rest_when_it_ends() {
    let (limit, start) = (SharedLimit::new(2), Instant::now());
    let jobs = stream::iter(0..4).boxed_schedule(|_| sleep(secs(2))).limit_shared(&limit);
    let times = jobs.buffer_completed(8).map(|()| start.elapsed().as_secs()).collect::<Vec<_>>();
    let pause = stream::iter([(1, 0), (9, 2)]).for_each(async |(wait, capacity)| {
        sleep(secs(wait)).await;
        limit.set_capacity(capacity);
    });
    assert_eq!(future::join(times, pause).await.0, [2, 2, 12, 12]);
}

/// omicron 9259
#[tokio::test(start_paused = true)]
async fn a_loop_body_passes_the_window_that_waits_for_the_same_limit() {
    let limit = SharedLimit::new(2);
    let held = limit.acquire(1).await;
    let jobs =
        stream::iter([1, 2]).boxed_schedule(|_| sleep(secs(2))).limit_weighted(&limit, |&w| w);
    let mut window = jobs.buffer_completed(8);
    let all = async {
        window.next().await;
        drop((limit.acquire(1).await, held));
        window.count().await
    };
    assert_eq!(timed(all).await, (1, 4));
}

/// sui PR 26728
#[tokio::test(start_paused = true)]
async fn two_driven_stages_share_two_connections() {
    let (connections, transfer) = (SharedLimit::new(2), |()| sleep(secs(1)));
    let downloads = stream::iter([(); 8]).boxed_schedule(transfer).limit_shared(&connections);
    let mut downloads = downloads.buffer_completed(4);
    let uploads = downloads.drive(|parts| {
        parts.schedule(transfer).limit_shared(&connections).buffer_completed(1).count()
    });
    let (uploaded, seconds) = timed(uploads).await;
    assert!(uploaded == 8 && seconds <= 12, "{uploaded} in {seconds} s");
}

/// sui PR 26728
#[tokio::test(start_paused = true)]
async fn healthy_downloads_do_not_time_out_before_a_slow_stage() {
    let download = |part| {
        timeout(secs(20), async move {
            sleep(secs(part)).await;
            sleep(secs(1)).await;
        })
    };
    let upload = async |part| (sleep(secs(60)).await, part).1;
    let mut downloads = stream::iter(0..8).map(download).buffer_ordered(8);
    let sent = downloads.drive(|parts| parts.map(upload).buffer_ordered(1).collect::<Vec<_>>());
    assert_eq!(sent.await.iter().filter(|part| part.is_ok()).count(), 8);
}

/// spdl PR 1006
#[tokio::test(start_paused = true)]
async fn a_failure_in_the_first_stage_arrives_while_the_second_is_full() {
    let first = async |item: u64| {
        sleep(secs(if item == 3 { 2 } else { 1 })).await;
        if item == 3 { Err("broken") } else { Ok(()) }
    };
    let second = async |()| (sleep(secs(60)).await, Ok(())).1;
    let mut items = stream::iter(0..9).map(first).buffer_ordered_failfast(4);
    let all =
        items.try_drive(|items| items.map_ok(second).try_buffer_ordered(2).try_collect::<()>());
    assert_eq!(timed(all).await, (Err("broken"), 2));
}

/// arrow-rs-object-store, `delete_stream`
#[tokio::test(start_paused = true)]
async fn with_no_backlog_no_more_is_deleted_past_an_error_than_under_buffered() {
    let deleted = Cell::new(0);
    let delete = async |file: u32| {
        sleep(secs(if file == 5 { 30 } else { 1 })).await;
        deleted.set(deleted.get() + u32::from(file > 5));
        if file == 5 { Err(file) } else { Ok(()) }
    };
    let files = || stream::iter(0..500).map(delete);
    assert_eq!(files().buffered(10).try_collect::<()>().await, Err(5));
    let theirs = deleted.take();
    let ours = files().buffer_ordered(10).backlog(0).stop_when(Result::is_err);
    assert_eq!(ours.try_collect::<()>().await, Err(5));
    assert_eq!((theirs, deleted.get()), (9, 9));
}
