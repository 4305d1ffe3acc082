//! Copies one store's objects to another in stages: it lists them page by page, downloads them,
//! compresses them on other threads, and uploads them in order, all within one budget of bytes. The
//! pipeline itself is in `pipeline.rs`, and `store.rs` says what the servers must speak.
//!
//! A failure in any stage ends all of them at once, however stuck the others are. The first Ctrl-C
//! starts no more downloads and sees the others through to the end, and the second cancels them.
//! Each stage shows what it waits for, and at the end where its time went.
//!
//! ```text
//! cargo run --example pipeline               # between two demo servers in this process
//! cargo run --example pipeline -- FROM TO    # between the stores at these URLs
//! ```
//!
//! `PIPELINE_BUDGET_BYTES`, `PIPELINE_CONNECTIONS` and `PIPELINE_TIMEOUT_MS` override the numbers
//! below. The exit code is 1 after a failure, and 130 after Ctrl-C.

mod demo;
mod gzip;
#[path = "../support/loopback.rs"]
mod loopback;
mod meters;
mod pipeline;
#[path = "../support/progress.rs"]
mod progress;
#[path = "../support/redirect.rs"]
mod redirect;
#[path = "../support/settings.rs"]
mod settings;
mod stages;
mod store;

use std::{env, process::ExitCode, thread, time::Duration};

use anyhow::{Result, anyhow, ensure};
use futures::TryStreamExt;
use futures_inflight::{End, Interrupted, SharedLimit, Tasks};
use reqwest::{Client, ClientBuilder};
use tokio::signal::ctrl_c;
use tokio_util::sync::CancellationToken;

use demo::Demo;
use meters::Meters;
use progress::Progress;
use stages::Stages;
use store::Store;

const GRACE: Duration = Duration::from_secs(2);

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let result = match &env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [] => demo().await,
        [from, to] => copy(Client::builder, &from.to_string_lossy(), &to.to_string_lossy()).await,
        _ => Err(anyhow!("usage: pipeline [FROM TO]")),
    };
    let Err(error) = result else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::from(if error.is::<End>() || error.is::<Interrupted>() { 130 } else { 1 })
}

async fn demo() -> Result<()> {
    let demo = Demo::start().await?;
    copy(loopback::client, &demo.from, &demo.to).await?;
    println!("verified {} objects, whole and in order", demo.check(budget()?)?);
    Ok(())
}

async fn copy(client: fn() -> ClientBuilder, from: &str, to: &str) -> Result<()> {
    let connections = SharedLimit::new(settings::number("PIPELINE_CONNECTIONS", 4)?.try_into()?);
    ensure!(connections.capacity() > 0, "PIPELINE_CONNECTIONS must be at least 1");
    let timeout = Duration::from_millis(settings::number("PIPELINE_TIMEOUT_MS", 30_000)?);
    let client = || client().timeout(timeout);
    let progress = Progress::default();
    let stages = Stages {
        from: Store::new(client().build()?, from)?,
        to: Store::new(client().redirect(redirect::same_request_only()).build()?, to)?,
        budget: SharedLimit::new(budget()?),
        connections,
        cores: thread::available_parallelism()?.get(),
        tasks: Tasks::new(),
        meters: Meters::new(&progress),
    };

    let drain = CancellationToken::new();
    let stored = pipeline::copy(&stages, drain.clone().cancelled_owned());
    let result = tokio::select! {
        // In this order, no request precedes the Ctrl-C handler.
        biased;
        pressed = two_ctrl_cs(&drain, &progress) => pressed,
        result = stored.try_collect() => result,
    };
    let threads_ended = stages.tasks.wait(GRACE).await;
    stages.meters.finish();
    result?;
    threads_ended?;
    // A drained pipeline ends without an error, and must not pass for a whole copy.
    ensure!(!drain.is_cancelled(), End::Drained);
    Ok(())
}

/// A capacity of 0 would be a pause. At 1, each object goes alone.
fn budget() -> Result<usize> {
    Ok(settings::number("PIPELINE_BUDGET_BYTES", 256 * 1024)?.max(1).try_into()?)
}

async fn two_ctrl_cs(drain: &CancellationToken, progress: &Progress) -> Result<()> {
    ctrl_c().await?;
    drain.cancel();
    progress.suspend(|| eprintln!("draining: press Ctrl-C again to cancel the objects in flight"));
    ctrl_c().await?;
    Err(Interrupted::Cancelled.into())
}
