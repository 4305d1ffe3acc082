//! `limit_per_key_with`: each key has a limit of its own.

use std::sync::mpsc;

use futures::{StreamExt, stream};
use futures_inflight::{End, InflightExt};

use crate::support::{Rig, Task, assert_panics, listed, tens};

#[test]
fn each_key_runs_as_many_jobs_as_its_own_limit_allows_in_source_order() {
    let (rig, task) = (Rig::default(), Task::new());
    let items = listed([10, 11, 20, 21, 22, 30, 31, 32]).schedule(rig.maker());
    let limit = |&key: &usize| if key == 3 { usize::MAX } else { key };
    let mut window = items.limit_per_key_with(tens, limit).buffer_completed(99);
    task.idle(&mut window);
    assert_eq!(rig.made(), [10, 20, 21, 30, 31, 32]);
    rig.succeed([21]);
    assert_eq!((task.take(&mut window), &rig.made()[6..]), (vec![Ok(21)], &[22][..]));
}

#[test]
fn the_limit_is_asked_when_a_key_turns_up_and_kept_while_the_key_is_known() {
    let (rig, task, (asked, log)) = (Rig::default(), Task::new(), mpsc::channel());
    let mut limits = 1..;
    let limit = move |&key: &usize| (asked.send(key).unwrap(), limits.next().unwrap()).1;
    let schedule = stream::pending().boxed().schedule(rig.maker()).limit_per_key_with(tens, limit);
    let mut window = schedule.buffer_completed(9);
    window.extend([10, 11]);
    rig.succeed([10]);
    task.take(&mut window);
    window.push(12);
    task.idle(&mut window);
    assert_eq!((rig.made(), Vec::from_iter(log.try_iter())), (vec![10, 11], vec![1]));

    rig.succeed([11, 12]);
    task.take(&mut window);
    window.extend([13, 14, 15]);
    task.idle(&mut window);
    assert_eq!((&rig.made()[3..], Vec::from_iter(log.try_iter())), (&[13, 14][..], vec![1]));
}

#[test]
fn a_limit_of_0_panics_when_its_key_turns_up_and_loses_only_that_item() {
    let (rig, task) = (Rig::default(), Task::new());
    let schedule = listed([12, 1]).schedule(rig.maker()).limit_per_key_with(tens, |&key| key);
    let mut window = schedule.buffer_completed(9);
    assert_panics(&["0", "at least 1"], || window.extend([10, 11, 0]));
    assert_panics(&["0", "at least 1"], || task.poll(&mut window));
    assert_eq!((task.rest(&mut window), window.report().end), (vec![], Some(End::Failed)));
    assert_eq!((rig.dropped(), window.into_waiting()), (vec![10], vec![11, 12]));
}

#[test]
fn a_second_limit_per_key_of_either_kind_names_the_cure() {
    let schedule = || stream::pending().schedule(Rig::default().maker());
    let with = || schedule().limit_per_key_with(tens, |_| 1);
    assert_panics(&["once"], || with().limit_per_key(1, tens));
    assert_panics(&["once"], || with().limit_per_key_with(tens, |_| 1));
    assert_panics(&["once"], || schedule().limit_per_key(1, tens).limit_per_key_with(tens, |_| 1));
}
