//! Windows under shared limits: when they stand in line, and when they let others pass.

use std::pin::pin;
use std::task::Poll::{Pending, Ready};

use futures::{FutureExt, StreamExt, future, stream};
use futures_inflight::{InflightExt, SharedLimit};

use crate::support::{Fault, Rig, Task, at_once, listed, panic_message};

#[test]
fn busy_windows_take_turns() {
    let (rig, task, limit) = (Rig::default(), Task::new(), SharedLimit::new(1));
    let mut windows = [0, 10, 20].map(|first| {
        listed(first..).schedule(rig.maker()).limit_shared(&limit).buffer_completed(9)
    });
    for _ in 0..7 {
        windows.iter_mut().for_each(|window| _ = task.take(window));
        windows.iter_mut().for_each(|window| _ = task.take(window));
        rig.succeed(rig.made().pop());
    }
    assert_eq!(rig.made(), [0, 1, 10, 20, 2, 11, 21]);
}

#[test]
fn a_job_takes_from_all_of_its_limits_at_once_and_joins_their_lines_in_order() {
    let (rig, task) = (Rig::default(), Task::new());
    let [own, common] = [0, 2].map(SharedLimit::new);
    let schedule = listed([2]).schedule(rig.maker()).limit_shared(&own);
    let mut window = schedule.limit_weighted(&common, |&item| item).buffer_completed(9);
    task.idle(&mut window);
    let held = at_once(&common, 1).expect("a tenant at its own limit keeps nothing from others");
    own.set_capacity(1);
    task.idle(&mut window);
    assert!(own.in_use() == 0 && at_once(&own, 1).is_none() && at_once(&common, 1).is_none());

    own.set_capacity(0);
    assert_eq!(task.wakes(), 1);
    task.idle(&mut window);
    assert!(at_once(&common, 1).is_some());
    own.set_capacity(1);
    drop(held);
    task.idle(&mut window);
    assert_eq!((own.in_use(), common.in_use()), (1, 2));
    rig.succeed([2]);
    assert_eq!((task.poll(&mut window), own.in_use(), common.in_use()), (Ready(Some(Ok(2))), 0, 0));
}

#[test]
fn opposite_orders_of_naming_do_not_deadlock() {
    let limits = [1, 1].map(SharedLimit::new);
    let batch = |first: usize| {
        let schedule = stream::iter(0..50).schedule(|_| smol::future::yield_now());
        schedule
            .limit_shared(&limits[first])
            .limit_shared(&limits[1 - first])
            .buffer_ordered(4)
            .count()
    };
    assert_eq!(Task::new().run(pin!(future::join(batch(0), batch(1)))), Ready((50, 50)));
}

#[test]
fn a_handover_lets_others_pass_and_keeps_the_windows_seniority() {
    let (rig, task, limit) = (Rig::default(), Task::new(), SharedLimit::new(3));
    let schedule = listed([1, 3]).schedule(rig.maker()).limit_weighted(&limit, |&item| item);
    let (held, mut window) = (at_once(&limit, 1), schedule.buffer_completed(9));
    task.idle(&mut window);
    assert!(at_once(&limit, 1).is_none());
    rig.succeed([1]);
    assert!(task.poll(&mut window).is_ready() && at_once(&limit, 2).is_some());

    let mut junior = pin!(limit.acquire(3));
    assert!(Task::new().run(junior.as_mut()).is_pending());
    drop(held);
    task.idle(&mut window);
    assert!(rig.made() == [1, 3] && Task::new().run(junior).is_pending());
}

#[test]
fn a_window_leaves_the_line_when_it_has_no_room_ends_or_is_left_by_alongside() {
    for way in 0..5 {
        let (rig, task, limit) = (Rig::default(), Task::new(), SharedLimit::new(3));
        let schedule = listed([1, 3]).schedule(rig.maker()).limit_weighted(&limit, |&w| w);
        let (drain, signal) = futures::channel::oneshot::channel::<()>();
        let mut window = schedule.buffer_completed(9).drain_on(signal);
        task.idle(&mut window);
        assert!(at_once(&limit, 1).is_none());
        match way {
            0 => (window.set_limit(1), task.idle(&mut window)).1,
            1 => (drop(drain), task.idle(&mut window)).1,
            2 => window.alongside(async {}).now_or_never().unwrap(),
            3 => drop(window.drive(future::ready)),
            _ => drop(window),
        }
        assert!(at_once(&limit, 2).is_some(), "{way}");
    }
}

#[test]
fn a_window_does_not_stand_in_line_for_an_item_that_waits_for_memory_or_its_place() {
    let (rig, task, limit) = (Rig::default(), Task::new(), SharedLimit::new(0));
    let schedule = listed([1, 2, 3]).schedule(rig.maker()).limit_memory(4, |&item| item);
    let mut window = schedule.limit_shared(&limit).buffer_completed(9);
    limit.set_capacity(2);
    task.idle(&mut window);
    limit.set_capacity(3);
    assert!(rig.made() == [1, 2] && at_once(&limit, 1).is_some());

    let limit = SharedLimit::new(1);
    let schedule = listed([7, 8]).schedule(rig.maker()).limit_shared(&limit);
    let mut window = schedule.buffer_ordered(2).backlog(0);
    task.idle(&mut window);
    rig.succeed([7]);
    limit.set_capacity(0);
    assert_eq!(task.run(pin!(window.alongside(future::pending::<()>()))), Pending);
    window.set_limit(1);
    assert_eq!(task.run(pin!(window.alongside(future::pending::<()>()))), Pending);
    limit.set_capacity(1);
    assert!(at_once(&limit, 1).is_some());
}

#[test]
fn weight_goes_back_only_after_the_cancelled_jobs_are_dropped() {
    struct Witness(SharedLimit);

    impl Drop for Witness {
        fn drop(&mut self) {
            assert!(self.0.in_use() >= 2);
        }
    }

    for is_dropped in [false, true] {
        let (task, limit) = (Task::new(), SharedLimit::new(9));
        let job = async |fails: bool| {
            let _witness = Witness(limit.clone());
            if fails { Err::<(), _>(()) } else { future::pending().await }
        };
        let items = stream::iter([false, false, !is_dropped]);
        let mut window = items.schedule(job).limit_shared(&limit).buffer_ordered_failfast(9);
        assert_eq!(task.poll(&mut window).is_pending(), is_dropped);
        let _kept = (!is_dropped).then_some(window);
        assert_eq!(limit.in_use(), 0);
    }
}

#[test]
fn an_error_from_the_source_passes_a_paused_limit() {
    let limit = SharedLimit::new(0);
    let items = stream::iter([Err(Fault::Job(0)), Ok(1)]).try_schedule(Rig::default().maker());
    let mut window = items.limit_shared(&limit).buffer_ordered(2);
    assert_eq!((Task::new().take(&mut window), limit.in_use()), (vec![Err(Fault::Job(0))], 0));
}

#[test]
fn naming_a_limit_twice_names_the_cure() {
    let limit = SharedLimit::new(1);
    let once = stream::iter([1]).schedule(future::ready).limit_shared(&limit);
    assert!(panic_message(|| once.limit_shared(&limit.clone())).contains("name it once"));
}
