//! Ten times the keys that wait for their limits take about ten times the tries.

use std::sync::mpsc;

use futures::StreamExt;
use futures_inflight::{KeyedLimit, SharedLimit};

use self::Consumer::{Draining, Quick, Slow};
use super::{Limits, each, keyed, rates};
use crate::support::{Timeline, after, ms};

#[derive(Clone, Copy, Debug)]
enum Consumer {
    Quick,
    /// It is away when the next turn comes.
    Slow,
    /// The last item runs first, so the drain needs all the others.
    Draining,
}

/// The keys come free one by one. `skip_when` sees each try of an item, and so counts them.
async fn tries(limits: Limits, keys: usize, consumer: Consumer) -> usize {
    let (clock, (tries, tried)) = (Timeline::new(1), mpsc::channel());
    (0..keys).for_each(|key| limits.get(&key).pause_until(clock.at(5 + 20 * key as u64)));
    let schedule = keyed(&clock, (0..=keys).map(|key| 10 * key)).limit_shared_per_key(&limits);
    let window = schedule.skip_when(move |_| tries.send(()).is_err()).buffer_ordered(keys + 1);
    let mut window = window.drain_when(move |_| matches!(consumer, Draining));
    let consume = async {
        while window.next().await.is_some() {
            if matches!(consumer, Slow) {
                after(15, ()).await;
            }
        }
    };
    clock.time_of(consume).await;
    tried.try_iter().count()
}

async fn assert_linear(consumers: &[Consumer], limits: fn() -> Limits) {
    for &consumer in consumers {
        let (few, many) =
            (tries(limits(), 12, consumer).await, tries(limits(), 120, consumer).await);
        assert!((8 * few..15 * few).contains(&many), "{consumer:?}: {few} tries, then {many}");
    }
}

fn one_for_all(limit: SharedLimit) -> Limits {
    KeyedLimit::new(move |_| limit.clone())
}

#[tokio::test(start_paused = true)]
async fn when_each_key_has_a_limit_of_its_own() {
    assert_linear(&[Quick, Slow, Draining], || each(1)).await;
    assert_linear(&[Quick, Slow, Draining], || rates(1)).await;
}

#[tokio::test(start_paused = true)]
async fn when_all_keys_have_clones_of_one_limit() {
    assert_linear(&[Quick, Slow, Draining], || one_for_all(SharedLimit::new(1))).await;
}

#[tokio::test(start_paused = true)]
async fn when_all_keys_have_clones_of_one_rate() {
    assert_linear(&[Quick, Draining], || one_for_all(SharedLimit::rate(1, ms(10)))).await;
}
