//! A crawl with a limit and a gap for each host, and a pause after a refusal.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::time::Duration;

use fastrand::Rng;
use futures::stream::FuturesUnordered;
use futures::{StreamExt, stream};
use futures_inflight::InflightExt;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, sleep_until};

use super::{Batch, Record};

const N: usize = 32;
const HOSTS: usize = 100;
const PER_HOST: usize = 2;
const LINKS: usize = 4;
const RETRY_AFTER: Duration = Duration::from_secs(5);
/// Shorter than any gap, so that no two pauses of a host overlap.
const REFUSAL_TAKES: Duration = Duration::from_millis(20);

#[derive(Clone, Copy)]
struct Url {
    host: usize,
    page: usize,
    depth: i64,
    gap: Duration,
}

#[derive(Clone)]
struct Page {
    latency: Duration,
    will_refuse: bool,
    is_fetched: bool,
}

struct Host {
    gap: Duration,
    pages: Vec<Page>,
    running: usize,
    closed_until: Instant,
}

struct Refused;

struct Web {
    hosts: RefCell<Vec<Host>>,
    broken: Cell<usize>,
    start: Instant,
}

impl Web {
    fn new(len: usize) -> Self {
        let (mut random, start) = (Rng::with_seed(1), Instant::now());
        let gaps = (0..HOSTS).map(|_| Duration::from_millis(random.u64(100..=500)));
        let host = |gap| Host { gap, pages: Vec::new(), running: 0, closed_until: start };
        let mut hosts = Vec::from_iter(gaps.map(host));
        for page in 0..len {
            let skewed = (HOSTS as f64 * random.f64().powf(1.5)) as usize;
            hosts[if page < HOSTS { page } else { skewed }].pages.push(Page {
                latency: Duration::from_millis(random.u64(50..=250)),
                will_refuse: random.f64() < 0.01,
                is_fetched: false,
            });
        }
        Self { hosts: RefCell::new(hosts), broken: Cell::new(0), start }
    }

    /// A host's starts come one after another, with a gap or a pause between each two.
    fn bound(&self) -> Duration {
        let hosts = self.hosts.borrow();
        let starts = |host: &Host| {
            let refusals = host.pages.iter().filter(|page| page.will_refuse).count() as u32;
            host.gap * (host.pages.len() as u32 - 1) + (REFUSAL_TAKES + RETRY_AFTER) * refusals
        };
        let work: Duration =
            hosts.iter().flat_map(|host| &host.pages).map(|page| page.latency).sum();
        hosts.iter().map(starts).fold(work / N as u32, Duration::max)
    }

    fn first_pages(&self) -> Vec<Url> {
        let hosts = self.hosts.borrow();
        (0..HOSTS).map(|host| Url { host, page: 0, depth: 0, gap: hosts[host].gap }).collect()
    }

    async fn fetch(&self, url: Url) -> Result<Vec<Url>, Refused> {
        let page = {
            let host = &mut self.hosts.borrow_mut()[url.host];
            let is_rude = Instant::now() < host.closed_until || host.running >= PER_HOST;
            self.broken.set(self.broken.get() + usize::from(is_rude));
            host.closed_until = host.closed_until.max(Instant::now() + host.gap);
            host.running += 1;
            host.pages[url.page].clone()
        };
        sleep(if page.will_refuse { REFUSAL_TAKES } else { page.latency }).await;

        let host = &mut self.hosts.borrow_mut()[url.host];
        host.running -= 1;
        if std::mem::take(&mut host.pages[url.page].will_refuse) {
            host.closed_until = Instant::now() + RETRY_AFTER;
            return Err(Refused);
        }
        assert!(!std::mem::replace(&mut host.pages[url.page].is_fetched, true));
        let links = (LINKS * url.page + 1..host.pages.len()).take(LINKS);
        Ok(links.map(|page| Url { page, depth: url.depth + 1, ..url }).collect())
    }

    fn record(&self) -> Record {
        assert!(
            self.hosts.borrow().iter().flat_map(|host| &host.pages).all(|page| page.is_fetched)
        );
        Record { time: self.start.elapsed(), broken: self.broken.get() }
    }
}

async fn ours(web: &Web) -> Record {
    let mut pages = stream::iter(web.first_pages())
        .schedule(|url| web.fetch(url))
        .limit_per_key(PER_HOST, |url| url.host)
        .pace_per_key(|url| url.gap)
        .priority(|url| -url.depth)
        .buffer_completed(N)
        .retry_when(|page, _| page.is_err().then_some(RETRY_AFTER));
    while let Some(Ok(links)) = pages.next().await {
        pages.extend(links);
    }
    web.record()
}

async fn wait_until_open(open: &Cell<Instant>, gap: Duration) {
    while Instant::now() < open.get() {
        sleep_until(open.get()).await;
    }
    open.set(Instant::now() + gap);
}

/// Misses a pause that begins while it sleeps.
async fn book_a_time(open: &Cell<Instant>, gap: Duration) {
    let turn = open.get().max(Instant::now());
    open.set(turn + gap);
    sleep_until(turn).await;
}

/// Breadth first, with each job waiting for its host in its slot.
async fn with_futures(web: &Web, take_turn: impl AsyncFn(&Cell<Instant>, Duration)) -> Record {
    let hosts = [(); HOSTS].map(|()| (Semaphore::new(PER_HOST), Cell::new(Instant::now())));
    let visit = async |url: Url| {
        let (permits, open) = &hosts[url.host];
        let _permit = permits.acquire().await.unwrap();
        loop {
            take_turn(open, url.gap).await;
            match web.fetch(url).await {
                Ok(links) => return links,
                Err(Refused) => open.set(Instant::now() + RETRY_AFTER),
            }
        }
    };
    let (mut frontier, mut running) = (VecDeque::from(web.first_pages()), FuturesUnordered::new());
    loop {
        running.extend(frontier.drain(..frontier.len().min(N - running.len())).map(&visit));
        let Some(links) = running.next().await else { return web.record() };
        frontier.extend(links);
    }
}

pub(super) async fn batch(len: usize) -> Batch {
    let web = || Web::new(len);
    let runs = [
        ("**`pace_per_key`, `priority`, `retry_when`**", ours(&web()).await),
        ("futures: each job waits for its host", with_futures(&web(), wait_until_open).await),
        ("futures: each job books a time", with_futures(&web(), book_a_time).await),
    ];
    Batch { name: "polite crawl", bound: web().bound(), runs }
}
