//! An ordered window goes on past the position of a withdrawn item.

use futures::channel::oneshot;
use futures_inflight::{End, Interrupted, KeyedLimit, Outcome, SharedLimit};

use super::{Log, finished, numbers, oks, quick};
use crate::support::{Fault, Rig, Task, tens};

#[test]
fn skipped_positions_behind_a_running_job_count_toward_the_backlog() {
    let (rig, task) = (Rig::default(), Task::new());
    let schedule = numbers(&rig, 0..12).skip_when(|item| (1..10).contains(item));
    let mut window = schedule.buffer_ordered(2).backlog(3);
    task.idle(&mut window);
    assert_eq!((rig.made(), window.report().withdrawn), (vec![0], 4));
    rig.succeed([0]);
    assert_eq!((task.take(&mut window), rig.made()), (oks([0]), vec![0, 10, 11]));
}

#[test]
fn withdrawn_positions_with_nothing_before_them_take_none_of_the_backlog() {
    let rig = Rig::default();
    let mut window = numbers(&rig, []).buffer_ordered(3).backlog(0);
    window.extend(0..20);
    assert_eq!(window.take_waiting(|&item| item < 10).len(), 10);
    Task::new().idle(&mut window);
    assert_eq!(rig.made(), [10, 11, 12]);
}

#[test]
fn positions_that_were_withdrawn_before_outcomes_was_called_stay_passed() {
    let (rig, task) = (Rig::default(), Task::new());
    let mut window = numbers(&rig, []).buffer_ordered(2).backlog(0);
    window.extend(0..12);
    assert_eq!(window.take_waiting(|&item| item < 10).len(), 10);
    let mut outcomes = window.outcomes();
    assert_eq!(futures::Stream::size_hint(&outcomes).0, 2);
    task.stall(outcomes.alongside(std::future::pending::<()>()));
    assert_eq!(rig.made(), [10, 11]);
    rig.succeed([11, 10]);
    assert_eq!(task.rest(&mut outcomes), [finished(10, 10), finished(11, 11)]);
}

#[test]
fn a_failure_comes_after_the_outputs_on_both_sides_of_items_that_were_taken_last_first() {
    let (rig, task) = (Rig::default(), Task::new());
    let schedule = numbers(&rig, (90..100).chain([0, 1, 2, 10, 20])).limit_per_key(1, tens);
    let mut window = schedule.buffer_ordered(9).fail_fast();
    rig.succeed(90..100);
    assert_eq!(task.take(&mut window), oks(90..100));
    for taken in [2, 1] {
        assert_eq!(window.take_waiting(|&item| item == taken), [taken]);
    }
    rig.succeed([0, 10]);
    rig.fail(20);
    assert_eq!(task.rest(&mut window), [Ok(0), Ok(10), Err(Fault::Job(20))]);
}

#[test]
fn taking_the_oldest_item_releases_the_outputs_behind_it() {
    let (rig, task, paused) = (Rig::default(), Task::new(), SharedLimit::new(0));
    let open = SharedLimit::new(9);
    let limits = KeyedLimit::new(move |&key: &usize| [&paused, &open][key.min(1)].clone());
    let schedule = numbers(&rig, [0, 10, 1, 20]).limit_per_key(1, tens);
    let mut window = schedule.limit_shared_per_key(&limits).buffer_ordered(4);
    rig.succeed([10, 20]);
    task.idle(&mut window);
    assert_eq!(window.take_waiting(|&item| item == 1), [1]);
    task.idle(&mut window);
    assert_eq!(window.take_waiting(|&item| item == 0), [0]);
    assert_ne!(task.wakes(), 0);
    assert_eq!(task.rest(&mut window), oks([10, 20]));
}

#[test]
fn each_output_gives_back_its_own_memory_whatever_was_skipped_around_it() {
    let (rig, task) = (Rig::default(), Task::new());
    let schedule =
        numbers(&rig, [100, 1, 101, 102, 6, 103, 3, 5, 2]).skip_when(|&item| item >= 100);
    let mut window = schedule.limit_memory(10, |&item| item).buffer_ordered(9);
    task.idle(&mut window);
    rig.succeed([1]);
    assert_eq!((task.take(&mut window), rig.made()), (oks([1]), vec![1, 6, 3]));
    rig.succeed([6]);
    assert_eq!((task.take(&mut window), rig.made()), (oks([6]), vec![1, 6, 3, 5, 2]));
}

#[test]
fn the_item_that_a_withdrawal_makes_the_oldest_starts_although_later_jobs_have_the_memory() {
    let (rig, task, stale) = (Rig::default(), Task::new(), Log::default());
    let schedule = numbers(&rig, [10, 11, 15, 29]).limit_per_key(1, tens).skip_when(stale.has());
    let mut window = schedule.limit_memory(9, |item| item % 10).buffer_ordered(9);
    rig.succeed([15, 29]);
    task.idle(&mut window);
    stale.add(11);
    rig.succeed([10]);
    assert_eq!((task.rest(&mut window), rig.made()), (oks([10, 15, 29]), vec![10, 29, 15]));
}

#[test]
fn a_failure_or_a_cancel_still_hands_over_the_outputs_behind_a_withdrawn_position() {
    for cancels in [false, true] {
        let (rig, task, (cancel, signal)) = (Rig::default(), Task::new(), oneshot::channel::<()>());
        let schedule = numbers(&rig, 0..9).skip_when(|item| item % 2 == 1);
        let mut window = schedule.buffer_ordered_failfast(9).cancel_on(signal);
        rig.succeed([0, 2, 6]);
        task.stall(window.alongside(std::future::pending::<()>()));
        let fault = if cancels { Interrupted::Cancelled.into() } else { Fault::Job(8) };
        if cancels {
            drop(cancel)
        } else {
            rig.fail(8)
        }
        assert_eq!(task.rest(&mut window), [Ok(0), Ok(2), Err(fault)]);
    }
}

#[test]
fn outcomes_keep_their_ids_past_withdrawn_and_waiting_positions_after_a_failure() {
    let (rig, task) = (Rig::default(), Task::new());
    let schedule = numbers(&rig, [10, 99, 11, 20, 98, 12, 30, 97, 40]).limit_per_key(1, tens);
    let mut outcomes = schedule.skip_when(|&item| item > 90).buffer_ordered_failfast(9).outcomes();
    rig.succeed([20]);
    task.idle(&mut outcomes);
    rig.fail(30);
    let failed = Outcome::Finished { id: 6, output: Err(Fault::Job(30)) };
    let cancelled = |id| Outcome::Cancelled { id };
    assert_eq!(task.rest(&mut outcomes), [cancelled(0), finished(3, 20), failed, cancelled(8)]);
    assert_eq!(outcomes.take_waiting(|&item| item == 11), [11]);
    assert_eq!((task.rest(&mut outcomes), outcomes.into_waiting()), (vec![], vec![12]));
}

#[test]
fn a_drain_or_a_stop_need_not_start_an_item_in_its_gap_that_is_withdrawn() {
    for (stops, skips) in [(false, false), (false, true), (true, false), (true, true)] {
        let (rig, task, stale) = (Rig::default(), Task::new(), Log::default());
        let schedule = numbers(&rig, [10, 11, 12, 20, 13]).limit_per_key(1, tens);
        let window = schedule.skip_when(stale.has()).buffer_ordered(9);
        let rule = |output: &_| *output == Ok(20);
        let mut window = if stops { window.stop_when(rule) } else { window.drain_when(rule) };
        task.idle(&mut window);
        rig.succeed([20]);
        task.idle(&mut window);
        if skips {
            stale.add(11)
        } else {
            assert_eq!(window.take_waiting(|&item| item == 11), [11])
        }
        rig.succeed([10, 12]);
        assert_eq!(task.rest(&mut window), oks([10, 12, 20]));
        assert_eq!(window.report().end, Some(if stops { End::Stopped } else { End::Drained }));
        assert_eq!(window.into_waiting(), [13]);
    }
}

#[test]
fn a_drain_starts_nothing_for_the_sake_of_a_later_position_that_was_only_withdrawn() {
    let (rig, task) = (Rig::default(), Task::new());
    let schedule = numbers(&rig, [10, 11, 20]).limit_per_key(1, tens).skip_when(|&item| item == 20);
    let mut window = schedule.buffer_ordered(9).drain_when(|_| true);
    task.idle(&mut window);
    rig.succeed([10, 11]);
    assert_eq!((task.rest(&mut window), window.into_waiting()), (oks([10]), vec![11]));
}

#[test]
fn a_run_of_skips_longer_than_the_backlog_does_not_hang_wherever_it_is() {
    for run in [0..50, 1..51, 2..52] {
        let expected = oks((0..52).filter(|item| !run.contains(item)));
        let schedule = quick(0..52).skip_when(move |item| run.contains(item));
        let mut window = schedule.buffer_ordered(1).backlog(0);
        assert_eq!(Task::new().take(&mut window), expected);
        assert_eq!(window.report().end, Some(End::Exhausted));
    }
}
