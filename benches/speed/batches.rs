//! What a value costs in a batch that stays open, over one that an adapter closes at once.

use std::future::ready;

use futures::{Stream, StreamExt, stream};
use futures_inflight::InflightExt;

use crate::executor::timed;
use crate::peers::Inflight;
use crate::plan::Plan;
use crate::rounds::{Case, Order, Sample, versus};
use crate::schedules::{Kind, Ready, YieldsOnce};

const MOST: usize = 64;

fn add_up<K: Kind>(batch: Vec<u64>) -> impl Future<Output = u64> {
    assert_eq!(batch.len(), MOST);
    K::job(batch.iter().sum())
}

fn run(case: Case, sums: impl Stream<Item = u64>) -> Sample {
    timed::<Inflight>(case.jobs, || (), async {
        let total = sums.fold(0, |total, sum| ready(total + sum)).await;
        assert_eq!(total, case.jobs * (case.jobs - 1) / 2);
    })
}

fn chunked<K: Kind>(case: Case) -> Sample {
    run(case, stream::iter(0..case.jobs).ready_chunks(MOST).map(add_up::<K>).buffered(case.n))
}

fn scheduled<K: Kind>(case: Case) -> Sample {
    run(case, stream::iter(0..case.jobs).schedule_batches(MOST, add_up::<K>).buffer_ordered(case.n))
}

pub fn costs(plan: &Plan) {
    let header = ["jobs", "`ready_chunks` and `buffered`", "`schedule_batches`"];
    let Some(mut table) = plan.page.table("A value in a batch", header) else { return };
    let (case, rounds) = (plan.case(Order::Source, 16), 3 * plan.rounds);
    table.row(versus(["ready"], &[chunked::<Ready>, scheduled::<Ready>], case, rounds));
    let yielding = [chunked::<YieldsOnce>, scheduled::<YieldsOnce>];
    table.row(versus(["yield once"], &yielding, case, rounds));
    table.publish_range(&[2]);
}
