//! What the user sees: a line for each page, a bar that says what the crawl waits for, and at the
//! end where the time went.

use std::io::{IsTerminal, Write};

use anyhow::{Context, Result};
use futures_inflight::Bottleneck::{Consumer, Keys};
use futures_inflight::{Monitor, Report};
use tokio::io::{self, AsyncWriteExt, Stdout};
use tokio::signal::ctrl_c;
use tokio_util::sync::CancellationToken;

use crate::fetch::Page;
use crate::progress::{self, Meter, Progress, Words};

const WAITS_FOR: Words =
    &[(Keys, "a host's gap, limit or Retry-After"), (Consumer, "the log to be written")];

pub struct Log {
    stdout: Stdout,
    error: Option<io::Error>,
    broken: CancellationToken,
    progress: Progress,
    meter: Meter,
    done_before: usize,
    fetched: usize,
    pub failed: usize,
}

impl Log {
    pub fn new(done_before: usize) -> Self {
        let progress = Progress::default();
        let meter = progress.meter("crawl", WAITS_FOR, |status| {
            let Report { finished, running, waiting, .. } = status.report;
            finished + (running + waiting) as u64
        });
        let (stdout, broken) = (io::stdout(), CancellationToken::new());
        Self { stdout, error: None, broken, progress, meter, done_before, fetched: 0, failed: 0 }
    }

    pub fn monitor(&self) -> &Monitor {
        &self.meter.monitor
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
        let url = &page.visit.url;
        let line = match (&page.status, &page.links[..]) {
            (Err(error), _) => format!("failed {url} {}", error.root_cause()),
            (Ok(status), [to]) if status.is_redirection() => {
                format!("{} {url} -> {to}", status.as_str())
            }
            (Ok(status), _) => format!("{} {url}", status.as_str()),
        };
        match &page.status {
            Ok(status) if status.is_success() || status.is_redirection() => self.fetched += 1,
            _ => self.failed += 1,
        }
        let done = self.done_before + self.fetched + self.failed;
        self.write(format!("[{done}/{seen}] {line}")).await;
    }

    pub fn clear_progress(&self) {
        self.meter.finish();
    }

    /// Prints the times and counts of this run, and tells whether every line was written.
    pub async fn finish(&mut self, how: &str) -> Result<()> {
        self.clear_progress();
        self.write(progress::account([&self.meter])).await;
        self.write(format!("{how}: {} fetched, {} failed", self.fetched, self.failed)).await;
        self.error.take().map_or(Ok(()), Err).context("cannot write to stdout")
    }

    async fn write(&mut self, line: String) {
        let written = if std::io::stdout().is_terminal() {
            // The line would tear the bar.
            self.progress.suspend(|| writeln!(std::io::stdout(), "{line}"))
        } else {
            self.stdout.write_all((line + "\n").as_bytes()).await.and(self.stdout.flush().await)
        };
        if let Err(error) = written {
            self.error.get_or_insert(error);
            self.broken.cancel();
        }
    }
}
