use futures::{Stream, StreamExt, stream};
use futures_inflight::InflightExt;
use std::{cell::RefCell, collections::HashSet, io};
use tokio::time::{Duration, Instant, sleep};

use crate::SECOND;

const DELETED: u32 = 5000;
const BROKEN: u32 = 5001;

thread_local!(static RUNS: RefCell<Vec<(u32, Instant)>> = RefCell::default());

async fn reconcile(object: u32) -> io::Result<bool> {
    RUNS.with_borrow_mut(|runs| runs.push((object, Instant::now())));
    sleep(SECOND).await;
    if object == BROKEN { Err(io::Error::other("broken")) } else { Ok(object != DELETED) }
}

#[rustfmt::skip]
async fn control(events: impl Stream<Item = u32>, shutdown: impl Future + Send + 'static) {
    let mut runs = events.map(|object| (object, false))
        .schedule(|(object, is_timer)| async move { (object, is_timer, reconcile(object).await) })
        .limit_per_key(1, |run| run.0)
        .coalesce(|waiting, newer| { waiting.1 |= newer.1; None })
        .lookahead(100_000) // Timers count too: allow three items for each object.
        .buffer_completed(16)
        .retry_when(|run, _| run.2.is_err().then_some(Duration::from_secs(5)))
        .drain_on(shutdown);
    let mut timers = HashSet::new();
    while let Some((object, was_timer, exists)) = runs.next().await {
        if was_timer {
            timers.remove(&object);
        }
        if matches!(exists, Ok(true)) && timers.insert(object) {
            runs.push_at((object, true), Instant::now() + Duration::from_secs(3600));
        }
    }
}

/// The runs, as object and second, when each list of objects comes a second after the last.
async fn runs(events: Vec<Vec<u32>>, shutdown: u32) -> Vec<(u32, u64)> {
    let start = Instant::now();
    let events = stream::iter(events).then(|objects| async {
        sleep(SECOND).await;
        stream::iter(objects)
    });
    control(events.flatten(), sleep(shutdown * SECOND + SECOND / 2)).await;
    RUNS.take().into_iter().map(|(object, at)| (object, (at - start).as_secs())).collect()
}

#[tokio::test(start_paused = true)]
async fn an_event_a_second_leaves_each_object_one_run_and_one_timer() {
    let runs = runs(vec![(0..100).collect(); 600], 7000).await;
    let after = |second| runs.iter().filter(|run| run.1 > second).count();
    // Whatever waited when the events ended has run since.
    assert!(after(600) <= 200, "{}", after(600));
    assert_eq!(after(3600), 100);
}

#[tokio::test(start_paused = true)]
async fn a_flood_for_one_object_or_a_thousand_timers_hide_no_event() {
    let mut events = vec![Vec::new(); 100];
    events[0] = (0..1100).collect();
    events[99] = [vec![0; 2000], vec![DELETED]].concat();
    let runs = runs(events, 200).await;
    assert_eq!(runs[1100..], [(0, 100), (DELETED, 100)]);
}

#[tokio::test(start_paused = true)]
async fn a_failure_is_retried_until_the_shutdown_and_a_deleted_object_has_no_timer() {
    let events = vec![vec![BROKEN, 1], vec![BROKEN]];
    assert_eq!(runs(events, 14).await, [(BROKEN, 1), (1, 1), (BROKEN, 7), (BROKEN, 13)]);
    let events = vec![vec![DELETED, 1]];
    assert_eq!(runs(events, 8000).await, [(DELETED, 1), (1, 1), (1, 3602), (1, 7203)]);
}
