//! The figures of `docs/migrating.md` and of the README's timeline.

use futures::{StreamExt, TryStreamExt, stream};
use futures_inflight::InflightExt;
use std::cell::Cell;
use tokio::time::{Duration, Instant, sleep};

#[tokio::test(start_paused = true)]
async fn only_a_backlog_does_more_past_an_error_than_buffered() {
    let past_the_error = &Cell::new(0);
    // File 25 cannot be deleted, and the store takes `millis` to say so.
    let deletes = |millis| {
        stream::iter(0..1000).map(move |file| async move {
            past_the_error.set(past_the_error.get() + u32::from(file > 25));
            sleep(Duration::from_millis(if file == 25 { millis } else { 1 })).await;
            if file == 25 { Err("denied") } else { Ok(()) }
        })
    };
    let deleted = |result: Result<(), _>| result.map_err(|_| past_the_error.take()).unwrap_err();

    for millis in [0, 1, 2, 1000] {
        let before = deleted(deletes(millis).buffered(10).try_collect().await);
        let moved = deletes(millis).buffer_ordered(10).backlog(0).stop_when(Result::is_err);
        let after = deleted(moved.try_collect().await);
        assert!(after <= before && before <= 9);
    }
    assert_eq!(deleted(deletes(1000).buffer_ordered(10).try_collect().await), 169);
}

#[tokio::test(start_paused = true)]
async fn the_error_in_the_timeline_arrives_as_it_happens() {
    let job = |(number, millis)| async move {
        sleep(Duration::from_millis(millis)).await;
        if number == 4 { Err(number) } else { Ok(()) }
    };
    let jobs = || stream::iter([100, 20, 30, 60, 20, 40, 40]).enumerate().map(job);

    let start = Instant::now();
    assert_eq!(jobs().buffered(3).try_collect::<()>().await, Err(4));
    assert_eq!(start.elapsed().as_millis(), 160);

    let start = Instant::now();
    assert_eq!(jobs().buffer_ordered_failfast(3).try_collect::<()>().await, Err(4));
    assert_eq!(start.elapsed().as_millis(), 50);
}
