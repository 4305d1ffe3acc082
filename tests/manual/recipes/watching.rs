use futures::{StreamExt, stream};
use futures_inflight::{Bottleneck::*, InflightExt, Monitor, SharedLimit, Status};
use std::collections::HashMap;
use tokio::sync::mpsc;
use tokio::time::{Duration, sleep};

use crate::SECOND;

#[rustfmt::skip]
fn export(status: &Status, mut gauge: impl FnMut(&str, f64)) {
    gauge("running", status.report.running as f64);
    gauge("waiting", status.report.waiting as f64);
    gauge("finished", status.report.finished as f64);
    gauge("retried", status.report.retried as f64);
    gauge("held", status.held as f64);
    gauge("oldest_job_seconds", status.longest_running.map_or(0.0, |(_, age)| age.as_secs_f64()));
    // List one `Shared` for each limit that the schedule names.
    for cause in [Consumer, LastJobs, Slots, Order, Memory, Shared(0), Lookahead, Keys, Time, Source] {
        gauge(&format!("seconds_at_{cause:?}"), status.time_at(cause).as_secs_f64());
    }
}

#[rustfmt::skip]
async fn watchdog(monitor: Monitor, patience: Duration, log: impl Fn(String)) {
    loop {
        let finished = monitor.status().report.finished;
        sleep(patience).await;
        let status = monitor.status();
        if status.bottleneck.is_none() {
            return;
        }
        if status.report.finished == finished {
            log(format!("nothing has finished for {patience:?}: {status}"));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn the_watchdog_and_the_gauges_show_a_loop_body_that_hangs() {
    let (pool, monitor) = (SharedLimit::new(2), Monitor::new());
    let queries = stream::iter(0..9).schedule(|_| sleep(SECOND));
    let mut rows = queries.limit_shared(&pool).buffer_completed(8).monitor(&monitor);
    tokio::spawn(async move {
        while let Some(()) = rows.next().await {
            let _connection = pool.acquire(1).await;
        }
    });

    let (log, mut lines) = mpsc::unbounded_channel();
    tokio::spawn(watchdog(monitor.clone(), 30 * SECOND, move |line| log.send(line).unwrap()));
    let line = lines.recv().await.unwrap();
    let page = std::fs::read_to_string("docs/recipes.md").unwrap().replace('\n', " ");
    assert!(page.contains(&line), "{line}");

    let mut gauges = HashMap::new();
    export(&monitor.status(), |name, value| _ = gauges.insert(name.to_owned(), value));
    let shown = ["running", "finished", "seconds_at_Consumer"].map(|name| gauges[name]);
    assert_eq!(shown, [2.0, 2.0, 59.0]);
}
