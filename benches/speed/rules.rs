//! Whole workloads under a service's rules, beside the obvious code on futures. The clock is tokio's
//! paused one and the inputs are seeded, so the figures are the same on any machine.

mod bucket;
mod crawl;
mod estimates;
mod inserts;
mod log;
mod meter;
mod overload;
mod quotas;

use std::time::Duration;

use crate::page::Table;
use crate::plan::Plan;

/// What a mock service saw of one run.
struct Record {
    time: Duration,
    broken: usize,
}

/// The runs of one batch. Ours is the first.
struct Batch {
    name: &'static str,
    bound: Duration,
    runs: [(&'static str, Record); 3],
}

impl Batch {
    fn add_to(self, table: &mut Table) {
        assert_eq!(self.runs[0].1.broken, 0, "we broke a rule of the {}", self.name);
        for (code, Record { time, broken }) in self.runs {
            assert!(broken > 0 || time >= self.bound, "{code} beat the bound of the {}", self.name);
            let [seconds, over_bound] = times(time, self.bound);
            table.row([self.name, code, &seconds, &over_bound, &broken.to_string()]);
        }
    }
}

/// A time in seconds, and over its lower bound.
fn times(time: Duration, bound: Duration) -> [String; 2] {
    [format!("{:.1} s", time.as_secs_f64()), format!("{:.2}x", time.div_duration_f64(bound))]
}

#[tokio::main(flavor = "current_thread", start_paused = true)]
pub async fn workloads(plan: &Plan) {
    three_batches(plan).await;
    overload::table(plan).await;
    estimates::table(plan).await;
    inserts::table(plan).await;
}

async fn three_batches(plan: &Plan) {
    let header = ["batch", "code", "time", "over the lower bound", "rules broken"];
    let Some(mut table) = plan.page.table("Gaps, retries and quotas", header) else { return };
    // The short form is still long enough to meet every rule.
    let len = if plan.page.is_measured { 4096 } else { 1024 };
    crawl::batch(len).await.add_to(&mut table);
    log::batch(len).await.add_to(&mut table);
    quotas::batch(len).await.add_to(&mut table);
    table.publish();
}
