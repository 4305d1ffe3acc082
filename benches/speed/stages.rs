//! A pipeline of stages, beside nested drives and beside spawned tasks with channels between them.

use std::convert::Infallible;

use futures::{FutureExt, Stream, StreamExt, TryStreamExt, stream};
use futures_inflight::InflightExt;
use tokio::runtime::Builder;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;

use crate::executor::{check, spawned, spawned_on};
use crate::plan::Plan;
use crate::rounds::{Case, Order, Run, Sample, versus};
use crate::schedules::{Kind, Ready, YieldsOnce};

type Output = Result<u64, Infallible>;

fn job<K: Kind>(position: u64) -> impl Future<Output = Output> + Send {
    K::job(position).map(Ok)
}

/// A macro, since each stage adds to the type.
macro_rules! pipeline {
    ($case:ident, $first:expr $(, $next:expr)*) => {
        stream::iter(0..$case.jobs).map($first).buffer_completed($case.n).fail_fast()
            $(.stage($next).buffer_completed($case.n).fail_fast())*
    };
}

async fn consume(case: Case, outputs: impl Stream<Item = Output>) {
    check(outputs.map(Result::unwrap), case.jobs, false).await;
}

fn staged_thrice<K: Kind>(case: Case) -> Sample {
    let job = job::<K>;
    spawned(case, consume(case, pipeline!(case, job, job, job)))
}

fn staged_six_times<K: Kind>(case: Case) -> Sample {
    let job = job::<K>;
    spawned(case, consume(case, pipeline!(case, job, job, job, job, job, job)))
}

fn nested_drives<K: Kind>(case: Case) -> Sample {
    spawned(case, async move {
        let mut first = pipeline!(case, job::<K>);
        let driven = first.try_drive(|items| async move {
            let mut second = items.map_ok(job::<K>).try_buffer_completed(case.n).fail_fast();
            let driven = second.try_drive(|items| {
                let third = items.map_ok(job::<K>).try_buffer_completed(case.n).fail_fast();
                consume(case, third).map(Ok)
            });
            driven.await
        });
        let Ok(()) = driven.await;
    })
}

fn in_a_task<K: Kind>(
    n: usize,
    items: impl Stream<Item = Output> + Send + Unpin + 'static,
) -> ReceiverStream<Output> {
    let (sender, receiver) = mpsc::channel(n);
    let mut outputs = items.map_ok(job::<K>).try_buffer_unordered(n);
    tokio::spawn(async move {
        while let Some(output) = outputs.next().await {
            sender.send(output).await.unwrap();
        }
    });
    ReceiverStream::new(receiver)
}

/// The last stage runs in the consumer's task, which saves it a channel.
async fn three_tasks<K: Kind>(case: Case) {
    let first = in_a_task::<K>(case.n, stream::iter(0..case.jobs).map(Ok));
    let second = in_a_task::<K>(case.n, first);
    consume(case, second.map_ok(job::<K>).try_buffer_unordered(case.n)).await;
}

fn ways<K: Kind>() -> [Run; 4] {
    [
        staged_thrice::<K>,
        nested_drives::<K>,
        |case| spawned(case, three_tasks::<K>(case)),
        |case| {
            spawned_on(Builder::new_multi_thread().worker_threads(2), case, three_tasks::<K>(case))
        },
    ]
}

pub fn three(plan: &Plan) {
    let header = ["jobs", "`stage`", "nested `try_drive`", "tasks", "tasks on two threads"];
    let Some(mut table) = plan.page.table("Three stages", header) else { return };
    for (jobs, runs) in [("ready", ways::<Ready>()), ("yield once", ways::<YieldsOnce>())] {
        table.row(versus([jobs], &runs, plan.case(Order::Completion, 16), 3 * plan.rounds));
    }
    table.publish_range(&[3]);
}

pub fn six(plan: &Plan) {
    let Some(mut table) = plan.page.table("Six stages", ["jobs", "three", "six"]) else { return };
    let rows: [(_, [Run; 2]); 2] = [
        ("ready", [staged_thrice::<Ready>, staged_six_times::<Ready>]),
        ("yield once", [staged_thrice::<YieldsOnce>, staged_six_times::<YieldsOnce>]),
    ];
    for (jobs, runs) in rows {
        table.row(versus([jobs], &runs, plan.case(Order::Completion, 16), 3 * plan.rounds));
    }
    table.publish_range(&[2]);
}
