//! Consumes a log of messages whose keys are skewed. Each key's messages are handled in order, 64
//! run at once, and each partition's offset is committed in order. A message that fails is tried
//! again after a back-off, which holds up its key but takes no slot. One that is still rejected on
//! its last try becomes a dead letter, and its key goes on.
//!
//! An outage that outlasts the tries ends the consumer, and the restart from the committed offsets
//! skips nothing. Tries and restarts both wait for the store's `Retry-After`.
//!
//! In a second run a partition is revoked while one of its messages backs off for an hour. Nothing
//! more of it starts, the others go on, and its next owner misses nothing. A third run handles the
//! same log one message at a time, to compare. The consumer is in `consume.rs`.
//!
//! ```text
//! cargo run --example keyed_consumer
//! ```
//!
//! The log has `CONSUMER_MESSAGES` messages over at most `CONSUMER_KEYS` keys (1,000 of each by
//! default), and a commit takes `CONSUMER_COMMIT_MS` (0). The outage answers with
//! `CONSUMER_OUTAGE_STATUS` (503). The revocation comes `CONSUMER_REVOKE_MS` (30) after the store
//! got the message that it puts off.

mod check;
mod consume;
mod handler;
mod log;
#[path = "../support/loopback.rs"]
mod loopback;
#[path = "../support/retry_after.rs"]
mod retry_after;
mod revocation;
#[path = "../support/settings.rs"]
mod settings;
mod store;

use std::time::{Duration, Instant};
use std::{env, process::ExitCode};

use anyhow::{Result, ensure};
use tokio::signal::ctrl_c;

use self::consume::{Revoked, consume};
use self::handler::{Handler, asked_wait};
use self::log::{Commits, Log};
use self::store::{Store, Trouble};

const AT_ONCE: usize = 64;
const MAX_RESTARTS: usize = 3;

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
    let revoke_after = Duration::from_millis(settings::number("CONSUMER_REVOKE_MS", 30)?);
    let log = Log::skewed(len as usize, keys as u32);
    let keys = log::offsets_by_key(log.messages());
    let busiest = keys.values().map(Vec::len).max().unwrap_or(0);
    println!("{len} messages, {} keys, {busiest} messages for the busiest key", keys.len());

    let together = run(&log, AT_ONCE, commit, Trouble::Outage(log.len() * 2 / 3)).await?;
    revocation::run(&log, commit, revoke_after).await?;
    let alone = run(&log, 1, commit, Trouble::None).await?;
    println!("{AT_ONCE} at once: {together:.2?}, restart included; one at a time: {alone:.2?}");
    println!(
        "verified: each message applied or a dead letter, keys in order, commits in log order"
    );
    Ok(())
}

/// Consumes the whole log into a new store, restarting after a failure, and checks that store.
async fn run(log: &Log, at_once: usize, commit: Duration, trouble: Trouble) -> Result<Duration> {
    let handler = Handler::new(Store::start(trouble).await?)?;
    let (commits, revoked) = (Commits::create(commit).await?, Revoked::default());
    let (start, mut restarts) = (Instant::now(), 0);
    while let Err(error) = consume(log, &commits, &handler, &revoked, at_once).await {
        ensure!(restarts < MAX_RESTARTS, error);
        println!("{error:#}; restarting from offsets {:?}", commits.load().await?);
        tokio::time::sleep(asked_wait(&error)).await;
        restarts += 1;
    }
    let elapsed = start.elapsed();

    let committed = log.len() - log.read_from(commits.load().await?).count();
    let repeats = handler.store.table().repeats;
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
