//! tokio's cooperative budget wastes no polls, hides no trigger, and starves nobody.

use std::cell::Cell;
use std::pin::pin;

use futures::{FutureExt, StreamExt, future, stream};
use futures_inflight::{End, InflightExt, Interrupted};
use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio::task::coop::consume_budget;

use crate::support::{Boxing, Fault, Rig, Task, spend_budget};

#[tokio::test]
async fn polls_per_job_do_not_grow_with_the_window() {
    for len in [10_000, 20_000] {
        let (permits, polls) = (&Semaphore::new(0), &Cell::new(0));
        let jobs = stream::iter(0..len).map(|_| async move {
            let mut acquire = pin!(permits.acquire());
            let counted = future::poll_fn(|cx| {
                polls.set(polls.get() + 1);
                acquire.poll_unpin(cx)
            });
            counted.await.unwrap().forget();
        });
        let release = async {
            while polls.get() < len {
                tokio::task::yield_now().await;
            }
            permits.add_permits(len);
        };
        tokio::join!(jobs.buffer_completed(len).count(), release);
        assert_eq!(polls.get(), 2 * len);
    }
}

#[tokio::test]
async fn nothing_is_polled_on_a_spent_budget_until_a_yield_fails_to_refill_it() {
    let (rig, task) = (Rig::default(), Task::new());
    let mut window = rig.source(9).buffer_completed(2);
    spend_budget();
    assert!(task.poll(&mut window).is_pending());
    assert_eq!((rig.source_polls(), task.wakes()), (0, 1));
    assert!(task.poll(&mut window).is_pending());
    assert_eq!((rig.pulled(), task.wakes()), (2, 0));

    rig.wake(0);
    assert!(task.poll(&mut window).is_pending());
    assert_eq!((rig.polls(0), task.wakes()), (1, 1));
}

#[tokio::test]
async fn a_yield_for_another_reason_gives_no_leave_to_ignore_the_budget() {
    let (rig, task) = (Rig::default(), Task::new());
    let mut window = rig.source(5000).buffer_completed(5000);
    assert!(task.poll(&mut window).is_pending());
    let pulled = rig.pulled();
    assert!(pulled < 5000, "one turn cannot fill this window");

    spend_budget();
    assert!(task.poll(&mut window).is_pending());
    assert_eq!(rig.pulled(), pulled);
}

#[tokio::test]
async fn a_nested_block_on_does_not_livelock() {
    spend_budget();
    let jobs = stream::iter(0..2000).map(|_| smol::future::yield_now());
    let mut window = jobs.boxed_jobs().buffer_ordered(50);
    futures::executor::block_on(window.alongside(smol::future::yield_now()));
    assert_eq!(futures::executor::block_on(window.count()), 2000);
}

#[tokio::test]
async fn the_budget_is_heeded_again_in_the_turn_after_a_refill() {
    let (task, started) = (Task::new(), &Cell::new(0));
    let jobs = stream::repeat_with(|| async move {
        started.set(started.get() + 1);
        spend_budget();
        future::pending::<()>().await;
    });
    let mut window = jobs.buffer_completed(9);
    for turn in 1..=3 {
        assert!(task.poll(&mut window).is_pending());
        assert_eq!(started.get(), turn);
        tokio::task::yield_now().await;
    }
}

#[tokio::test]
async fn a_spent_budget_does_not_hide_a_failure() {
    for use_alongside in [false, true] {
        let (fail, failure) = oneshot::channel::<()>();
        let others = stream::repeat_with(|| future::ready(Ok(())).right_future());
        let jobs = stream::iter([failure.left_future()]).chain(others);
        let mut window = jobs.boxed_jobs().buffer_completed(4).fail_fast();
        assert_eq!(window.next().await, Some(Ok(())));

        drop(fail);
        spend_budget();
        if use_alongside {
            window.alongside(async {}).await;
        }
        assert!(window.by_ref().collect::<Vec<_>>().await.last().unwrap().is_err());
        assert_eq!(window.report().started, 4);
    }
}

#[tokio::test]
async fn a_signal_that_has_fired_starts_nothing_on_a_spent_budget() {
    for (rig, window) in Rig::both_orders(9, 2) {
        let (fire, signal) = oneshot::channel();
        fire.send(()).unwrap();
        spend_budget();
        let items = Task::new().rest(&mut window.cancel_on(signal));
        assert_eq!(items, [Err(Fault::Interrupted(Interrupted::Cancelled))]);
        assert_eq!(rig.source_polls(), 0);
    }
}

#[tokio::test]
async fn a_spent_budget_does_not_hide_the_end_of_the_source() {
    let (_, jobs) = mpsc::channel::<future::Ready<()>>(1);
    let jobs = tokio_stream::wrappers::ReceiverStream::new(jobs);
    let mut outcomes = jobs.boxed_jobs().buffer_completed(1).outcomes().cancel_on(async {});
    spend_budget();
    assert_eq!(Task::new().rest(&mut outcomes), []);
    assert_eq!(outcomes.report().end, Some(End::Exhausted));
}

#[tokio::test]
async fn jobs_that_take_the_whole_budget_do_not_starve_the_work_alongside() {
    let spent = &Cell::new(0);
    let greedy = async {
        while spent.replace(spent.get() + 1) < 100_000 {
            consume_budget().await;
        }
    };
    let mut window = stream::iter([greedy]).buffer_completed(1);
    window
        .alongside(async {
            for _ in 0..1000 {
                consume_budget().await;
            }
        })
        .await;
    assert!((500..5000).contains(&spent.get()), "{}", spent.get());
}

#[tokio::test]
async fn work_that_spends_the_refill_does_not_make_the_window_ignore_the_budget() {
    let jobs = stream::repeat_with(|| async {
        spend_budget();
        future::pending::<()>().await;
    });
    let mut window = jobs.boxed_jobs().buffer_completed(9);
    window.alongside(async { (consume_budget().await, spend_budget()) }).await;
    assert!(Task::new().poll(&mut window).is_pending());
    assert_eq!(window.report().started, 1);
}

#[tokio::test]
async fn a_turn_that_began_without_budget_does_not_cost_the_window_its_next_one() {
    let (rig, task) = (Rig::default(), Task::new());
    let mut window = rig.source(9).buffer_completed(2);
    let mut work = pin!(window.alongside(future::pending::<()>()));
    spend_budget();
    assert!(task.poll_future(work.as_mut()).is_pending());
    tokio::task::yield_now().await;
    assert!(task.poll_future(work).is_pending());
    assert_eq!(rig.pulled(), 2);
}

#[tokio::test]
async fn work_alongside_an_idle_window_spends_the_tasks_own_budget() {
    let mut window = Rig::default().source(1).buffer_completed(1);
    window.alongside(async { spend_budget() }).await;
    assert!(!tokio::task::coop::has_budget_remaining());
}
