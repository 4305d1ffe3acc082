//! Two stages on tokio: driven, as a bare chain, and as two tasks with a channel between them.

use futures::{Stream, StreamExt, stream};
use futures_inflight::InflightExt;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;

use crate::executor::{check, spawned};
use crate::peers::Jobs;
use crate::plan::Plan;
use crate::rounds::{Case, Order, Run, Sample, versus};
use crate::schedules::{Kind, Ready, YieldsOnce};

fn first_stage<K: Kind>(case: Case) -> impl Jobs + Send {
    stream::iter(0..case.jobs).map(K::job)
}

async fn second_stage<K: Kind>(case: Case, items: impl Stream<Item = u64>) {
    check(items.map(K::job).buffer_completed(case.n), case.jobs, false).await;
}

fn driven<K: Kind>(case: Case) -> Sample {
    let mut first = first_stage::<K>(case).buffer_completed(case.n);
    spawned(case, async move { first.drive(|items| second_stage::<K>(case, items)).await })
}

fn chained<K: Kind>(case: Case) -> Sample {
    spawned(case, second_stage::<K>(case, first_stage::<K>(case).buffer_completed(case.n)))
}

fn two_tasks<K: Kind>(case: Case) -> Sample {
    let (sender, receiver) = mpsc::channel(case.n);
    let mut first = first_stage::<K>(case).buffer_completed(case.n);
    spawned(case, async move {
        tokio::spawn(async move {
            while let Some(item) = first.next().await {
                sender.send(item).await.unwrap();
            }
        });
        second_stage::<K>(case, ReceiverStream::new(receiver)).await;
    })
}

fn runs<K: Kind>() -> [Run; 3] {
    [driven::<K>, chained::<K>, two_tasks::<K>]
}

pub fn two_stages(plan: &Plan) {
    let header = ["jobs", "`drive`", "bare chain", "two tasks and a channel"];
    let Some(mut table) = plan.page.table("A driven window", header) else { return };
    for (jobs, runs) in [("ready", runs::<Ready>()), ("yield once", runs::<YieldsOnce>())] {
        table.row(versus([jobs], &runs, plan.case(Order::Completion, 16), 3 * plan.rounds));
    }
    table.publish_range(&[3]);
}
