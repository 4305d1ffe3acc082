//! Crawls web sites politely. Each host has a limit on its requests at once, and a gap between
//! them. Links join the batch as they are found, and shallow pages go first. A 429 or a 503 pauses
//! its host, and no other, until `Retry-After` has passed, and then the page is tried again.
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

use std::{env, path::PathBuf, process::ExitCode, sync::Arc, time::Duration};

use anyhow::{Context, Result, anyhow, ensure};
use futures::{StreamExt, stream};
use futures_inflight::InflightExt;
use reqwest::{Client, ClientBuilder, redirect};
use url::Url;

use self::{fetch::fetch, frontier::Frontier, host::Host, log::Log, site::Site, visit::Visit};

const AT_ONCE: usize = 32;
/// `EX_TEMPFAIL` in `sysexits.h`.
const TRY_LATER: u8 = 75;
const INTERRUPTED: u8 = 130;

/// Fetches pages until none is left or the log asks to stop. What still waits stays in `frontier`.
///
/// A drain drops the source with what it still holds, so even the first pages are pushed. They are
/// due at once, unless their host is paused, as it may still be from the run before.
async fn crawl(client: &Client, frontier: &mut Frontier, log: &mut Log) {
    let pages = stream::empty().schedule(|visit| fetch(client, visit));
    let pages = pages.limit_per_key_with(|visit: &Visit| visit.host.clone(), |host| host.at_once);
    let pages = pages.pace_per_key(|visit| visit.host.unless_banned(visit.host.gap));
    let pages = pages.priority(|visit| -i64::from(visit.depth)).buffer_completed(AT_ONCE);
    let pages = pages.retry_when(|page, _| page.as_ref().ok()?.retry_after);
    let mut pages = pages.drain_on(log.stop_signal()).monitor(log.monitor());
    frontier.waiting.drain(..).for_each(|visit| pages.push_at(visit.clone(), visit.host.due()));
    while let Some(page) = pages.next().await {
        let Ok(page) = page.map_err(|banned| frontier.waiting.push(banned)) else { continue };
        frontier.follow(&page).for_each(|visit| pages.push_at(visit.clone(), visit.host.due()));
        pages.alongside(log.record(&page, frontier.seen())).await;
    }
    frontier.waiting.extend(pages.into_waiting());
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
