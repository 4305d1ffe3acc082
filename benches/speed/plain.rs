//! The tables of a plain window beside its peers.

use std::path::Path;

use crate::on_tokio::{Http, Permits, Sleeps};
use crate::peers::{BareLoop, Futures, FuturesBuffered, Inflight, JoinSet, Unicycle};
use crate::plan::{Grid, ORDERS, Plan};
use crate::rounds::{Case, Contender, Score, Workload, ratio, versus};
use crate::{chart, synthetic};

/// The overview leaves out the windows that are wider than this.
const USUAL_LIMIT: usize = 4096;

pub fn without_work(plan: &Plan) -> anyhow::Result<()> {
    let Some(grids) = Option::<Vec<Grid>>::from_iter(synthetic::each!(with_floor, plan)) else {
        return Ok(());
    };
    let folder = if plan.page.is_measured { "../docs" } else { env!("CARGO_TARGET_TMPDIR") };
    chart::draw(&Path::new(folder).join("benchmarks.svg"), &grids)
}

pub fn on_tokio(plan: &Plan) {
    // Beyond 256 connections, the usual limit on open files is in the way.
    peers::<Http>(plan, None, 256);
    // Two peers poll so often in a wider window that they would take most of the whole run.
    peers::<Sleeps>(plan, None, USUAL_LIMIT);
    peers::<Permits>(plan, None, USUAL_LIMIT);
}

fn with_floor<W: Workload>(plan: &Plan) -> Option<Grid> {
    peers::<W>(plan, Some(Contender::of::<W, BareLoop>()), usize::MAX)
}

fn peers<W: Workload>(plan: &Plan, floor: Option<Contender>, most: usize) -> Option<Grid> {
    let mut peers = vec![
        Contender::of::<W, Inflight>(),
        Contender::of::<W, Futures>(),
        Contender::of::<W, FuturesBuffered>(),
        Contender::of::<W, Unicycle>(),
        Contender::of::<W, JoinSet>(),
    ];
    peers.extend(floor);
    let (grid, table) = plan.grid(W::TITLE, &peers, most)?;
    table.publish_summary(&[span(&grid, 1), span(&grid, 2)]);
    Some(grid)
}

/// The lowest and the highest ratio of one peer.
fn span(grid: &Grid, peer: usize) -> String {
    let usual = grid.rows.iter().filter(|(case, _)| case.n <= USUAL_LIMIT);
    let ratios = usual.map(|(_, scores): &(_, Vec<Score>)| scores[peer].ratio);
    let (lowest, highest) = (ratios.clone().reduce(f64::min), ratios.reduce(f64::max));
    format!("{} to {}", ratio(lowest.unwrap()), ratio(highest.unwrap()))
}

pub fn ten_times_the_jobs(plan: &Plan) {
    let header = ["order", &format!("{} jobs", plan.jobs), "ten times as many"];
    let Some(mut table) = plan.page.table("Ten times the jobs", header) else { return };
    let once = synthetic::Parked::run::<Inflight>;
    let tenfold = |case: Case| synthetic::Parked::run::<Inflight>(case.times(10));
    for (order, name) in ORDERS {
        table.row(versus([name], &[once, tenfold], plan.case(order, 256), plan.rounds));
    }
    table.publish_range(&[2]);
}
