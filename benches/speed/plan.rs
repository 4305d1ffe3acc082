//! How much is run: in full under `cargo bench`, and briefly under `cargo test`.

use crate::page::{Page, Table};
use crate::rounds::{Case, Contender, Order, Score, cells, compare};

pub const ORDERS: [(Order, &str); 2] =
    [(Order::Completion, "completion"), (Order::Source, "source")];

pub struct Plan {
    pub page: Page,
    pub limits: &'static [usize],
    pub jobs: u64,
    pub rounds: usize,
}

/// The scores of one workload, for each order and `n`.
pub struct Grid {
    pub title: &'static str,
    pub rows: Vec<(Case, Vec<Score>)>,
}

impl Plan {
    pub fn from_args() -> Self {
        let page = Page::from_args();
        if page.is_measured {
            Self { page, limits: &[4, 16, 256, 4096, 65536], jobs: 1 << 16, rounds: 15 }
        } else {
            Self { page, limits: &[4, 16], jobs: 1 << 10, rounds: 1 }
        }
    }

    pub fn case(&self, order: Order, n: usize) -> Case {
        Case { order, n, jobs: self.jobs.max(2 * n as u64) }
    }

    /// Compares `peers` in both orders, at each `n` up to `most`.
    pub fn grid(
        &self,
        title: &'static str,
        peers: &[Contender],
        most: usize,
    ) -> Option<(Grid, Table)> {
        let header = ["order", "n"].into_iter().chain(peers.iter().map(|peer| peer.name));
        let mut table = self.page.table(title, header)?;
        let mut grid = Grid { title, rows: Vec::new() };
        for (order, name) in ORDERS {
            for &n in self.limits.iter().filter(|&&n| n <= most) {
                let case = self.case(order, n);
                let scores = compare(peers, case, self.rounds);
                table.row([name.to_owned(), n.to_string()].into_iter().chain(cells(&scores)));
                grid.rows.push((case, scores));
            }
        }
        Some((grid, table))
    }
}
