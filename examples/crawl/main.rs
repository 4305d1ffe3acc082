//! Crawls web sites politely. Each host has a limit on its requests at once, and a gap between
//! them. Links join the batch as they are found, and shallow pages go first. A 429 or a 503 pauses
//! its host, and no other, until `Retry-After` has passed. A page gets four tries, and the pause
//! holds after the last one too.
//!
//! ```text
//! cargo run --example crawl          # four hosts in this process, one of them slow and large
//! cargo run --example crawl -- URL   # that host only, up to CRAWL_MAX_PAGES (200 by default)
//! ```
//!
//! A crawl of `URL` also follows links to `CRAWL_OTHER_HOSTS`, a list with commas. Each host gets
//! `CRAWL_PER_HOST` requests at once (2), which start `CRAWL_GAP_MS` apart (100). The demo's hosts
//! each have their own numbers, and `CRAWL_DEMO_DELAY_MS` (5) scales their times.
//!
//! Ctrl-C lets the requests in flight finish, and saves what is left to `CRAWL_FRONTIER`
//! (`crawl.frontier` by default). The same command then resumes, and deletes the file at the end.
//! The page limit counts all runs together, and links past it are not kept. A request may take
//! `CRAWL_TIMEOUT_MS` (10,000 by default).
//!
//! A pause of over ten minutes is a ban. That host is left alone, the others are crawled to the end,
//! and its pages are saved in the same way. A run that resumes keeps to what is left of the pause.
//! The exit code is 75 if only such pages remain, and 130 if Ctrl-C left others.
//!
//! It does not read `robots.txt`, so point it at a site of your own.

mod fetch;
mod frontier;
mod host;
mod log;
#[path = "../support/loopback.rs"]
mod loopback;
#[path = "../support/progress.rs"]
mod progress;
mod record;
#[path = "../support/retry_after.rs"]
mod retry_after;
#[path = "../support/settings.rs"]
mod settings;
mod site;
mod visit;

use std::{env, mem, path::PathBuf, process::ExitCode, sync::Arc, time::Duration};

use anyhow::{Context, Result, anyhow, ensure};
use futures::{StreamExt, stream};
use futures_inflight::{InflightExt, KeyedLimit};
use reqwest::{Client, ClientBuilder, redirect};
use url::Url;

use self::fetch::{Page, fetch};
use self::{frontier::Frontier, host::Host, log::Log, site::Site, visit::Visit};

const AT_ONCE: usize = 32;
/// `EX_TEMPFAIL` in `sysexits.h`.
const TRY_LATER: u8 = 75;
const INTERRUPTED: u8 = 130;

/// Fetches pages until none is left or the log asks to stop. What still waits stays in `frontier`.
async fn crawl(client: &Client, frontier: &mut Frontier, log: &mut Log) {
    let limits = KeyedLimit::new(|host: &Arc<Host>| host.limit());
    let pages = stream::iter(first_visits(frontier, log).await)
        .schedule(|visit| fetch(client, &limits, visit))
        .limit_per_key(AT_ONCE, |visit: &Visit| visit.host.clone())
        .limit_shared_per_key(&limits)
        .pace_per_key(|visit| visit.host.gap)
        .priority(|visit| -i64::from(visit.depth))
        // The pages are in memory anyway, and those of one paused host could fill any lookahead.
        .lookahead(usize::MAX)
        .resumable()
        .buffer_completed(AT_ONCE)
        // The host's limit is paused, so a retry needs no wait of its own.
        .retry_when(|page, _| {
            (page.is_refused && page.visit.may_start()).then_some(Duration::ZERO)
        });
    let mut pages = pages.drain_on(log.stop_signal()).monitor(log.monitor());

    while let Some(page) = pages.next().await {
        if page.is_refused && page.visit.host.is_banned() {
            frontier.waiting.push(page.visit);
            frontier.waiting.extend(pages.take_waiting(|visit| visit.host.is_banned()));
            continue;
        }
        pages.extend(frontier.follow(&page));
        pages.alongside(log.record(&page, frontier.seen())).await;
    }
    let (visits, unread) = pages.into_rest();
    frontier.waiting.extend(visits);
    frontier.waiting.extend(stream::iter(unread).flatten().collect::<Vec<_>>().await);
}

/// Takes from `frontier` the pages that this run may ask for, and reports those with no try left.
async fn first_visits(frontier: &mut Frontier, log: &mut Log) -> Vec<Visit> {
    let mut visits = Vec::new();
    for visit in mem::take(&mut frontier.waiting) {
        if visit.may_start() {
            visits.push(visit);
        } else if visit.host.is_banned() {
            frontier.waiting.push(visit);
        } else {
            let page = Page::refused(visit);
            frontier.follow(&page);
            log.record(&page, frontier.seen()).await;
        }
    }
    visits
}

#[tokio::main]
async fn main() -> ExitCode {
    let path = env::var_os("CRAWL_FRONTIER").map_or("crawl.frontier".into(), PathBuf::from);
    let result = match &env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [] => demo(path).await,
        [url] => real_hosts(&url.to_string_lossy(), path).await,
        _ => Err(anyhow!("usage: crawl [URL]")),
    };
    result.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

async fn real_hosts(url: &str, path: PathBuf) -> Result<ExitCode> {
    let seed = Url::parse(url).ok().filter(host::is_http);
    let seed = seed.with_context(|| format!("{url:?} is not an http or https URL"))?;
    let max_pages = settings::number("CRAWL_MAX_PAGES", 200)?;
    ensure!(max_pages > 0, "CRAWL_MAX_PAGES must be at least 1");
    let hosts = hosts(&seed)?;
    run(Client::builder(), Frontier::open(path, seed, hosts, max_pages.try_into()?)?).await
}

fn hosts(seed: &Url) -> Result<Vec<Arc<Host>>> {
    let at_once = settings::number("CRAWL_PER_HOST", 2)?.try_into()?;
    ensure!(at_once > 0, "CRAWL_PER_HOST must be at least 1");
    let gap = Duration::from_millis(settings::number("CRAWL_GAP_MS", 100)?);
    let mut hosts = vec![Host::new(host::name(seed), at_once, gap)];
    let others = env::var_os("CRAWL_OTHER_HOSTS").unwrap_or_default();
    for name in others.to_string_lossy().split_terminator(',') {
        let url = Url::parse(&format!("http://{name}"));
        let is_name = url.is_ok_and(|url| host::name(&url) == name);
        ensure!(
            is_name,
            "CRAWL_OTHER_HOSTS has {name:?}, which is not a host's name in lower case"
        );
        hosts.push(Host::new(name, at_once, gap));
    }
    Ok(hosts)
}

async fn demo(path: PathBuf) -> Result<ExitCode> {
    let (site, client) = Site::start().await?;
    let frontier = Frontier::open(path, site.home(), site.hosts(), usize::MAX)?;
    let expected = site.expected_requests(|url| frontier.tries_left(url));

    let code = run(client, frontier).await?;
    if code == ExitCode::SUCCESS {
        site.check(&expected)?;
        println!(
            "verified: no page missed or repeated, and each host's limit, gap and pauses kept"
        );
    }
    Ok(code)
}

async fn run(client: ClientBuilder, mut frontier: Frontier) -> Result<ExitCode> {
    let timeout = Duration::from_millis(settings::number("CRAWL_TIMEOUT_MS", 10_000)?);
    // A redirect that the client followed would get round the seen set and the limit per host.
    let client = client.redirect(redirect::Policy::none()).timeout(timeout);
    let client = client.user_agent("futures-inflight-crawl-example").build()?;
    let mut log = Log::new(frontier.seen() - frontier.waiting.len());

    crawl(&client, &mut frontier, &mut log).await;

    if !frontier.waiting.is_empty() {
        frontier.save()?;
        log.clear_progress();
        for host in frontier.banned_hosts() {
            eprintln!("{} asks to be left alone for {} s", host.name, host.pause_left().as_secs());
        }
        eprintln!("stopped: {frontier}; run the same command to resume");
        log.finish("unfinished").await?;
        let is_all_banned = frontier.waiting.iter().all(|visit| visit.host.is_banned());
        return Ok(if is_all_banned { TRY_LATER } else { INTERRUPTED }.into());
    }
    frontier.delete()?;
    log.finish(if frontier.is_full() { "reached the page limit" } else { "finished" }).await?;
    ensure!(frontier.seen() > 1 || log.failed == 0, "the first page could not be fetched");
    Ok(ExitCode::SUCCESS)
}
