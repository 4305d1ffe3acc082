//! Which URLs have been seen and which still wait, and the file that keeps them between runs:
//!
//! ```text
//! crawl FIRST_URL
//! done URL
//! wait URL TRIES_LEFT NOT_BEFORE_UNIX_MS
//! end NUMBER_OF_URLS
//! ```

use std::collections::{BTreeSet, HashSet};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};
use std::{fmt, fs};

use anyhow::{Context, Result, bail, ensure};
use tempfile::NamedTempFile;
use url::Url;

use crate::visit::{MAX_TRIES, Visit, host, is_http};

pub struct Frontier {
    path: PathBuf,
    seed: Url,
    hosts: HashSet<String>,
    max_pages: usize,
    /// Every URL that is done, running or waiting.
    seen: BTreeSet<Url>,
    pub waiting: Vec<Visit>,
}

impl Frontier {
    /// Resumes from `path` if it exists, and otherwise starts at `seed`.
    pub fn open(
        path: PathBuf,
        seed: Url,
        other_hosts: impl IntoIterator<Item = String>,
        max_pages: usize,
    ) -> Result<Self> {
        let hosts = other_hosts.into_iter().chain([host(&seed).to_owned()]).collect();
        let (seen, waiting) = Default::default();
        let mut frontier = Self { path: path.clone(), seed, hosts, max_pages, seen, waiting };
        // Ctrl-C would be too late to learn that nothing can be saved.
        temporary_beside(&path)?;
        if path.try_exists()? {
            frontier.load().with_context(|| {
                format!("cannot resume from {path:?} (move it away to start afresh)")
            })?;
        } else {
            frontier.waiting = Vec::from_iter(frontier.admit(&frontier.seed.clone()));
        }
        Ok(frontier)
    }

    /// A visit for `link`, if it is new, on one of our hosts and within the page limit.
    pub fn admit(&mut self, link: &Url) -> Option<Visit> {
        let mut url = link.clone();
        url.set_fragment(None);
        let is_new = self.covers(&url) && !self.is_full() && self.seen.insert(url.clone());
        is_new.then(|| Visit::first(url))
    }

    fn covers(&self, url: &Url) -> bool {
        is_http(url) && self.hosts.contains(host(url))
    }

    pub fn seen(&self) -> usize {
        self.seen.len()
    }

    pub fn is_full(&self) -> bool {
        self.seen.len() >= self.max_pages
    }

    pub fn tries_left(&self, url: &Url) -> u32 {
        match self.waiting.iter().find(|visit| visit.url == *url) {
            Some(visit) => visit.tries_left,
            None if self.seen.contains(url) => 0,
            None => MAX_TRIES,
        }
    }

    /// Replaces the file in one step, so that a crash leaves either the old one or the new one.
    pub fn save(&self) -> Result<()> {
        let waiting: HashSet<_> = self.waiting.iter().map(|visit| &visit.url).collect();
        let mut text = Vec::new();
        writeln!(text, "crawl {}", self.seed)?;
        for url in self.seen.iter().filter(|url| !waiting.contains(url)) {
            writeln!(text, "done {url}")?;
        }
        for Visit { url, tries_left, not_before } in &self.waiting {
            let ms = not_before.duration_since(UNIX_EPOCH)?.as_nanos().div_ceil(1_000_000);
            writeln!(text, "wait {url} {tries_left} {ms}")?;
        }
        writeln!(text, "end {}", self.seen.len())?;

        let mut file = temporary_beside(&self.path)?;
        file.write_all(&text)
            .and_then(|()| file.as_file().sync_all())
            .and_then(|()| Ok(file.persist(&self.path).map(drop)?))
            .with_context(|| format!("cannot save {:?}", self.path))
    }

    pub fn delete(&self) -> Result<()> {
        if self.path.exists() {
            fs::remove_file(&self.path)
                .with_context(|| format!("cannot delete {:?}", self.path))?;
        }
        Ok(())
    }

    fn load(&mut self) -> Result<()> {
        let text = fs::read_to_string(&self.path)?;
        let mut lines = text.lines();
        let seed = lines.next().and_then(|line| line.strip_prefix("crawl "));
        let seed = seed.context("it is not a frontier")?;
        ensure!(seed == self.seed.as_str(), "it belongs to the crawl of {seed}");
        let count = lines.next_back().and_then(|line| line.strip_prefix("end "));
        let count = count.context("it is cut short")?;
        for (line, number) in lines.zip(2..) {
            self.load_line(line).with_context(|| format!("line {number}"))?;
        }
        ensure!(count.parse() == Ok(self.seen()), "it has {} of {count} URLs", self.seen());
        Ok(())
    }

    fn load_line(&mut self, line: &str) -> Result<()> {
        let url = match line.split(' ').collect::<Vec<_>>()[..] {
            ["done", url] => Url::parse(url)?,
            ["wait", url, tries_left, ms] => {
                let (url, tries_left) = (Url::parse(url)?, tries_left.parse()?);
                ensure!((1..=MAX_TRIES).contains(&tries_left), "{tries_left} tries cannot be left");
                let not_before = UNIX_EPOCH.checked_add(Duration::from_millis(ms.parse()?));
                let not_before = not_before.context("the time is out of range")?;
                self.waiting.push(Visit { url: url.clone(), tries_left, not_before });
                url
            }
            _ => bail!("neither `done` nor `wait`"),
        };
        ensure!(self.covers(&url), "{url} is on another host");
        ensure!(self.seen.insert(url), "the URL is listed twice");
        Ok(())
    }
}

impl fmt::Display for Frontier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} pages wait in {:?}", self.waiting.len(), self.seen(), self.path)
    }
}

fn temporary_beside(path: &Path) -> Result<NamedTempFile> {
    let folder = path.parent().context("CRAWL_FRONTIER names no file")?;
    NamedTempFile::new_in(folder).with_context(|| format!("cannot write beside {path:?}"))
}
