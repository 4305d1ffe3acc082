//! What an item takes from the limits of its key, and when.

use futures::{FutureExt, StreamExt};
use futures_inflight::{KeyedLimit, SharedLimit};

use super::{each, keyed, ones, rates};
use crate::support::{Task, Timeline, assert_panics, at_once, ms, panic_message, tens};

#[tokio::test(start_paused = true)]
async fn each_item_takes_its_weight_from_the_limit_of_its_key_and_gives_it_back() {
    let (limits, clock) = (each(5), Timeline::new(10));
    let schedule = keyed(&clock, [2, 3, 4, 19, 11, 25]).limit_weighted_per_key(&limits, ones);
    let mut window = schedule.buffer_completed(9);
    let in_use = || [0, 1, 2].map(|key| limits.get(&key).in_use());
    Task::new().idle(&mut window);
    assert_eq!(in_use(), [5, 9, 5]);
    clock.run(&mut window).await;
    assert_eq!(clock.starts(), [(2, 0), (3, 0), (19, 0), (25, 0), (4, 10), (11, 10)]);
    assert_eq!(in_use(), [0; 3]);
}

#[tokio::test(start_paused = true)]
async fn the_count_of_limit_per_key_binds_as_well() {
    let (limits, clock) = (rates(3), Timeline::new(10));
    let schedule = clock.schedule(0..4).limit_per_key(2, tens).limit_shared_per_key(&limits);
    clock.run(schedule.buffer_completed(9)).await;
    assert_eq!(clock.times(), [0, 0, 10, 100]);
}

#[tokio::test(start_paused = true)]
async fn a_start_takes_from_every_limit_of_the_key_and_the_common_ones_in_one_step() {
    for last_to_be_free in 0..3 {
        let (first, second, clock) = (rates(1), rates(1), Timeline::new(10));
        let all = [first.get(&0), second.get(&0), SharedLimit::rate(1, ms(100))];
        all[last_to_be_free].pause_until(clock.at(50));
        let schedule = keyed(&clock, [0]).limit_shared_per_key(&first).limit_shared(&all[2]);
        let mut window = schedule.limit_shared_per_key(&second).buffer_completed(1);
        clock.run_until(49, &mut window).await;
        assert_eq!(all.each_ref().map(SharedLimit::in_use), [0; 3]);
        clock.run(window).await;
        assert_eq!((clock.times(), all.each_ref().map(SharedLimit::in_use)), (vec![50], [1; 3]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_pause_or_a_new_capacity_binds_the_very_next_start_of_its_key() {
    let changes: [fn(&SharedLimit, &Timeline); 2] =
        [|limit, clock| limit.pause_until(clock.at(70)), |limit, _| limit.set_capacity(0)];
    for change in changes {
        let (limits, clock) = (each(1), Timeline::new(10));
        let (limit, theirs) = (limits.get(&0), clock.clone());
        let window = keyed(&clock, [0, 1, 10]).limit_shared_per_key(&limits).buffer_completed(1);
        let mut window = window.stop_when(move |output| {
            output.iter().filter(|&&item| item == 0).for_each(|_| change(&limit, &theirs));
            false
        });
        clock.run_until(70, &mut window).await;
        limits.get(&0).set_capacity(1);
        clock.run(window).await;
        assert_eq!(clock.starts(), [(0, 0), (10, 10), (1, 70)]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_key_that_is_closed_while_it_waits_for_a_common_limit_lets_the_other_keys_by() {
    let (limits, common, clock) = (each(9), SharedLimit::new(5), Timeline::new(10));
    let _held = at_once(&common, 3);
    let schedule = keyed(&clock, [4, 11]).limit_shared_per_key(&limits);
    let (mut window, task) =
        (schedule.limit_weighted(&common, ones).buffer_completed(2), Task::new());
    task.idle(&mut window);
    assert_eq!(clock.starts(), []);
    limits.get(&0).set_capacity(0);
    assert_eq!(task.wakes(), 1);
    task.idle(&mut window);
    assert_eq!((clock.starts(), common.waiters()), (vec![(11, 0)], 0));
}

#[tokio::test(start_paused = true)]
async fn the_largest_weight_and_a_capacity_of_0_overflow_nothing() {
    let (limits, clock) = (each(usize::MAX), Timeline::new(10));
    limits.get(&1).set_capacity(0);
    let schedule = keyed(&clock, [0, 10, 1, 11]).limit_weighted_per_key(&limits, |_| usize::MAX);
    let mut window = schedule.buffer_completed(4);
    clock.run_until(50, &mut window).await;
    limits.get(&1).set_capacity(1);
    clock.run(window).await;
    assert_eq!(clock.starts(), [(0, 0), (1, 10), (10, 50), (11, 60)]);
}

#[tokio::test(start_paused = true)]
async fn a_panic_of_make_or_of_a_weight_leaks_no_weight() {
    for is_in_make in [true, false] {
        let check = |key, panics: bool| assert!(key == 0 || !panics, "unknown");
        let second = KeyedLimit::new(move |&key| (check(key, is_in_make), SharedLimit::new(5)).1);
        let (first, common, clock) = (each(5), SharedLimit::new(5), Timeline::new(10));
        let schedule = keyed(&clock, [0, 10]).limit_shared(&common).limit_shared_per_key(&first);
        let schedule =
            schedule.limit_weighted_per_key(&second, move |it| (check(tens(it), !is_in_make), 2).1);
        let mut window = schedule.buffer_completed(2);
        assert_eq!(panic_message(|| window.next().now_or_never()), "unknown");
        assert_eq!(window.next().await, None);
        let all = [common, first.get(&0), first.get(&1), second.get(&0)];
        assert_eq!(all.map(|limit| (limit.in_use(), limit.waiters())), [(0, 0); 4]);
    }
}

#[tokio::test(start_paused = true)]
async fn it_panics_without_keys_of_its_type_and_when_it_is_named_twice() {
    let (limits, clock) = (each(1), Timeline::new(0));
    let by_name = KeyedLimit::new(|_: &String| SharedLimit::new(1));
    assert_panics(&["limit_per_key", "usize"], || clock.schedule([]).limit_shared_per_key(&limits));
    assert_panics(&["String", "usize"], || {
        keyed(&clock, []).limit_weighted_per_key(&by_name, ones)
    });
    assert_panics(&["twice"], || {
        keyed(&clock, [])
            .limit_shared_per_key(&limits)
            .limit_weighted_per_key(&limits.clone(), ones)
    });
}

#[tokio::test(start_paused = true)]
async fn an_item_that_comes_under_one_limit_twice_panics_and_takes_nothing() {
    let (limits, clock) = (each(5), Timeline::new(0));
    let (limit, theirs) = (limits.get(&0), limits.clone());
    let alias = KeyedLimit::new(move |key: &usize| theirs.get(key));
    let schedule = || keyed(&clock, [0]).limit_shared_per_key(&limits);
    for twice in [schedule().limit_shared(&limit), schedule().limit_shared_per_key(&alias)] {
        assert_panics(&["twice"], || twice.buffer_completed(1).next().now_or_never());
    }
    assert_eq!((limit.in_use(), limit.waiters(), clock.starts()), (0, 0, vec![]));
}

/// With one rate for all it would wait for minutes, and with a gap for each key no tenant could burst.
#[tokio::test(start_paused = true)]
async fn a_small_tenant_starts_at_once_behind_a_large_one_that_has_spent_its_quota() {
    let limits = KeyedLimit::new(|_: &usize| SharedLimit::rate(60, ms(60_000)));
    let clock = Timeline::new(0);
    let schedule = keyed(&clock, [0; 200].into_iter().chain([10])).limit_shared_per_key(&limits);
    assert_eq!(clock.run(schedule.buffer_completed(32)).await.1, 180_000);
    assert_eq!(clock.starts()[59..62], [(0, 0), (10, 0), (0, 60_000)]);
}

#[tokio::test(start_paused = true)]
async fn a_ban_of_a_host_holds_although_the_page_that_met_it_is_not_retried() {
    let (hosts, clock) = (each(1), Timeline::new(100).fails(0, 1));
    let schedule = clock.schedule(0..4).limit_per_key(1, tens).pace_per_key(|_| ms(1000));
    let mut window = schedule.limit_shared_per_key(&hosts).buffer_completed(4);
    assert!(window.next().await.unwrap().is_err());
    hosts.get(&0).pause_until(clock.at(3_000_000));
    clock.run(window).await;
    assert_eq!(clock.times(), [0, 3_000_000, 3_001_000, 3_002_000]);
}
