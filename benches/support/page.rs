//! Prints Markdown tables, and under `cargo bench` also writes each between its markers in the docs.

use std::fs;
use std::ops::Range;

/// Cargo runs a benchmark in its package's folder.
const PATH: &str = "../docs/benchmarks.md";

/// What the command line asks for.
pub struct Page {
    filter: String,
    /// False under `cargo test`, which runs each workload briefly and writes nothing.
    pub is_measured: bool,
}

impl Page {
    pub fn from_args() -> Self {
        let filter = std::env::args().skip(1).find(|arg| !arg.starts_with('-'));
        let is_measured = std::env::args().any(|arg| arg == "--bench");
        Self { filter: filter.unwrap_or_default().to_lowercase(), is_measured }
    }

    /// Begins a table, unless the filter leaves it out.
    pub fn table<T: ToString>(
        &self,
        title: &'static str,
        header: impl IntoIterator<Item = T>,
    ) -> Option<Table> {
        title.to_lowercase().contains(&self.filter).then(|| Table::new(self, title, header))
    }
}

#[must_use]
pub struct Table {
    title: &'static str,
    columns: usize,
    text: String,
    is_measured: bool,
}

impl Table {
    pub fn new<T: ToString>(
        page: &Page,
        title: &'static str,
        header: impl IntoIterator<Item = T>,
    ) -> Self {
        println!("\n### {title}\n");
        let header = Vec::from_iter(header);
        let (columns, is_measured) = (header.len(), page.is_measured);
        let mut table = Self { title, columns, text: String::new(), is_measured };
        table.row(header);
        table.line(format!("|---|{}", "--:|".repeat(columns - 1)));
        table
    }

    pub fn row<T: ToString>(&mut self, cells: impl IntoIterator<Item = T>) {
        let cells = Vec::from_iter(cells.into_iter().map(|cell| cell.to_string()));
        assert_eq!(cells.len(), self.columns, "a row of '{}' does not fit", self.title);
        self.line(format!("| {} |", cells.join(" | ")));
    }

    fn line(&mut self, line: String) {
        println!("{line}");
        self.text += &(line + "\n");
    }

    pub fn publish(self) {
        let marker = format!("<!-- table: {} -->\n", self.title);
        self.write_between(&marker, "<!-- end -->", &format!("\n{}\n", self.text));
    }

    /// Rewrites the row that links to this table in the page's overview.
    #[allow(dead_code, reason = "not every benchmark has such a row")]
    pub fn publish_summary(&self, cells: &[String]) {
        let link = format!("| [{}]({}) |", self.title, self.anchor());
        self.write_between(&link, "\n", &format!(" {} |", cells.join(" | ")));
    }

    fn anchor(&self) -> String {
        format!("#{}", self.title.to_lowercase().replace(',', "").replace(' ', "-"))
    }

    /// The place is looked up in a brief run too, so that a lost marker fails the tests.
    fn write_between(&self, start: &str, end: &str, text: &str) {
        let mut page = fs::read_to_string(PATH).unwrap();
        let Some(place) = between(&page, start, end) else {
            panic!("{PATH} needs {start:?}, and then {end:?}");
        };
        if self.is_measured {
            page.replace_range(place, text);
            fs::write(PATH, page).unwrap();
        }
    }
}

fn between(page: &str, start: &str, end: &str) -> Option<Range<usize>> {
    let from = page.find(start)? + start.len();
    let to = from + page[from..].find(end)?;
    // Else a missing end would cost the text up to the end of the next table.
    (!page[from..to].contains("<!--")).then_some(from..to)
}
