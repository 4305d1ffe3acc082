//! The demo's hosts. They record every request, which is how the crawl is checked.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use axum::http::{StatusCode, Uri, header::RETRY_AFTER};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::{Router, extract::State};
use reqwest::ClientBuilder;
use url::Url;

use crate::host::Host;
use crate::record::{Record, Request};
use crate::{loopback, settings};

/// Each host's name, its numbered pages, and the requests that it takes at once. Then the time of
/// an answer and the gap that it asks for, both in units of `CRAWL_DEMO_DELAY_MS`.
const HOSTS: [(&str, u32, usize, u32, u32); 4] = [
    ("archive.localhost", 120, 3, 10, 2),
    ("blog.localhost", 12, 2, 1, 10),
    ("docs.localhost", 12, 2, 1, 5),
    ("shop.localhost", 12, 1, 1, 20),
];
/// The `Retry-After` of `/busy`, in the same units.
const PAUSE: u32 = 200;
/// The other paths of every host, and the requests that it takes to get past each one's 429s.
const ODD_PATHS: [(&str, u32); 6] =
    [("/", 1), ("/moved", 1), ("/dead", 1), ("/notes.txt", 1), ("/busy", 2), ("/never", u32::MAX)];

pub struct Site(Vec<Arc<Server>>);

struct Server {
    host: Arc<Host>,
    pages: u32,
    delay: Duration,
    pause: Duration,
    record: Mutex<Record>,
}

impl Site {
    /// Also gives a client that finds the hosts by name. Their ports change from run to run, and a
    /// saved URL must not.
    pub async fn start() -> Result<(Self, ClientBuilder)> {
        let unit = Duration::from_millis(settings::number("CRAWL_DEMO_DELAY_MS", 5)?);
        let (mut servers, mut client) = (Vec::new(), loopback::client());
        for (name, pages, at_once, delay, gap) in HOSTS {
            let [delay, gap, pause] = [delay, gap, PAUSE].map(|units| unit.saturating_mul(units));
            let host = Host::new(name, at_once, gap);
            let server = Arc::new(Server { host, pages, delay, pause, record: Mutex::default() });
            let app = Router::new().fallback(serve).with_state(server.clone());
            let url = loopback::serve(app).await?;
            client = client.resolve(name, url.trim_start_matches("http://").parse()?);
            servers.push(server);
        }
        Ok((Self(servers), client))
    }

    pub fn home(&self) -> Url {
        self.0[0].url("/")
    }

    pub fn hosts(&self) -> impl Iterator<Item = Arc<Host>> {
        self.0.iter().map(|server| server.host.clone())
    }

    /// How often a crawl that runs to its end asks for each URL, after what earlier runs did.
    pub fn expected_requests(&self, tries_left: impl Fn(&Url) -> u32) -> BTreeMap<Url, u32> {
        let urls = self.0.iter().flat_map(|host| {
            let numbered = (1..=host.pages).map(|page| (host.url(&format!("/pages/{page}")), 1));
            numbered.chain(ODD_PATHS.map(|(path, needed)| (host.url(path), needed)))
        });
        urls.map(|(url, needed)| (url.clone(), needed.min(tries_left(&url)))).collect()
    }

    /// Compares the requests with `expected`, and their times with what each host asked for.
    pub fn check(&self, expected: &BTreeMap<Url, u32>) -> Result<()> {
        let mut requests = BTreeMap::new();
        for server in &self.0 {
            let (record, Host { name, at_once, gap, .. }) =
                (server.record.lock().unwrap(), &*server.host);
            record.check(*at_once, *gap).with_context(|| format!("{name} was treated rudely"))?;
            for request in &record.requests {
                *requests.entry(server.url(&request.path)).or_default() += 1;
            }
        }
        for url in expected.keys().chain(requests.keys()) {
            let [got, wanted] = [&requests, expected].map(|counts| counts.get(url).unwrap_or(&0));
            ensure!(got == wanted, "{url} was requested {got} times, not {wanted}");
        }
        Ok(())
    }
}

async fn serve(State(server): State<Arc<Server>>, uri: Uri) -> Response {
    let pause = server.admit(uri.path());
    tokio::time::sleep(server.delay).await;
    server.record.lock().unwrap().in_flight -= 1;
    let Some(pause) = pause else { return server.answer(uri.path()) };
    (StatusCode::TOO_MANY_REQUESTS, [(RETRY_AFTER, pause.as_secs_f64().to_string())])
        .into_response()
}

impl Server {
    fn url(&self, path: &str) -> Url {
        format!("http://{}{path}", self.host.name).parse().expect("a name and a path make a URL")
    }

    /// Records a request. If it is to be refused, gives its `Retry-After`.
    fn admit(&self, path: &str) -> Option<Duration> {
        let mut record = self.record.lock().unwrap();
        let pause = match path {
            "/busy" if record.requests.iter().all(|other| other.path != path) => Some(self.pause),
            "/never" => Some(Duration::ZERO),
            _ => None,
        };
        record.requests.push(Request { path: path.to_owned(), arrived: Instant::now(), pause });
        record.in_flight += 1;
        record.peak = record.peak.max(record.in_flight);
        pause
    }

    fn answer(&self, path: &str) -> Response {
        match (path, path.strip_prefix("/pages/").and_then(|page| page.parse::<u32>().ok())) {
            ("/", _) => {
                let homes = HOSTS.map(|(name, ..)| format!("//{name}"));
                html(homes.into_iter().chain(ODD_PATHS.map(|(path, _)| path.to_owned())))
            }
            ("/moved", _) => Redirect::permanent("/pages/1").into_response(),
            ("/notes.txt", _) => "<a href='/not-a-link'>".into_response(),
            ("/busy", _) => html([]),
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
