//! What the user sees: a line for each request, and a progress bar if the lines go elsewhere.

use std::io::IsTerminal;

use anyhow::{Context, Result};
use indicatif::ProgressBar;
use tokio::io::{self, AsyncWriteExt, Stdout};
use tokio::signal::ctrl_c;
use tokio_util::sync::CancellationToken;

use crate::fetch::Page;

pub struct Log {
    stdout: Stdout,
    error: Option<io::Error>,
    broken: CancellationToken,
    progress: ProgressBar,
    fetched: usize,
    pub failed: usize,
}

impl Log {
    pub fn new(done_before: usize) -> Self {
        // On a terminal the lines show the progress themselves, and would tear a bar.
        let on_terminal = std::io::stdout().is_terminal();
        let progress = if on_terminal { ProgressBar::hidden() } else { ProgressBar::no_length() };
        progress.set_position(done_before as u64);
        let broken = CancellationToken::new();
        Self { stdout: io::stdout(), error: None, broken, progress, fetched: 0, failed: 0 }
    }

    /// Resolves on Ctrl-C, or when stdout breaks. Returning that error at once would lose the
    /// frontier, and in `crawl | tee` a Ctrl-C causes it.
    pub fn stop_signal(&self) -> impl Future<Output = ()> + use<> {
        let (broken, progress) = (self.broken.clone(), self.progress.clone());
        async move {
            if let Some(caught) = broken.run_until_cancelled(ctrl_c()).await {
                caught.expect("Ctrl-C can be caught");
                progress.suspend(|| eprintln!("draining: the requests in flight may finish"));
            }
        }
    }

    pub async fn record(&mut self, page: &Page, seen: usize) {
        let url = &page.url;
        let line = match (&page.status, &page.links[..]) {
            (Err(error), _) => format!("failed {url} {}", error.root_cause()),
            (Ok(status), _) if page.retry.is_some() => format!("{} {url} later", status.as_str()),
            (Ok(status), [to]) if status.is_redirection() => {
                format!("{} {url} -> {to}", status.as_str())
            }
            (Ok(status), _) => format!("{} {url}", status.as_str()),
        };
        if page.retry.is_none() {
            match &page.status {
                Ok(status) if status.is_success() || status.is_redirection() => self.fetched += 1,
                _ => self.failed += 1,
            }
            self.progress.inc(1);
        }
        self.progress.set_length(seen as u64);
        self.write(format!("[{}/{seen}] {line}", self.progress.position())).await;
    }

    pub fn clear_progress(&self) {
        self.progress.finish_and_clear();
    }

    /// Prints the counts of this run, and tells whether every line was written.
    pub async fn finish(&mut self, how: &str) -> Result<()> {
        self.clear_progress();
        self.write(format!("{how}: {} fetched, {} failed", self.fetched, self.failed)).await;
        self.error.take().map_or(Ok(()), Err).context("cannot write to stdout")
    }

    async fn write(&mut self, line: String) {
        let written = self.stdout.write_all((line + "\n").as_bytes()).await;
        if let Err(error) = written.and(self.stdout.flush().await) {
            self.error.get_or_insert(error);
            self.broken.cancel();
        }
    }
}
