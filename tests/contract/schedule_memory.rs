//! What a schedule allocates, counted on the test's own thread.

use allocation_counter::measure;
use futures::executor::block_on;
use futures::{StreamExt, future, stream};
use futures_inflight::{InflightExt, SharedLimit};

use crate::support::Task;

#[test]
fn a_waiting_item_costs_a_few_words_and_no_future() {
    // Just past a doubling, where the most is spare.
    const WAITING: u64 = 8200;
    let job = async |item: u64| {
        let large = [item; 500];
        future::pending::<()>().await;
        large[0]
    };
    for k in [1, usize::MAX] {
        let schedule = stream::empty().schedule(job).limit_per_key(k, |item| item % 10);
        let mut window = schedule.limit_memory(9, |_| 1).buffer_completed(1);
        let used = measure(|| {
            window.extend(0..WAITING);
            Task::new().idle(&mut window);
        });
        assert!(used.bytes_max <= 96 * WAITING, "{used:?}");
    }
}

#[test]
fn keys_that_never_return_and_every_limit_allocate_nothing_once_warm() {
    let limit = SharedLimit::new(12);
    let schedule = stream::iter(0_u64..).schedule(|_| smol::future::yield_now());
    let schedule = schedule.limit_per_key(1, |item| item / 3).limit_memory(40, |_| 1);
    let mut window = schedule.limit_shared(&limit).buffer_ordered(16);
    let mut run = |outputs| assert_eq!(block_on(window.by_ref().take(outputs).count()), outputs);
    run(10_000);
    assert_eq!(measure(|| run(5_000)).count_total, 0);
}

#[test]
fn a_forgotten_key_keeps_no_room_for_the_items_that_it_had() {
    let schedule = stream::pending().schedule(future::ready).limit_per_key(1, |_: &u64| ());
    let (mut window, task) = (schedule.buffer_completed(1), Task::new());
    let used = measure(|| {
        window.extend(0..5000);
        assert_eq!(task.take(&mut window).len(), 5000);
    });
    assert!(used.bytes_current < 5000, "{used:?}");
}

#[cfg(feature = "tokio")]
#[tokio::test(start_paused = true)]
async fn a_key_that_is_in_its_gap_or_still_runs_keeps_no_room_for_a_burst_that_is_over() {
    use std::time::Duration;

    const LAST: u64 = 999;
    for last_runs in [false, true] {
        let job = async |(_, item): (u64, u64)| {
            if last_runs && item == LAST {
                future::pending().await
            }
        };
        let schedule = stream::pending().schedule(job).limit_per_key(1, |&(key, _)| key);
        let gap = |&(_, item): &(u64, u64)| Duration::from_secs(u64::from(item == LAST));
        let (mut window, task) = (schedule.pace_per_key(gap).buffer_completed(99), Task::new());
        let used = measure(|| {
            for key in 0..50 {
                window.extend((0..=LAST).map(|item| (key, item)));
                task.take(&mut window);
            }
        });
        assert!(window.report().started == 50_000 && used.bytes_current < 50 * 1000, "{used:?}");
    }
}

#[cfg(feature = "tokio")]
#[test]
fn retries_without_keys_and_a_monitor_behind_a_stuck_job_allocate_nothing_once_warm() {
    let job = async |item: u64| match item {
        0 => future::pending().await,
        _ => smol::future::yield_now().await,
    };
    let window = stream::iter(0..).schedule(job).buffer_completed(4);
    let window = window.retry_when(|(), tries| (tries < 2).then_some(std::time::Duration::ZERO));
    let mut window = window.monitor(&futures_inflight::Monitor::new());
    let runtime = crate::support::paused_runtime();
    let mut run = |outputs| runtime.block_on(window.by_ref().take(outputs).count());
    run(500);
    assert!(measure(|| _ = run(5_000)).bytes_max < 1000);
}
