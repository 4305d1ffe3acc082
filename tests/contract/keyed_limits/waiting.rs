//! An item that waits for the limit of its key holds up only that key.

use futures::StreamExt;
use futures_inflight::{Bottleneck, Monitor, SharedLimit};

use super::{each, key_0_taken, keyed, ones, rates};
use crate::support::{Task, Timeline, at_once};

#[tokio::test(start_paused = true)]
async fn it_holds_no_slot_and_no_place_in_a_common_line() {
    for (limits, clock) in key_0_taken() {
        let common = SharedLimit::new(1);
        let schedule = keyed(&clock, [0, 10, 20]).limit_shared(&common);
        let mut window = schedule.limit_shared_per_key(&limits).buffer_completed(1);
        clock.run_until(50, &mut window).await;
        assert_eq!((limits.get(&0).waiters(), common.waiters(), common.in_use()), (1, 0, 0));
        clock.run(window).await;
        assert_eq!(clock.starts(), [(10, 0), (20, 10), (0, 100)]);
    }
}

#[tokio::test(start_paused = true)]
async fn it_holds_up_no_other_key_at_the_second_limit_of_its_key_either() {
    for (limits, clock) in key_0_taken() {
        let schedule = keyed(&clock, [0, 10]).limit_shared_per_key(&each(1));
        clock.run(schedule.limit_shared_per_key(&limits).buffer_completed(1)).await;
        assert_eq!(clock.starts(), [(10, 0), (0, 100)]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_lighter_item_of_its_own_key_does_not_pass_it() {
    let (limits, clock) = (each(5), Timeline::new(10));
    let schedule = keyed(&clock, [3, 5, 1, 11]).limit_weighted_per_key(&limits, ones);
    clock.run(schedule.buffer_completed(9)).await;
    assert_eq!(clock.starts(), [(3, 0), (11, 0), (5, 10), (1, 20)]);
}

#[tokio::test(start_paused = true)]
async fn the_reading_goes_on_until_such_items_fill_the_lookahead() {
    for (lookahead, start) in [(4, 0), (3, 100)] {
        for (limits, clock) in key_0_taken() {
            let schedule = keyed(&clock, [0, 1, 2, 10]).limit_shared_per_key(&limits);
            clock.run(schedule.lookahead(lookahead).buffer_completed(9)).await;
            assert!(clock.starts().contains(&(10, start)), "{:?}", clock.starts());
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_ordered_window_runs_ahead_of_it_as_far_as_the_backlog() {
    for (limits, clock) in key_0_taken() {
        let schedule = keyed(&clock, [0, 10, 20, 30]).limit_shared_per_key(&limits);
        let outputs = clock.run(schedule.buffer_ordered(2).backlog(1)).await.0;
        assert_eq!(outputs, [0, 10, 20, 30].map(Ok));
        assert_eq!(clock.starts(), [(10, 0), (20, 0), (0, 100), (30, 110)]);
    }
}

#[tokio::test(start_paused = true)]
async fn later_outputs_that_fill_the_memory_do_not_keep_it_from_its_turn() {
    for (limits, clock) in key_0_taken() {
        let schedule = keyed(&clock, [0, 10, 20, 30]).limit_shared_per_key(&limits);
        clock.run(schedule.limit_memory(2, |_| 1).buffer_ordered(4)).await;
        assert_eq!(clock.starts()[..3], [(10, 0), (20, 0), (0, 100)]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_high_priority_does_not_make_it_hold_up_other_keys() {
    for (limits, clock) in key_0_taken() {
        let schedule = keyed(&clock, [11, 9, 22]).priority(|item| ones(item) as i64);
        clock.run(schedule.limit_shared_per_key(&limits).buffer_completed(1)).await;
        assert_eq!(clock.starts(), [(22, 0), (11, 10), (9, 100)]);
    }
}

#[tokio::test(start_paused = true)]
async fn the_bottleneck_is_keys_and_shared_counts_only_the_common_limits() {
    for (limits, clock) in key_0_taken() {
        let (monitor, [open, closed]) = (Monitor::new(), [1, 0].map(SharedLimit::new));
        let schedule = keyed(&clock, [0]).limit_shared(&open).limit_shared_per_key(&limits);
        let mut window = schedule.limit_shared(&closed).buffer_completed(1).monitor(&monitor);
        clock.run_until(50, &mut window).await;
        assert_eq!(monitor.status().bottleneck, Some(Bottleneck::Keys));
        clock.run_until(130, &mut window).await;
        let times =
            [Bottleneck::Keys, Bottleneck::Shared(1)].map(|it| monitor.status().time_at(it));
        assert_eq!(times.map(|time| time.as_millis()), [100, 30]);
    }
}

#[tokio::test(start_paused = true)]
async fn the_window_sleeps_until_a_key_can_start_and_then_looks_only_at_that_key() {
    let (limits, clock, task) = (each(0), Timeline::new(10), Task::new());
    let (looks, looked) = std::sync::mpsc::channel();
    let schedule = keyed(&clock, (0..500).map(|key| 10 * key)).limit_shared_per_key(&limits);
    let mut window = schedule.skip_when(move |&item| looks.send(item).is_err()).buffer_completed(9);
    task.idle(&mut window);
    looked.try_iter().count();
    for key in [499, 0, 250] {
        assert_eq!(task.wakes(), 0);
        limits.get(&key).set_capacity(1);
        assert_eq!(task.wakes(), 1);
        task.idle(&mut window);
        assert_eq!(Vec::from_iter(looked.try_iter()), [10 * key]);
    }
}

#[tokio::test(start_paused = true)]
async fn the_task_that_polled_last_is_the_one_that_is_woken() {
    let (limits, clock, tasks) = (rates(1), Timeline::new(10), [Task::new(), Task::new()]);
    drop(at_once(&limits.get(&0), 1));
    let mut window = keyed(&clock, [0]).limit_shared_per_key(&limits).buffer_completed(1);
    tasks.iter().for_each(|task| task.idle(&mut window));
    clock.until(101).await;
    assert_eq!(tasks.each_ref().map(Task::wakes), [0, 1]);
    assert_eq!(window.next().await, Some(Ok(0)));
}
