//! Consumes a log of messages whose keys are skewed. Each key's messages are handled in order, 64
//! run at once, and offsets are committed in log order. One handler fails, and the restart from the
//! committed offset skips nothing. Then it handles the same log one message at a time, to compare.
//!
//! ```text
//! cargo run --example keyed_consumer
//! ```
//!
//! The log has `CONSUMER_MESSAGES` messages (1,000 by default).

mod log;
#[path = "../support/loopback.rs"]
mod loopback;
#[path = "../support/settings.rs"]
mod settings;
mod store;

use std::time::{Duration, Instant};
use std::{env, process::ExitCode};

use anyhow::{Result, ensure};
use futures::{TryStreamExt, stream};
use futures_inflight::{InflightExt, Report};
use tokio::signal::ctrl_c;

use self::log::{Log, Message, Offset};
use self::store::Store;

const AT_ONCE: usize = 64;
/// How far past the oldest unfinished message to look for other keys. A busy key fills a short reach
/// and leaves slots idle; a long one means more to repeat after a failure.
const REACH: usize = 4_096;
const MAX_RESTARTS: usize = 3;

/// Handles the log from its committed offset on, until its end or the first failure.
async fn consume(log: &Log, offset: &Offset, store: &Store, at_once: usize) -> Result<()> {
    let mut handled = stream::iter(log.read_from(offset.load().await?))
        .schedule(async |message| store.apply(message).await.map(|()| message.offset))
        .limit_per_key(1, |message: &Message| message.key)
        // An ordered window also stops at `at_once + backlog` positions, so raise the two together.
        .lookahead(REACH)
        .buffer_ordered_failfast(at_once)
        .backlog(REACH);

    // Handlers go on during a commit, and the next commit covers all that finished meanwhile.
    // `try_drive` would drop a commit half-way, and its write could land after the restart.
    let committed = handled.drive(|offsets| {
        let batches = offsets.try_ready_chunks(REACH).map_err(|failed| failed.1);
        batches.try_for_each(|batch| offset.commit(batch))
    });
    let result = committed.await;
    let Report { started, cancelled, peak_running, .. } = handled.report();
    println!("started={started} cancelled={cancelled} peak running={peak_running}");
    result
}

#[tokio::main]
async fn main() -> ExitCode {
    // Stopping anywhere is as safe as a failure: a commit never runs ahead of the handlers.
    let result = tokio::select! {
        biased;
        Ok(()) = ctrl_c() => {
            eprintln!("interrupted");
            return 130.into();
        }
        result = demo() => result,
    };
    if let Err(error) = result {
        eprintln!("error: {error:#}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

async fn demo() -> Result<()> {
    ensure!(env::args_os().len() == 1, "usage: keyed_consumer");
    let len = settings::number("CONSUMER_MESSAGES", 1_000)?;
    ensure!((1..=1_000_000).contains(&len), "CONSUMER_MESSAGES must be from 1 to 1,000,000");
    let log = Log::skewed(len as usize);
    let keys = log.offsets_by_key();
    let busiest = keys.values().map(Vec::len).max().unwrap_or(0);
    println!("{len} messages, {} keys, {busiest} messages for the busiest key", keys.len());

    let together = run(&log, AT_ONCE, Some(log.len() * 2 / 3)).await?;
    let alone = run(&log, 1, None).await?;
    println!("{AT_ONCE} at once: {together:.2?}, restart included; one at a time: {alone:.2?}");
    println!("verified: no message skipped, each key in order, and commits in log order");
    Ok(())
}

/// Consumes the whole log into a new store, restarting after a failure, and checks that store.
async fn run(log: &Log, at_once: usize, fail_at: Option<usize>) -> Result<Duration> {
    let (store, offset) = (Store::start(fail_at).await?, Offset::create().await?);
    let (start, mut restarts) = (Instant::now(), 0);
    while let Err(error) = consume(log, &offset, &store, at_once).await {
        ensure!(restarts < MAX_RESTARTS, error);
        println!("{error:#}; restarting from offset {}", offset.load().await?);
        restarts += 1;
    }
    let elapsed = start.elapsed();

    let (committed, (applied, repeats)) = (offset.load().await?, store.contents());
    ensure!(committed == log.len(), "only {committed} messages were committed");
    ensure!(applied == log.offsets_by_key(), "a message was skipped or out of order");
    println!("committed={committed} restarts={restarts} repeats={repeats}");
    Ok(elapsed)
}
