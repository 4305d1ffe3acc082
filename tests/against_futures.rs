//! Where this crate promises what `futures` does, it does the same, and at the same instants.
//!
//! `PROPTEST_CASES` sets the number of schedules.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::time::Duration;

use futures::future::LocalBoxFuture;
use futures::stream::{self, LocalBoxStream};
use futures::{FutureExt, Stream, StreamExt, TryStreamExt};
use futures_inflight::InflightExt;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use tokio::time::{Instant, sleep, timeout};

#[test]
fn buffer_ordered_without_backlog_does_what_buffered_does() {
    // Short times, so that many jobs finish at once, or without waiting at all.
    for_each_schedule(6, |schedule| {
        let n = schedule.limit;
        let theirs = trace(&schedule, |source| source.buffered(n).boxed_local());
        let ours = trace(&schedule, |source| source.buffer_ordered(n).backlog(0).boxed_local());
        prop_assert_eq!(ours, theirs, "the same starts and outputs come at the same instants");
        Ok(())
    });
}

#[test]
fn buffer_completed_does_what_buffer_unordered_does() {
    // Long times, so that few schedules have to be set aside for a tie.
    for_each_schedule(2_000, |schedule| {
        let n = schedule.limit;
        let theirs = trace(&schedule, |source| source.buffer_unordered(n).boxed_local());
        let instants: BTreeSet<_> = theirs.outputs.iter().map(|(_, at)| at).collect();
        prop_assume!(instants.len() == theirs.outputs.len(), "two jobs finish at one instant");
        let ours = trace(&schedule, |source| source.buffer_completed(n).boxed_local());
        prop_assert_eq!(ours, theirs, "the same starts and outputs come at the same instants");
        Ok(())
    });
}

#[test]
fn while_the_source_does_not_fail_try_buffer_ordered_does_what_try_buffered_does() {
    for_each_schedule(6, |schedule| {
        let n = schedule.limit;
        let theirs = trace(&schedule, |source| source.map(Ok).try_buffered(n).boxed_local());
        let ours = trace(&schedule, |source| {
            source.map(Ok).try_buffer_ordered(n).backlog(0).boxed_local()
        });
        prop_assert_eq!(ours, theirs);
        Ok(())
    });
}

/// The differences that `docs/migrating.md` lists are the only ones.
#[test]
fn an_error_from_the_source_keeps_its_position_where_try_buffered_lets_it_overtake() {
    for_each_schedule(6, |schedule| {
        let n = schedule.limit;
        let theirs = trace(&schedule, |source| fallible(source).try_buffered(n).boxed_local());
        let ours = trace(&schedule, |source| {
            fallible(source).try_buffer_ordered(n).backlog(0).boxed_local()
        });
        let as_a_job = trace(&schedule, |source| {
            fallible(source).map(|job| async { job?.await }).buffered(n).boxed_local()
        });
        prop_assert_eq!(&ours, &as_a_job);

        // Theirs takes no slot and waits for no earlier job, so nothing of theirs comes later.
        let mut sorted = theirs.outputs.clone();
        sorted.sort_by_key(|&(Ok(job) | Err(job), _)| job);
        prop_assert_eq!(sorted.len(), ours.outputs.len());
        for (theirs, ours) in sorted.iter().zip(&ours.outputs) {
            prop_assert!(theirs.0 == ours.0 && theirs.1 <= ours.1, "{theirs:?} and {ours:?}");
        }
        Ok(())
    });
}

#[test]
fn try_buffer_completed_gives_what_try_buffer_unordered_gives_at_the_same_instants() {
    for_each_schedule(2_000, |schedule| {
        let n = schedule.limit;
        let mut theirs =
            trace(&schedule, |source| fallible(source).try_buffer_unordered(n).boxed_local());
        let mut ours =
            trace(&schedule, |source| fallible(source).try_buffer_completed(n).boxed_local());
        // Within one instant, their error from the source goes ahead of finished jobs.
        for trace in [&mut theirs, &mut ours] {
            trace.outputs.sort_by_key(|&(output, at)| (at, output));
        }
        prop_assert_eq!(ours, theirs);
        Ok(())
    });
}

/// Puts an error in place of every fifth job.
fn fallible(source: Source<'_>) -> impl Stream<Item = Result<LocalBoxFuture<'_, Output>, usize>> {
    source.enumerate().map(|(at, job)| if at % 5 == 3 { Err(at) } else { Ok(job) })
}

#[derive(Clone, Debug)]
struct Schedule {
    limit: usize,
    jobs: Vec<Plan>,
}

/// All times are in milliseconds.
#[derive(Clone, Debug)]
struct Plan {
    /// How long after the beginning the source can give the job.
    available_at: u64,
    /// The job sleeps for each of these in turn. For a zero it wakes itself.
    sleeps: Vec<u64>,
    fails: bool,
}

type Output = Result<usize, usize>;
type Source<'a> = LocalBoxStream<'a, LocalBoxFuture<'a, Output>>;

#[derive(Debug, PartialEq)]
struct Trace {
    starts: Vec<(usize, Duration)>,
    outputs: Vec<(Output, Duration)>,
    end: Duration,
}

fn for_each_schedule(longest: u64, test: impl Fn(Schedule) -> Result<(), TestCaseError>) {
    let cases = std::env::var("PROPTEST_CASES").map_or(400, |text| text.parse().unwrap());
    let config = Config {
        cases,
        max_global_rejects: cases.saturating_mul(4).max(100),
        failure_persistence: None,
        ..Config::default()
    };
    let available_at = prop_oneof![3 => Just(0), 1 => 0..8 * longest];
    let sleep = prop_oneof![1 => Just(0), 8 => 1..=longest];
    let sleeps = prop_oneof![1 => Just(Vec::new()), 12 => vec(sleep, 1..4)];
    let plan = (available_at, sleeps, prop::bool::weighted(0.2))
        .prop_map(|(available_at, sleeps, fails)| Plan { available_at, sleeps, fails });
    let limit = prop_oneof![8 => 1..9_usize, 1 => 30..50_usize, 1 => Just(usize::MAX)];
    let jobs = prop_oneof![9 => vec(plan.clone(), 0..24), 1 => vec(plan, 24..160)];
    let schedule = (limit, jobs).prop_map(|(limit, jobs)| Schedule { limit, jobs });
    let rng = TestRng::deterministic_rng(RngAlgorithm::XorShift);
    if let Err(failure) = TestRunner::new_with_rng(config, rng).run(&schedule, test) {
        panic!("{failure}");
    }
}

/// Runs the schedule on a paused clock, for a consumer that never waits.
fn trace(
    schedule: &Schedule,
    adapt: impl FnOnce(Source<'_>) -> LocalBoxStream<'_, Output>,
) -> Trace {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    builder.enable_time().start_paused(true).build().unwrap().block_on(async {
        let began = Instant::now();
        let starts = RefCell::new(Vec::new());
        let stream = adapt(source(schedule, began, &starts).boxed_local());
        let outputs = stream.map(|output| (output, began.elapsed())).collect();
        // After a lost wake only this timer is left, and the instants show it.
        let outputs = timeout(Duration::from_secs(86_400), outputs).await.expect("the stream ends");
        Trace { starts: starts.take(), outputs, end: began.elapsed() }
    })
}

fn source<'a>(
    schedule: &'a Schedule,
    began: Instant,
    starts: &'a RefCell<Vec<(usize, Duration)>>,
) -> impl Stream<Item = LocalBoxFuture<'a, Output>> {
    let available =
        stream::iter(schedule.jobs.iter().enumerate()).then(move |(job, plan)| async move {
            let wait = Duration::from_millis(plan.available_at).saturating_sub(began.elapsed());
            if !wait.is_zero() {
                sleep(wait).await;
            }
            (job, plan)
        });
    available.map(move |(job, plan)| {
        let work = async move {
            starts.borrow_mut().push((job, began.elapsed()));
            for &millis in &plan.sleeps {
                match millis {
                    0 => smol::future::yield_now().await,
                    _ => sleep(Duration::from_millis(millis)).await,
                }
            }
            if plan.fails { Err(job) } else { Ok(job) }
        };
        work.boxed_local()
    })
}
