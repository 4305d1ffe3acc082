//! A test for each numbered fact in `coop/mod.rs`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::Wake;
use std::time::Duration;

use futures::FutureExt;

use super::*;

fn spend(units: u8) {
    (0..units).for_each(|_| take_unit().unwrap().made_progress());
}

#[test]
fn a_task_of_a_local_set_runs_at_once_on_the_budget_of_any_task() {
    let with_no_runtime = in_new_task(|_| count_units()).unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let spawned = runtime.block_on(runtime.spawn(async { level() })).unwrap();
    assert_eq!(spawned, Some(with_no_runtime));
}

#[tokio::test]
async fn a_unit_that_is_given_back_sets_the_budget_to_what_it_was() {
    let (before, unit) = (level(), take_unit());
    tokio::task::yield_now().await;
    spend(50);
    drop(unit);
    assert_eq!(level(), before);
}

#[tokio::test]
async fn a_fresh_budget_is_finite_and_leaves_that_of_the_task_as_it_was() {
    spend(100);
    let before = level();
    for _ in 0..3 {
        assert!(with_fresh_budget(count_units).is_some_and(|units| units > 100));
        with_fresh_budget(|| spend(100));
        assert_eq!(level(), before);
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn the_wakers_of_all_tasks_have_one_vtable() {
    let is_known = |waker: &Waker| is_task_vtable(std::ptr::from_ref(waker.vtable()).addr());
    assert!(tokio::spawn(poll_fn(move |cx| Poll::Ready(is_known(cx.waker())))).await.unwrap());
    assert!(!is_known(Waker::noop()));
}

#[tokio::test(start_paused = true)]
async fn a_deferred_wake_comes_after_the_timers() {
    struct Flag(AtomicBool);

    impl Wake for Flag {
        fn wake(self: Arc<Self>) {
            self.0.store(true, SeqCst);
        }
    }

    let task = async {
        let fired = Arc::new(Flag(AtomicBool::new(false)));
        let mut timer = pin!(tokio::time::sleep(Duration::from_millis(1)));
        _ = timer.as_mut().poll(&mut Context::from_waker(&fired.clone().into()));
        tokio::time::advance(Duration::from_millis(5)).now_or_never();
        let mut polls = 0..1;
        poll_fn(|cx| {
            polls.next().map_or(Poll::Ready(()), |_| (defer(cx.waker()), Poll::Pending).1)
        })
        .await;
        fired.0.load(SeqCst)
    };
    assert!(tokio::spawn(task).await.unwrap());
}
