//! One instant for the whole batch.

use futures::{FutureExt, StreamExt, future, stream};
use futures_inflight::{End, InflightExt, Interrupted, Outcome};
use tokio::time::{Instant, sleep, sleep_until};

use crate::support::{Fault, Output, Rig, Task, after, ms, paused_runtime};

const LATE: Output = Err(Fault::Interrupted(Interrupted::Deadline));

/// Moves the paused clock without letting any timer fire, as blocking the thread does.
fn block_for(millis: u64) {
    tokio::time::advance(ms(millis)).now_or_never();
}

#[tokio::test(start_paused = true)]
async fn the_earliest_deadline_ends_the_batch_on_time() {
    for (rig, window) in Rig::both_orders(9, 2) {
        let start = Instant::now();
        let mut window =
            window.deadline(start + ms(70)).deadline(start + ms(40)).deadline(start + ms(90));
        assert_eq!(window.next().await, Some(LATE));
        assert_eq!((start.elapsed(), rig.alive()), (ms(40), vec![]));
        assert_eq!(window.report().end, Some(End::Interrupted(Interrupted::Deadline)));
    }
}

#[tokio::test(start_paused = true)]
async fn a_consumer_that_blocks_past_it_starts_nothing_more() {
    for (rig, window) in Rig::both_orders(9, 2) {
        let start = Instant::now();
        let mut window = window.deadline(start + ms(40)).deadline(start + ms(99));
        rig.succeed(0..9);
        assert_eq!(window.next().await, Some(Ok(0)));
        block_for(40);
        assert_eq!(Task::new().rest(&mut window), [Ok(1), LATE]);
        assert_eq!(rig.pulled(), 2);
    }
}

#[tokio::test(start_paused = true)]
async fn the_clock_is_read_between_the_starts_of_one_turn() {
    let jobs = stream::repeat_with(|| async { (block_for(15), Ok(0)).1 });
    let window = jobs.buffer_completed(99).deadline(Instant::now() + ms(40));
    assert_eq!(window.collect::<Vec<_>>().await, [Ok(0), Ok(0), Ok(0), LATE]);
}

#[tokio::test(start_paused = true)]
async fn a_batch_that_finished_in_time_gives_a_slow_consumer_no_deadline() {
    let jobs = || stream::iter(0..3).map(|i| after(10, Ok::<_, Fault>(i)));
    for window in [jobs().buffer_completed(3), jobs().buffer_ordered(3)] {
        let window = window.deadline(Instant::now() + ms(40));
        let outputs: Vec<_> = window.then(|output| after(100, output)).collect().await;
        assert!(outputs.len() == 3 && outputs.iter().all(Result::is_ok), "{outputs:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn at_one_instant_cancel_beats_deadline_beats_failure() {
    let cancelled = Err(Fault::Interrupted(Interrupted::Cancelled));
    for (cancel_after, last) in [(10, cancelled), (11, LATE)] {
        let start = Instant::now();
        let window = stream::iter([after(10, Err(Fault::Job(0)))]).buffer_ordered_failfast(1);
        let window =
            window.cancel_on(sleep_until(start + ms(cancel_after))).deadline(start + ms(10));
        assert_eq!(window.collect::<Vec<_>>().await, [last]);
    }
}

#[tokio::test(start_paused = true)]
async fn abandoning_next_does_not_move_it() {
    let start = Instant::now();
    let mut window = Rig::default().source(1).buffer_completed(1).deadline(start + ms(40));
    while tokio::time::timeout(ms(7), window.next()).await.is_err() {
        assert!(start.elapsed() < ms(40));
    }
    assert_eq!(start.elapsed(), ms(40));
}

#[tokio::test(start_paused = true)]
async fn of_five_jobs_each_started_one_is_reported_once_and_the_last_stays_in_the_source() {
    let mut source = stream::iter([(5, true), (10, false), (999, true), (999, true), (1, true)])
        .map(|(millis, ok)| after(millis, ok));
    let window = source.by_ref().buffer_completed(2).outcomes().deadline(Instant::now() + ms(50));
    let expected = [
        Outcome::Finished { id: 0, output: true },
        Outcome::Finished { id: 1, output: false },
        Outcome::Cancelled { id: 2 },
        Outcome::Cancelled { id: 3 },
        Outcome::Interrupted(Interrupted::Deadline),
    ];
    assert_eq!(window.collect::<Vec<_>>().await, expected);
    assert_eq!(source.count().await, 1);
}

#[tokio::test(start_paused = true)]
async fn it_drops_the_jobs_but_not_the_work_alongside() {
    let (rig, start) = (Rig::default(), Instant::now());
    let mut window = rig.source(9).buffer_completed(2).deadline(start + ms(10));
    let work = async { (sleep(ms(11)).await, rig.dropped()).1 };
    assert_eq!(window.alongside(work).await, [1, 0]);
    assert_eq!(window.next().await, Some(LATE));
}

#[test]
fn it_is_built_without_a_runtime_and_ends_endless_ready_jobs_in_real_time() {
    let jobs = stream::repeat(future::ready(Ok(0)));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let sibling = runtime.spawn(async {});
    let window = jobs.buffer_completed(4).deadline(std::time::Instant::now() + ms(200));
    let last = runtime.block_on(window.fold(None, |_, output| async move { Some(output) }));
    assert_eq!((last, sibling.is_finished()), (Some(LATE), true));
}

#[test]
fn it_moves_with_the_window_to_another_runtime() {
    for first_is_gone in [false, true] {
        let (first, rig) = (paused_runtime(), Rig::default());
        let at = first.block_on(async { Instant::now() + ms(60_000) });
        let mut window = rig.source(1).buffer_completed(1).deadline(at);
        first.block_on(async { Task::new().idle(&mut window) });
        let _idle = (!first_is_gone).then_some(first);
        paused_runtime().block_on(async {
            let last = tokio::time::timeout(ms(3_600_000), window.next()).await;
            assert_eq!(last, Ok(Some(LATE)));
            assert!((at..at + ms(2)).contains(&Instant::now()));
        });
    }
}
