//! Stages under shared limits: taking turns, stepping aside, and nesting.

use std::cell::Cell;
use std::task::Poll::Ready;

use futures::executor::block_on;
use futures::{FutureExt, StreamExt, future, stream};
use futures_inflight::{InflightExt, SharedLimit};

use super::rigs;
use crate::support::{Task, assert_panics, at_once, listed};

#[test]
fn three_stages_share_a_limit_of_one() {
    let (limit, peak) = (SharedLimit::new(1), Cell::new(0));
    let job = |item: usize| {
        peak.set(peak.get().max(limit.in_use()));
        smol::future::yield_now().map(move |()| Ok::<_, ()>(item))
    };
    let first = stream::iter(0..50).schedule(job).limit_shared(&limit).buffer_ordered(3);
    let second = first.stage(job).limit_shared(&limit).buffer_ordered(3);
    let mut last = second.stage(job).limit_shared(&limit).buffer_ordered(3);
    assert_eq!(Task::new().take(&mut last), Vec::from_iter((0..50).map(Ok)));
    assert_eq!((peak.get(), limit.in_use(), limit.waiters()), (1, 0, 0));
}

#[test]
fn the_first_stage_steps_aside_when_the_last_does_and_keeps_its_seniority() {
    for way in 0..4 {
        let ([a, b, c], task, limit) = (rigs(), Task::new(), SharedLimit::new(3));
        let held = at_once(&limit, 1);
        let first = listed([1, 3]).schedule(a.maker()).limit_weighted(&limit, |&item| item);
        let second = first.buffer_completed(9).stage(b.maker()).buffer_completed(1);
        let mut last = second.stage(c.maker()).buffer_completed(1);
        [&a, &b].iter().for_each(|rig| rig.succeed([1]));
        task.idle(&mut last);
        assert!(at_once(&limit, 1).is_none(), "giving an output to a stage is no handover");
        match way {
            0 => (c.succeed([1]), assert_eq!(task.poll(&mut last), Ready(Some(Ok(1))))).1,
            1 => last.alongside(async {}).now_or_never().unwrap(),
            2 => last.drive(|_| async {}).now_or_never().unwrap(),
            _ => task.stall(last.drive(|_| future::pending::<()>())),
        }
        assert!(limit.waiters() == 0 && at_once(&limit, 2).is_some(), "{way}");

        let mut junior = crate::support::Waiter::in_line(&limit, 3);
        task.idle(&mut last);
        drop(held);
        assert!(task.wakes() == 1 && junior.poll().is_none(), "{way}");
        task.idle(&mut last);
        assert_eq!(a.made(), [1, 3], "{way}");
    }
}

#[test]
fn a_job_may_wait_for_another_stages_limit_but_not_for_its_own() {
    for (under, waits) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
        let limits = [1, 1].map(SharedLimit::new);
        let job = |stage: usize| {
            let limit = &limits[under];
            move |item: usize| async move {
                if stage == waits {
                    drop(limit.acquire(1).await);
                }
                Ok::<_, ()>(item)
            }
        };
        let first = stream::iter(0..3).schedule(job(0)).limit_shared(&limits[0]).buffer_ordered(2);
        let mut last = first.stage(job(1)).limit_shared(&limits[1]).buffer_ordered(2);
        if under == waits {
            assert_panics(&["inner work only"], || Task::new().take(&mut last));
        } else {
            assert_eq!(Task::new().take(&mut last), [0, 1, 2].map(Ok));
        }
        drop(last);
        assert_eq!(limits.map(|limit| (limit.in_use(), limit.waiters())), [(0, 0); 2]);
    }
}

#[test]
fn a_pipeline_may_not_be_the_plain_source_or_a_job_of_a_window_under_one_of_its_limits() {
    let limit = SharedLimit::new(99);
    let pipeline = || {
        let first = stream::iter(0..3).schedule(future::ok::<u8, ()>).limit_shared(&limit);
        first.buffer_ordered(2).stage(future::ok).buffer_ordered(2).map(drop).boxed()
    };
    for is_source in [true, false] {
        let (source, in_job) = if is_source {
            (pipeline(), stream::empty().boxed())
        } else {
            (stream::iter([()]).boxed(), pipeline())
        };
        let mut in_job = Some(in_job);
        let outer = source.schedule(|()| stream::iter(in_job.take()).flatten().count());
        let outer = outer.limit_shared(&limit).buffer_ordered(2);
        assert_panics(&["inner work only"], || block_on(outer.count()));
        assert_eq!((limit.in_use(), limit.waiters()), (0, 0));
    }
}

#[test]
fn an_adapter_may_not_wait_for_the_limit_of_the_stage_that_it_feeds() {
    let ([a, b], limit) = (rigs(), SharedLimit::new(99));
    a.succeed([0]);
    let waits = |item| limit.acquire(1).map(move |_| item);
    let stage = a.source(1).buffer_ordered(1).stage_with(|items| items.then(waits), b.maker());
    let mut last = stage.limit_shared(&limit).buffer_ordered(1);
    assert_panics(&["inner work only"], || Task::new().take(&mut last));
}

#[test]
fn weight_that_a_later_stage_gives_back_starts_an_earlier_job_before_the_handover() {
    let ([a, b], task, limit) = (rigs(), Task::new(), SharedLimit::new(1));
    let first = listed([1, 2]).schedule(a.maker()).limit_weighted(&limit, |item| item - 1);
    let schedule = first.buffer_completed(9).stage(b.maker()).limit_shared(&limit);
    let mut last = schedule.buffer_completed(9);
    last.push(0);
    let held = at_once(&limit, 1);
    task.idle(&mut last);
    drop(held);
    task.idle(&mut last);
    assert_eq!((a.made(), b.made()), (vec![1], vec![0]));
    b.succeed([0]);
    assert_eq!((task.poll(&mut last), a.made()), (Ready(Some(Ok(0))), vec![1, 2]));
}
