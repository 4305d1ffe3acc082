//! Downloads one file in HTTP range requests, eight at a time, and writes the parts in order.
//! The first part that fails ends the download, without waiting for the parts before it.
//!
//! ```text
//! cargo run --example download               # from a demo server in this process
//! cargo run --example download -- URL PATH   # from any server that supports ranges
//! ```
//!
//! It gives up on a server that sends nothing for `DOWNLOAD_STALL_MS` (10,000 by default). Parts take at
//! most `DOWNLOAD_MEMORY_BYTES` (8 MiB by default), or one part's size if that is more.
//!
//! Behind a redirect, it stays with the mirror that answered first. A file that changes meanwhile is
//! an error. That takes a strong `ETag`, or else a `Last-Modified`, which misses a second change
//! within one second. If the server gives neither, it warns and goes on.

#[path = "../support/loopback.rs"]
mod loopback;
mod remote;
mod server;
#[path = "../support/settings.rs"]
mod settings;
mod version;

use std::{env, fs, path::Path, process::ExitCode, time::Duration};

use anyhow::{Context, Result, anyhow, ensure};
use futures::{TryStreamExt, stream};
use futures_inflight::InflightExt;
use indicatif::{ProgressBar, ProgressStyle};
use reqwest::{Client, ClientBuilder};
use sha2::{Digest, Sha256};
use tokio::{io::AsyncWriteExt, signal::ctrl_c};

use remote::Remote;

const PART_SIZE: u64 = 256 * 1024;
const AT_ONCE: usize = 8;

#[tokio::main]
async fn main() -> ExitCode {
    let result = match &env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [] => demo().await,
        [url, path] => download(Client::builder(), &url.to_string_lossy(), path.as_ref()).await,
        _ => Err(anyhow!("usage: download [URL PATH]")),
    };
    if let Err(error) = result {
        eprintln!("error: {error:#}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

async fn download(client: ClientBuilder, url: &str, path: &Path) -> Result<()> {
    ensure!(path.is_file() || !path.exists(), "{path:?} is not a regular file");
    let stall = Duration::from_millis(settings::number("DOWNLOAD_STALL_MS", 10_000)?);
    let memory = settings::number("DOWNLOAD_MEMORY_BYTES", 8 << 20)?.try_into()?;
    let remote = Remote::open(client.read_timeout(stall).build()?, url).await?;
    if remote.len > 0 && !remote.version.shows_changes() {
        eprintln!(
            "warning: no strong ETag or Last-Modified, so a change to the file may go unseen"
        );
    }

    // The file gets its name only once it is whole. Any early return deletes it.
    let (file, unfinished) = tempfile::Builder::new()
        .suffix(".part")
        .make_in(path.parent().context("PATH is empty")?, |path| fs::File::create_new(path))
        .with_context(|| format!("cannot write beside {path:?}"))?
        .into_parts();
    let mut file = tokio::fs::File::from_std(file);
    let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes} {bytes_per_sec}")?;
    let progress = ProgressBar::new(remote.len).with_style(style);

    let starts = (0..remote.len).step_by(PART_SIZE as usize);
    let mut parts = stream::iter(starts.map(|start| (start, PART_SIZE.min(remote.len - start))))
        .schedule(|(start, size)| remote.part(start, size))
        // This counts the parts in flight, those behind a slow one, and the one being written.
        .limit_memory(memory, |&(_, size)| size as usize)
        .buffer_ordered_failfast(AT_ONCE)
        // The bytes are the bound, so the number of parts needs none.
        .backlog(usize::MAX)
        .cancel_on(ctrl_c());
    while let Some(part) = parts.try_next().await? {
        parts.alongside(file.write_all(&part)).await?;
        progress.inc(part.len() as u64);
    }

    file.flush().await?;
    file.sync_all().await?;
    unfinished.persist(path).map_err(|failed| failed.error).context("cannot name the file")?;
    progress.finish_and_clear();
    println!("saved {} bytes in {} parts", remote.len, parts.report().finished);
    Ok(())
}

async fn demo() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (original, copy) = (folder.path().join("original"), folder.path().join("copy"));
    let url = loopback::serve(server::app(&original)?).await?;

    download(loopback::client(), &url, &copy).await?;

    let (sent, received) = (Sha256::digest(fs::read(original)?), Sha256::digest(fs::read(copy)?));
    println!("sent     {sent:x}\nreceived {received:x}");
    ensure!(sent == received, "the checksums differ");
    println!("verified");
    Ok(())
}
