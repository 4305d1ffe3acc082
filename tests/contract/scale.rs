//! Rates, gaps, priorities and retries at scale, counted in bytes and in calls.

use std::hash::{Hash, Hasher};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use allocation_counter::measure;
use futures::{StreamExt, future, stream};
use futures_inflight::{InflightExt, Monitor, SharedLimit};
use tokio::time::advance;

use crate::support::{at_once, ms, paused_runtime};

/// The most bytes that `work` has allocated at once.
fn peak_bytes(work: impl Future<Output = ()>) -> u64 {
    let runtime = paused_runtime();
    measure(|| runtime.block_on(work)).bytes_max
}

async fn take_from(rate: SharedLimit, millis: u64, each_milli: u32) {
    for _ in 0..millis * 4 {
        (0..each_milli / 4).for_each(|_| drop(at_once(&rate, 1).unwrap()));
        advance(Duration::from_micros(250)).await;
    }
}

#[test]
fn a_rates_memory_goes_by_the_milliseconds_of_its_period_and_not_by_its_starts() {
    let billion = |period| SharedLimit::rate(1_000_000_000, ms(period));
    let peak = |period, millis, each_milli| {
        peak_bytes(async { take_from(billion(period), millis, each_milli).await })
    };
    let few = peak(60_000, 100, 4);
    assert!(few <= 100 * 128 && peak(60_000, 100, 400) <= few, "{few}");
    assert!(peak(100, 2000, 4) <= few);
}

#[test]
fn memory_is_flat_over_keys_that_come_and_go_with_gaps_retries_a_rate_and_a_monitor() {
    let peak = |keys: usize| {
        peak_bytes(async move {
            let window = stream::iter(0..keys)
                .schedule(future::ready)
                .limit_per_key_with(|&item| item, |_| 1)
                .pace_per_key(|_| ms(20))
                .priority(|&item| -(item as i64))
                .lookahead(64)
                .limit_shared(&SharedLimit::rate(50, ms(5)))
                .buffer_completed(8)
                .retry_when(|item, tries| (item % 8 == 0 && tries == 1).then(|| ms(3)))
                .monitor(&Monitor::new());
            assert_eq!(window.count().await, keys);
        })
    };
    let (few, many) = (peak(1_500), peak(15_000));
    assert!(many <= few + few / 4, "{few} bytes, and then {many}");
}

#[test]
fn memory_is_flat_over_gaps_that_pass_while_the_window_is_never_idle() {
    let peak = |keys: usize| {
        peak_bytes(async move {
            let schedule =
                stream::iter(0..keys).schedule(future::ready).limit_per_key(1, |&item| item);
            let window = schedule.pace_per_key(|_| ms(50)).buffer_completed(8);
            // Time passes as it does for a busy thread, with no timer being fired.
            let tick = |_| futures::FutureExt::now_or_never(advance(ms(1)));
            assert_eq!(window.map(tick).count().await, keys);
        })
    };
    let (few, many) = (peak(2_000), peak(20_000));
    assert!(many <= few + few / 4, "{few} bytes, and then {many}");
}

static CALLS: AtomicUsize = AtomicUsize::new(0);

fn counted<T>(value: T) -> T {
    CALLS.fetch_add(1, Relaxed);
    value
}

#[derive(Clone, Eq)]
struct Key(usize);

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        counted(self.0 == other.0)
    }
}

impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        counted(self.0).hash(state);
    }
}

/// A scan of the waiting items that called none of these would not fail this, but take minutes.
#[tokio::test(start_paused = true)]
async fn a_start_makes_a_few_calls_into_keys_and_closures_however_many_items_wait() {
    const WAITING: usize = 100_000;
    const OUTPUTS: usize = 5_000;
    // With a key each, a second try waits for its gap while other items pass it.
    for (keys, step) in [(1, 1), (WAITING, 2)] {
        let mut window = stream::empty()
            .schedule(future::ready)
            .limit_per_key_with(move |item| counted(Key(item % keys)), |_| counted(1))
            .pace_per_key(|_| counted(ms(1)))
            .priority(|&item: &usize| counted(item as i64))
            .limit_memory(9, |_| counted(1))
            .buffer_completed(8)
            .retry_when(|item, tries| (item % 2 == 0 && tries == 1).then_some(Duration::ZERO));
        window.extend(0..WAITING);
        CALLS.store(0, Relaxed);
        let outputs: Vec<_> = window.by_ref().take(OUTPUTS).collect().await;
        assert!(outputs.into_iter().eq((0..WAITING).rev().step_by(step).take(OUTPUTS)));
        assert!(CALLS.load(Relaxed) <= 10 * OUTPUTS, "{CALLS:?} calls with {keys} keys");
    }
}
