//! What a schedule and its limits cost for each job, beside the usual code on futures.

use std::collections::HashMap;
use std::future::ready;
use std::hint::black_box;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use futures::{Stream, StreamExt, stream};
use futures_inflight::{InflightExt, KeyedLimit, SharedLimit};
use governor::prelude::StreamRateLimitExt;
use governor::{Quota, RateLimiter};
use tokio::runtime::Builder;
use tokio::sync::Semaphore;

use crate::executor::{check, timed};
use crate::peers::{Inflight, Job};
use crate::plan::Plan;
use crate::rounds::{Case, Order, Run, Sample, compare_runs, nanos, ratio, versus};
use crate::synthetic::two_polls;

const N: usize = 64;
const KEYS: u64 = 1000;
pub const PER_SECOND: u32 = 1_000_000_000;

pub trait Kind: 'static {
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

pub fn scatter(position: u64) -> u64 {
    (position.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32).wrapping_pow(2) / 7
}

/// Scattered, so that now and then an item has to wait for its key.
pub fn key(&position: &u64) -> u64 {
    scatter(position) % KEYS
}

/// One of 1000, whatever the key.
pub fn priority(&position: &u64) -> i64 {
    (scatter(position) / KEYS % 1000) as i64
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

fn shared_by_key<K: Kind>(case: Case) -> Sample {
    let limits = KeyedLimit::new(|_: &u64| SharedLimit::new(1));
    let keyed = items(case).schedule(K::job).limit_per_key(1, key);
    run(case, keyed.limit_shared_per_key(&limits).buffer_completed(case.n))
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

fn rate<K: Kind>(case: Case) -> Sample {
    let rate = SharedLimit::rate(PER_SECOND as usize, Duration::from_secs(1));
    run(case, items(case).schedule(K::job).limit_shared(&rate).buffer_completed(case.n))
}

/// Each job gives back half of its weight.
fn settled_rate<K: Kind>(case: Case) -> Sample {
    let rate = SharedLimit::rate(PER_SECOND as usize, Duration::from_secs(1));
    let weighted = items(case).schedule(K::job).limit_weighted(&rate, |_| 2);
    run(case, weighted.buffer_completed(case.n).settle(&rate, |_| Some(1)))
}

fn governor<K: Kind>(case: Case) -> Sample {
    let bucket = RateLimiter::direct(Quota::per_second(NonZeroU32::new(PER_SECOND).unwrap()));
    run(
        case,
        stream::iter(0..case.jobs).ratelimit_stream(&bucket).map(K::job).buffer_unordered(case.n),
    )
}

fn own_keys<K: Kind>(case: Case) -> Sample {
    run(case, items(case).schedule(K::job).limit_per_key(1, |&item| item).buffer_completed(case.n))
}

/// No key comes twice, so the time is that of keeping the gaps and not of waiting for them.
fn paced<K: Kind>(case: Case) -> Sample {
    let keyed = items(case).schedule(K::job).limit_per_key(1, |&item| item);
    run(case, keyed.pace_per_key(|_| Duration::from_millis(1)).buffer_completed(case.n))
}

fn by_priority<K: Kind>(case: Case) -> Sample {
    run(case, items(case).schedule(K::job).priority(priority).buffer_completed(case.n))
}

fn retried<K: Kind, const TRIES: u32>(case: Case) -> Sample {
    let window = items(case).schedule(K::job).buffer_completed(case.n);
    run(case, window.retry_when(|_, tries| (tries < TRIES).then_some(Duration::ZERO)))
}

fn rows<K: Kind>() -> [(&'static str, Run, Option<Run>); 11] {
    [
        ("no limit", no_limits::<K>, None),
        ("`limit_memory`, half of `n`", by_memory::<K>, None),
        ("`limit_per_key`, 1000 keys", by_key::<K>, Some(semaphore_per_key::<K>)),
        ("`limit_per_key`, a key each", own_keys::<K>, None),
        ("the same, with `pace_per_key` of 1 ms", paced::<K>, None),
        ("`priority`, 1000 levels", by_priority::<K>, None),
        ("`retry_when`, one try", retried::<K, 1>, None),
        ("`retry_when`, two tries and no delay", retried::<K, 2>, None),
        ("a rate that never binds", rate::<K>, Some(governor::<K>)),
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
    // Its worker fires the timers of gaps and retries, which the minimal executor cannot.
    let runtime = Builder::new_multi_thread().worker_threads(1).enable_time().build().unwrap();
    let _timers = runtime.enter();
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
    table.publish_range(&[3]);
}

pub fn settled(plan: &Plan) {
    let ready = [rate::<Ready>, settled_rate::<Ready>];
    let yielding = [rate::<YieldsOnce>, settled_rate::<YieldsOnce>];
    without_and_with(plan, "A settled rate", ["a rate", "with `settle`"], ready, yielding);
}

pub fn shared_per_key(plan: &Plan) {
    let names = ["`limit_per_key`", "with `limit_shared_per_key`"];
    let ready = [by_key::<Ready>, shared_by_key::<Ready>];
    let yielding = [by_key::<YieldsOnce>, shared_by_key::<YieldsOnce>];
    without_and_with(plan, "A shared limit per key", names, ready, yielding);
}

fn without_and_with(
    plan: &Plan,
    title: &'static str,
    [without, with]: [&str; 2],
    ready: [Run; 2],
    yielding: [Run; 2],
) {
    let Some(mut table) = plan.page.table(title, ["jobs", without, with]) else { return };
    for (jobs, runs) in [("ready", ready), ("yield once", yielding)] {
        table.row(versus([jobs], &runs, plan.case(Order::Completion, N), 3 * plan.rounds));
    }
    table.publish_range(&[2]);
}
