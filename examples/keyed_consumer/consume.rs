//! The consumer: handles the partitions that it owns, and commits what is done.

use std::collections::BTreeSet;

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use futures_inflight::{InflightExt, Report};
use tokio::sync::watch;

use crate::handler::{Delivery, Handler, back_off};
use crate::log::{Commits, Log, Message};

/// How far past the oldest unfinished message to look for other keys. A busy key fills a short reach
/// and leaves slots idle; a long one means more to repeat after a failure.
const REACH: usize = 4_096;

/// The partitions that the broker has taken from a consumer.
#[derive(Clone, Default)]
pub struct Revoked(pub watch::Sender<BTreeSet<usize>>);

impl Revoked {
    fn has(&self, message: &Message) -> bool {
        self.0.borrow().contains(&message.partition())
    }
}

/// Handles the log from its committed offsets on, until its end or a failure that no retry cures.
pub async fn consume(
    log: &Log,
    commits: &Commits,
    handler: &Handler,
    revoked: &Revoked,
    at_once: usize,
) -> Result<()> {
    let (mut revocations, stale) = (revoked.0.subscribe(), revoked.clone());
    let owned = log.read_from(commits.load().await?).filter(|message| !revoked.has(message));
    let handled = stream::iter(owned.map(Delivery::from))
        .schedule(async |delivery: Delivery| {
            let message = delivery.message;
            match handler.handle(delivery).await {
                Err(error) if !revoked.has(&message) => Err(error),
                // A failure of a revoked message is left to its next owner. Here its back-off would
                // hold up all commits, since `skip_when` sees a retry only when that is due.
                _ => Ok(message),
            }
        })
        // The loop below may be busy with a commit when a partition is revoked.
        .skip_when(move |delivery| stale.has(&delivery.message))
        .limit_per_key(1, |delivery| delivery.message.key)
        // An ordered window also stops at `at_once + backlog` positions, so raise the two together.
        .lookahead(REACH)
        .buffer_ordered_failfast(at_once)
        .backlog(REACH)
        .retry_when(back_off);

    // Handlers go on during a commit, and the next commit covers all that finished meanwhile.
    let mut batches = handled.try_ready_chunks(REACH);
    let result = loop {
        tokio::select! {
            Ok(()) = revocations.changed() => {
                batches.get_mut().take_waiting(|delivery| revoked.has(&delivery.message));
            }
            batch = batches.next() => match batch {
                Some(Ok(mut batch)) => {
                    // The window goes on past what was withdrawn, and an offset must not.
                    batch.retain(|message| !revoked.has(message));
                    batches.get_mut().alongside(commits.commit(log, batch)).await?;
                }
                Some(Err(failed)) => break Err(failed.1),
                None => break Ok(()),
            }
        }
    };
    let Report { started, retried, withdrawn, cancelled, peak_running, .. } =
        batches.get_ref().report();
    print!("started={started} retried={retried} withdrawn={withdrawn} cancelled={cancelled}");
    println!(" peak running={peak_running}");
    result
}
