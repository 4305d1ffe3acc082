//! What a schedule and its limits cost for each job, beside semaphores under `buffer_unordered`.

use std::collections::HashMap;
use std::future::ready;
use std::hint::black_box;
use std::sync::Arc;
use std::task::Waker;

use futures::{Stream, StreamExt, stream};
use futures_inflight::{InflightExt, SharedLimit};
use tokio::sync::Semaphore;

use crate::executor::{check, timed};
use crate::peers::{Inflight, Job};
use crate::plan::Plan;
use crate::rounds::{Case, Order, Run, Sample, compare_runs, nanos, ratio, versus};
use crate::synthetic::two_polls;

const N: usize = 64;
const KEYS: u64 = 1000;

pub trait Kind {
    fn job(position: u64) -> impl Job;
}

pub struct Ready;

impl Kind for Ready {
    fn job(position: u64) -> impl Job {
        ready(black_box(position))
    }
}

pub struct YieldsOnce;

impl Kind for YieldsOnce {
    fn job(position: u64) -> impl Job {
        two_polls(black_box(position), Waker::wake_by_ref)
    }
}

/// Scattered, so that now and then an item has to wait for its key.
fn key(position: &u64) -> u64 {
    (position.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32).wrapping_pow(2) / 7 % KEYS
}

fn run(case: Case, outputs: impl Stream<Item = u64>) -> Sample {
    timed::<Inflight>(case.jobs, || (), check(outputs, case.jobs, false))
}

fn items(case: Case) -> impl Stream<Item = u64> {
    stream::iter(0..case.jobs)
}

fn plain<K: Kind>(case: Case) -> Sample {
    run(case, items(case).map(K::job).buffer_completed(case.n))
}

fn no_limits<K: Kind>(case: Case) -> Sample {
    run(case, items(case).schedule(K::job).buffer_completed(case.n))
}

fn by_memory<K: Kind>(case: Case) -> Sample {
    run(case, items(case).schedule(K::job).limit_memory(case.n / 2, |_| 1).buffer_completed(case.n))
}

fn by_key<K: Kind>(case: Case) -> Sample {
    run(case, items(case).schedule(K::job).limit_per_key(1, key).buffer_completed(case.n))
}

fn semaphore_per_key<K: Kind>(case: Case) -> Sample {
    let mut gates = HashMap::new();
    let jobs = items(case).map(|position| {
        let gate =
            gates.entry(key(&position)).or_insert_with(|| Arc::new(Semaphore::new(1))).clone();
        async move {
            let _permit = gate.acquire().await.unwrap();
            K::job(position).await
        }
    });
    run(case, jobs.buffer_unordered(case.n))
}

fn shared<K: Kind, const CAPACITY: usize>(case: Case) -> Sample {
    let limit = SharedLimit::new(CAPACITY);
    run(case, items(case).schedule(K::job).limit_shared(&limit).buffer_completed(case.n))
}

fn semaphore<K: Kind, const CAPACITY: usize>(case: Case) -> Sample {
    let gate = Semaphore::new(CAPACITY);
    let jobs = items(case).map(async |position| {
        let _permit = gate.acquire().await.unwrap();
        K::job(position).await
    });
    run(case, jobs.buffer_unordered(case.n))
}

/// All items are pushed first, and so wait at once. Only taking them out again is timed.
fn all_waiting<const FACTOR: u64>(case: Case) -> Sample {
    let case = case.times(FACTOR);
    let schedule = stream::empty().schedule(YieldsOnce::job).limit_per_key(1, key);
    let mut window = schedule.buffer_completed(case.n);
    window.extend(0..case.jobs);
    run(case, window)
}

fn rows<K: Kind>() -> [(&'static str, Run, Option<Run>); 5] {
    [
        ("no limit", no_limits::<K>, None),
        ("`limit_memory`, half of `n`", by_memory::<K>, None),
        ("`limit_per_key`, 1000 keys", by_key::<K>, Some(semaphore_per_key::<K>)),
        ("`limit_shared`, as wide as `n`", shared::<K, N>, Some(semaphore::<K, N>)),
        (
            "`limit_shared`, a quarter of `n`",
            shared::<K, { N / 4 }>,
            Some(semaphore::<K, { N / 4 }>),
        ),
    ]
}

pub fn costs(plan: &Plan) {
    let header = ["schedule with", "jobs", "time", "over a plain window", "the usual code"];
    let Some(mut table) = plan.page.table("What a schedule costs", header) else { return };
    let kinds = [
        ("ready", plain::<Ready> as Run, rows::<Ready>()),
        ("yield once", plain::<YieldsOnce>, rows::<YieldsOnce>()),
    ];
    for (jobs, plain, rows) in kinds {
        for (name, ours, theirs) in rows {
            let runs = Vec::from_iter([ours, plain].into_iter().chain(theirs));
            let scores = compare_runs(&runs, plan.case(Order::Completion, N), 3 * plan.rounds);
            let theirs = scores.get(2).map(|score| ratio(score.ratio)).unwrap_or_default();
            let over_plain = ratio(scores[1].ratio.recip());
            table.row([name, jobs, &nanos(scores[0].nanos), &over_plain, &theirs]);
        }
    }
    table.publish();
}

pub fn ten_times_the_waiting(plan: &Plan) {
    let case = Case { jobs: plan.jobs.min(50_000), ..plan.case(Order::Completion, N) };
    let header = [&format!("{} waiting", case.jobs), "ten times as many"];
    let Some(mut table) = plan.page.table("Ten times the waiting items", header) else { return };
    table.row(versus([], &[all_waiting::<1>, all_waiting::<10>], case, plan.rounds));
    table.publish();
}
