//! One try at one message, and what follows a try that fails.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Context, Error, Result};
use tempfile::TempDir;
use tokio::fs;

use crate::log::{Message, PARTITIONS};
use crate::store::{Failure, Store};

pub const MAX_TRIES: u32 = 4;
const FIRST_RETRY: Duration = Duration::from_millis(4);

#[derive(Clone)]
pub struct Delivery {
    pub message: Message,
    /// Shared, because each retry is a clone from before the try.
    tries: Arc<AtomicU32>,
}

impl From<Message> for Delivery {
    fn from(message: Message) -> Self {
        Self { message, tries: Arc::default() }
    }
}

pub struct Handler {
    pub store: Store,
    /// The tries that have started, for each partition.
    pub started: [AtomicU32; PARTITIONS],
    /// A file for each, named by its offset, so that a restart cannot add one twice.
    dead_letters: TempDir,
}

impl Handler {
    pub fn new(store: Store) -> Result<Self> {
        Ok(Self { store, started: Default::default(), dead_letters: tempfile::tempdir()? })
    }

    /// Succeeds once the message is applied or set aside. Only the store's verdict on the
    /// message makes a dead letter: an outage would otherwise turn the whole log into them.
    pub async fn handle(&self, Delivery { message, tries }: Delivery) -> Result<()> {
        self.started[message.partition()].fetch_add(1, Relaxed);
        let is_last = tries.fetch_add(1, Relaxed) + 1 == MAX_TRIES;
        match self.store.apply(message).await {
            // Here in the job, the letter is safe before its key goes on. If the commit kept it,
            // a restart could try the message again, and the store take it for a repeat.
            Err(error) if is_last && error.downcast_ref().is_some_and(Failure::is_rejection) => {
                let path = self.dead_letters.path().join(message.offset.to_string());
                fs::write(path, format!("{error:#}")).await.context("cannot keep a dead letter")?;
            }
            result => result?,
        }
        Ok(())
    }

    pub fn dead_letters(&self) -> Result<BTreeSet<usize>> {
        let files = std::fs::read_dir(&self.dead_letters)?;
        files.map(|file| Ok(file?.file_name().to_string_lossy().parse()?)).collect()
    }
}

/// The wait doubles with each try, and jitter adds up to as much again, so that messages which
/// failed together do not come back together.
pub fn back_off(result: &Result<Message>, tries: u32) -> Option<Duration> {
    let error = result.as_ref().err().filter(|_| tries < MAX_TRIES)?;
    Some(asked_wait(error) + least_wait(tries).mul_f64(1.0 + fastrand::f64()))
}

/// The store's `Retry-After`, which comes on top of any wait of our own.
pub fn asked_wait(error: &Error) -> Duration {
    error.downcast_ref().and_then(|failure: &Failure| failure.retry_after).unwrap_or_default()
}

pub fn least_wait(tries: u32) -> Duration {
    FIRST_RETRY * 2_u32.pow(tries - 1)
}
