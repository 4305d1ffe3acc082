//! What a broker would keep: the messages, and how far a consumer has got in each partition.

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use tokio::{fs, time::sleep};

pub const PARTITIONS: usize = 4;

#[derive(Clone, Copy)]
pub struct Message {
    /// Its place in the whole log, so the offsets of one partition have gaps.
    pub offset: usize,
    pub key: u32,
}

impl Message {
    pub fn partition(&self) -> usize {
        self.key as usize % PARTITIONS
    }
}

/// For each partition, the offset from which its messages are not known to be handled.
pub type Offsets = [usize; PARTITIONS];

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

    pub fn messages(&self) -> &[Message] {
        &self.0
    }

    pub fn read_from(&self, offsets: Offsets) -> impl Iterator<Item = Message> {
        self.0.iter().copied().filter(move |message| message.offset >= offsets[message.partition()])
    }
}

pub fn offsets_by_key(messages: &[Message]) -> OffsetsByKey {
    let mut keys = OffsetsByKey::new();
    for message in messages {
        keys.entry(message.key).or_default().push(message.offset);
    }
    keys
}

/// The committed offsets, in a file.
pub struct Commits {
    folder: TempDir,
    /// How long the broker takes over a commit.
    pub delay: Duration,
}

impl Commits {
    pub async fn create(delay: Duration) -> Result<Self> {
        let commits = Self { folder: tempfile::tempdir()?, delay };
        commits.store(Offsets::default()).await?;
        Ok(commits)
    }

    pub async fn load(&self) -> Result<Offsets> {
        let text = fs::read_to_string(self.folder.path().join("offsets")).await;
        let text = text.context("cannot read the offsets")?;
        let offsets: Vec<_> = text.split(' ').map(str::parse).collect::<Result<_, _>>()?;
        Ok(offsets[..].try_into()?)
    }

    /// Moves past `handled`. It refuses a gap, because a restart would skip that message for good.
    pub async fn commit(&self, log: &Log, handled: Vec<Message>) -> Result<()> {
        let mut offsets = self.load().await?;
        for message @ Message { offset, .. } in handled {
            let from = &mut offsets[message.partition()];
            let next = log.0[*from..].iter().find(|next| next.partition() == message.partition());
            ensure!(
                next.is_some_and(|next| next.offset == offset),
                "the commit of {offset} is out of order"
            );
            *from = offset + 1;
        }
        sleep(self.delay).await;
        self.store(offsets).await
    }

    async fn store(&self, offsets: Offsets) -> Result<()> {
        let next = self.folder.path().join("next");
        fs::write(&next, offsets.map(|offset| offset.to_string()).join(" ")).await?;
        Ok(fs::rename(next, self.folder.path().join("offsets")).await?)
    }
}
