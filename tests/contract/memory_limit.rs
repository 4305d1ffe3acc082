//! `limit_memory` bounds what is outstanding, and never hangs a batch.

use std::sync::{Arc, Mutex};

use futures::{StreamExt, stream};
use futures_inflight::InflightExt;

use crate::support::{Fault, Rig, Task, listed};

#[test]
fn an_output_counts_until_the_consumer_comes_back_after_it() {
    let (rig, task) = (Rig::default(), Task::new());
    let schedule = listed([60, 40, 41, 1]).schedule(rig.maker());
    let mut window = schedule.limit_memory(100, |&weight| weight).buffer_completed(9);
    task.idle(&mut window);
    assert_eq!((rig.made(), window.report().waiting), (vec![60, 40], 1), "nothing passes 41");
    rig.succeed([40, 60]);
    assert!(task.poll(&mut window).is_ready() && task.poll(&mut window).is_ready());
    assert_eq!(rig.made(), [60, 40], "60 is in hand");
    task.idle(&mut window);
    assert_eq!(rig.made(), [60, 40, 41, 1]);
}

#[test]
fn an_ordered_window_releases_weights_in_source_order() {
    let (rig, task) = (Rig::default(), Task::new());
    let schedule = listed([70, 30, 69]).schedule(rig.maker());
    let mut window = schedule.limit_memory(100, |&weight| weight).buffer_ordered(9);
    task.idle(&mut window);
    rig.succeed([30, 70]);
    assert!(task.poll(&mut window).is_ready() && task.poll(&mut window).is_ready());
    assert_eq!(rig.made(), [70, 30, 69]);
}

#[test]
fn an_output_that_was_ready_before_its_turn_is_released_too() {
    let (rig, task) = (Rig::default(), Task::new());
    let schedule = listed([50, 40, 30, 31, 32]).schedule(rig.maker());
    let mut window = schedule.limit_memory(100, |&weight| weight).buffer_ordered(9);
    task.idle(&mut window);
    rig.succeed([40, 50]);
    assert_eq!(task.take(&mut window), [Ok(50), Ok(40)]);
    assert_eq!(rig.made(), [50, 40, 30, 31, 32]);
}

#[test]
fn an_item_of_any_weight_runs_alone() {
    let (rig, task) = (Rig::default(), Task::new());
    let schedule = listed([1, usize::MAX, 0]).schedule(rig.maker());
    let mut window = schedule.limit_memory(100, |&weight| weight).buffer_completed(9);
    for (finishes, made) in [(1, 1), (usize::MAX, 2), (0, 3)] {
        task.idle(&mut window);
        assert_eq!(rig.made().len(), made);
        rig.succeed([finishes]);
        assert!(task.poll(&mut window).is_ready());
    }
}

#[test]
fn the_oldest_item_starts_although_later_jobs_hold_the_memory() {
    let (rig, task) = (Rig::default(), Task::new());
    let schedule = listed([10, 51, 52, 90]).schedule(rig.maker());
    let schedule = schedule.limit_per_key(1, |&item| item == 90).limit_memory(100, |&item| item);
    let mut window = schedule.buffer_ordered(9);
    task.idle(&mut window);
    rig.succeed([90, 10, 51]);
    assert!(task.poll(&mut window).is_ready() && task.poll(&mut window).is_ready());
    assert_eq!(rig.made(), [10, 90, 51], "one item over, and no more");
    rig.succeed([52]);
    assert_eq!(task.take(&mut window), [Ok(52), Ok(90)]);
}

#[test]
fn an_earlier_item_takes_the_place_of_one_that_waits_and_each_is_weighed_once() {
    let (rig, task, weighed) = (Rig::default(), Task::new(), Arc::new(Mutex::new(Vec::new())));
    let log = weighed.clone();
    let weigh = move |&item: &usize| (log.lock().unwrap().push(item), item).1;
    let schedule = listed([20, 21, 95, 5]).schedule(rig.maker());
    let mut window =
        schedule.limit_per_key(1, |item| item / 10).limit_memory(100, weigh).buffer_completed(9);
    task.idle(&mut window);
    rig.succeed([20]);
    task.take(&mut window);
    assert_eq!(rig.made(), [20, 21]);
    rig.succeed([21]);
    task.take(&mut window);
    assert_eq!(
        (rig.made(), weighed.lock().unwrap().clone()),
        (vec![20, 21, 95, 5], vec![20, 95, 21, 5])
    );
}

#[test]
fn what_an_ordered_stop_drops_is_free_for_the_items_before_it() {
    let (rig, task) = (Rig::default(), Task::new());
    // 1 is slow, and 10 holds up 80. Past the match, 41 has finished and 42 runs.
    let schedule = listed([1, 10, 80, 2, 41, 42]).schedule(rig.maker());
    let key = |&item: &usize| if item == 80 { 10 } else { item };
    let schedule = schedule.limit_per_key(1, key).limit_memory(100, |&item| item);
    let mut window = schedule.buffer_ordered(9).stop_when(|output| *output == Ok(2));
    task.idle(&mut window);
    rig.succeed([41, 2, 10]);
    task.idle(&mut window);
    assert_eq!(rig.made(), [1, 10, 2, 41, 42, 80]);
}

#[test]
fn an_ordered_stop_drops_a_heavy_output_while_a_light_one_is_at_hand() {
    let (rig, task) = (Rig::default(), Task::new());
    let schedule = listed([1, 2, 50]).schedule(rig.maker()).limit_memory(100, |&item| item);
    let mut window = schedule.buffer_ordered(9).stop_when(|output| *output == Ok(2));
    task.idle(&mut window);
    rig.succeed([50, 1, 2]);
    assert_eq!(task.rest(&mut window), [Ok(1), Ok(2)]);
}

#[test]
fn the_outputs_before_an_ordered_stop_still_count() {
    let (rig, task) = (Rig::default(), Task::new());
    let schedule = listed([1, 10, 80, 11]).schedule(rig.maker());
    let key = |&item: &usize| if item == 80 { 10 } else { item };
    let schedule = schedule.limit_per_key(1, key).limit_memory(100, |&item| item);
    let mut window = schedule.buffer_ordered(9).stop_when(|output| *output == Ok(11));
    task.idle(&mut window);
    rig.succeed([10, 11]);
    task.idle(&mut window);
    assert_eq!(window.into_waiting(), [80]);
}

#[test]
fn in_completion_order_each_output_releases_its_own_weight() {
    let (rig, task) = (Rig::default(), Task::new());
    let weights = [1, 2, 4, 8, 16, 32];
    let schedule = stream::iter(weights).chain(stream::repeat(0)).schedule(rig.maker());
    let mut window = schedule.limit_memory(63, |&item| item.max(1)).buffer_completed(99);
    task.idle(&mut window);
    rig.succeed(weights);
    for weight in weights {
        assert!(task.poll(&mut window).is_ready());
        assert_eq!(rig.made().len() - weights.len(), weight - 1, "the sum of those before it");
    }
}

#[test]
fn outputs_that_were_ready_before_a_failure_are_still_handed_over() {
    let (rig, task) = (Rig::default(), Task::new());
    let schedule = listed(0..9).schedule(rig.maker()).limit_memory(9, |_| 1);
    let mut window = schedule.buffer_completed(4).fail_fast();
    task.idle(&mut window);
    rig.succeed(0..3);
    rig.fail(3);
    assert_eq!(task.rest(&mut window), [Ok(0), Ok(1), Ok(2), Err(Fault::Job(3))]);
}
