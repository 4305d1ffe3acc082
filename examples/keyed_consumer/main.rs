//! Consumes a log of messages whose keys are skewed. Each key's messages are handled in order, 64
//! run at once, and offsets are committed in log order. A message that fails is tried again after a
//! back-off, which holds up its key but takes no slot. One that is still rejected on its last try
//! becomes a dead letter, and its key goes on.
//!
//! An outage that outlasts the tries ends the consumer, and the restart from the committed offset
//! skips nothing. Tries and restarts both wait for the store's `Retry-After`. Then it handles the
//! same log one message at a time, to compare.
//!
//! ```text
//! cargo run --example keyed_consumer
//! ```
//!
//! The log has `CONSUMER_MESSAGES` messages over at most `CONSUMER_KEYS` keys (1,000 of each by
//! default), and a commit takes `CONSUMER_COMMIT_MS` (0). The outage answers with
//! `CONSUMER_OUTAGE_STATUS` (503).

mod check;
mod handler;
mod log;
#[path = "../support/loopback.rs"]
mod loopback;
#[path = "../support/retry_after.rs"]
mod retry_after;
#[path = "../support/settings.rs"]
mod settings;
mod store;

use std::time::{Duration, Instant};
use std::{env, process::ExitCode};

use anyhow::{Result, ensure};
use futures::{TryStreamExt, stream};
use futures_inflight::{InflightExt, Report};
use tokio::signal::ctrl_c;

use self::handler::{Delivery, Handler, asked_wait, back_off};
use self::log::{Log, Offset};
use self::store::Store;

const AT_ONCE: usize = 64;
/// How far past the oldest unfinished message to look for other keys. A busy key fills a short reach
/// and leaves slots idle; a long one means more to repeat after a failure.
const REACH: usize = 4_096;
const MAX_RESTARTS: usize = 3;

/// Handles the log from its committed offset on, until its end or a failure that no retry cures.
async fn consume(log: &Log, offset: &Offset, handler: &Handler, at_once: usize) -> Result<()> {
    let mut handled = stream::iter(log.read_from(offset.load().await?).map(Delivery::from))
        .schedule(|delivery| handler.handle(delivery))
        .limit_per_key(1, |delivery: &Delivery| delivery.message.key)
        // An ordered window also stops at `at_once + backlog` positions, so raise the two together.
        .lookahead(REACH)
        .buffer_ordered_failfast(at_once)
        .backlog(REACH)
        .retry_when(back_off);

    // Handlers go on during a commit, and the next commit covers all that finished meanwhile.
    // `try_drive` would drop a commit half-way, and its write could land after the restart.
    let committed = handled.drive(|offsets| {
        let batches = offsets.try_ready_chunks(REACH).map_err(|failed| failed.1);
        batches.try_for_each(|batch| offset.commit(batch))
    });
    let result = committed.await;
    let Report { started, retried, cancelled, peak_running, .. } = handled.report();
    println!(
        "started={started} retried={retried} cancelled={cancelled} peak running={peak_running}"
    );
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
    let keys = settings::number("CONSUMER_KEYS", 1_000)?;
    ensure!((1..=1_000_000).contains(&keys), "CONSUMER_KEYS must be from 1 to 1,000,000");
    let commit = Duration::from_millis(settings::number("CONSUMER_COMMIT_MS", 0)?);
    let log = Log::skewed(len as usize, keys as u32);
    let keys = log::offsets_by_key(log.read_from(0));
    let busiest = keys.values().map(Vec::len).max().unwrap_or(0);
    println!("{len} messages, {} keys, {busiest} messages for the busiest key", keys.len());

    let together = run(&log, AT_ONCE, commit, Some(log.len() * 2 / 3)).await?;
    let alone = run(&log, 1, commit, None).await?;
    println!("{AT_ONCE} at once: {together:.2?}, restart included; one at a time: {alone:.2?}");
    println!(
        "verified: each message applied or a dead letter, keys in order, commits in log order"
    );
    Ok(())
}

/// Consumes the whole log into a new store, restarting after a failure, and checks that store.
async fn run(
    log: &Log,
    at_once: usize,
    commit: Duration,
    outage_at: Option<usize>,
) -> Result<Duration> {
    let handler = Handler::new(Store::start(outage_at).await?)?;
    let offset = Offset::create(commit).await?;
    let (start, mut restarts) = (Instant::now(), 0);
    while let Err(error) = consume(log, &offset, &handler, at_once).await {
        ensure!(restarts < MAX_RESTARTS, error);
        println!("{error:#}; restarting from offset {}", offset.load().await?);
        tokio::time::sleep(asked_wait(&error)).await;
        restarts += 1;
    }
    let elapsed = start.elapsed();

    let (committed, repeats) = (offset.load().await?, handler.store.table().repeats);
    ensure!(committed == log.len(), "only {committed} messages were committed");
    check::contents(log, &handler)?;
    check::outage(&handler)?;
    if restarts == 0 {
        check::retries(&handler)?;
    }
    println!("committed={committed} restarts={restarts} repeats={repeats}");
    println!("dead letters={}", handler.dead_letters()?.len());
    Ok(elapsed)
}
