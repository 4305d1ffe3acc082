//! Which arrivals are offered to which item, and what becomes of both.

use futures::{Stream, future};
use futures_inflight::{End, SharedLimit};

use super::{Feed, newest};
use crate::support::{Boxing, Rig, Task, Waiter, at_once, tens};
use crate::withdrawing::{Log, either_order, finished, numbers, oks, read_out};

/// A merge that logs its offers, and refuses these arrivals.
fn refusing(
    offers: &Log<(usize, usize)>,
    refused: &'static [usize],
) -> impl FnMut(&mut usize, usize) -> Option<usize> + use<> {
    let offers = offers.clone();
    move |open, arrival| {
        offers.add((*open, arrival));
        if refused.contains(&arrival) { Some(arrival) } else { newest(open, arrival) }
    }
}

#[test]
fn an_absorbed_arrival_gets_no_position_and_the_open_item_keeps_its_own() {
    for is_ordered in [false, true] {
        let rig = Rig::default();
        rig.succeed([12, 21, 30]);
        let schedule = numbers(&rig, [10, 20, 11, 21, 12, 30]).limit_per_key(1, tens);
        let mut outcomes = either_order!(schedule.coalesce(newest), is_ordered, 1).outcomes();
        let expected = [finished(0, 12), finished(1, 21), finished(2, 30)];
        assert_eq!(Task::new().rest(&mut outcomes), expected);
        let report = outcomes.report();
        assert_eq!((report.started, report.merged, report.withdrawn), (3, 3, 0));
    }
}

#[test]
fn coalesce_may_be_called_before_the_keys_are_named() {
    let rig = Rig::default();
    let schedule = numbers(&rig, [10, 20, 11]).coalesce(newest).limit_per_key(1, tens);
    Task::new().idle(&mut schedule.buffer_completed(9));
    assert_eq!(rig.made(), [11, 20]);
}

#[test]
fn an_item_that_runs_is_offered_nothing_and_all_that_came_meanwhile_runs_once() {
    let (rig, task, offers, (feed, source)) =
        (Rig::default(), Task::new(), Log::default(), Feed::new());
    let schedule = source.boxed_schedule(rig.maker()).limit_per_key(1, tens);
    let mut window = schedule.coalesce(refusing(&offers, &[])).buffer_completed(9);
    for item in [10, 11, 12] {
        feed.send([item]);
        task.idle(&mut window);
    }
    window.push(13);
    assert_eq!((window.report().waiting, window.report().merged), (1, 2));
    rig.succeed([10, 13]);
    assert_eq!((task.take(&mut window), offers.all()), (oks([10, 13]), vec![(11, 12), (12, 13)]));
}

#[test]
fn without_keys_only_the_newest_item_is_open_and_a_refusal_closes_it_for_good() {
    let (rig, offers) = (Rig::default(), Log::default());
    let mut window = numbers(&rig, []).coalesce(refusing(&offers, &[20])).buffer_ordered(9);
    window.extend([10, 11, 20, 12]);
    assert_eq!(window.take_waiting(|&item| item == 12), [12]);
    window.push(13);
    assert_eq!(offers.all(), [(10, 11), (11, 20), (20, 12)]);
    assert_eq!(window.into_waiting(), [11, 13]);
}

#[test]
fn what_a_merge_gives_back_is_what_arrives_and_is_open_in_its_turn() {
    let rig = Rig::default();
    let fill_to_ten = |open: &mut usize, arrival: usize| {
        let total = *open + arrival;
        *open = total.min(10);
        (total > 10).then(|| total - 10)
    };
    let mut window = numbers(&rig, [7, 7, 7, 2]).coalesce(fill_to_ten).buffer_completed(9);
    Task::new().idle(&mut window);
    assert_eq!((rig.made(), window.report().merged), (vec![10, 10, 3], 1));
}

#[test]
fn the_start_of_an_older_item_of_a_key_leaves_the_newest_open() {
    let (rig, task, offers) = (Rig::default(), Task::new(), Log::default());
    let schedule = numbers(&rig, [10, 11]).limit_per_key(1, tens);
    let mut window = schedule.coalesce(refusing(&offers, &[11])).buffer_completed(9);
    task.idle(&mut window);
    window.push(12);
    assert_eq!((rig.made(), window.into_waiting()), (vec![10], vec![12]));
}

#[test]
fn an_arrival_of_another_priority_closes_the_open_item_unseen() {
    let (rig, offers) = (Rig::default(), Log::default());
    let schedule = numbers(&rig, [2, 4, 5, 7, 6]).priority(|item| (item % 2) as _);
    Task::new().idle(&mut schedule.coalesce(refusing(&offers, &[])).buffer_completed(9));
    assert_eq!((offers.all(), rig.made()), (vec![(2, 4), (5, 7)], vec![7, 4, 6]));
}

#[test]
fn nothing_is_merged_after_a_trigger() {
    let (rig, task) = (Rig::default(), Task::new());
    let mut window =
        numbers(&rig, []).coalesce(newest).buffer_completed(1).drain_on(future::ready(()));
    window.extend([1, 2]);
    assert_eq!(task.rest(&mut window), []);
    window.extend([3, 4]);
    assert_eq!((window.report().merged, window.report().end), (1, Some(End::Drained)));
    assert_eq!(window.into_waiting(), [2, 3, 4]);
}

#[test]
fn an_item_that_waits_for_a_limit_takes_in_arrivals_and_keeps_its_place_in_line() {
    let (rig, task, limit, (feed, source)) =
        (Rig::default(), Task::new(), SharedLimit::new(1), Feed::new());
    let held = at_once(&limit, 1);
    let schedule = source.boxed_schedule(rig.maker()).coalesce(newest);
    let mut window = schedule.limit_shared(&limit).buffer_completed(9);
    feed.send([1]);
    task.idle(&mut window);
    let mut rival = Waiter::in_line(&limit, 1);
    feed.send([2]);
    task.idle(&mut window);
    window.push(3);
    drop(held);
    assert!(rival.poll().is_none());
    feed.send([4]);
    task.idle(&mut window);
    assert_eq!(rig.made(), [4]);
}

#[test]
fn skip_when_judges_the_merged_item_and_one_that_was_skipped_is_offered_nothing() {
    let (rig, task, (feed, source)) = (Rig::default(), Task::new(), Feed::new());
    let schedule = source.boxed_schedule(rig.maker()).limit_per_key(9, tens).coalesce(newest);
    let mut window = schedule.skip_when(|item| item % 2 == 1).buffer_ordered(9);
    feed.send([11, 12, 22, 23]);
    task.idle(&mut window);
    feed.send([24]);
    task.idle(&mut window);
    assert_eq!(
        (rig.made(), window.report().merged, window.report().withdrawn),
        (vec![12, 24], 2, 1)
    );
}

#[test]
fn an_open_item_that_take_waiting_leaves_is_still_open() {
    let rig = Rig::default();
    let schedule = numbers(&rig, []).limit_per_key(1, tens).coalesce(newest);
    let mut window = schedule.buffer_ordered(9);
    window.extend([10, 20, 11]);
    assert_eq!(window.take_waiting(|&item| item == 11), [11]);
    window.extend([12, 21]);
    assert_eq!(window.into_waiting(), [21, 12]);
}

#[test]
fn the_rest_has_each_item_as_its_last_merge_left_it() {
    let (rig, task) = (Rig::default(), Task::new());
    let schedule = numbers(&rig, [10, 11]).limit_per_key(1, tens).coalesce(newest);
    let mut window = schedule.resumable().buffer_ordered(9);
    task.idle(&mut window);
    window.extend([12, 13]);
    assert_eq!(read_out(window.into_rest()), (vec![11, 13], None));
}

#[test]
fn size_hint_promises_no_item_that_may_be_merged() {
    let rig = Rig::default();
    rig.succeed([4]);
    let mut window = numbers(&rig, 0..5).coalesce(newest).buffer_ordered(1);
    assert!(window.size_hint().0 <= 1);
    assert_eq!(Task::new().rest(&mut window), oks([4]));
}
