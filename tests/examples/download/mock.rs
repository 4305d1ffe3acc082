//! A range server whose answers a test can spoil.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::{Router, body::Body, routing::get};

use crate::loopback;

/// The example's part size.
pub const PART: usize = 256 * 1024;

/// A correct answer to a request for the bytes from `start` to `end`.
pub struct Answer {
    pub start: usize,
    pub end: usize,
    pub total: usize,
    pub status: StatusCode,
    pub unit: &'static str,
    pub etag: Option<&'static str>,
    pub modified: Option<&'static str>,
    /// From the request.
    pub authorization: Option<HeaderValue>,
    pub body: Body,
}

pub fn content(len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    bytes
}

/// Serves `content(len)`, and refuses `HEAD`. Every answer goes through `spoil`.
pub async fn serve(
    len: usize,
    spoil: impl Fn(&mut Answer) + Clone + Send + Sync + 'static,
) -> String {
    let file = axum::body::Bytes::from(content(len));
    let ranges = move |headers: HeaderMap| async move {
        let range = headers[header::RANGE].to_str().unwrap().strip_prefix("bytes=").unwrap();
        let (start, end) = range.split_once('-').unwrap();
        let (start, end) = (start.parse().unwrap(), end.parse().unwrap());
        let mut answer = Answer {
            start,
            end,
            total: len,
            status: StatusCode::PARTIAL_CONTENT,
            unit: "bytes",
            etag: Some("\"first\""),
            modified: None,
            authorization: headers.get(header::AUTHORIZATION).cloned(),
            body: file.slice(start..=end).into(),
        };
        spoil(&mut answer);
        answer
    };
    let route = get(ranges).head(StatusCode::METHOD_NOT_ALLOWED);
    loopback::serve(Router::new().route("/", route)).await.unwrap()
}

/// Gives the same answer to every request.
pub async fn always(answer: impl IntoResponse + Clone + Send + Sync + 'static) -> String {
    loopback::serve(Router::new().route("/", get(answer))).await.unwrap()
}

/// Redirects the first request to the first of `urls`, and all others to the second.
pub async fn redirect([first, later]: [String; 2]) -> String {
    let is_later = Arc::new(AtomicBool::new(false));
    let answer = move || async move {
        Redirect::temporary(if is_later.swap(true, Relaxed) { &later } else { &first })
    };
    loopback::serve(Router::new().route("/", get(answer))).await.unwrap()
}

impl IntoResponse for Answer {
    fn into_response(self) -> Response {
        let range = format!("{} {}-{}/{}", self.unit, self.start, self.end, self.total);
        let etag = self.etag.map(|etag| [(header::ETAG, etag)]);
        let modified = self.modified.map(|date| [(header::LAST_MODIFIED, date)]);
        (self.status, [(header::CONTENT_RANGE, range)], etag, modified, self.body).into_response()
    }
}
