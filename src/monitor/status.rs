//! Plain data: a window at one moment, as a monitor shows it.

use std::fmt;
use std::time::Duration;

use super::Bottleneck;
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
/// lasted, and [`time_at`](Self::time_at) has the totals. It numbers shared limits from 0. `Debug` lists
/// the totals too.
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
    pub(super) times: Times,
}

/// The time at each bottleneck.
#[derive(Clone, Default)]
pub(super) struct Times(Vec<Duration>);

impl fmt::Debug for Times {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let named = Bottleneck::by_index().zip(&self.0);
        f.debug_map().entries(named.filter(|(_, time)| !time.is_zero())).finish()
    }
}

impl Times {
    #[inline]
    pub(super) fn add(&mut self, bottleneck: Bottleneck, time: Duration) {
        let index = bottleneck.index();
        if index >= self.0.len() {
            self.0.resize(index + 1, Duration::ZERO);
        }
        self.0[index] += time;
    }
}

impl Status {
    pub(super) fn blank() -> Self {
        Self {
            report: Report::BLANK,
            held: 0,
            longest_running: None,
            bottleneck: None,
            lasted: Duration::ZERO,
            is_unattended: false,
            times: Times::default(),
        }
    }

    /// The time spent at `bottleneck`, from the window's first poll up to this status.
    ///
    /// The times add up to that of the batch, so the largest shows which limit is worth raising. Time
    /// inside a poll goes to the last bottleneck other than a consumer who was away.
    #[must_use]
    pub fn time_at(&self, bottleneck: Bottleneck) -> Duration {
        self.times.0.get(bottleneck.index()).copied().unwrap_or_default()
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
        if self.is_unattended && running > 0 {
            f.write_str(" to poll (jobs stand still, unless its work is in `alongside`)")?;
        }
        Ok(())
    }
}
