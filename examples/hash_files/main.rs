//! Hashes every file below a folder on all cores, and prints what `sha256sum` would, in path order.
//! Ctrl-C drops the window, and `Tasks` stops the threads and tells whether they really ended.
//!
//! ```text
//! cargo run --release --example hash_files -- [DIR]
//! ```

mod checksum;
mod walk;

use std::path::{Path, PathBuf};
use std::{env, io, process, thread, time::Duration};

use futures::{Stream, StreamExt, future::try_join};
use futures_inflight::{InflightExt, Tasks};
use tokio::{io::AsyncWriteExt, signal::ctrl_c, sync::mpsc};
use tokio_stream::wrappers::ReceiverStream;

const GRACE: Duration = Duration::from_secs(2);
/// How many paths the walk may be ahead of the hashing.
const WALK_AHEAD: usize = 256;

#[tokio::main]
async fn main() {
    let mut args = env::args_os().skip(1);
    let (folder, None) = (args.next().unwrap_or(".".into()), args.next()) else {
        eprintln!("usage: hash_files [DIR]");
        process::exit(2);
    };

    let tasks = Tasks::new();
    // Unlike `cancel_on`, this also ends a write to a pipe that nobody reads.
    let finished = tokio::select! {
        biased;
        Ok(()) = ctrl_c() => None,
        result = hash_all(folder.as_ref(), &tasks) => Some(result),
    };
    let code = match finished {
        Some(Ok(unreadable)) => i32::from(unreadable > 0),
        Some(Err(error)) => {
            if error.kind() != io::ErrorKind::BrokenPipe {
                eprintln!("error: {error}");
            }
            1
        }
        None => {
            match tasks.wait(GRACE).await {
                Ok(()) => eprintln!("interrupted: no work is still running"),
                Err(still_running) => eprintln!("interrupted: {still_running}"),
            }
            130
        }
    };
    // Returning would make the runtime wait for a thread that is stuck in a read or a write.
    process::exit(code);
}

/// Prints a line for each file, and counts the files and folders that could not be read.
async fn hash_all(folder: &Path, tasks: &Tasks) -> io::Result<usize> {
    // Listing a folder blocks. As the window's source, it would hold up the output and Ctrl-C.
    let (folder, (found, paths)) = (folder.to_owned(), mpsc::channel(WALK_AHEAD));
    let walk = tasks.run_blocking(move |token| {
        for path in walk::files(&folder, &token) {
            if found.blocking_send(path).is_err() {
                break;
            }
        }
        Ok(())
    });
    let ((), unreadable) = try_join(walk, print_lines(ReceiverStream::new(paths), tasks)).await?;
    Ok(unreadable)
}

async fn print_lines(
    paths: impl Stream<Item = anyhow::Result<PathBuf>>,
    tasks: &Tasks,
) -> io::Result<usize> {
    let mut lines = paths
        .map(|path| tasks.run_blocking(move |token| checksum::line(&path?, &token)))
        .buffer_ordered(thread::available_parallelism()?.get())
        // Lines are small, so the other cores may run far ahead of one huge file.
        .backlog(4_096);

    let (mut stdout, mut unreadable) = (tokio::io::stdout(), 0);
    while let Some(line) = lines.next().await {
        match line {
            Ok(line) => lines.alongside(stdout.write_all(&line)).await?,
            Err(error) => {
                eprintln!("error: {error:#}");
                unreadable += 1;
            }
        }
    }
    stdout.flush().await?;
    Ok(unreadable)
}
