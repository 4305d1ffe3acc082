//! A wait that could deadlock panics the first time, and no other does.

use std::pin::pin;
use std::task::Poll::Ready;

use futures::executor::block_on;
use futures::{Stream, StreamExt, future, stream};
use futures_inflight::{InflightExt, SharedLimit};

use crate::support::{Task, panic_message};

fn under<St: Stream>(limit: &SharedLimit, items: St) -> impl Stream<Item = St::Item> + use<St> {
    items.schedule(future::ready).limit_shared(limit).buffer_completed(2)
}

fn job_under<F: Future>(limit: &SharedLimit, job: F) -> F::Output {
    let items = stream::iter([job]).schedule(|job| job);
    let mut window = items.limit_shared(&SharedLimit::new(1)).limit_shared(limit).buffer_ordered(1);
    block_on(window.next()).unwrap()
}

#[track_caller]
fn assert_refused<T>(limit: &SharedLimit, action: impl FnOnce() -> T) {
    let message = panic_message(action);
    assert!(["inner work only", "`push`", "`drive`"].iter().all(|cure| message.contains(cure)));
    assert_eq!(block_on(under(limit, stream::iter(0..3)).count()), 3, "nothing is left behind");
    assert_eq!(limit.in_use(), 0);
}

#[test]
fn a_job_may_not_wait_for_its_own_limit_although_capacity_is_free() {
    let (limit, other) = (SharedLimit::new(99), SharedLimit::new(99));
    assert_refused(&limit, || job_under(&limit, under(&limit, stream::iter(0..3)).count()));
    assert_refused(&limit, || job_under(&limit, limit.acquire(0)));
    let two_deep = stream::iter([1]).schedule(|w| limit.acquire(w)).limit_shared(&other);
    assert_refused(&limit, || job_under(&limit, two_deep.buffer_ordered(1).count()));
}

#[test]
fn a_source_may_not_either() {
    let limit = SharedLimit::new(99);
    assert_refused(&limit, || block_on(under(&limit, under(&limit, stream::iter(0..3))).count()));
    assert_refused(&limit, || block_on(under(&limit, stream::once(limit.acquire(1))).count()));
}

#[test]
fn another_limit_a_loop_body_and_the_work_alongside_are_free_to_wait() {
    let (limit, other) = (SharedLimit::new(1), SharedLimit::new(1));
    assert_eq!(job_under(&limit, under(&other, stream::iter(0..3)).count()), 3);
    let items = stream::iter(0..3).schedule(|_| smol::future::yield_now());
    let mut window = items.limit_shared(&limit).buffer_completed(2);
    let all = async {
        while window.next().await.is_some() {
            drop(window.alongside(limit.acquire(1)).await);
        }
    };
    assert_eq!(Task::new().run(pin!(all)), Ready(()));
}

#[test]
fn a_job_may_wait_for_the_limit_of_a_window_whose_turn_is_over() {
    let (limit, other) = (SharedLimit::new(1), SharedLimit::new(1));
    drop(job_under(&limit, other.acquire(1)));
    let _permit = job_under(&other, limit.acquire(1));
    assert_eq!(limit.in_use(), 1);
}

#[test]
fn a_driven_window_is_exempt_as_a_source_but_not_inside_a_job() {
    let limit = SharedLimit::new(1);
    let first =
        || stream::iter(0..3).schedule(future::ready).limit_shared(&limit).buffer_ordered(2);
    assert_eq!(block_on(first().drive(|items| under(&limit, items).count())), 3);
    assert_refused(&limit, || {
        block_on(first().drive(|items| {
            let job = stream::iter([items]).schedule(StreamExt::count);
            job.limit_shared(&limit).buffer_completed(1).count()
        }))
    });
}
