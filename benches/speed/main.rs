//! Times the window beside its peers, prints Markdown tables and draws a chart.
//!
//! `cargo bench --bench speed -- WORD` runs only the tables with `WORD` in their title.
//! `cargo test --bench speed` runs each workload briefly, for its checks alone.

mod chart;
mod contention;
mod executor;
mod latency;
mod on_tokio;
mod options;
mod peers;
mod pipeline;
mod rounds;
mod schedules;
mod skew;
mod synthetic;
mod table;

use std::path::Path;

use chart::Panel;
use peers::{BareLoop, Futures, FuturesBuffered, Inflight, JoinSet, Unicycle};
use rounds::{Case, Contender, Order, Score, Workload, compare};
use synthetic::{Parked, Ready};

const ORDERS: [(Order, &str); 2] = [(Order::Completion, "completion"), (Order::Source, "source")];

struct Plan {
    filter: String,
    limits: &'static [usize],
    jobs: u64,
    rounds: usize,
}

fn main() -> anyhow::Result<()> {
    let filter = std::env::args().skip(1).find(|arg| !arg.starts_with('-')).unwrap_or_default();
    let plan = if std::env::args().any(|arg| arg == "--bench") {
        Plan { filter, limits: &[4, 16, 256, 4096, 65536], jobs: 1 << 16, rounds: 15 }
    } else {
        Plan { filter, limits: &[4, 16], jobs: 1 << 10, rounds: 1 }
    };

    let panels: Option<Vec<Panel>> = Option::from_iter([
        plan.with_floor::<Ready>(),
        plan.with_floor::<synthetic::SelfWaking>(),
        plan.with_floor::<Parked>(),
        plan.with_floor::<synthetic::OneWake>(),
        plan.with_floor::<synthetic::SecondThread>(),
        plan.with_floor::<synthetic::Large>(),
        plan.with_floor::<synthetic::SlotsOnce>(),
        plan.with_floor::<synthetic::FreshWindow>(),
    ]);
    // Before any clock is paused: from then on, reading tokio's clock costs more than users pay.
    plan.option_costs()?;
    plan.ten_times_the_jobs();
    schedules::print(&plan);
    contention::print(&plan);
    pipeline::print(&plan);
    // Beyond 256 connections, the usual limit on open files is in the way.
    plan.peers::<on_tokio::Http>(None, 256, plan.rounds);
    // Few rounds, because some peers take seconds for each.
    plan.peers::<on_tokio::Sleeps>(None, usize::MAX, plan.rounds.min(5));
    plan.peers::<on_tokio::Permits>(None, usize::MAX, plan.rounds.min(5));
    if plan.begins("Ordered batch with uneven latency") {
        latency::print(plan.jobs);
    }
    if plan.begins("A skewed crawl and a keyed log") {
        skew::print(plan.jobs as usize / 16);
    }

    if let Some(panels) = panels {
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("benchmarks.svg");
        chart::draw(&path, &panels)?;
        eprintln!("\nchart: {}", path.display());
    }
    Ok(())
}

impl Plan {
    fn begins(&self, title: &str) -> bool {
        let wanted = title.to_lowercase().contains(&self.filter.to_lowercase());
        if wanted {
            println!("\n### {title}\n");
        }
        wanted
    }

    fn case(&self, order: Order, n: usize) -> Case {
        Case { order, n, jobs: self.jobs.max(4 * n as u64) }
    }

    fn with_floor<W: Workload>(&self) -> Option<Panel> {
        self.peers::<W>(Some(Contender::of::<W, BareLoop>()), usize::MAX, self.rounds)
    }

    fn peers<W: Workload>(
        &self,
        floor: Option<Contender>,
        most: usize,
        rounds: usize,
    ) -> Option<Panel> {
        if !self.begins(W::TITLE) {
            return None;
        }
        let mut peers = vec![
            Contender::of::<W, Inflight>(),
            Contender::of::<W, Futures>(),
            Contender::of::<W, FuturesBuffered>(),
            Contender::of::<W, Unicycle>(),
            Contender::of::<W, JoinSet>(),
        ];
        peers.extend(floor);
        table::header(["order", "n"].into_iter().chain(peers.iter().map(|peer| peer.name)));

        let mut panel = Panel { title: W::TITLE, points: Vec::new() };
        for (order, name) in ORDERS {
            for &n in self.limits.iter().filter(|&&n| n <= most) {
                let scores = compare(&peers, self.case(order, n), rounds);
                let cells = scores.iter().enumerate().map(|(peer, score)| cell(score, peer == 0));
                table::row([name.to_owned(), n.to_string()].into_iter().chain(cells));
                if order == Order::Completion {
                    panel.points.push((n, scores));
                }
            }
        }
        Some(panel)
    }

    fn option_costs(&self) -> anyhow::Result<()> {
        if self.begins("What an option adds") {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
            let _timers = runtime.enter();
            let rows = [
                ("ready", options::contenders::<Ready>()),
                ("parked", options::contenders::<Parked>()),
            ];
            table::header(["jobs"].into_iter().chain(rows[0].1.iter().map(|option| option.name)));
            for (jobs, options) in rows {
                let scores = compare(&options, self.case(Order::Completion, 16), 4 * self.rounds);
                let extras =
                    scores[1..].iter().map(|score| format!("{:+.1} ns", score.extra_nanos));
                table::row([jobs.to_owned(), cell(&scores[0], true)].into_iter().chain(extras));
            }
        }
        Ok(())
    }

    fn ten_times_the_jobs(&self) {
        if self.begins("Ten times the jobs") {
            let tenfold =
                |case: Case| Parked::run::<Inflight>(Case { jobs: 10 * case.jobs, ..case });
            let pair = [Contender::of::<Parked, Inflight>(), Contender { name: "", run: tenfold }];
            table::header([
                "order".to_owned(),
                format!("{} jobs", self.jobs),
                "ten times as many".into(),
            ]);
            for (order, name) in ORDERS {
                let scores = compare(&pair, self.case(order, 256), self.rounds);
                table::row([name.to_owned(), cell(&scores[0], true), cell(&scores[1], false)]);
            }
        }
    }
}

fn cell(score: &Score, is_baseline: bool) -> String {
    let time =
        if is_baseline { format!("{:.1} ns", score.nanos) } else { table::ratio(score.ratio) };
    time + &score.polls.map(|polls| format!(" ({polls:.2})")).unwrap_or_default()
}
