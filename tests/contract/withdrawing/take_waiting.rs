//! What `take_waiting` gives, and what it leaves.

use std::pin::pin;
use std::task::Poll::Ready;

use futures::{Stream, StreamExt, future};
use futures_inflight::End;

use super::{either_order, finished, numbers, oks, probes, quick};
use crate::support::{Rig, Task, tens};

#[test]
fn the_chosen_items_come_back_in_source_order_and_the_others_go_on_in_theirs() {
    for is_ordered in [false, true] {
        let (rig, task) = (Rig::default(), Task::new());
        let items = [30, 31, 10, 21, 32, 11, 22, 33, 12, 23];
        let mut window = either_order!(numbers(&rig, []).limit_per_key(1, tens), is_ordered, 1);
        window.extend(items);
        task.idle(&mut window);
        assert_eq!(window.take_waiting(|item| item % 2 == 0), [10, 32, 22, 12]);
        let report = window.report();
        assert_eq!((report.running, report.waiting, report.withdrawn), (1, 5, 4));
        rig.succeed(items);
        assert_eq!(task.rest(&mut window), oks([30, 31, 21, 11, 33, 23]));
        assert_eq!(window.report().end, Some(End::Exhausted));
    }
}

#[test]
fn pick_sees_each_waiting_item_once_and_none_that_runs_or_is_still_in_the_source() {
    let (rig, mut seen) = (Rig::default(), Vec::new());
    let schedule = numbers(&rig, [10, 11, 20, 12, 21, 30, 40]).limit_per_key(1, tens);
    let mut window = schedule.buffer_completed(3);
    Task::new().idle(&mut window);
    assert_eq!(window.take_waiting(|&item| (seen.push(item), false).1), []);
    seen.sort_unstable();
    assert_eq!((seen, window.report().withdrawn), (vec![11, 12, 21], 0));
}

#[test]
fn priority_orders_what_stays_and_not_what_is_taken() {
    let mut window = quick([]).priority(|&item| item as _).buffer_completed(1);
    window.extend([2, 7, 8, 1, 4, 9, 6, 3]);
    assert_eq!(window.take_waiting(|item| item % 2 == 0), [2, 8, 4, 6]);
    assert_eq!(Task::new().rest(&mut window), oks([9, 7, 3, 1]));
}

#[test]
fn the_ids_of_outcomes_skip_what_was_taken() {
    for is_ordered in [false, true] {
        let mut outcomes = either_order!(quick([]), is_ordered, 1).outcomes();
        outcomes.extend(10..15);
        assert_eq!(outcomes.take_waiting(|item| item % 2 == 0), [10, 12, 14]);
        outcomes.push(15);
        let expected = [finished(1, 11), finished(3, 13), finished(5, 15)];
        assert_eq!(Task::new().rest(&mut outcomes), expected);
    }
}

#[test]
fn what_was_taken_before_outcomes_was_called_is_no_gap_either() {
    let mut window = quick([]).buffer_ordered(1);
    window.extend(10..14);
    assert_eq!(window.take_waiting(|item| item % 2 == 0), [10, 12]);
    assert_eq!(Task::new().rest(&mut window.outcomes()), [finished(1, 11), finished(3, 13)]);
}

#[test]
fn an_item_that_is_taken_and_pushed_again_goes_last() {
    let mut window = quick([]).limit_per_key(1, tens).buffer_ordered(2);
    window.extend([10, 11, 20]);
    let taken = window.take_waiting(|&item| item == 10);
    window.extend(taken);
    assert_eq!(Task::new().rest(&mut window), oks([11, 20, 10]));
}

#[test]
fn taking_what_filled_the_lookahead_wakes_the_window_to_read_on() {
    let (rig, task) = (Rig::default(), Task::new());
    let schedule = numbers(&rig, [10, 11, 12, 20]).limit_per_key(1, tens).lookahead(2);
    let mut window = schedule.buffer_completed(4);
    task.idle(&mut window);
    assert_eq!((window.take_waiting(|_| true), task.wakes()), (vec![11, 12], 1));
    task.idle(&mut window);
    assert_eq!(rig.made(), [10, 20]);
}

#[test]
fn items_can_be_taken_during_a_drain_and_after_its_end() {
    for is_ordered in [false, true] {
        let (rig, task) = (Rig::default(), Task::new());
        let mut window = either_order!(numbers(&rig, []), is_ordered, 2).drain_when(|_| true);
        window.extend(0..6);
        task.idle(&mut window);
        rig.succeed([0]);
        assert_eq!(task.take(&mut window), oks([0]));
        assert_eq!(window.take_waiting(|&item| item == 3), [3]);
        rig.succeed([1]);
        assert_eq!(task.rest(&mut window), oks([1]));
        window.push(6);
        assert_eq!(window.take_waiting(|&item| item > 4), [5, 6]);
        let report = window.report();
        assert_eq!((report.withdrawn, report.waiting, report.end), (3, 2, Some(End::Drained)));
        assert_eq!((task.rest(&mut window), window.into_waiting()), (vec![], vec![2, 4]));
    }
}

#[test]
fn a_batch_whose_last_items_were_taken_is_finished_and_is_not_interrupted() {
    for is_ordered in [false, true] {
        let mut window = either_order!(quick([]), is_ordered, 1).cancel_on(future::ready(()));
        window.extend(0..3);
        assert_eq!(window.take_waiting(|_| true), [0, 1, 2]);
        assert_eq!(Task::new().rest(&mut window), []);
        assert_eq!(window.report().end, Some(End::Exhausted));
        assert_eq!(window.take_waiting(|_| true), []);
    }
}

#[test]
fn size_hint_does_not_count_what_was_taken() {
    for is_ordered in [false, true] {
        let mut window = either_order!(quick(0..2), is_ordered, 1);
        window.extend(10..15);
        assert_eq!(window.take_waiting(|&item| item > 10).len(), 4);
        assert_eq!(window.size_hint(), (3, None));
    }
}

#[test]
fn items_can_be_taken_between_the_turns_of_alongside_and_of_a_drive() {
    let (rig, task) = (Rig::default(), Task::new());
    let mut window = numbers(&rig, []).buffer_ordered(1);
    window.extend(0..6);
    rig.succeed([0]);
    task.stall(window.alongside(future::pending::<()>()));
    assert_eq!(window.take_waiting(|item| item % 2 == 0), [2, 4]);
    rig.succeed([1, 3, 5]);
    let outputs = task.run(pin!(window.drive(|outputs| outputs.collect::<Vec<_>>())));
    assert_eq!(outputs, Ready(oks([0, 1, 3, 5])));
}

#[test]
fn a_stage_gives_back_its_own_waiting_items_and_reads_on() {
    let (rig, task) = (Rig::default(), Task::new());
    let second = quick([10, 11, 12, 13, 20]).buffer_ordered(1).stage(probes(&rig));
    let mut window = second.limit_per_key(1, tens).lookahead(2).buffer_ordered(2);
    task.idle(&mut window);
    assert_eq!(window.take_waiting(|_| true), [11, 12]);
    rig.succeed([10, 13, 20]);
    assert_eq!(task.take(&mut window), oks([10, 13, 20]));
    assert_eq!(window.report().end, Some(End::Exhausted));
}
