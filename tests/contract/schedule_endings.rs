//! After a trigger every item has one outcome or waits, and an ordered window leaves no gap.

use std::sync::Arc;

use futures::channel::oneshot;
use futures::{StreamExt, future, stream};
use futures_inflight::Outcome::{Cancelled, Finished};
use futures_inflight::{End, InflightExt, Interrupted, Outcome, SharedLimit};

use crate::support::{Fault, Rig, Task, listed, tens};

/// The tens are the key, so 0, 10 and 20 start, at positions 0, 2 and 4.
const ITEMS: [usize; 7] = [0, 1, 10, 2, 20, 3, 21];

#[test]
fn a_drain_in_completion_order_starts_nothing_and_keeps_what_waits_or_is_pushed() {
    let (rig, task, (fire, signal)) = (Rig::default(), Task::new(), oneshot::channel::<()>());
    let mut source = stream::iter(ITEMS);
    let schedule = source.by_ref().schedule(rig.maker()).limit_per_key(1, tens);
    let mut window = schedule.buffer_completed(3).drain_on(signal);
    task.idle(&mut window);
    drop(fire);
    task.idle(&mut window);
    window.push(30);
    rig.succeed([0, 10, 20, 1, 2, 30]);
    assert_eq!(task.rest(&mut window), [Ok(0), Ok(10), Ok(20)]);
    window.push(31);
    assert_eq!((window.report().end, window.report().waiting), (Some(End::Drained), 4));
    assert_eq!((window.into_waiting(), task.take(&mut source)), (vec![1, 2, 30, 31], vec![3, 21]));
}

#[test]
fn an_ordered_drain_starts_what_lies_below_the_highest_start() {
    let (rig, task, (fire, signal)) = (Rig::default(), Task::new(), oneshot::channel::<()>());
    let schedule = listed(ITEMS).schedule(rig.maker()).limit_per_key(1, tens);
    let mut window = schedule.buffer_ordered(9).drain_on(signal);
    task.idle(&mut window);
    drop(fire);
    rig.succeed(ITEMS);
    assert_eq!(task.take(&mut window), [0, 1, 10, 2, 20].map(Ok));
    assert_eq!((window.report().end, window.into_waiting()), (Some(End::Drained), vec![3, 21]));
}

#[test]
fn an_ordered_stop_starts_what_lies_below_the_match() {
    let (rig, task) = (Rig::default(), Task::new());
    let schedule = listed(ITEMS).schedule(rig.maker()).limit_per_key(1, tens);
    let mut outcomes = schedule.buffer_ordered(9).stop_when(|out| *out == Ok(10)).outcomes();
    task.idle(&mut outcomes);
    rig.succeed([10, 0, 1, 2]);
    let finished = |id, item| Finished { id, output: Ok(item) };
    let all = [finished(0, 0), finished(1, 1), finished(2, 10), Cancelled { id: 4 }];
    assert_eq!(task.take(&mut outcomes), all);
    assert_eq!((outcomes.report().peak_running, outcomes.into_waiting()), (3, vec![2, 3, 21]));
}

#[test]
fn a_pause_holds_up_an_ordered_drain_and_a_cancel_ends_it() {
    let (rig, task, limit) = (Rig::default(), Task::new(), SharedLimit::new(9));
    let [(drain, drained), (cancel, cancelled)] = [(); 2].map(|()| oneshot::channel::<()>());
    let schedule = listed([0, 1, 10]).schedule(rig.maker()).limit_per_key(1, tens);
    let window = schedule.limit_shared(&limit).buffer_ordered(9);
    let mut outcomes = window.drain_on(drained).cancel_on(cancelled).outcomes();
    task.idle(&mut outcomes);
    limit.set_capacity(0);
    drop(drain);
    rig.succeed([0, 1, 10]);
    assert_eq!(task.take(&mut outcomes), [Finished { id: 0, output: Ok(0) }]);
    drop(cancel);
    let rest = [Finished { id: 2, output: Ok(10) }, Outcome::Interrupted(Interrupted::Cancelled)];
    assert_eq!((task.rest(&mut outcomes), outcomes.into_waiting()), (rest.to_vec(), vec![1]));
}

#[test]
fn a_failure_overtakes_items_that_never_started() {
    let (rig, task) = (Rig::default(), Task::new());
    let schedule = listed(ITEMS).schedule(rig.maker()).limit_per_key(1, tens);
    let mut window = schedule.buffer_ordered_failfast(9);
    task.idle(&mut window);
    rig.succeed([0, 10]);
    rig.fail(20);
    assert_eq!(task.rest(&mut window), [Ok(0), Err(Fault::Job(20))]);
    assert_eq!(window.into_waiting(), [1, 2, 3, 21]);
}

#[test]
fn a_trigger_drops_the_source_and_the_closure_but_calls_no_key() {
    let (held, task) = (Arc::new(()), Task::new());
    let [in_source, in_closure] = [(); 2].map(|()| held.clone());
    let items = stream::iter(0..).inspect(move |_| _ = &in_source);
    let job = move |item| (_ = &in_closure, future::ready(item)).1;
    let schedule = items.schedule(job).limit_per_key(1, |&item| assert!(item < 9));
    let mut window = schedule.buffer_ordered(1).drain_when(|&item| item == 0);
    assert!(task.poll(&mut window).is_ready());
    window.push(9);
    assert_eq!((Arc::strong_count(&held), window.into_waiting()), (1, vec![9]));
}

#[test]
fn a_job_that_starts_after_an_ordered_stop_is_cancelled_by_an_earlier_match_or_its_own_panic() {
    for panics in [false, true] {
        let (rig, task) = (Rig::default(), Task::new());
        let schedule = listed([0, 10, 11, 20]).schedule(rig.maker()).limit_per_key(1, tens);
        let mut window = schedule.buffer_ordered(4).stop_when(|out| matches!(out, Ok(0 | 20)));
        rig.succeed([20]);
        task.idle(&mut window);
        rig.succeed([10]);
        if panics {
            rig.panic_in_poll(11);
            crate::support::panic_message(|| task.poll(&mut window));
            assert_eq!(task.rest(&mut window), []);
        } else {
            task.idle(&mut window);
            rig.succeed([0]);
            assert_eq!(task.rest(&mut window), [Ok(0)]);
        }
        assert_eq!((rig.made(), window.report().running), (vec![0, 10, 20, 11], 0));
    }
}
