//! What a `KeyedLimit` makes, keeps and forgets.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use allocation_counter::measure;
use futures::StreamExt;
use futures_inflight::{KeyedLimit, SharedLimit};

use super::{Limits, each, keyed, rates};
use crate::support::{
    BoxSchedule, Boxing, Output, Task, Timeline, Waiter, at_once, listed, ms, panic_message,
    paused_runtime, tens,
};

/// Limits from `make`, and a check of whether key 0 is made anew after many others have come and gone.
fn watched(make: fn() -> SharedLimit) -> (Limits, impl FnMut() -> bool) {
    let made = Arc::new(AtomicUsize::new(0));
    let count = made.clone();
    let limits =
        KeyedLimit::new(move |&key| (count.fetch_add(usize::from(key == 0), Relaxed), make()).1);
    let (theirs, mut others) = (limits.clone(), 1..);
    let is_forgotten = move || {
        others.by_ref().take(300).for_each(|key| drop(theirs.get(&key)));
        let before = made.load(Relaxed);
        drop(theirs.get(&0));
        made.load(Relaxed) > before
    };
    (limits, is_forgotten)
}

#[test]
fn a_key_has_one_limit_for_all_clones_which_is_made_when_the_key_turns_up() {
    let made = Arc::new(AtomicUsize::new(0));
    let count = made.clone();
    let limits = KeyedLimit::new(move |key: &String| {
        (count.fetch_add(1, Relaxed), SharedLimit::new(key.len())).1
    });
    assert_eq!(made.load(Relaxed), 0);
    let _permit = at_once(&limits.clone().get("four"), 3);
    let (same, other) = (limits.get(&String::from("four")), limits.get("three"));
    assert_eq!((same.capacity(), same.in_use(), other.capacity(), other.in_use()), (4, 3, 5, 0));
    assert_eq!(made.load(Relaxed), 2);
    assert_eq!(measure(|| drop(limits.get("four"))).count_total, 0, "a known key is not copied");
}

/// The inner `get` of the same key stands for another thread that wins the race.
#[test]
fn make_runs_under_no_lock_and_the_loser_of_a_race_gets_the_winners_limit() {
    static LIMITS: OnceLock<Limits> = OnceLock::new();
    let calls = AtomicUsize::new(1);
    let make = move |key: &usize| {
        let call = calls.fetch_add(1, Relaxed);
        if call == 1 {
            drop(LIMITS.get().unwrap().get(key));
        }
        SharedLimit::new(call)
    };
    let limits = LIMITS.get_or_init(|| KeyedLimit::new(make));
    assert_eq!([limits.get(&0).capacity(), limits.get(&0).capacity()], [2, 2]);
}

#[test]
fn debug_counts_the_keys() {
    let limits = each(1);
    let _kept = [0, 1, 0].map(|key| limits.get(&key));
    assert_eq!(format!("{limits:?}"), "KeyedLimit { keys: 2, .. }");
}

#[test]
fn a_panic_of_make_leaves_the_other_keys_as_they_were() {
    let limits =
        KeyedLimit::new(|&key: &usize| SharedLimit::new([1].get(key).copied().expect("unknown")));
    let _permit = at_once(&limits.get(&0), 1);
    assert_eq!(panic_message(|| limits.get(&1)), "unknown");
    assert_eq!(limits.get(&0).in_use(), 1);
}

#[test]
fn a_key_is_kept_while_a_clone_a_permit_or_an_acquire_has_its_limit() {
    let holders: [fn(SharedLimit) -> Box<dyn Send>; 4] = [
        |limit| Box::new(limit),
        |limit| Box::new(at_once(&limit, 0)),
        |limit| Box::new(limit.acquire(1)),
        |limit| Box::new(Waiter::of(SharedLimit::new(0).acquire(1).and(&limit, 1))),
    ];
    for hold in holders {
        let (limits, mut is_forgotten) = watched(|| SharedLimit::new(1));
        let holder = hold(limits.get(&0));
        assert!(!is_forgotten());
        drop(holder);
        assert!(is_forgotten());
    }
}

#[tokio::test(start_paused = true)]
async fn a_key_is_kept_until_its_weight_its_debt_and_its_pause_are_over() {
    type Change = fn(SharedLimit, &Timeline);
    let cases: [(Change, u64); 3] = [
        (|rate, _| drop(at_once(&rate, 1)), 100),
        (|rate, _| at_once(&rate, 1).unwrap().settle(&rate, 2), 200),
        (|rate, clock| rate.pause_until(clock.at(500)), 500),
    ];
    for (change, until) in cases {
        let (limits, mut is_forgotten) = watched(|| SharedLimit::rate(1, ms(100)));
        let clock = Timeline::new(0);
        change(limits.get(&0), &clock);
        clock.until(until - 1).await;
        assert!(!is_forgotten());
        clock.until(until).await;
        assert!(is_forgotten());
    }
}

#[test]
fn a_changed_capacity_keeps_its_key_until_it_is_changed_back() {
    let (limits, mut is_forgotten) = watched(|| SharedLimit::new(2));
    for capacity in [0, 3, 2] {
        limits.get(&0).set_capacity(capacity);
        assert_eq!(is_forgotten(), capacity == 2);
    }
}

#[tokio::test(start_paused = true)]
async fn a_window_keeps_a_key_only_while_an_item_of_it_waits_or_runs() {
    let (limits, mut is_forgotten) = watched(|| SharedLimit::new(1));
    let clock = Timeline::new(10).lasts(10, 100);
    let schedule = keyed(&clock, [0, 1, 10]).limit_weighted_per_key(&limits, |_| 0);
    let mut window = schedule.buffer_completed(3);
    Task::new().idle(&mut window);
    assert!(!is_forgotten());
    assert_eq!(clock.run_until(50, &mut window).await.len(), 2);
    assert!(is_forgotten());
}

#[test]
fn memory_stays_within_a_small_multiple_of_the_keys_that_are_in_use() {
    const IN_USE: usize = 200;
    let most_bytes = |keys| {
        let (limits, mut permits) = (each(1), [const { None }; IN_USE]);
        let come_and_go = || {
            for key in 0..keys {
                permits[key % IN_USE] = at_once(&limits.get(&key), 1);
            }
        };
        let bytes = measure(come_and_go).bytes_max;
        assert!((keys - IN_USE..keys).all(|key| limits.get(&key).in_use() == 1));
        bytes
    };
    let keys = std::env::var("INFLIGHT_KEYS").map_or(20_000, |keys| keys.parse().unwrap());
    let (few, many) = (most_bytes(IN_USE), most_bytes(keys));
    assert!(many <= 4 * few, "{few} bytes, then {many}");
}

#[test]
fn memory_is_flat_over_keys_that_come_and_go_in_a_window() {
    let runtime = paused_runtime();
    let most_bytes = |keys: usize| {
        let batch = async {
            let (limits, clock) = (rates(1), Timeline::new(0));
            let items = listed((0..keys).flat_map(|key| [10 * key; 2]));
            let schedule = items.boxed_schedule(async |item| Ok(item));
            let schedule: BoxSchedule<_, Output> = schedule;
            let schedule = schedule.limit_per_key(1, tens).lookahead(50);
            let window = schedule.limit_shared_per_key(&limits).buffer_completed(4);
            clock.time_of(window.count()).await
        };
        measure(|| assert_eq!(runtime.block_on(batch), 2 * keys as u64)).bytes_max
    };
    let (few, many) = (most_bytes(300), most_bytes(1500));
    assert!(many <= few + few / 4, "{few} bytes, then {many}");
}
