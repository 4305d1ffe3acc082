//! The root of the program that `scripts/compare` builds, in which the crate `earlier` is this one
//! at another commit. It is no part of the `speed` benchmark, but shares its workloads.

#![allow(dead_code, reason = "the modules also serve `speed`")]

mod executor;
#[path = "../support/page.rs"]
mod page;
mod peers;
mod plan;
mod rounds;
mod synthetic;

use futures::Stream;
// So that the lints can read this file without `scripts/compare`.
#[cfg(not(feature = "earlier"))]
use futures_inflight as earlier;
use page::Table;
use peers::{Futures, FuturesBuffered, Inflight, Jobs, Peer};
use plan::{Grid, ORDERS, Plan};
use rounds::{Contender, Workload, ratio};

struct Earlier;

impl Peer for Earlier {
    const NAME: &str = "the earlier commit";

    fn completed(jobs: impl Jobs, n: usize) -> impl Stream<Item = u64> {
        earlier::InflightExt::buffer_completed(jobs, n)
    }

    fn ordered(jobs: impl Jobs, n: usize) -> impl Stream<Item = u64> {
        earlier::InflightExt::buffer_ordered(jobs, n)
    }
}

fn grid<W: Workload>(plan: &Plan) -> Option<Grid> {
    let peers = [
        Contender::of::<W, Inflight>(),
        Contender::of::<W, Earlier>(),
        Contender::of::<W, Futures>(),
        Contender::of::<W, FuturesBuffered>(),
    ];
    plan.grid(W::TITLE, &peers, usize::MAX).map(|(grid, _)| grid)
}

fn main() {
    let mut plan = Plan::from_args();
    // The differences that matter here are a few per cent.
    plan.rounds *= 3;
    let Some(grids) = Option::<Vec<Grid>>::from_iter(synthetic::each!(grid, &plan)) else { return };

    let limits = plan.limits.iter().map(|n| format!("n = {n}"));
    let header = ["jobs".to_owned(), "order".to_owned()].into_iter().chain(limits);
    let mut table = Table::new(&plan.page, "Against the earlier commit", header);
    for grid in grids {
        for (order, name) in ORDERS {
            let rows = grid.rows.iter().filter(|(case, _)| case.order == order);
            let ratios = rows.map(|(_, scores)| ratio(scores[1].ratio));
            table.row([grid.title.to_owned(), name.to_owned()].into_iter().chain(ratios));
        }
    }
}
