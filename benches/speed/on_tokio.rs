//! Jobs that wait on tokio's own resources, with every peer on a tokio runtime.

use std::cell::Cell;
use std::net::Ipv4Addr;
use std::pin::pin;
use std::sync::LazyLock;
use std::time::Duration;

use axum::extract::Path;
use axum::routing::get;
use futures::future::poll_fn;
use tokio::net::TcpListener;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::Semaphore;

use crate::executor::{batch, per_job};
use crate::peers::{Job, Peer};
use crate::rounds::{Case, Sample, Workload};

thread_local! {
    static POLLS: Cell<u64> = const { Cell::new(0) };
    static WAITERS: Cell<usize> = const { Cell::new(0) };
}

/// Also counts polls. Every job here waits once, so the ideal is 2.
fn counting_polls<P: Peer, F: Job>(runtime: &Runtime, case: Case, job: fn(u64) -> F) -> Sample {
    let counted = |position| async move {
        let mut job = pin!(job(position));
        poll_fn(|cx| (POLLS.set(POLLS.get() + 1), job.as_mut().poll(cx)).1).await
    };
    let jobs = case.jobs / 4;
    let sample = per_job(jobs, || runtime.block_on(batch::<P, _>(case, jobs, counted)));
    Sample { polls: Some(POLLS.take() as f64 / jobs as f64), ..sample }
}

pub struct Sleeps;

impl Workload for Sleeps {
    const TITLE: &str = "tokio sleeps";

    fn run<P: Peer>(case: Case) -> Sample {
        let runtime = Builder::new_current_thread().enable_time().start_paused(true).build();
        counting_polls::<P, _>(&runtime.unwrap(), case, |position| async move {
            tokio::time::sleep(Duration::from_millis(1 + position % 3)).await;
            position
        })
    }
}

pub struct Permits;

impl Workload for Permits {
    const TITLE: &str = "tokio semaphore";

    fn run<P: Peer>(case: Case) -> Sample {
        static GATE: Semaphore = Semaphore::const_new(0);
        let admit_waiters = || GATE.add_permits(WAITERS.take());
        let runtime = Builder::new_current_thread().on_thread_park(admit_waiters).build();
        counting_polls::<P, _>(&runtime.unwrap(), case, |position| async move {
            WAITERS.set(WAITERS.get() + 1);
            GATE.acquire().await.unwrap().forget();
            position
        })
    }
}

pub struct Http;

impl Workload for Http {
    const TITLE: &str = "Loopback HTTP";

    fn run<P: Peer>(case: Case) -> Sample {
        /// One runtime for the server and the client, whose connections stay open between rounds.
        static SETUP: LazyLock<(Runtime, reqwest::Client, String)> = LazyLock::new(|| {
            let runtime = Builder::new_current_thread().enable_all().build().unwrap();
            let listener = runtime.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))).unwrap();
            let url = format!("http://{}", listener.local_addr().unwrap());
            let echo = axum::Router::new().route("/{text}", get(async |Path::<String>(text)| text));
            runtime.spawn(axum::serve(listener, echo).into_future());
            (runtime, reqwest::Client::builder().no_proxy().build().unwrap(), url)
        });
        let (runtime, client, url) = &*SETUP;
        let call = |position| async move {
            let response = client.get(format!("{url}/{position}")).send().await.unwrap();
            response.text().await.unwrap().parse().unwrap()
        };
        let jobs = case.jobs / 32;
        per_job(jobs, || runtime.block_on(batch::<P, _>(case, jobs, call)))
    }
}
