//! One key far larger than the others.

use futures::{StreamExt, stream};
use futures_inflight::{InflightExt, KeyedLimit, SharedLimit};
use std::collections::HashMap;
use tokio::time::{Instant, sleep};

use crate::SECOND;

/// The second in which a small tenant's item starts, behind `large` items of 1 s from another.
async fn small_start(large: usize, per_key: usize, lookahead: usize, takes_turns: bool) -> u64 {
    let start = Instant::now();
    let job = |tenant| async move {
        let started = start.elapsed().as_secs();
        sleep(SECOND).await;
        (tenant, started)
    };
    let items = stream::repeat("large").take(large).chain(stream::iter(["small"])).schedule(job);
    let mut items = items.limit_per_key(per_key, |&tenant| tenant).lookahead(lookahead);
    if takes_turns {
        let mut counts = HashMap::new();
        items = items
            .priority(move |&tenant| -*counts.entry(tenant).and_modify(|n| *n += 1).or_insert(0));
    }
    let mut starts = items.buffer_completed(4);
    loop {
        if let ("small", second) = starts.next().await.unwrap() {
            return second;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_large_key_hides_the_others_only_beyond_the_lookahead() {
    assert_eq!(small_start(1200, 1, 1024, false).await, 176);
    assert_eq!(small_start(1200, 1, 10_000, false).await, 0);
}

#[tokio::test(start_paused = true)]
async fn a_limit_below_n_or_a_counting_priority_leaves_room_for_a_small_key() {
    assert_eq!(small_start(400, 4, 1024, false).await, 100);
    assert_eq!(small_start(400, 3, 1024, false).await, 0);
    assert_eq!(small_start(400, 4, 1024, true).await, 0);
}

enum Sharing {
    None,
    Pace,
    KeyedRate,
    /// By a priority that falls after every so many values of a key.
    Turns(i64),
}

/// The second in which a small tenant's value starts, behind 2000 from another, and the number of
/// calls. A call takes up to ten values, and `per_second` calls may start in a second.
async fn small_batch(per_second: usize, lookahead: usize, sharing: Sharing) -> (u64, usize) {
    let start = Instant::now();
    let call = async |batch: Vec<&'static str>| {
        let started = start.elapsed().as_secs();
        sleep(SECOND / 2).await;
        (batch[0], started)
    };
    let values = stream::repeat("large").take(2000).chain(stream::iter(["small"]));
    let calls = values.schedule_batches(10, call).limit_per_key(2, |batch| batch[0]);
    let calls = calls.limit_shared(&SharedLimit::rate(per_second, SECOND)).lookahead(lookahead);
    let mut counts = HashMap::new();
    let calls = match sharing {
        Sharing::None => calls,
        Sharing::Pace => calls.pace_per_key(|_| 2 * SECOND),
        Sharing::KeyedRate => calls
            .limit_shared_per_key(&KeyedLimit::new(|_: &&str| SharedLimit::rate(1, 2 * SECOND))),
        Sharing::Turns(values) => calls.priority(move |batch| {
            -*counts.entry(batch[0]).and_modify(|n| *n += 1).or_insert(0) / values
        }),
    };
    let starts: Vec<_> = calls.buffer_completed(8).collect().await;
    (starts.iter().find(|start| start.0 == "small").unwrap().1, starts.len())
}

#[tokio::test(start_paused = true)]
async fn batches_need_a_lookahead_above_the_values_of_the_largest_key() {
    assert_eq!(small_batch(100, 1024, Sharing::None).await, (24, 201));
    assert_eq!(small_batch(100, 3000, Sharing::None).await, (0, 201));
}

#[tokio::test(start_paused = true)]
async fn a_large_key_takes_a_whole_rate_unless_it_is_shared_out() {
    assert_eq!(small_batch(1, 3000, Sharing::None).await, (200, 201));
    for sharing in [Sharing::Pace, Sharing::KeyedRate, Sharing::Turns(10)] {
        assert_eq!(small_batch(1, 3000, sharing).await, (1, 201));
    }
}

#[tokio::test(start_paused = true)]
async fn a_priority_that_falls_with_every_value_leaves_batches_of_one() {
    assert_eq!(small_batch(1, 3000, Sharing::Turns(1)).await, (1, 2001));
}
