//! What a server's handler pays for its tenant's rate, beside governor's keyed limiter.

use std::num::NonZeroU32;
use std::ops::Range;
use std::time::Duration;

use futures::FutureExt;
use futures_inflight::{KeyedLimit, SharedLimit};
use governor::{Quota, RateLimiter};

use crate::executor::per_job;
use crate::plan::Plan;
use crate::rounds::{Case, Order, Sample, versus};
use crate::schedules::{PER_SECOND, key};

/// Shares the requests among `case.n` threads. `admit` says whether one could start at once.
fn serve(case: Case, admit: impl Fn(u64) -> bool + Sync) -> Sample {
    let each = case.jobs / case.n as u64;
    let handle = |requests: Range<u64>| requests.for_each(|request| assert!(admit(key(&request))));
    per_job(case.jobs, || {
        std::thread::scope(|scope| {
            for thread in 1..case.n as u64 {
                scope.spawn(move || handle(thread * each..(thread + 1) * each));
            }
            handle(0..each);
        });
    })
}

fn ours(case: Case) -> Sample {
    let rates =
        KeyedLimit::new(|_: &u64| SharedLimit::rate(PER_SECOND as usize, Duration::from_secs(1)));
    serve(case, |tenant| rates.get(&tenant).acquire(1).now_or_never().is_some())
}

fn governor(case: Case) -> Sample {
    let buckets = RateLimiter::keyed(Quota::per_second(NonZeroU32::new(PER_SECOND).unwrap()));
    serve(case, |tenant| buckets.until_key_ready(&tenant).now_or_never().is_some())
}

pub fn costs(plan: &Plan) {
    let header = ["threads", "`get` and `acquire`", "governor"];
    let Some(mut table) = plan.page.table("A keyed limit in a handler", header) else { return };
    for threads in [1, 2] {
        let case = plan.case(Order::Completion, threads);
        table.row(versus([&threads.to_string()], &[ours, governor], case, 3 * plan.rounds));
    }
    table.publish();
}
