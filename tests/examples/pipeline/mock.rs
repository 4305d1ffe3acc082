//! Both stores in one server, which answers each request as the test says.

use std::io::Read;

use axum::extract::{Path, State};
use axum::http::{StatusCode, Uri};
use axum::{Router, body::Bytes, routing::get, routing::put};
use flate2::read::GzDecoder;
use sha2::{Digest, Sha256};
use tokio::{process::Command, sync::watch};

use crate::loopback;
use crate::process::{example, soon};

pub const OBJECTS: usize = 20;
pub const PAGE: usize = 10;
pub const SIZE: usize = 1_000;

/// A page or an object, by its number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Request {
    List(usize),
    Get(usize),
    Put(usize),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Answer {
    Serve,
    /// Waits for another rule.
    Hold,
    Fail,
    Body(&'static [u8]),
}

type Rule = Box<dyn Fn(Request) -> Answer + Send + Sync>;

#[derive(Default)]
pub struct Log {
    pub requests: Vec<Request>,
    /// Downloads and uploads that have no answer yet, and the most that there were.
    open: usize,
    pub peak_open: usize,
    /// The most objects that had been asked for and were not yet stored.
    pub peak_held: usize,
    stored: Vec<(usize, Bytes)>,
}

impl Log {
    fn downloads(&self) -> usize {
        self.requests.iter().filter(|request| matches!(request, Request::Get(_))).count()
    }
}

#[derive(Clone)]
pub struct Mock {
    pub url: String,
    rule: watch::Sender<Rule>,
    pub log: watch::Sender<Log>,
}

impl Mock {
    /// The server, and a pipeline over it with no timeout and a budget of so many objects.
    pub async fn start(budget: usize, rule: fn(Request) -> Answer) -> (Self, Command) {
        let rule = watch::Sender::<Rule>::new(Box::new(rule));
        let mut mock = Self { url: String::new(), rule, log: watch::Sender::default() };
        let app = Router::new()
            .route("/from", get(list))
            .route("/from/{name}", get(download))
            .route("/to/{name}", put(upload));
        mock.url = loopback::serve(app.with_state(mock.clone())).await.unwrap();

        let mut command = pipeline(&mock.url, &mock.url);
        command.env("PIPELINE_BUDGET_BYTES", (budget * SIZE).to_string());
        (mock, command)
    }

    pub fn answer_by(&self, rule: impl Fn(Request) -> Answer + Send + Sync + 'static) {
        drop(self.rule.send_replace(Box::new(rule)));
    }

    pub async fn wait_for(&self, requests: &[Request]) {
        let all_came = |log: &Log| requests.iter().all(|request| log.requests.contains(request));
        soon(self.log.subscribe().wait_for(all_came)).await.unwrap();
    }

    pub fn downloads(&self) -> usize {
        self.log.borrow().downloads()
    }

    /// Asserts that exactly the first `count` objects were stored, whole and in order.
    #[track_caller]
    pub fn assert_stored(&self, count: usize) {
        let log = self.log.borrow();
        let order: Vec<_> = log.stored.iter().map(|(i, _)| *i).collect();
        assert_eq!(order, Vec::from_iter(0..count));
        for (i, packed) in &log.stored {
            let mut unpacked = Vec::new();
            GzDecoder::new(&packed[..]).read_to_end(&mut unpacked).unwrap();
            assert!(unpacked == content(*i) && packed.len() < SIZE, "object {i}");
        }
    }

    async fn answer(&self, request: Request, body: Vec<u8>) -> Result<Vec<u8>, StatusCode> {
        let transfers = usize::from(!matches!(request, Request::List(_)));
        self.log.send_modify(|log| {
            log.requests.push(request);
            log.open += transfers;
            log.peak_open = log.peak_open.max(log.open);
            log.peak_held = log.peak_held.max(log.downloads() - log.stored.len());
        });
        let mut rules = self.rule.subscribe();
        let answer = rules.wait_for(|rule| rule(request) != Answer::Hold).await.unwrap()(request);
        self.log.send_modify(|log| log.open -= transfers);
        match answer {
            Answer::Fail => Err(StatusCode::INTERNAL_SERVER_ERROR),
            Answer::Body(other) => Ok(other.to_vec()),
            Answer::Serve | Answer::Hold => Ok(body),
        }
    }
}

/// A pipeline from the one store of the server `from` to the other store of `to`.
pub fn pipeline(from: &str, to: &str) -> Command {
    let mut command = example("pipeline");
    command.args([format!("{from}/from"), format!("{to}/to")]).env("NO_PROXY", "127.0.0.1");
    command.env("PIPELINE_TIMEOUT_MS", "600000");
    command
}

fn content(i: usize) -> Vec<u8> {
    vec![i as u8; SIZE]
}

async fn list(State(mock): State<Mock>, uri: Uri) -> Result<Vec<u8>, StatusCode> {
    let after = uri.query().unwrap().strip_prefix("after=").unwrap();
    let first = after.parse().map_or(0, |last: usize| last + 1);
    let line = |i| format!("{SIZE} {:x} {i:02}\n", Sha256::digest(content(i)));
    let page: String = (first..OBJECTS).take(PAGE).map(line).collect();
    mock.answer(Request::List(first / PAGE), page.into()).await
}

async fn download(State(mock): State<Mock>, Path(i): Path<usize>) -> Result<Vec<u8>, StatusCode> {
    mock.answer(Request::Get(i), content(i)).await
}

async fn upload(
    State(mock): State<Mock>,
    Path(name): Path<String>,
    body: Bytes,
) -> Result<(), StatusCode> {
    let i = name.strip_suffix(".gz").unwrap().parse().unwrap();
    mock.answer(Request::Put(i), Vec::new()).await?;
    mock.log.send_modify(|log| log.stored.push((i, body)));
    Ok(())
}
