//! Crawls web sites with at most two requests to a host at once. Links join the batch as they are
//! found, and a page that answers 429 is tried again when its `Retry-After` has passed.
//!
//! ```text
//! cargo run --example crawl          # four hosts in this process, one of them slow and large
//! cargo run --example crawl -- URL   # that host only, up to CRAWL_MAX_PAGES (200 by default)
//! ```
//!
//! Ctrl-C lets the requests in flight finish, and saves what is left to `CRAWL_FRONTIER`
//! (`crawl.frontier` by default). The same command then resumes, and deletes the file at the end.
//! The page limit counts all runs together, and links past it are not kept. A request may take
//! `CRAWL_TIMEOUT_MS` (10,000 by default), and `CRAWL_DEMO_DELAY_MS` (5) paces the demo's hosts.
//!
//! It does not read `robots.txt`, so point it at a site of your own.

mod fetch;
mod frontier;
mod log;
#[path = "../support/loopback.rs"]
mod loopback;
#[path = "../support/settings.rs"]
mod settings;
mod site;
mod visit;

use std::{env, path::PathBuf, process::ExitCode, time::Duration};

use anyhow::{Context, Result, anyhow, ensure};
use futures::{StreamExt, stream};
use futures_inflight::InflightExt;
use reqwest::{Client, ClientBuilder, redirect};
use url::Url;

use self::{fetch::fetch, frontier::Frontier, log::Log, site::Site, visit::Visit};

const PER_HOST: usize = 2;
const AT_ONCE: usize = 32;
const INTERRUPTED: u8 = 130;

/// Fetches pages until none is left or the log asks to stop. What never started stays in `frontier`.
async fn crawl(client: &Client, frontier: &mut Frontier, log: &mut Log) {
    // A drain drops the source with what it still holds, so even the first pages are pushed.
    let pages = stream::empty().schedule(|visit| fetch(client, visit));
    let pages = pages.limit_per_key(PER_HOST, |visit: &Visit| visit::host(&visit.url).to_owned());
    let mut pages = pages.buffer_completed(AT_ONCE).drain_on(log.stop_signal());
    frontier.waiting.drain(..).for_each(|visit| pages.push_at(visit.clone(), visit.due()));
    while let Some(page) = pages.next().await {
        if let Some(retry) = &page.retry {
            pages.push_at(retry.clone(), retry.due());
        }
        pages.extend(page.links.iter().filter_map(|link| frontier.admit(link)));
        pages.alongside(log.record(&page, frontier.seen())).await;
    }
    frontier.waiting = pages.into_waiting();
}

#[tokio::main]
async fn main() -> ExitCode {
    let path = env::var_os("CRAWL_FRONTIER").map_or("crawl.frontier".into(), PathBuf::from);
    let result = match &env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [] => demo(path).await,
        [url] => one_host(&url.to_string_lossy(), path).await,
        _ => Err(anyhow!("usage: crawl [URL]")),
    };
    result.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

async fn one_host(url: &str, path: PathBuf) -> Result<ExitCode> {
    let seed = Url::parse(url).ok().filter(visit::is_http);
    let seed = seed.with_context(|| format!("{url:?} is not an http or https URL"))?;
    let max_pages = settings::number("CRAWL_MAX_PAGES", 200)?;
    ensure!(max_pages > 0, "CRAWL_MAX_PAGES must be at least 1");
    run(Client::builder(), Frontier::open(path, seed, [], max_pages.try_into()?)?).await
}

async fn demo(path: PathBuf) -> Result<ExitCode> {
    let (site, client) = Site::start().await?;
    let frontier = Frontier::open(path, site.home(), site.hosts(), usize::MAX)?;
    let expected = site.expected_requests(|url| frontier.tries_left(url));

    let code = run(client, frontier).await?;
    if code == ExitCode::SUCCESS {
        let peak = site.check(&expected)?;
        ensure!(peak <= PER_HOST, "a host had {peak} requests at once");
        println!("verified: no page missed or repeated, and at most {peak} requests to a host");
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
        eprintln!("stopped: {frontier}; run the same command to resume");
        return log.finish("unfinished").await.map(|()| INTERRUPTED.into());
    }
    frontier.delete()?;
    log.finish(if frontier.is_full() { "reached the page limit" } else { "finished" }).await?;
    ensure!(frontier.seen() > 1 || log.failed == 0, "the first page could not be fetched");
    Ok(ExitCode::SUCCESS)
}
