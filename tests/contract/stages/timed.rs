//! Pipelines on tokio's paused clock, and beside its timers.

use futures::{FutureExt, Stream, StreamExt, future, stream};
use futures_inflight::{End, InflightExt, Interrupted, Outcome};
use tokio::time::timeout;

use crate::support::{Fault, Timeline, ms};
use crate::tokio_yields::{assert_timer_is_prompt, busy};

#[tokio::test(start_paused = true)]
async fn three_stages_of_one_slot_take_the_time_of_the_slowest_and_one_passage() {
    let [a, b, c] = [10, 30, 20].map(Timeline::new);
    let second = a.schedule(0..10).buffer_completed(1).stage(b.maker()).buffer_completed(1);
    let (outputs, end) = c.run(second.stage(c.maker()).buffer_completed(1)).await;
    assert_eq!((outputs.len(), end), (10, 10 + 10 * 30 + 20));
}

#[tokio::test(start_paused = true)]
async fn a_deadline_in_the_first_stage_ends_a_full_last_one_on_time() {
    let [a, b, c] = [10, 10, 60_000].map(Timeline::new);
    let first = a.schedule(0..).buffer_completed(1).deadline(a.at(500));
    let mut last = first.stage(b.maker()).buffer_completed(1).stage(c.maker()).buffer_completed(1);
    assert_eq!(c.run(&mut last).await, (vec![Err(Interrupted::Deadline.into())], 500));
    assert_eq!((last.report().cancelled, last.report().end), (1, Some(End::Failed)));
}

#[tokio::test(start_paused = true)]
async fn nothing_starts_in_any_stage_after_a_deadline_that_passed_while_the_consumer_was_away() {
    for is_on_first in [true, false] {
        let [a, b] = [10, 10].map(Timeline::new);
        let [on_first, on_last] = if is_on_first { [25, 9999] } else { [9999, 25] };
        let first = a.schedule(0..).buffer_completed(2).deadline(a.at(on_first));
        let mut last = first.stage(b.maker()).buffer_completed(1).deadline(a.at(on_last));
        assert_eq!(last.next().await, Some(Ok(0)));
        let starts = (a.starts(), b.starts());
        // The clock moves, and tokio has no chance to fire the timer.
        tokio::time::advance(ms(10)).now_or_never();
        assert_eq!(b.run(last).await.0, [Err(Interrupted::Deadline.into())]);
        assert_eq!((a.starts(), b.starts()), starts);
    }
}

#[tokio::test(start_paused = true)]
async fn an_adapter_with_a_timer_flushes_on_time() {
    let [a, b] = [Timeline::new(10).lasts(2, 500), Timeline::new(0)];
    let sums = |rows| {
        tokio_stream::StreamExt::chunks_timeout(rows, 9, ms(100)).map(|rows| rows.iter().sum())
    };
    let last = a.schedule(1..4).buffer_completed(9).stage_with(sums, b.maker());
    assert_eq!(b.run(last.buffer_completed(1)).await.1, 500);
    assert_eq!(b.starts(), [(1 + 3, 110), (2, 500)]);
}

fn ok<F: Future>(job: F) -> impl Future<Output = Result<F::Output, ()>> {
    job.map(Ok)
}

fn nothing(items: impl Stream) -> impl Stream<Item = ()> {
    items.filter_map(|_| future::ready(None))
}

#[tokio::test(start_paused = true)]
async fn a_timer_fires_promptly_beside_a_busy_first_stage() {
    assert_timer_is_prompt(1000, |habit, started| {
        let first = busy(habit, started).map(ok).buffer_completed(8);
        let second = first.stage_with(nothing, future::ok).buffer_completed(8);
        timeout(ms(10), second.stage(future::ok).buffer_completed(8).count())
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_timer_fires_promptly_beside_a_busy_stage_behind_a_full_one() {
    assert_timer_is_prompt(2048, |habit, started| {
        let first = busy(habit, started).map(ok).buffer_completed(8).backlog(usize::MAX);
        let last = first.stage(|()| future::pending::<Result<(), ()>>()).buffer_completed(1);
        timeout(ms(10), last.count())
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_timer_fires_promptly_beside_a_busy_middle_or_last_stage() {
    for is_last in [false, true] {
        assert_timer_is_prompt(1000, |habit, started| {
            let first = stream::iter([future::ok(())]).chain(stream::pending()).buffer_completed(1);
            let endless = move |()| busy(habit, started.clone());
            let busy = first.stage_with(|items| items.flat_map(endless), ok).buffer_completed(8);
            let outputs = if is_last {
                busy.boxed()
            } else {
                busy.stage_with(nothing, future::ok).buffer_completed(8).boxed()
            };
            timeout(ms(10), outputs.count())
        })
        .await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_timer_drains_a_pipeline_promptly_whose_stages_are_all_busy() {
    assert_timer_is_prompt(1000, |habit, started| {
        let first = busy(habit, started).map(ok).buffer_completed(8);
        let second = first.drain_on(tokio::time::sleep(ms(10))).stage(future::ok);
        second.buffer_completed(8).stage(future::ok).buffer_completed(8).count()
    })
    .await;
}

#[tokio::test]
async fn a_pipeline_finishes_in_a_nested_block_on_with_no_budget() {
    let batch = async {
        crate::support::spend_budget();
        let [a, b] = [0, 0].map(Timeline::new);
        let last = a.schedule(0..3000).buffer_completed(8).stage(b.maker()).buffer_completed(8);
        futures::executor::block_on(last.count())
    };
    assert_eq!(tokio::spawn(batch).await.unwrap(), 3000);
}

#[tokio::test]
async fn a_spent_budget_does_not_hide_an_earlier_stages_failure_from_a_later_start() {
    let (fail, failure) = tokio::sync::oneshot::channel::<()>();
    let first = stream::iter([failure]).buffer_completed(1).fail_fast();
    let mut last = first.stage(future::ok).buffer_completed(1);
    assert!(futures::poll!(last.next()).is_pending());
    last.push(());
    drop(fail);
    crate::support::spend_budget();
    assert!(last.next().await.unwrap().is_err());
    assert_eq!(last.into_waiting().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn an_item_that_came_due_unseen_gets_its_position_before_an_earlier_stages_error() {
    let [a, b] = [Timeline::new(50).fails(0, 1), Timeline::new(10)];
    let first = a.schedule([0]).buffer_completed(1).fail_fast();
    let mut last = first.stage(b.maker()).buffer_completed(1).outcomes();
    last.push_at(7, b.at(20));
    b.run_until(10, &mut last).await;
    b.until(60).await;
    let error = Outcome::Finished { id: 1, output: Err(Fault::Job(0)) };
    assert_eq!((b.run(&mut last).await.0, last.into_waiting()), (vec![error], vec![7]));
}
