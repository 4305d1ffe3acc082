//! Whether a start, or taking an item back, costs more when many more items wait.

use futures::stream;
use futures_inflight::InflightExt;

use crate::executor::{check, per_job, timed};
use crate::peers::Inflight;
use crate::plan::Plan;
use crate::rounds::{Case, Order, Run, Sample, versus};
use crate::schedules::{Kind, YieldsOnce, priority, scatter};

const OWN_KEY: u64 = u64::MAX;

fn all_waiting<const KEYS: u64, const HAS_PRIORITY: bool>(case: Case) -> Sample {
    let key = |&item: &u64| if KEYS == OWN_KEY { item } else { scatter(item) % KEYS };
    let schedule = stream::empty().schedule(YieldsOnce::job).limit_per_key(1, key);
    let schedule = if HAS_PRIORITY { schedule.priority(priority) } else { schedule };
    let mut window = schedule.buffer_completed(case.n);
    timed::<Inflight>(case.jobs, || (), async {
        window.extend(0..case.jobs);
        check(window, case.jobs, false).await;
    })
}

fn take_half(case: Case) -> Sample {
    let schedule = stream::empty().schedule(YieldsOnce::job);
    let mut window =
        schedule.limit_per_key(1, |&item| scatter(item) % 100).buffer_completed(case.n);
    window.extend(0..case.jobs);
    per_job(case.jobs, || {
        let taken = window.take_waiting(|item| item % 2 == 0);
        assert!(taken.into_iter().eq((0..case.jobs).step_by(2)));
    })
}

fn pair<const KEYS: u64, const HAS_PRIORITY: bool>() -> [Run; 2] {
    [all_waiting::<KEYS, HAS_PRIORITY>, |case| all_waiting::<KEYS, HAS_PRIORITY>(case.times(10))]
}

pub fn ten_times_as_many(plan: &Plan) {
    let jobs = if plan.page.is_measured { 50_000 } else { 200 };
    let header = ["keys", "priorities", &format!("{jobs} waiting"), "ten times as many"];
    let Some(mut table) = plan.page.table("Ten times the waiting items", header) else { return };
    for (labels, runs) in [
        (["one", "none"], pair::<1, false>()),
        (["one", "1000"], pair::<1, true>()),
        (["100", "none"], pair::<100, false>()),
        (["1000", "none"], pair::<1000, false>()),
        (["1000", "1000"], pair::<1000, true>()),
        (["one each", "none"], pair::<OWN_KEY, false>()),
        (["one each", "1000"], pair::<OWN_KEY, true>()),
        (["100, and `take_waiting`", "none"], [take_half, |case| take_half(case.times(10))]),
    ] {
        table.row(versus(
            labels,
            &runs,
            Case { order: Order::Completion, n: 64, jobs },
            plan.rounds,
        ));
    }
    table.publish_range(&[3]);
}
