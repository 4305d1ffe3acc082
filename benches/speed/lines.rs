//! Whether a waiter costs more when ten times as many wait for a rate. The clock is paused, so the
//! time is all work.

use std::future::ready;
use std::time::Duration;

use futures::stream;
use futures_inflight::{InflightExt, KeyedLimit, SharedLimit};
use tokio::runtime::Builder;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::executor::{check, per_job};
use crate::plan::Plan;
use crate::rounds::{Case, Order, Run, Sample, versus};

const MILLISECOND: Duration = Duration::from_millis(1);
const MINUTE: Duration = Duration::from_secs(60);

async fn spent_rate(n: usize) -> SharedLimit {
    let rate = SharedLimit::rate(n, MINUTE);
    drop(rate.acquire(n).await);
    rate
}

/// They leave from the head of the line, which moves up all the others.
async fn time_out(n: usize) {
    let rate = spent_rate(n).await;
    let callers = (1..=n as u32).map(|caller| timeout(caller * MILLISECOND, rate.acquire(1)));
    assert!(JoinSet::from_iter(callers).join_all().await.iter().all(Result::is_err));
}

async fn windows(n: usize) {
    let rate = SharedLimit::rate(2 * n, MINUTE);
    let window = |_| stream::iter(0..6).schedule(ready).limit_shared(&rate).buffer_completed(2);
    JoinSet::from_iter((0..n).map(window).map(|window| check(window, 6, false))).join_all().await;
}

async fn pass_sleepers(n: usize) {
    let rate = spent_rate(n).await;
    let sleepers = JoinSet::from_iter((0..n).map(|_| rate.acquire(1)));
    sleep(MILLISECOND).await;
    JoinSet::from_iter((0..n).map(|_| rate.acquire(1).urgent())).join_all().await;
    assert_eq!(rate.waiters(), n);
    sleepers.join_all().await;
}

/// Each key has three items, of which two wait for its rate.
async fn keys(n: usize) {
    let (rates, keys) = (KeyedLimit::new(|_: &u64| SharedLimit::rate(1, MINUTE)), n as u64);
    let keyed = stream::iter(0..3 * keys).schedule(ready).limit_per_key(1, move |item| item % keys);
    let window = keyed.limit_shared_per_key(&rates).lookahead(3 * n).buffer_completed(64);
    check(window, 3 * keys, false).await;
}

fn on_paused_clock(case: Case, work: impl AsyncFnOnce(usize)) -> Sample {
    let runtime = Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    per_job(case.jobs, || runtime.block_on(work(case.jobs as usize)))
}

/// A macro, since a `Run` can capture nothing.
macro_rules! pair {
    ($work:ident) => {
        [|case| on_paused_clock(case, $work), |case| on_paused_clock(case.times(10), $work)]
    };
}

pub fn ten_times_as_long(plan: &Plan) {
    let jobs = if plan.page.is_measured { 1000 } else { 20 };
    let header = ["waiters", &format!("`n` = {jobs}"), "ten times as many"];
    let Some(mut table) = plan.page.table("Ten times the waiters", header) else { return };
    let rows: [(_, [Run; 2]); 4] = [
        ("`n` acquires time out on a spent rate of `n`", pair!(time_out)),
        ("`n` windows of six jobs share a rate of `2 * n`", pair!(windows)),
        ("`n` urgent acquires pass `n` sleepers", pair!(pass_sleepers)),
        ("`n` keys of three jobs wait for their own rates", pair!(keys)),
    ];
    let case = Case { order: Order::Completion, n: 1, jobs };
    for (waiters, runs) in rows {
        table.row(versus([waiters], &runs, case, plan.rounds));
    }
    table.publish_range(&[2]);
}
