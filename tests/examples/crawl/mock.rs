//! A host that answers as a test says, and notes each request.

use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use axum::http::{StatusCode, Uri, header::RETRY_AFTER};
use axum::response::{Html, IntoResponse, Response};
use tokio::sync::watch;

use crate::loopback;

pub struct Host {
    pub url: String,
    pub requests: watch::Sender<Vec<(String, Instant)>>,
}

impl Host {
    pub async fn serve<F: Future<Output = Response> + Send + 'static>(
        answer: impl Fn(String) -> F + Clone + Send + Sync + 'static,
    ) -> Self {
        let requests = watch::Sender::new(Vec::new());
        let noted = requests.clone();
        let app = axum::Router::new().fallback(move |uri: Uri| {
            noted.send_modify(|requests| requests.push((uri.to_string(), Instant::now())));
            answer(uri.to_string())
        });
        Self { url: loopback::serve(app).await.unwrap(), requests }
    }

    /// Page `/N` links to the next two pages, without end.
    pub async fn endless() -> Self {
        Self::serve(async |path: String| {
            let page: u32 = path[1..].parse().unwrap_or(0);
            links(&format!("{} {}", page + 1, page + 2))
        })
        .await
    }

    pub async fn wait_for(&self, count: usize) {
        crate::process::soon(
            self.requests.subscribe().wait_for(|requests| requests.len() >= count),
        )
        .await
        .unwrap();
    }

    pub fn in_order(&self) -> Vec<String> {
        self.requests.borrow().iter().map(|r| r.0.clone()).collect()
    }

    /// The path of every request so far, sorted, with spaces between.
    pub fn paths(&self) -> String {
        let mut paths = self.in_order();
        paths.sort();
        paths.join(" ")
    }

    pub fn times(&self, path: &str) -> Vec<Instant> {
        self.requests.borrow().iter().filter(|r| r.0 == path).map(|r| r.1).collect()
    }
}

/// A page with a link to each word of `targets`.
pub fn links(targets: &str) -> Response {
    let anchors = targets.split_whitespace().map(|to| format!("<a href='{to}'>link</a>"));
    Html(anchors.collect::<String>()).into_response()
}

pub fn refusal(retry_after: &str) -> Response {
    (StatusCode::TOO_MANY_REQUESTS, [(RETRY_AFTER, retry_after)]).into_response()
}

pub fn unix_ms(from_now: Duration) -> u128 {
    (SystemTime::now() + from_now).duration_since(UNIX_EPOCH).unwrap().as_millis()
}
