//! `priority`: of the items that could start, the highest goes first.

use std::cell::Cell;

use futures::channel::mpsc;
use futures::{StreamExt, future, stream};
use futures_inflight::{End, InflightExt, SharedLimit};

use crate::support::{Fault, Rig, Task, Waiter, assert_panics, at_once, listed, tens};

/// The last digit, so that the tens can be the key.
fn units(item: &usize) -> i64 {
    *item as i64 % 10
}

#[test]
fn the_highest_goes_first_and_equal_ones_in_source_order() {
    let priorities = [0, i64::MIN, 5, i64::MAX, -1, 5, 0, i64::MIN, i64::MAX];
    let schedule = stream::iter(0..9).schedule(future::ready).priority(move |&at| priorities[at]);
    assert_eq!(Task::new().rest(&mut schedule.buffer_completed(1)), [3, 8, 2, 5, 0, 6, 4, 1, 7]);
}

#[test]
fn it_holds_within_a_key_and_a_key_without_room_is_passed_over() {
    for is_key_first in [true, false] {
        let (rig, task) = (Rig::default(), Task::new());
        let items = listed([11, 20, 18, 19, 32]).schedule(rig.maker());
        let schedule = if is_key_first {
            items.limit_per_key(1, tens).priority(units)
        } else {
            items.priority(units).limit_per_key(1, tens)
        };
        let mut window = schedule.buffer_completed(2);
        task.idle(&mut window);
        for job in [19, 18, 32] {
            rig.succeed([job]);
            task.take(&mut window);
        }
        assert_eq!(rig.made(), [19, 32, 18, 11, 20]);
    }
}

#[test]
fn a_push_passes_the_waiting_items_and_the_head_of_its_key_but_stops_no_running_job() {
    let (rig, task) = (Rig::default(), Task::new());
    let schedule = listed([35, 24, 11]).schedule(rig.maker()).limit_per_key(1, tens);
    let mut window = schedule.priority(units).buffer_completed(1);
    task.idle(&mut window);
    window.push(19);
    task.idle(&mut window);
    assert_eq!((rig.made(), rig.dropped()), (vec![35], vec![]));
    rig.succeed(0..40);
    assert_eq!(task.rest(&mut window), [35, 19, 24, 11].map(Ok));
}

#[test]
fn the_window_chooses_among_as_many_as_the_lookahead_and_a_low_item_waits_to_the_end() {
    let schedule = stream::iter(0..9).schedule(future::ready).priority(units).lookahead(3);
    assert_eq!(Task::new().rest(&mut schedule.buffer_completed(1)), [2, 3, 4, 5, 6, 7, 8, 1, 0]);
}

#[test]
fn it_does_not_wait_for_a_source_that_has_nothing_ready() {
    let items = stream::iter([1, 2]).chain(stream::pending()).schedule(future::ready);
    assert_eq!(Task::new().take(&mut items.priority(units).buffer_completed(1)), [2, 1]);
}

#[test]
fn a_long_read_yields_on_the_way_and_starts_nothing_until_it_is_over() {
    let (task, pulled) = (Task::new(), Cell::new(0));
    let items = stream::iter(0..9000).inspect(|_| pulled.set(pulled.get() + 1));
    let schedule = items.schedule(future::ready).priority(|&item| item).lookahead(usize::MAX);
    let mut window = schedule.buffer_completed(1);
    assert!(task.poll(&mut window).is_pending() && task.wakes() > 0 && pulled.get() <= 2048);
    assert_eq!(task.take(&mut window.take(2)), [8999, 8998]);
}

#[test]
fn a_higher_item_from_the_source_takes_the_place_of_one_that_waits_for_a_limit() {
    for is_shared in [true, false] {
        let (rig, task, limit) = (Rig::default(), Task::new(), SharedLimit::new(50));
        let (sender, items) = mpsc::unbounded();
        let schedule = items.schedule(rig.maker()).priority(units);
        let schedule = if is_shared {
            schedule.limit_weighted(&limit, |&item| item)
        } else {
            schedule.limit_memory(50, |&item| item)
        };
        let mut window = schedule.buffer_completed(9);
        // 41 does not fit beside 20. 10 would, but is lower. 12 is higher, and fits.
        for (item, made) in [(20, &[20][..]), (41, &[20]), (10, &[20]), (12, &[20, 12])] {
            sender.unbounded_send(item).unwrap();
            assert!(item == 20 || task.wakes() == 1);
            task.idle(&mut window);
            assert_eq!(rig.made(), made);
        }
        rig.succeed(0..50);
        assert_eq!((task.take(&mut window), limit.in_use()), ([12, 20, 41, 10].map(Ok).into(), 0));
    }
}

#[test]
fn the_window_keeps_its_place_in_a_shared_line_whatever_its_items_priority() {
    let (rig, task, limit) = (Rig::default(), Task::new(), SharedLimit::new(1));
    let held = at_once(&limit, 1);
    let mut senior = Waiter::in_line(&limit, 1);
    let schedule = listed([1]).schedule(rig.maker()).priority(units).limit_shared(&limit);
    let mut window = schedule.buffer_completed(9);
    task.idle(&mut window);
    let mut junior = Waiter::in_line(&limit, 1);
    window.push(9);
    drop(held);
    task.idle(&mut window);
    assert!(rig.made().is_empty() && senior.poll().is_some() && junior.poll().is_none());
    task.idle(&mut window);
    assert_eq!(rig.made(), [9]);
}

#[test]
fn an_error_from_the_source_fails_as_soon_as_it_is_read() {
    for capacity in [0, 9] {
        let items = stream::iter([Ok(9), Err(Fault::Job(0)), Ok(8)]);
        let schedule = items.try_schedule(Rig::default().maker()).priority(units);
        let limited = schedule.limit_shared(&SharedLimit::new(capacity));
        let mut window = limited.buffer_completed(1).fail_fast();
        assert_eq!(Task::new().rest(&mut window), [Err(Fault::Job(0))]);
        assert_eq!((window.report().end, window.into_waiting()), (Some(End::Failed), vec![9]));
    }
}

#[test]
fn outcomes_and_into_waiting_still_go_by_position() {
    let (rig, task) = (Rig::default(), Task::new());
    let schedule = listed([3, 1, 9, 5, 7]).schedule(rig.maker()).priority(units);
    let mut outcomes = schedule.buffer_completed(3).fail_fast().outcomes();
    task.idle(&mut outcomes);
    rig.fail(7);
    let ids = task.rest(&mut outcomes).into_iter().map(|outcome| *outcome.id().unwrap());
    assert_eq!((Vec::from_iter(ids), outcomes.into_waiting()), (vec![4, 2, 3], vec![3, 1]));
}

#[test]
fn a_second_priority_and_an_ordered_window_name_the_cure() {
    let schedule = || stream::iter([1]).schedule(Rig::default().maker()).priority(units);
    assert_panics(&["`priority`", "once"], || schedule().priority(units));
    assert_panics(&["`priority`", "buffer_completed"], || schedule().buffer_ordered(1));
    assert_panics(&["`priority`", "buffer_completed"], || schedule().buffer_ordered_failfast(1));
}

#[test]
fn after_a_stage_the_choice_is_among_all_that_is_ready_up_to_the_lookahead() {
    for (items, lookahead, first) in [(600, 1024, 599), (3000, 700, 699)] {
        let earlier = || stream::iter(0..items).map(future::ok::<i64, ()>).buffer_ordered(600);
        let direct = earlier().stage(future::ok).lookahead(lookahead).priority(|&item| item);
        let adapted = earlier().stage_with(|items| items.map(|item| item), future::ok);
        let adapted = adapted.lookahead(lookahead).priority(|&item| item);
        for pipeline in [direct.buffer_completed(1).boxed(), adapted.buffer_completed(1).boxed()] {
            let outputs = Vec::from_iter(futures::executor::block_on_stream(pipeline));
            assert_eq!((outputs[0], outputs.len() as i64), (Ok(first), items));
        }
    }
}

#[test]
fn items_of_the_lowest_priority_start_too() {
    let schedule = stream::iter(0..3).schedule(future::ready).limit_per_key(1, tens);
    let mut window = schedule.priority(|_| i64::MIN).buffer_completed(2);
    assert_eq!(Task::new().take(&mut window), [0, 1, 2]);
}
