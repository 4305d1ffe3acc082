//! Prints Markdown tables, and under `cargo bench` also writes each into the docs: whole, or as
//! a data file of which the page shows the range.

use std::fs;
use std::ops::Range;
use std::path::Path;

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
    /// The header is the first.
    rows: Vec<Vec<String>>,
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
        let is_measured = page.is_measured;
        let mut table = Self { title, rows: Vec::new(), text: String::new(), is_measured };
        table.row(header);
        table.line(format!("|---|{}", "--:|".repeat(table.rows[0].len() - 1)));
        table
    }

    pub fn row<T: ToString>(&mut self, cells: impl IntoIterator<Item = T>) {
        let cells = Vec::from_iter(cells.into_iter().map(|cell| cell.to_string()));
        let fits = self.rows.first().is_none_or(|header| header.len() == cells.len());
        assert!(fits, "a row of '{}' does not fit", self.title);
        self.line(format!("| {} |", cells.join(" | ")));
        self.rows.push(cells);
    }

    fn line(&mut self, line: String) {
        println!("{line}");
        self.text += &(line + "\n");
    }

    /// Puts the whole table between its markers.
    pub fn publish(self) {
        let marker = format!("<!-- table: {} -->\n", self.title);
        let place = |page: &str| between(page, &marker, "<!-- end -->");
        self.write(place, &marker, &format!("\n{}\n", self.text));
    }

    /// Writes the data file, and makes the range of these columns the text of the link to it.
    pub fn publish_range(self, columns: &[usize]) {
        let cells = self.rows[1..].iter().flat_map(|row| columns.iter().map(|&at| &row[at]));
        let mut figures = Vec::from_iter(cells.map(|cell| cell.split(" (").next().unwrap()));
        let number = |figure: &str| figure.split([' ', 'x']).next().unwrap().parse().unwrap();
        figures.sort_by(|a, b| f64::total_cmp(&number(a), &number(b)));
        let mut ends = vec![figures[0], figures[figures.len() - 1]];
        ends.dedup();

        let target = format!("]({})", self.data_file());
        let place = |page: &str| {
            let to = page.find(&target)?;
            Some(page[..to].rfind('[')? + 1..to)
        };
        self.write(place, &target, &ends.join(" to "));
        self.write_data();
    }

    /// Writes the data file, and rewrites the row that links to it in the page's overview.
    #[allow(dead_code, reason = "not every benchmark has such a row")]
    pub fn publish_summary(self, cells: &[String]) {
        let link = format!("| [{}]({}) |", self.title, self.data_file());
        self.write(|page| between(page, &link, "\n"), &link, &format!(" {} |", cells.join(" | ")));
        self.write_data();
    }

    fn data_file(&self) -> String {
        format!("benchmarks/{}.csv", self.title.to_lowercase().replace(',', "").replace(' ', "-"))
    }

    fn write_data(&self) {
        if self.is_measured {
            let path = Path::new(PATH).with_file_name(self.data_file());
            let mut file = csv::Writer::from_path(path).unwrap();
            self.rows.iter().for_each(|row| file.write_record(row).unwrap());
            file.flush().unwrap();
        }
    }

    /// The place is looked up in a brief run too, so that a lost marker fails the tests.
    fn write(&self, place: impl Fn(&str) -> Option<Range<usize>>, marker: &str, text: &str) {
        let mut page = fs::read_to_string(PATH).unwrap();
        let place = place(&page).unwrap_or_else(|| panic!("{PATH} has no place at {marker:?}"));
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
