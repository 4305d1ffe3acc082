//! Items wait for their key without a slot, and others pass them.

use std::cell::Cell;

use futures::{Stream, StreamExt, stream};
use futures_inflight::{InflightExt, Job, Outcome};

use crate::support::{Fault, Rig, Task, listed, panic_message, tens};

#[test]
fn a_key_runs_at_most_k_in_source_order_while_other_keys_pass() {
    let (rig, task) = (Rig::default(), Task::new());
    let items = listed([0, 1, 2, 3, 4, 10, 20]);
    let mut window = items.schedule(rig.maker()).limit_per_key(2, tens).buffer_completed(9);
    task.idle(&mut window);
    assert_eq!((rig.made(), window.report().waiting), (vec![0, 1, 10, 20], 3));
    rig.succeed([1]);
    assert_eq!((task.take(&mut window), rig.made()), (vec![Ok(1)], vec![0, 1, 10, 20, 2]));
    rig.succeed([2, 0]);
    assert_eq!(task.take(&mut window), [Ok(2), Ok(0)]);
    assert_eq!((&rig.made()[5..], window.report().waiting), (&[3, 4][..], 0));
}

#[test]
fn of_the_items_whose_key_has_room_the_earliest_is_next() {
    let (rig, task) = (Rig::default(), Task::new());
    let items = listed([0, 10, 11, 1]);
    let mut window = items.schedule(rig.maker()).limit_per_key(1, tens).buffer_completed(3);
    task.idle(&mut window);
    window.push(20);
    window.set_limit(1);
    rig.succeed([0, 10, 11, 1, 20]);
    assert_eq!(task.take(&mut window).len(), 5);
    assert_eq!(rig.made(), [0, 10, 11, 1, 20]);
}

#[test]
fn a_key_that_was_forgotten_does_not_share_a_list_with_a_new_one() {
    let (rig, task) = (Rig::default(), Task::new());
    let items = stream::pending().boxed().schedule(rig.maker());
    let mut window = items.limit_per_key(1, tens).buffer_completed(9);
    window.extend([0, 10]);
    rig.succeed([0]);
    assert_eq!(task.take(&mut window), [Ok(0)]);
    window.extend([20, 1, 21, 11, 2]);
    task.idle(&mut window);
    assert_eq!((rig.made(), window.into_waiting()), (vec![0, 10, 20, 1], vec![21, 11, 2]));
}

#[test]
fn the_source_is_polled_only_with_room_no_next_item_and_lookahead_to_spare() {
    let (rig, task, pulled) = (Rig::default(), Task::new(), Cell::new(0));
    let items = stream::iter(0..).inspect(|_| pulled.set(pulled.get() + 1));
    let schedule = items.schedule(rig.maker()).limit_per_key(1, |item| item % 2).lookahead(5);
    let mut window = schedule.buffer_completed(2);
    task.idle(&mut window);
    assert_eq!(pulled.get(), 2, "no room");
    window.set_limit(3);
    task.idle(&mut window);
    assert_eq!((pulled.get(), window.report().waiting), (7, 5));
    window.push(100);
    rig.succeed([0]);
    assert_eq!(task.take(&mut window), [Ok(0)]);
    assert_eq!((pulled.get(), window.report().waiting), (7, 5), "a push counts");
}

#[test]
fn the_default_lookahead_is_1024_and_every_pull_spends_the_turn() {
    let (rig, task) = (Rig::default(), Task::new());
    let one_key = || listed(0..).schedule(rig.maker()).limit_per_key(1, |_| ());
    let mut window = one_key().buffer_completed(2);
    task.idle(&mut window);
    assert_eq!(window.report().waiting, 1024);

    let mut window = one_key().lookahead(usize::MAX).buffer_completed(2);
    assert!(task.poll(&mut window).is_pending());
    assert_eq!((window.report().waiting, task.wakes()), (1023, 1));
}

#[test]
fn an_ordered_window_stays_within_n_plus_backlog_of_its_oldest() {
    let (rig, task) = (Rig::default(), Task::new());
    let schedule = listed([0, 1, 2, 10, 20]).schedule(rig.maker()).limit_per_key(1, tens);
    let mut window = schedule.buffer_ordered(3).backlog(1);
    task.idle(&mut window);
    assert_eq!((rig.made(), window.report().waiting), (vec![0, 10], 2));
    window.push(30);
    rig.succeed([0]);
    assert!(task.poll(&mut window).is_ready());
    assert_eq!(rig.made(), [0, 10, 1], "the output in hand is still the oldest");
    task.idle(&mut window);
    assert_eq!((rig.made(), window.report().waiting), (vec![0, 10, 1, 30], 1));
}

#[test]
fn the_oldest_item_starts_although_later_outputs_fill_a_window_that_was_narrowed() {
    let (rig, task) = (Rig::default(), Task::new());
    let schedule = listed([0, 1, 10, 20, 30]).schedule(rig.maker()).limit_per_key(1, tens);
    let mut window = schedule.buffer_ordered(5).backlog(0);
    rig.succeed([10, 20, 30]);
    task.idle(&mut window);
    window.set_limit(1);
    rig.succeed([0, 1]);
    assert_eq!(task.take(&mut window), [0, 1, 10, 20, 30].map(Ok));
}

#[test]
fn only_the_oldest_item_starts_in_such_a_window() {
    let (rig, task) = (Rig::default(), Task::new());
    let items = listed([0, 10, 11, 20, 30, 40]);
    let mut window =
        items.schedule(rig.maker()).limit_per_key(1, tens).buffer_ordered(6).backlog(0);
    rig.succeed([20, 30, 40]);
    task.idle(&mut window);
    window.set_limit(5);
    rig.succeed([10]);
    task.idle(&mut window);
    assert_eq!(window.into_waiting(), [11]);
}

#[test]
fn an_error_from_the_source_has_a_position_and_waits_for_no_key() {
    let (rig, task) = (Rig::default(), Task::new());
    let items = listed([Ok(0), Ok(1), Err(Fault::Job(9)), Ok(2)]);
    let schedule = items.try_schedule(rig.maker()).limit_per_key(1, |_| ());
    let mut outcomes = schedule.buffer_completed(9).outcomes();
    assert_eq!(outcomes.size_hint(), (4, None));
    assert_eq!(task.take(&mut outcomes), [Outcome::Finished { id: 2, output: Err(Fault::Job(9)) }]);
    assert_eq!((outcomes.size_hint(), outcomes.into_waiting()), ((3, None), vec![1, 2]));
}

#[test]
fn job_outcomes_name_the_jobs_that_the_closure_labels() {
    let label = |name: &'static str| Job::new(name, async move { name.len() });
    let window =
        stream::iter(["a", "bb"]).schedule(label).limit_per_key(1, |_| ()).buffer_ordered(2);
    let finished = |id, output| Outcome::Finished { id, output };
    assert_eq!(Task::new().take(&mut window.job_outcomes()), [finished("a", 1), finished("bb", 2)]);
}

#[test]
fn misuse_names_the_cure() {
    let schedule = || stream::iter(0..1).schedule(Rig::default().maker());
    let messages = [
        (panic_message(|| schedule().limit_per_key(0, tens)), "at least 1"),
        (panic_message(|| schedule().lookahead(0)), "at least 1"),
        (
            panic_message(|| schedule().limit_per_key(1, tens).limit_per_key(1, tens)),
            "call it once",
        ),
        (panic_message(|| schedule().limit_memory(1, tens).limit_memory(1, tens)), "call it once"),
    ];
    for (message, cure) in messages {
        assert!(message.contains(cure), "{message}");
    }
}
