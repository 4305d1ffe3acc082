//! What each stage does to one page or object. None of them knows of limits or of the others.

use anyhow::{Context, Result};
use futures::{Stream, stream};
use futures_inflight::Tasks;

use crate::gzip;
use crate::progress::Progress;
use crate::store::{Entry, Store};

pub struct Stages {
    pub from: Store,
    pub to: Store,
    pub tasks: Tasks,
    pub progress: Progress,
}

pub struct Object {
    pub entry: Entry,
    bytes: Vec<u8>,
}

impl Stages {
    /// The pages, each of which is asked for by the last name on the one before.
    pub fn list(&self) -> impl Stream<Item = Result<Vec<Entry>>> {
        stream::try_unfold(String::new(), move |after| async move {
            let page = self.from.list(&after).await;
            let page = page.with_context(|| format!("cannot list the objects after {after:?}"))?;
            self.progress.listed(page.len());
            Ok(page.last().map(|last| last.name.clone()).map(|after| (page, after)))
        })
    }

    pub async fn download(&self, entry: Entry) -> Result<Object> {
        let bytes = self.from.get(&entry).await;
        let bytes = bytes.with_context(|| format!("cannot download {}", entry.name))?;
        self.progress.downloaded.inc(1);
        Ok(Object { entry, bytes })
    }

    pub async fn compress(&self, Object { entry, bytes }: Object) -> Result<Object> {
        let sha256 = entry.sha256.clone();
        let bytes = self.tasks.run_blocking(move |token| gzip::pack(&bytes, &sha256, &token)).await;
        let bytes = bytes.with_context(|| format!("cannot compress {}", entry.name))?;
        self.progress.compressed.inc(1);
        Ok(Object { entry, bytes })
    }

    pub async fn upload(&self, Object { entry, bytes }: Object) -> Result<()> {
        let name = format!("{}.gz", entry.name);
        self.to.put(&name, bytes).await.with_context(|| format!("cannot upload {name}"))?;
        self.progress.uploaded.inc(1);
        Ok(())
    }
}
