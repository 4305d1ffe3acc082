//! What a broker would keep: the messages, and how far a consumer has got.

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use tokio::{fs, time::sleep};

#[derive(Clone, Copy)]
pub struct Message {
    pub offset: usize,
    pub key: u32,
}

pub type OffsetsByKey = BTreeMap<u32, Vec<usize>>;

pub struct Log(Vec<Message>);

impl Log {
    /// Squaring crowds the messages onto the lowest keys.
    pub fn skewed(len: usize, keys: u32) -> Self {
        let mut random = fastrand::Rng::with_seed(1);
        let message =
            |offset| Message { offset, key: (random.f64().powi(2) * f64::from(keys)) as u32 };
        Self((0..len).map(message).collect())
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn read_from(&self, offset: usize) -> impl Iterator<Item = Message> {
        self.0[offset..].iter().copied()
    }
}

pub fn offsets_by_key(messages: impl IntoIterator<Item = Message>) -> OffsetsByKey {
    let mut keys = OffsetsByKey::new();
    for message in messages {
        keys.entry(message.key).or_default().push(message.offset);
    }
    keys
}

/// The offset of the first message that is not known to be handled, in a file.
pub struct Offset {
    folder: TempDir,
    /// How long the broker takes over a commit.
    delay: Duration,
}

impl Offset {
    pub async fn create(delay: Duration) -> Result<Self> {
        let offset = Self { folder: tempfile::tempdir()?, delay };
        offset.store(0).await?;
        Ok(offset)
    }

    pub async fn load(&self) -> Result<usize> {
        let text = fs::read_to_string(self.folder.path().join("offset")).await;
        Ok(text.context("cannot read the offset")?.parse()?)
    }

    /// Moves past `handled`. It refuses a gap, because a restart would skip that message for good.
    pub async fn commit(&self, handled: Vec<usize>) -> Result<()> {
        let from = self.load().await?;
        let to = from + handled.len();
        ensure!(handled.into_iter().eq(from..to), "a commit from {from} is out of log order");
        sleep(self.delay).await;
        self.store(to).await
    }

    async fn store(&self, offset: usize) -> Result<()> {
        let next = self.folder.path().join("next");
        fs::write(&next, offset.to_string()).await?;
        Ok(fs::rename(next, self.folder.path().join("offset")).await?)
    }
}
