//! Builds the windows of a case, reads them, and checks what came of it.

use std::pin::pin;
use std::sync::Arc;

use futures::{FutureExt, Stream, StreamExt, future, stream};
use futures_inflight::{End, InflightExt, Report, SharedLimit};
use tokio::task::yield_now;

use super::case::{Case, Host, Shape, key, weight};
use super::jobs::{Jobs, Output};
use crate::runtime;

/// What the consumer got, or the job that failed.
type Outputs = Result<Vec<usize>, usize>;

/// A plain source and a schedule have the same methods, but share no trait.
macro_rules! open {
    ($source:expr, $case:expr, $stage:expr) => {
        match $case.ordered {
            true => $source.buffer_ordered($case.limits[$stage]).fail_fast(),
            false => $source.buffer_completed($case.limits[$stage]).fail_fast(),
        }
    };
}

/// Reads `$window` to its end, through a second window if the case has one.
macro_rules! consume {
    ($window:expr, $jobs:expr, $limit:expr) => {{
        let mut window = $window;
        let outputs = match $jobs.case.shape {
            Shape::Plain | Shape::Scheduled => read($jobs, tapped($jobs, &mut window, true)).await,
            _ => window.try_drive(|driven| second_stage($jobs, $limit, driven)).await,
        };
        (outputs, window.report())
    }};
}

pub async fn run(case: Case) {
    let (limit, jobs) = (SharedLimit::new(case.capacity), Jobs::new(case));
    let case = &jobs.case;
    let rival = (case.host != Host::Nested).then(|| tokio::spawn(rival(limit.clone())));
    let (outputs, report) = {
        let mut work = pin!(first_stage(&jobs, &limit));
        // The victim may hold up every output, so its failure cannot wait for the consumer.
        future::poll_fn(|cx| {
            let poll = work.poll_unpin(cx);
            jobs.note_turn(false);
            if poll.is_pending() && jobs.offer_failure() {
                cx.waker().wake_by_ref();
            }
            poll
        })
        .await
    };
    if let Some(rival) = rival {
        rival.await.unwrap();
    }
    assert_eq!(limit.in_use(), 0, "all weight is given back: {case:?}");
    check(&jobs, outputs, report);
}

async fn first_stage(jobs: &Arc<Jobs>, limit: &SharedLimit) -> (Outputs, Report) {
    let (case, source) = (&jobs.case, stream::iter(0..jobs.case.len));
    if case.spends_every.is_some() {
        runtime::leave(0);
    }
    if matches!(case.shape, Shape::Plain | Shape::PlainChain) {
        return consume!(open!(source.map(jobs.maker(0, false)), case, 0), jobs, limit);
    }
    let schedule = source.schedule(jobs.maker(0, true));
    let schedule = schedule.limit_per_key(case.per_key, key).limit_weighted(limit, weight);
    consume!(open!(schedule, case, 0), jobs, limit)
}

async fn second_stage(
    jobs: &Arc<Jobs>,
    limit: &SharedLimit,
    driven: impl Stream<Item = Output> + Unpin,
) -> Outputs {
    let schedule = tapped(jobs, driven, false).try_schedule(jobs.maker(1, true));
    let schedule = schedule.limit_per_key(jobs.case.per_key, key).limit_weighted(limit, weight);
    read(jobs, open!(schedule, jobs.case, 1)).await
}

/// Marks off the turns of the first window. One that is driven goes on turning after a handover.
fn tapped(
    jobs: &Jobs,
    mut window: impl Stream<Item = Output> + Unpin,
    stands_still: bool,
) -> impl Stream<Item = Output> + Unpin {
    stream::poll_fn(move |cx| {
        jobs.note_turn(false);
        let poll = window.poll_next_unpin(cx);
        jobs.note_turn(stands_still && poll.is_ready());
        poll
    })
}

async fn read(jobs: &Jobs, window: impl Stream<Item = Output> + Unpin) -> Outputs {
    enum Branch {
        Window(Output),
        Ended,
        Sibling(usize),
    }
    let case = &jobs.case;
    let sibling = stream::iter(1..if case.host == Host::Select { usize::MAX } else { 1 });
    let window = window.map(Branch::Window).chain(stream::iter([Branch::Ended]));
    let mut both = stream::select(window, sibling.map(Branch::Sibling));
    let mut outputs = Vec::new();
    loop {
        match both.next().await.unwrap() {
            Branch::Window(output) => {
                outputs.push(output?);
                if case.spends_every.is_some_and(|every| outputs.len() % every == 0) {
                    runtime::leave(0);
                }
            }
            Branch::Ended => return Ok(outputs),
            // Jobs that wait for another task need the thread now and then.
            Branch::Sibling(count) if count % 24 == 0 => yield_now().await,
            Branch::Sibling(_) => {}
        }
        jobs.offer_failure();
    }
}

/// Another task that stands in the same line.
async fn rival(limit: SharedLimit) {
    for weight in [1, 3, 2, usize::MAX, 1, 3] {
        let _permit = limit.acquire(weight).await;
        yield_now().await;
    }
}

fn check(jobs: &Jobs, outputs: Outputs, report: Report) {
    let (case, counts) = (&jobs.case, jobs.counts());
    assert_eq!(counts.running, [0, 0], "no job outlives its window: {case:?}");
    assert_eq!(report.started, counts.started[0] as u64, "every start is counted: {case:?}");
    assert_eq!(report.started, report.finished + report.cancelled, "and has an outcome: {case:?}");
    if let Some((victim, _)) = case.victim {
        assert_eq!(outputs, Err(victim), "the failure reaches the consumer: {case:?}");
        assert_eq!(report.end, Some(End::Failed), "{case:?}");
        return;
    }
    let mut outputs = outputs.unwrap();
    if !case.ordered {
        outputs.sort_unstable();
    }
    assert_eq!(outputs, Vec::from_iter(0..case.len), "every job gives its output once: {case:?}");
    assert_eq!((report.end, report.waiting), (Some(End::Exhausted), 0), "{case:?}");
}
