//! The demo's hosts. They count what they are asked, which is how the crawl is checked.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Result, ensure};
use axum::http::{StatusCode, Uri, header::RETRY_AFTER};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::{Router, extract::State};
use reqwest::ClientBuilder;
use url::Url;

use crate::{loopback, settings};

/// Each host's name, its numbered pages, and how many times slower than the fastest it is.
const HOSTS: [(&str, u32, u32); 4] = [
    ("archive.localhost", 120, 10),
    ("blog.localhost", 12, 1),
    ("docs.localhost", 12, 1),
    ("shop.localhost", 12, 1),
];
/// The other paths of every host, and the requests that it takes to get past each one's 429s.
const ODD_PATHS: [(&str, u32); 6] =
    [("/", 1), ("/moved", 1), ("/dead", 1), ("/notes.txt", 1), ("/busy", 2), ("/never", u32::MAX)];

pub struct Site(Vec<Arc<Host>>);

struct Host {
    name: &'static str,
    pages: u32,
    delay: Duration,
    traffic: Mutex<Traffic>,
}

#[derive(Default)]
struct Traffic {
    requests: BTreeMap<Url, u32>,
    in_flight: usize,
    peak: usize,
}

impl Site {
    /// Also gives a client that finds the hosts by name. Their ports change from run to run, and a
    /// saved URL must not.
    pub async fn start() -> Result<(Self, ClientBuilder)> {
        let pace = Duration::from_millis(settings::number("CRAWL_DEMO_DELAY_MS", 5)?);
        let (mut hosts, mut client) = (Vec::new(), loopback::client());
        for (name, pages, slowness) in HOSTS {
            let delay = pace.saturating_mul(slowness);
            let host = Arc::new(Host { name, pages, delay, traffic: Mutex::default() });
            let url =
                loopback::serve(Router::new().fallback(count).with_state(host.clone())).await?;
            client = client.resolve(name, url.trim_start_matches("http://").parse()?);
            hosts.push(host);
        }
        Ok((Self(hosts), client))
    }

    pub fn home(&self) -> Url {
        self.0[0].url("/")
    }

    pub fn hosts(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|host| host.name.to_owned())
    }

    /// How often a crawl that runs to its end asks for each URL, after what earlier runs did.
    pub fn expected_requests(&self, tries_left: impl Fn(&Url) -> u32) -> BTreeMap<Url, u32> {
        let urls = self.0.iter().flat_map(|host| {
            let numbered = (1..=host.pages).map(|page| (host.url(&format!("/pages/{page}")), 1));
            numbered.chain(ODD_PATHS.map(|(path, needed)| (host.url(path), needed)))
        });
        urls.map(|(url, needed)| (url.clone(), needed.min(tries_left(&url)))).collect()
    }

    /// Compares the requests with `expected`, and gives the most that any host had at once.
    pub fn check(&self, expected: &BTreeMap<Url, u32>) -> Result<usize> {
        let (mut requests, mut peak) = (BTreeMap::new(), 0);
        for host in &self.0 {
            let traffic = host.traffic.lock().unwrap();
            requests.extend(traffic.requests.clone());
            peak = peak.max(traffic.peak);
        }
        for url in expected.keys().chain(requests.keys()) {
            let [got, wanted] = [&requests, expected].map(|counts| counts.get(url).unwrap_or(&0));
            ensure!(got == wanted, "{url} was requested {got} times, not {wanted}");
        }
        Ok(peak)
    }
}

async fn count(State(host): State<Arc<Host>>, uri: Uri) -> Response {
    let nth = {
        let mut traffic = host.traffic.lock().unwrap();
        traffic.in_flight += 1;
        traffic.peak = traffic.peak.max(traffic.in_flight);
        *traffic.requests.entry(host.url(uri.path())).and_modify(|n| *n += 1).or_insert(1)
    };
    tokio::time::sleep(host.delay).await;
    host.traffic.lock().unwrap().in_flight -= 1;
    host.answer(uri.path(), nth)
}

impl Host {
    fn url(&self, path: &str) -> Url {
        format!("http://{}{path}", self.name).parse().expect("a name and a path make a URL")
    }

    fn answer(&self, path: &str, nth: u32) -> Response {
        let refuse = |seconds| (StatusCode::TOO_MANY_REQUESTS, [(RETRY_AFTER, seconds)]);
        match (path, path.strip_prefix("/pages/").and_then(|page| page.parse::<u32>().ok())) {
            ("/", _) => {
                let homes = HOSTS.map(|(name, ..)| format!("//{name}"));
                html(homes.into_iter().chain(ODD_PATHS.map(|(path, _)| path.to_owned())))
            }
            ("/moved", _) => Redirect::permanent("/pages/1").into_response(),
            ("/notes.txt", _) => "<a href='/not-a-link'>".into_response(),
            ("/busy", _) if nth == 1 => refuse("1").into_response(),
            ("/busy", _) => html([]),
            ("/never", _) => refuse("0").into_response(),
            (_, Some(page)) => {
                let children = (2 * page..=2 * page + 1).filter(|&child| child <= self.pages);
                html(children.map(|child| child.to_string()).chain(["../#top".to_owned()]))
            }
            _ => StatusCode::NOT_FOUND.into_response(),
        }
    }
}

fn html(links: impl IntoIterator<Item = String>) -> Response {
    let links: Vec<_> = links.into_iter().map(|to| format!("<a href='{to}'>more</a>")).collect();
    Html(format!("<!doctype html><title>Demo</title>{}", links.concat())).into_response()
}
