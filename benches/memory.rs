//! Counts peak heap use and allocations, and writes their tables in `docs/benchmarks.md`.
//!
//! It takes the same filter as `speed`, and also runs briefly under `cargo test`.

#[path = "support/page.rs"]
mod page;

use std::convert::Infallible;
use std::time::Duration;

use futures::executor::block_on;
use futures::{FutureExt, Stream, StreamExt, stream};
use futures_buffered::BufferedStreamExt;
use futures_inflight::{InflightExt, KeyedLimit, SharedLimit};
use page::Page;
use tokio::runtime::{Builder, Runtime};

fn main() {
    let page = &Page::from_args();
    let most = if page.is_measured { 1_000_000 } else { 5_000 };
    // The executor allocates on its first use.
    block_on(async {});
    plain_windows(page, most);
    waiting_items(page, most / 2);
    long_batches(page, most);
    keys_in_their_gaps(page, most / 1000);
}

async fn check(count: u64, outputs: impl Stream<Item = u64>) {
    assert_eq!(
        outputs.fold(0, async |sum, position| sum + position).await,
        count * (count - 1) / 2
    );
}

fn peak(run: impl FnOnce()) -> String {
    let used = allocation_counter::measure(run);
    format!("{} B ({})", used.bytes_max, used.count_total)
}

fn cell<S: Stream<Item = u64>>(count: u64, window: impl FnOnce() -> S) -> String {
    peak(|| block_on(check(count, window())))
}

fn jobs(count: u64) -> impl Stream<Item = impl Future<Output = u64>> {
    stream::iter(0..count).map(|position| async move {
        futures_lite::future::yield_now().await;
        position
    })
}

fn plain_windows(page: &Page, most: u64) {
    let header = [
        "order",
        "n",
        "jobs",
        "futures-inflight",
        "with `outcomes`",
        "futures",
        "futures-buffered",
    ];
    let Some(mut table) = page.table("Peak heap of a window", header) else { return };
    for (n, count) in [(256, most / 10), (256, most), (65536, 3)] {
        let outcomes = |window: futures_inflight::Window<_, _, _>| {
            window.outcomes().map(|outcome| *outcome.id().unwrap() as u64)
        };
        let completion = [
            cell(count, || jobs(count).buffer_completed(n)),
            cell(count, || outcomes(jobs(count).buffer_completed(n))),
            cell(count, || jobs(count).buffer_unordered(n)),
            cell(count, || jobs(count).buffered_unordered(n)),
        ];
        let source = [
            cell(count, || jobs(count).buffer_ordered(n)),
            cell(count, || outcomes(jobs(count).buffer_ordered(n))),
            cell(count, || jobs(count).buffered(n)),
            cell(count, || jobs(count).buffered_ordered(n)),
        ];
        for (order, cells) in [("completion", completion), ("source", source)] {
            table
                .row([order.to_owned(), n.to_string(), count.to_string()].into_iter().chain(cells));
        }
    }
    table.publish_range(&[3]);
}

fn waiting_items(page: &Page, most: u64) {
    let counts = [most / 10, most];
    let header =
        ["keys".to_owned()].into_iter().chain(counts.map(|count| format!("{count} items")));
    let Some(mut table) = page.table("Peak heap of waiting items", header) else { return };
    let job = async |item: u64| {
        let large = [item; 512];
        futures_lite::future::yield_now().await;
        large[0]
    };
    for (name, keys) in [("one", 1), ("1000", 1000), ("one each", u64::MAX)] {
        let cells = counts.map(|count| {
            let schedule = stream::empty().schedule(job).limit_per_key(1, move |item| item % keys);
            let mut window = schedule.buffer_completed(64);
            let used = allocation_counter::measure(|| window.extend(0..count));
            assert_eq!(window.report().waiting as u64, count);
            format!("{} B", used.bytes_max / count)
        });
        table.row([name.to_owned()].into_iter().chain(cells));
    }
    table.publish_range(&[1, 2]);
}

async fn nap(item: u64) -> u64 {
    tokio::time::sleep(Duration::from_millis(1)).await;
    item
}

fn paused_runtime() -> Runtime {
    Builder::new_current_thread().enable_time().start_paused(true).build().unwrap()
}

fn peaks(counts: [u64; 2], batch: impl AsyncFn(u64)) -> [String; 2] {
    counts.map(|count| {
        let runtime = paused_runtime();
        peak(|| runtime.block_on(batch(count)))
    })
}

fn on_paused_clock<S: Stream<Item = u64>>(counts: [u64; 2], window: fn(u64) -> S) -> [String; 2] {
    peaks(counts, async |count| check(count, window(count)).await)
}

fn three_stages(count: u64) -> impl Stream<Item = u64> {
    let job = |item| nap(item).map(Ok::<_, Infallible>);
    let first = stream::iter(0..count).map(job).buffer_ordered_failfast(64);
    let second = first.stage(job).buffer_ordered_failfast(64);
    second.stage(job).buffer_ordered_failfast(64).map(Result::unwrap)
}

fn own_keys(count: u64) -> impl Stream<Item = u64> {
    stream::iter(0..count).schedule(nap).limit_per_key(1, |&item| item).buffer_completed(64)
}

fn own_keys_with_gaps(count: u64) -> impl Stream<Item = u64> {
    let keyed = stream::iter(0..count).schedule(nap).limit_per_key(1, |&item| item);
    keyed.pace_per_key(|_| Duration::from_millis(100)).buffer_completed(64)
}

fn under_a_huge_rate(count: u64) -> impl Stream<Item = u64> {
    let rate = SharedLimit::rate(1_000_000_000, Duration::from_secs(60));
    stream::iter(0..count).schedule(nap).limit_shared(&rate).buffer_completed(1)
}

/// Each key's rate has weight out for 100 ms, and can then be forgotten.
fn keyed_rates(count: u64) -> impl Stream<Item = u64> {
    let rates = KeyedLimit::new(|_: &u64| SharedLimit::rate(1, Duration::from_millis(100)));
    let keyed = stream::iter(0..count).schedule(nap).limit_per_key(1, |&item| item);
    keyed.limit_shared_per_key(&rates).buffer_completed(64)
}

async fn all_skipped(count: u64) {
    let mut window = stream::iter(0..count).schedule(nap).skip_when(|_| true).buffer_ordered(64);
    assert_eq!((window.next().await, window.report().withdrawn), (None, count));
}

fn long_batches(page: &Page, most: u64) {
    let counts = [most / 10, most];
    let header =
        ["batch".to_owned()].into_iter().chain(counts.map(|count| format!("{count} items")));
    let Some(mut table) = page.table("Peak heap of a long batch", header) else { return };
    let rows = [
        ("three ordered stages", on_paused_clock(counts, three_stages)),
        ("a key for each item", on_paused_clock(counts, own_keys)),
        ("the same, with gaps of 100 ms", on_paused_clock(counts, own_keys_with_gaps)),
        ("a rate of a billion a minute", on_paused_clock(counts, under_a_huge_rate)),
        (
            "a key for each item, with a rate from a `KeyedLimit`",
            on_paused_clock(counts, keyed_rates),
        ),
        ("every item skipped, in order", peaks(counts, all_skipped)),
    ];
    for (name, [short, long]) in rows {
        table.row([name, &short, &long]);
    }
    table.publish();
}

/// One key after the other has a burst of items, of which the last leaves a gap of an hour.
fn keys_in_their_gaps(page: &Page, keys: u64) {
    let header = ["after one item", "after a burst of 1000"];
    let Some(mut table) = page.table("Heap of a key in its gap", header) else { return };
    table.row([1, 1000].map(|burst: u64| {
        let gap = move |item: &u64| Duration::from_secs(3600) * u32::from((item + 1) % burst == 0);
        let keyed = stream::pending().schedule(nap).limit_per_key(1, move |item| item / burst);
        let (runtime, mut window) =
            (paused_runtime(), keyed.pace_per_key(gap).buffer_completed(64));
        let used = allocation_counter::measure(|| {
            for key in 0..keys {
                window.extend(key * burst..(key + 1) * burst);
                runtime.block_on(window.by_ref().take(burst as usize).count());
            }
        });
        assert_eq!(window.report().finished, keys * burst);
        format!("{} B", used.bytes_current / keys as i64)
    }));
    table.publish_range(&[0, 1]);
}
