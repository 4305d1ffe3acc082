//! A service that answers as a test says, and a batch that is sent to it.

use std::sync::{Arc, Mutex};

use axum::http::{StatusCode, header::RETRY_AFTER};
use axum::{Router, response::IntoResponse, routing::post};
use tokio::process::{Child, Command};
use tokio::sync::watch;

use crate::loopback;
use crate::process::{ctrl_c, example, read_line, soon};

/// A service that keeps the text of each call, and answers none until it is given a status.
pub struct Service {
    pub url: String,
    pub calls: watch::Sender<Vec<String>>,
    pub status: watch::Sender<Option<StatusCode>>,
    /// While this has any, an answer is a 429 instead, and takes the last as its `Retry-After`.
    pub retry_after: Arc<Mutex<Vec<&'static str>>>,
}

impl Service {
    pub async fn start(status: Option<StatusCode>) -> Self {
        Self::refusing(0, status).await
    }

    /// It answers the first `refusals` calls for each text with a 429, at once.
    pub async fn refusing(refusals: usize, status: Option<StatusCode>) -> Self {
        let (calls, status) = (watch::Sender::new(Vec::new()), watch::Sender::new(status));
        let (log, mut answer) = (calls.clone(), status.subscribe());
        let retry_after = Arc::<Mutex<Vec<_>>>::default();
        let pauses = retry_after.clone();
        let call = move |text: String| async move {
            let earlier = log.borrow().iter().filter(|&earlier| *earlier == text).count();
            log.send_modify(|calls| calls.push(text));
            if earlier < refusals {
                return StatusCode::TOO_MANY_REQUESTS.into_response();
            }
            let status = answer.wait_for(Option::is_some).await;
            let status = status.map_or(StatusCode::GONE, |status| status.unwrap());
            match pauses.lock().unwrap().pop() {
                Some(wait) => {
                    (StatusCode::TOO_MANY_REQUESTS, [(RETRY_AFTER, wait)]).into_response()
                }
                None => status.into_response(),
            }
        };
        let url = loopback::serve(Router::new().route("/", post(call))).await.unwrap();
        Self { url, calls, status, retry_after }
    }

    pub async fn wait_for_calls(&self, count: usize) {
        soon(self.calls.subscribe().wait_for(|calls| calls.len() >= count)).await.unwrap();
    }

    /// The number of the text in each call so far.
    pub fn ids(&self) -> Vec<usize> {
        let id = |text: &String| text.split([' ', ':']).nth(2).unwrap().parse().unwrap();
        self.calls.borrow().iter().map(id).collect()
    }

    /// 100 texts for this service, none of which times out. Archive sends those below 65, search
    /// those below 96, and chat the last four.
    pub fn batch(&self) -> Command {
        let mut command = example("embed_batch");
        command.env("EMBED_URL", &self.url).env("NO_PROXY", "127.0.0.1");
        command.env("EMBED_CALLS", "100").env("EMBED_TIMEOUT_MS", "600000");
        command.env("EMBED_RETRY_MS", "1");
        command
    }

    /// A batch that got its first Ctrl-C while its first 16 calls were in flight.
    pub async fn draining_batch(&self) -> Child {
        let mut child = self.batch().spawn().unwrap();
        self.wait_for_calls(16).await;
        ctrl_c(&child).await;
        assert!(read_line(&mut child.stderr).await.starts_with("draining"));
        child
    }
}
