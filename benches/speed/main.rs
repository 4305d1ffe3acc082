//! Times the window beside its peers, and writes the tables, the chart and the data of `docs/benchmarks.md`.
//!
//! `cargo bench -p benchmarks --bench speed -- WORD` runs only the tables with `WORD` in their title.
//! `cargo test -p benchmarks --bench speed` runs each workload briefly, for its checks alone.

mod batches;
mod chart;
mod contention;
mod driven;
mod executor;
mod handlers;
mod latency;
mod lines;
mod on_tokio;
mod options;
#[path = "../support/page.rs"]
mod page;
mod peers;
mod plain;
mod plan;
mod rounds;
mod rules;
mod schedules;
mod skew;
mod stages;
mod synthetic;
mod waiting;

use plan::Plan;

fn main() -> anyhow::Result<()> {
    let plan = &Plan::from_args();
    plain::without_work(plan)?;
    plain::ten_times_the_jobs(plan);
    options::costs(plan);
    options::monitor(plan);
    schedules::costs(plan);
    schedules::settled(plan);
    schedules::shared_per_key(plan);
    batches::costs(plan);
    handlers::costs(plan);
    waiting::ten_times_as_many(plan);
    contention::two_threads(plan);
    contention::long_line(plan);
    stages::three(plan);
    stages::six(plan);
    driven::two_stages(plan);

    // These come last: once a clock has been paused, reading tokio's costs more than users pay.
    plain::on_tokio(plan);
    lines::ten_times_as_long(plan);
    latency::backlogs(plan);
    skew::batches(plan);
    rules::workloads(plan);
    Ok(())
}
