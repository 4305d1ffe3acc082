//! What each stage does to one page or object. None of them knows of the others.

use anyhow::{Context, Result};
use futures::{Stream, stream};
use futures_inflight::{Permit, SharedLimit, Tasks};

use crate::gzip;
use crate::meters::Meters;
use crate::store::{Entry, Store};

pub struct Stages {
    pub from: Store,
    pub to: Store,
    /// The listed sizes of all objects between the start of a download and the end of an upload.
    pub budget: SharedLimit,
    /// For downloads and uploads together. The listing has its own, so they cannot hold it up.
    pub connections: SharedLimit,
    pub cores: usize,
    pub tasks: Tasks,
    pub meters: Meters,
}

pub struct Object {
    entry: Entry,
    bytes: Vec<u8>,
    /// Its part of the budget, which goes back wherever the object is dropped.
    room: Permit,
}

impl Stages {
    /// The pages, each of which is asked for by the last name on the one before.
    pub fn list(&self) -> impl Stream<Item = Result<Vec<Entry>>> {
        stream::try_unfold(String::new(), move |after| async move {
            let page = self.from.list(&after).await;
            let page = page.with_context(|| format!("cannot list the objects after {after:?}"))?;
            self.meters.listed(page.len());
            Ok(page.last().map(|last| last.name.clone()).map(|after| (page, after)))
        })
    }

    pub async fn reserve(&self, entry: Entry) -> Result<Object> {
        Ok(Object { room: self.budget.acquire(entry.size).await, entry, bytes: Vec::new() })
    }

    pub async fn download(&self, Object { entry, room, .. }: Object) -> Result<Object> {
        let bytes = self.from.get(&entry).await;
        let bytes = bytes.with_context(|| format!("cannot download {}", entry.name))?;
        Ok(Object { entry, bytes, room })
    }

    pub async fn compress(&self, Object { entry, bytes, room }: Object) -> Result<Object> {
        let sha256 = entry.sha256.clone();
        let bytes = self.tasks.run_blocking(move |token| gzip::pack(&bytes, &sha256, &token)).await;
        let bytes = bytes.with_context(|| format!("cannot compress {}", entry.name))?;
        Ok(Object { entry, bytes, room })
    }

    pub async fn upload(&self, Object { entry, bytes, room }: Object) -> Result<()> {
        let name = format!("{}.gz", entry.name);
        self.to.put(&name, bytes).await.with_context(|| format!("cannot upload {name}"))?;
        drop(room);
        Ok(())
    }
}
