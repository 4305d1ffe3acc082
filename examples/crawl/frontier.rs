//! Which URLs have been seen and which still wait, and the file that keeps them between runs:
//!
//! ```text
//! crawl FIRST_URL
//! done URL
//! wait URL TRIES_LEFT NOT_BEFORE_UNIX_MS DEPTH
//! end NUMBER_OF_URLS
//! ```
//!
//! A line with no `DEPTH` has depth 0. The latest time on a host's lines holds for all its pages.
//! A page with no try left is not asked for again. Its line is there for that time.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};
use std::{fmt, fs};

use anyhow::{Context, Result, bail, ensure};
use tempfile::NamedTempFile;
use url::Url;

use crate::fetch::Page;
use crate::host::{self, Host};
use crate::visit::{MAX_TRIES, Visit};

pub struct Frontier {
    path: PathBuf,
    seed: Url,
    hosts: HashMap<String, Arc<Host>>,
    max_pages: usize,
    /// Every URL that is done, running or waiting.
    seen: BTreeSet<Url>,
    pub waiting: Vec<Visit>,
    /// The pages that were refused on their last try.
    given_up: Vec<Visit>,
}

impl Frontier {
    /// Resumes from `path` if it exists, and otherwise starts at `seed`.
    pub fn open(
        path: PathBuf,
        seed: Url,
        hosts: impl IntoIterator<Item = Arc<Host>>,
        max_pages: usize,
    ) -> Result<Self> {
        let hosts = hosts.into_iter().map(|host| (host.name.clone(), host)).collect();
        let (seen, waiting, given_up) = Default::default();
        let mut frontier =
            Self { path: path.clone(), seed, hosts, max_pages, seen, waiting, given_up };
        // Ctrl-C would be too late to learn that nothing can be saved.
        temporary_beside(&path)?;
        if path.try_exists()? {
            frontier.load().with_context(|| {
                format!("cannot resume from {path:?} (move it away to start afresh)")
            })?;
        } else {
            frontier.waiting = Vec::from_iter(frontier.admit(&frontier.seed.clone(), 0));
        }
        Ok(frontier)
    }

    /// A visit for each link of `page` that is new, on one of our hosts and within the page limit.
    /// Those to a banned host wait here instead.
    pub fn follow(&mut self, page: &Page) -> Vec<Visit> {
        self.given_up.extend(page.is_refused.then(|| page.visit.clone()));
        let depth = page.visit.depth.saturating_add(1);
        let visits = page.links.iter().filter_map(|link| self.admit(link, depth));
        let (open, banned): (_, Vec<_>) = visits.partition(Visit::may_start);
        self.waiting.extend(banned);
        open
    }

    fn admit(&mut self, link: &Url, depth: u32) -> Option<Visit> {
        let (mut url, host) = (link.clone(), self.host_of(link)?);
        url.set_fragment(None);
        let is_new = !self.is_full() && self.seen.insert(url.clone());
        is_new.then(|| Visit::new(url, host, depth, MAX_TRIES))
    }

    fn host_of(&self, url: &Url) -> Option<Arc<Host>> {
        self.hosts.get(host::name(url)).filter(|_| host::is_http(url)).cloned()
    }

    pub fn banned_hosts(&self) -> impl Iterator<Item = &Arc<Host>> {
        self.hosts.values().filter(|host| host.is_banned())
    }

    pub fn seen(&self) -> usize {
        self.seen.len()
    }

    pub fn is_full(&self) -> bool {
        self.seen.len() >= self.max_pages
    }

    pub fn tries_left(&self, url: &Url) -> u32 {
        match self.waiting.iter().find(|visit| visit.url == *url) {
            Some(visit) => visit.tries_left(),
            None if self.seen.contains(url) => 0,
            None => MAX_TRIES,
        }
    }

    /// Replaces the file in one step, so that a crash leaves either the old one or the new one.
    pub fn save(&self) -> Result<()> {
        let paused = self.given_up.iter().filter(|visit| !visit.host.pause_left().is_zero());
        let visits = Vec::from_iter(self.waiting.iter().chain(paused));
        let waiting: HashSet<_> = visits.iter().map(|visit| &visit.url).collect();
        let mut text = Vec::new();
        writeln!(text, "crawl {}", self.seed)?;
        for url in self.seen.iter().filter(|url| !waiting.contains(url)) {
            writeln!(text, "done {url}")?;
        }
        for visit @ Visit { url, host, depth, .. } in visits {
            let ms = host.paused_until().duration_since(UNIX_EPOCH)?.as_nanos().div_ceil(1_000_000);
            writeln!(text, "wait {url} {} {ms} {depth}", visit.tries_left())?;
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
        let (url, wait) = match line.split(' ').collect::<Vec<_>>()[..] {
            ["done", url] => (url, None),
            ["wait", url, tries_left, ms] => (url, Some((tries_left, ms, "0"))),
            ["wait", url, tries_left, ms, depth] => (url, Some((tries_left, ms, depth))),
            _ => bail!("neither `done` nor `wait`"),
        };
        let url = Url::parse(url)?;
        let host = self.host_of(&url).with_context(|| format!("{url} is on another host"))?;
        if let Some((tries_left, ms, depth)) = wait {
            let tries_left = tries_left.parse()?;
            ensure!(tries_left <= MAX_TRIES, "{tries_left} tries cannot be left");
            let not_before = UNIX_EPOCH.checked_add(Duration::from_millis(ms.parse()?));
            host.note_pause(not_before.context("the time is out of range")?);
            self.waiting.push(Visit::new(url.clone(), host, depth.parse()?, tries_left));
        }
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
