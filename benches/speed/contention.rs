//! One shared limit under several windows: on two threads, and in a long line.

use std::cell::Cell;

use futures::executor::block_on;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt, future, stream};
use futures_inflight::{InflightExt, SharedLimit};
use tokio::sync::Semaphore;

use crate::executor::{check, per_job};
use crate::plan::Plan;
use crate::rounds::{Case, Order, Run, Sample, versus};
use crate::schedules::{Kind, YieldsOnce};

const CAPACITY: usize = 4;

async fn under_limit(limit: &SharedLimit, jobs: u64, n: usize) {
    let schedule = stream::iter(0..jobs).schedule(YieldsOnce::job).limit_shared(limit);
    check(schedule.buffer_completed(n), jobs, false).await;
}

async fn under_semaphore(gate: &Semaphore, jobs: u64, n: usize) {
    let gated = stream::iter(0..jobs).map(async |position| {
        let _permit = gate.acquire().await.unwrap();
        YieldsOnce::job(position).await
    });
    check(gated.buffer_unordered(n), jobs, false).await;
}

fn on_two_threads(case: Case, batch: impl Fn(u64) + Sync) -> Sample {
    per_job(case.jobs, || {
        std::thread::scope(|scope| {
            scope.spawn(|| batch(case.jobs / 2));
            batch(case.jobs / 2);
        });
    })
}

fn limit_on_two_threads<const CAPACITY: usize>(case: Case) -> Sample {
    let limit = SharedLimit::new(CAPACITY);
    on_two_threads(case, |jobs| block_on(under_limit(&limit, jobs, case.n)))
}

fn semaphore_on_two_threads<const CAPACITY: usize>(case: Case) -> Sample {
    let gate = Semaphore::new(CAPACITY);
    on_two_threads(case, |jobs| block_on(under_semaphore(&gate, jobs, case.n)))
}

/// Each window has a waker of its own, and is polled only when that is woken.
fn in_line<const WINDOWS: u64>(case: Case) -> Sample {
    let (limit, polls, each) = (SharedLimit::new(CAPACITY), &Cell::new(0), case.jobs / WINDOWS);
    let counted = |_| {
        let mut batch = Box::pin(under_limit(&limit, each, case.n));
        future::poll_fn(move |cx| (polls.set(polls.get() + 1), batch.poll_unpin(cx)).1)
    };
    let windows = FuturesUnordered::from_iter((0..WINDOWS).map(counted));
    let sample = per_job(each * WINDOWS, || block_on(windows.collect::<()>()));
    Sample { polls: Some(f64::from(polls.get()) / (each * WINDOWS) as f64), ..sample }
}

pub fn two_threads(plan: &Plan) {
    let header = ["capacity", "futures-inflight", "with a semaphore"];
    let Some(mut table) = plan.page.table("A shared limit on two threads", header) else { return };
    let rows: [(_, [Run; 2]); 3] = [
        ("32", [limit_on_two_threads::<32>, semaphore_on_two_threads::<32>]),
        ("16", [limit_on_two_threads::<16>, semaphore_on_two_threads::<16>]),
        ("4", [limit_on_two_threads::<4>, semaphore_on_two_threads::<4>]),
    ];
    for (capacity, runs) in rows {
        table.row(versus([capacity], &runs, plan.case(Order::Completion, 16), 3 * plan.rounds));
    }
    table.publish_range(&[2]);
}

pub fn long_line(plan: &Plan) {
    let title = "A shared limit with many windows in line";
    let Some(mut table) = plan.page.table(title, ["10 windows", "1000 windows"]) else { return };
    let case = plan.case(Order::Completion, 16);
    table.row(versus([], &[in_line::<10>, in_line::<1000>], case, plan.rounds));
    table.publish_range(&[1]);
}
