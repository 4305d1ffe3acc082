//! Plain data: a window at one moment, as a monitor shows it.

use std::fmt;
use std::time::Duration;

use super::Bottleneck;
use super::times::Times;
use crate::Report;

/// A window at one moment, from [`Monitor::status`](crate::Monitor::status). Needs the `tokio` feature.
///
/// ```
/// # use futures::{StreamExt, future, poll, stream};
/// # use tokio::time::{Duration, sleep};
/// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
/// # #[cfg(feature = "tokio")] {
/// # use futures_inflight::{InflightExt, Monitor};
/// let monitor = Monitor::new();
/// let mut window = stream::repeat(future::pending::<()>()).buffer_completed(2).monitor(&monitor);
/// assert!(poll!(window.next()).is_pending());
/// sleep(Duration::from_secs(3)).await;
///
/// let line = "0 finished, 2 running, 0 waiting, 0 held; waiting 3.0s for a free slot";
/// assert_eq!(monitor.status().to_string(), line);
/// # }}
/// ```
///
/// `Display` gives one line for a log or a progress bar. Its time is how long the present bottleneck has
/// lasted, and [`time_at`](Self::time_at) has the totals. It numbers shared limits from 0. It names the
/// oldest job if others wait for that one, and counts the items that are paused behind busy keys or a full
/// lookahead. `Debug` lists the totals too.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Status {
    /// The counts. Once the window has been dropped, the jobs that ran count as cancelled.
    pub report: Report,
    /// Outputs that are not yet handed over.
    pub held: usize,
    /// The position of the job that has run for the longest, and for how long.
    pub longest_running: Option<(u64, Duration)>,
    /// Why the window starts nothing more. `None` if there is no window, or it has given `None` or
    /// been dropped.
    pub bottleneck: Option<Bottleneck>,
    /// How long `bottleneck` has been what it is.
    pub(super) lasted: Duration,
    /// Whether that is the consumer, because nobody polls the window.
    pub(super) is_unattended: bool,
    /// Whether others wait for `longest_running`.
    pub(super) is_behind_oldest: bool,
    /// How many items wait for a time, if the bottleneck is keys or the lookahead.
    pub(super) paused: usize,
    pub(super) times: Times,
}

/// How long jobs stand still before the line says so. Any loop body keeps them waiting for a moment.
const STANDSTILL: Duration = Duration::from_secs(1);

impl Status {
    pub(super) fn blank() -> Self {
        Self {
            report: Report::BLANK,
            held: 0,
            longest_running: None,
            bottleneck: None,
            lasted: Duration::ZERO,
            is_unattended: false,
            is_behind_oldest: false,
            paused: 0,
            times: Times::default(),
        }
    }

    /// The time spent at `bottleneck`, from the window's first poll up to this status.
    ///
    /// The times add up to that of the batch, so the largest shows which limit is worth raising. Time
    /// inside a poll goes to the last bottleneck other than a consumer who was away.
    #[must_use]
    pub fn time_at(&self, bottleneck: Bottleneck) -> Duration {
        self.times.at(bottleneck)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Report {
            finished, running, waiting, retried, cancelled, withdrawn, merged, end, ..
        } = self.report;
        write!(f, "{finished} finished, {running} running, {waiting} waiting, {} held", self.held)?;
        for (count, name) in [
            (retried, "retried"),
            (cancelled, "cancelled"),
            (withdrawn, "withdrawn"),
            (merged, "merged"),
        ] {
            if count > 0 {
                write!(f, ", {count} {name}")?;
            }
        }
        let Some(bottleneck) = self.bottleneck else {
            return end.map_or(Ok(()), |end| write!(f, "; {end}"));
        };
        write!(f, "; waiting {:.1}s for {bottleneck}", self.lasted.as_secs_f64())?;
        if let Some((position, age)) = self.longest_running.filter(|_| self.is_behind_oldest) {
            write!(f, ", behind job {position}, which has run for {:.1}s", age.as_secs_f64())?;
        }
        if self.paused > 0 {
            write!(f, " ({} of the waiting are paused)", self.paused)?;
        }
        if self.is_unattended && running > 0 && self.lasted >= STANDSTILL {
            f.write_str(" to poll (jobs stand still, unless its work is in `alongside`)")?;
        }
        Ok(())
    }
}
