//! Those who wait for a rate share each lump of it, however they are polled.

use std::iter::repeat;

use futures::future::{BoxFuture, ok};
use futures::{FutureExt, StreamExt, stream};
use futures_inflight::{InflightExt, Monitor, SharedLimit};

use super::spent_rate;
use crate::support::{Timeline, Waiter, at_once};

#[derive(Clone, Copy, Debug)]
enum Taker {
    Acquires,
    AcquiresInJobs,
    ShortWindows,
    Window,
    Monitored,
    Keyed,
    Driven,
    FirstStage,
    LastStage,
}

/// Takes from `rate` for ever, and logs each start on `t`.
fn take_for_ever(taker: Taker, rate: &SharedLimit, t: &Timeline) -> BoxFuture<'static, usize> {
    let (rate, t, mut start) = (rate.clone(), t.clone(), t.maker());
    let limited = |t: &Timeline| t.schedule(repeat(0)).limit_shared(&rate);
    match taker {
        Taker::Acquires => stream::repeat(())
            .then(move |()| rate.acquire(1))
            .then(move |_| start(0))
            .count()
            .boxed(),
        Taker::AcquiresInJobs => {
            let acquires = stream::repeat_with(move || rate.acquire(1)).buffer_completed(1);
            acquires.then(move |_| start(0)).count().boxed()
        }
        Taker::ShortWindows => {
            let window = move |()| t.schedule([0]).limit_shared(&rate).buffer_completed(1);
            stream::repeat(()).flat_map(window).count().boxed()
        }
        Taker::Window => limited(&t).buffer_completed(8).count().boxed(),
        Taker::Monitored => {
            limited(&t).buffer_completed(8).monitor(&Monitor::new()).count().boxed()
        }
        Taker::Keyed => limited(&t).limit_per_key(4, |_| ()).buffer_completed(8).count().boxed(),
        Taker::Driven => {
            let mut window = limited(&t).buffer_completed(8);
            async move { window.drive(StreamExt::count).await }.boxed()
        }
        Taker::FirstStage => {
            limited(&t).buffer_completed(8).stage(ok).buffer_completed(8).count().boxed()
        }
        Taker::LastStage => {
            let first = stream::repeat(ok(0)).buffer_completed(8);
            first.stage(start).limit_shared(&rate).buffer_completed(8).count().boxed()
        }
    }
}

#[tokio::test(start_paused = true)]
async fn each_of_two_takers_gets_two_fifths_of_a_rate_whether_it_is_spawned_or_not() {
    use Taker::*;
    let all = [
        Acquires,
        AcquiresInJobs,
        ShortWindows,
        Window,
        Monitored,
        Keyed,
        Driven,
        FirstStage,
        LastStage,
    ];
    for (spawned, other) in all.into_iter().flat_map(|one| all.map(|other| (one, other))) {
        for spawns_both in [false, true] {
            let (rate, logs) = (spent_rate(100), [Timeline::new(0), Timeline::new(0)]);
            let for_a_while = |taker, t| {
                let taking = take_for_ever(taker, &rate, t);
                tokio::time::timeout_at(t.at(350), taking).map(|ended| assert!(ended.is_err()))
            };
            let task = tokio::spawn(for_a_while(spawned, &logs[0]));
            let second = for_a_while(other, &logs[1]);
            if spawns_both {
                tokio::spawn(second).await.unwrap()
            } else {
                second.await
            }
            task.await.unwrap();
            let starts = logs.map(|t| t.starts().len());
            assert!(
                starts[0] + starts[1] == 300 && starts[0].min(starts[1]) >= 120,
                "{spawned:?} and {other:?} get {starts:?}, both spawned: {spawns_both}"
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_caller_that_only_asks_gets_what_is_free_beside_a_waiter() {
    let (t, rate) = (Timeline::new(0), spent_rate(4));
    let _unpolled = Waiter::in_line(&rate, 1);
    t.until(100).await;
    assert_eq!([(); 4].map(|()| at_once(&rate, 1).is_some()), [true, true, true, false]);
}
