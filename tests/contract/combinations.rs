//! Every way to hold an item back, in any combination, in seeded random batches.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use futures::{StreamExt, future, stream};
use futures_inflight::{End, InflightExt, Monitor, SharedLimit};

use crate::support::{Fault, Timeline, again, busiest, ms, paused_runtime, tens};

const ITEMS: usize = 40;
const GAP: u64 = 20;
const DELAY: u64 = 30;

/// What a batch did: its starts, its outputs, and the items that it gave back.
type Record = (Vec<(usize, u64)>, Vec<usize>, Vec<usize>);

/// Runs the batch of that seed, and checks each promise of the options that it has.
async fn run(seed: u64, is_monitored: bool) -> Record {
    let mut random = fastrand::Rng::with_seed(seed);
    let [keys, pace, priority, memory, shared, rate, ordered, drain, pushes, away] =
        [(); 10].map(|()| random.bool());
    let t = (0..ITEMS).fold(Timeline::new(0), |t, item| {
        t.lasts(item, random.u64(0..4) * 7).fails(item, random.u32(0..6).saturating_sub(3))
    });
    let mut items = Vec::from_iter(0..ITEMS);
    random.shuffle(&mut items);
    let pushed = items.split_off(if pushes { ITEMS - 8 } else { ITEMS });
    let (pulled, monitor) = (Arc::new(AtomicUsize::new(0)), Monitor::new());
    let (limit, quota) = (SharedLimit::new(3), SharedLimit::rate(4, ms(25)));

    let counter = pulled.clone();
    let source = stream::iter(items.clone()).inspect(move |_| _ = counter.fetch_add(1, SeqCst));
    let mut schedule = t.schedule_stream(source).lookahead(random.usize(1..20));
    schedule = if keys { schedule.limit_per_key_with(tens, |key| 1 + key % 2) } else { schedule };
    schedule = if keys && pace { schedule.pace_per_key(|_| ms(GAP)) } else { schedule };
    let priority = priority && !ordered;
    schedule = if priority { schedule.priority(|item| *item as i64 % 3) } else { schedule };
    schedule = if memory { schedule.limit_memory(6, |item| item % 4) } else { schedule };
    schedule = if rate { schedule.limit_shared(&quota) } else { schedule };
    schedule = if shared { schedule.limit_weighted(&limit, |item| item % 3) } else { schedule };
    let n = random.usize(1..6);
    let mut window =
        if ordered { schedule.buffer_ordered(n) } else { schedule.buffer_completed(n) };
    window = window.backlog(random.usize(0..9)).fail_fast().retry_when(again(DELAY));
    window = if drain { window.drain_on(t.until(random.u64(1..200))) } else { window };
    window = if is_monitored { window.monitor(&monitor) } else { window };
    pushed.iter().for_each(|&item| window.push_at(item, t.at(random.u64(1..150))));

    let mut outputs = Vec::new();
    let batch = future::poll_fn(|cx| {
        let poll = window.poll_next_unpin(cx);
        let report = window.report();
        let over = report.finished + report.cancelled + report.retried;
        assert_eq!(report.started, over + report.running as u64, "{seed}");
        assert!(report.running <= n && limit.in_use() <= 3, "{seed}");
        assert!(!is_monitored || monitor.status().report == report, "{seed}");
        poll
    });
    let mut batch = Box::pin(batch);
    let all = async {
        while let Some(output) = batch.as_mut().await {
            outputs.push(output.unwrap());
            if away {
                tokio::time::sleep(ms(5)).await;
            }
        }
    };
    t.time_of(all).await;
    drop(batch);

    let starts = t.starts();
    assert!(!rate || busiest(&t.times(), 25) <= 4, "{seed}");
    assert_eq!([&limit, &quota].map(SharedLimit::waiters), [0, 0], "{seed}");
    assert!(
        limit.in_use() == 0 && (drain || window.report().end == Some(End::Exhausted)),
        "{seed}"
    );
    let from_source = |item: &&usize| items.contains(item);
    assert!(
        !ordered || items.starts_with(&Vec::from_iter(outputs.iter().filter(from_source).copied()))
    );
    for key in (0..ITEMS / 10).filter(|_| keys) {
        let starts = Vec::from_iter(starts.iter().filter(|start| tens(&start.0) == key));
        assert!(!pace || starts.is_sorted_by(|a, b| a.1 + GAP <= b.1), "{seed}");
        // With one job at a time, an item's tries are not interrupted by another of its key.
        let mut order = Vec::from_iter(starts.iter().map(|start| start.0));
        order.dedup();
        assert!(
            key % 2 == 1 || (1..order.len()).all(|at| !order[..at].contains(&order[at])),
            "{seed}"
        );
    }
    for item in 0..ITEMS {
        let tries = starts.iter().filter(|start| start.0 == item);
        assert!(tries.is_sorted_by(|a, b| a.1 + DELAY <= b.1), "{seed}");
    }

    let waiting = window.into_waiting();
    let mut all = [&outputs, &waiting, &items[pulled.load(SeqCst)..]].concat();
    all.sort_unstable();
    assert!(all.into_iter().eq(0..ITEMS), "seed {seed}: each item is in exactly one place");
    (starts, outputs, waiting)
}

#[test]
fn every_limit_holds_and_no_item_is_lost_and_a_monitor_changes_nothing() {
    for seed in 0..150 {
        // A runtime each, since the order of timers that coincide depends on the runtime's time.
        let [plain, monitored] = [false, true].map(|is| paused_runtime().block_on(run(seed, is)));
        assert_eq!(plain, monitored, "{seed}");
    }
}

#[tokio::test(start_paused = true)]
async fn two_stages_retry_under_one_rate_and_the_later_one_keeps_its_gaps() {
    let (t, rate) = (Timeline::new(10).fails(0, 1), SharedLimit::rate(2, ms(100)));
    let first =
        t.schedule([0, 1]).limit_shared(&rate).buffer_ordered_failfast(2).retry_when(again(5));
    let later = Timeline::new(10).fails(0, 1);
    let schedule = first.stage(later.maker()).limit_per_key(1, tens).pace_per_key(|_| ms(30));
    let last = schedule.limit_shared(&rate).buffer_ordered_failfast(2).retry_when(again(5));
    assert_eq!(t.run(last).await, (vec![Ok(0), Ok(1)], 240));
    assert_eq!(t.starts(), [(0, 0), (1, 0), (0, 100)]);
    assert_eq!(later.starts(), [(0, 110), (0, 200), (1, 230)]);
}

#[tokio::test(start_paused = true)]
async fn an_earlier_stage_retries_and_keeps_its_gaps_while_the_later_one_is_full() {
    let [a, b] = [Timeline::new(10).fails(1, 1).fails(2, 9), Timeline::new(60_000)];
    let schedule = a.schedule(0..3).limit_per_key(1, tens).pace_per_key(|_| ms(50));
    let rule = |output: &_, tries| again(100)(output, tries).filter(|_| tries < 2);
    let first = schedule.buffer_ordered_failfast(2).retry_when(rule);
    let last = first.stage(b.maker()).buffer_completed(1);
    assert_eq!(b.run(last).await, (vec![Err(Fault::Job(2))], 330));
    assert_eq!(a.starts(), [(0, 0), (1, 50), (1, 160), (2, 210), (2, 320)]);
}

#[tokio::test]
async fn borrowed_items_are_paced_ranked_and_retried_inside_a_spawned_task() {
    let task = tokio::spawn(async {
        let (urls, monitor) = (["a", "bb", "ccc"].map(String::from), Monitor::new());
        let mut pages = stream::iter(&urls)
            .schedule(|url| async move { url.as_str() })
            .limit_per_key_with(|url| url.len(), |_| 1)
            .pace_per_key(|_| ms(0))
            .priority(|url| url.len() as i64)
            .buffer_completed(1)
            .retry_when(|page, tries| (tries < page.len() as u32).then(|| ms(0)))
            .monitor(&monitor);
        let first = pages.next().await.map(String::from);
        (first, pages.count().await, monitor.status().report.retried)
    });
    assert_eq!(task.await.unwrap(), (Some("ccc".into()), 2, 3));
}

#[tokio::test(start_paused = true)]
async fn a_first_stage_takes_turns_with_other_windows_at_a_rate() {
    let (t, rate) = (Timeline::new(0), SharedLimit::rate(60, ms(100)));
    drop(rate.acquire(60).await);
    let batches = [true, false, false].map(|is_stage| {
        let window = t.schedule(0..).limit_shared(&rate).buffer_completed(9).drain_on(t.until(550));
        let outputs = if is_stage {
            window.stage(t.maker()).buffer_completed(9).boxed()
        } else {
            window.boxed()
        };
        tokio::spawn(outputs.count())
    });
    assert_eq!(future::try_join_all(batches).await.unwrap(), [100; 3]);
}

#[tokio::test(start_paused = true)]
async fn a_retry_that_an_ordered_stage_needs_stays_in_a_shared_line_through_a_drain() {
    let (t, limit) = (Timeline::new(10).fails(0, 1).lasts(1, 500), SharedLimit::new(2));
    let first = t.schedule(0..2).limit_shared(&limit).buffer_ordered(2).retry_when(again(20));
    let last = first.drain_on(t.until(50)).stage(Timeline::new(0).maker()).buffer_ordered(2);
    let batch = tokio::spawn(last.count());
    t.until(15).await;
    let permit = limit.acquire(1).await;
    t.until(100).await;
    drop(permit);
    assert_eq!((t.time_of(batch).await, t.starts()), (500, vec![(0, 0), (1, 0), (0, 100)]));
}
