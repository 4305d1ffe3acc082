//! Prints the peak heap use and the allocations of a batch, beside futures and futures-buffered, and
//! those of a schedule.

use futures::executor::block_on;
use futures::{Stream, StreamExt, stream};
use futures_buffered::BufferedStreamExt;
use futures_inflight::InflightExt;

fn jobs(count: u64) -> impl Stream<Item = impl Future<Output = u64>> {
    stream::iter(0..count).map(|position| async move {
        smol::future::yield_now().await;
        position
    })
}

fn cell<S: Stream<Item = u64>>(count: u64, window: impl FnOnce() -> S) -> String {
    let used = allocation_counter::measure(|| {
        let sum = block_on(window().fold(0, async |sum, position| sum + position));
        assert_eq!(sum, count * (count - 1) / 2);
    });
    format!("{} B ({})", used.bytes_max, used.count_total)
}

fn main() {
    // The executor allocates on its first use.
    block_on(async {});
    plain_windows();
    schedules();
}

/// Under a limit of one for each key, with jobs of 4 KiB.
fn schedules() {
    let job = async |item: u64| {
        let large = [item; 512];
        smol::future::yield_now().await;
        large[0]
    };
    println!("\n### Peak heap of a schedule\n\n| items | keys | peak heap |\n|---|---|--:|");
    for count in [50_000, 500_000] {
        for (keys, name) in [(1000, "1000"), (u64::MAX, "one each")] {
            let schedule = stream::empty().schedule(job).limit_per_key(1, move |item| item % keys);
            let mut window = schedule.buffer_completed(64);
            let used = allocation_counter::measure(|| window.extend(0..count));
            assert_eq!(window.report().waiting as u64, count);
            println!("| {count} waiting | {name} | {} B an item |", used.bytes_max / count);
        }
    }
    for count in [10_000, 1_000_000] {
        let schedule = || stream::iter(0..count).schedule(job).limit_per_key(1, |&item| item);
        println!(
            "| {count} run | one each | {} |",
            cell(count, || schedule().buffer_completed(64))
        );
    }
}

fn plain_windows() {
    println!("\n### Peak heap (and allocations)\n");
    println!(
        "| order | n | jobs | futures-inflight | with `outcomes` | futures | futures-buffered |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|");
    for (n, count) in [(256, 100_000), (256, 1_000_000), (65536, 3)] {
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
            println!("| {order} | {n} | {count} | {} |", cells.join(" | "));
        }
    }
}
