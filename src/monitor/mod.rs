//! A view of a window from outside. It knows nothing of windows: they write to a [`Shared`].

mod bottleneck;
#[cfg(all(test, inflight_loom, feature = "tokio"))]
mod loom_models;
mod shared;
mod status;
mod times;

use std::fmt;
use std::sync::Arc;

pub use self::bottleneck::Bottleneck;
pub(crate) use self::bottleneck::Cause;
pub(crate) use self::shared::{AfterPoll, Origin, Shared, Snapshot};
pub use self::status::Status;
use crate::sync::{Mutex, lock};

/// Shows what a window is doing, and why it is not doing more. Needs the `tokio` feature.
///
/// ```
/// # use futures::{StreamExt, stream};
/// # use tokio::time::{Duration, sleep};
/// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
/// # #[cfg(feature = "tokio")] {
/// # use futures_inflight::{Bottleneck, InflightExt, Monitor};
/// let monitor = Monitor::new();
/// let jobs = stream::iter(0..9).map(|_| sleep(Duration::from_secs(10)));
/// tokio::spawn(jobs.buffer_completed(2).monitor(&monitor).count());
///
/// sleep(Duration::from_secs(3)).await;
/// let status = monitor.status();
/// assert_eq!((status.report.running, status.bottleneck), (2, Some(Bottleneck::Slots)));
/// assert_eq!(status.time_at(Bottleneck::Slots), Duration::from_secs(3));
/// # }}
/// ```
///
/// It shows the last window that it was given to with [`Window::monitor`](crate::Window::monitor),
/// and keeps neither that window nor its jobs alive. Clones share what they show.
///
/// The recipes [export a status as gauges](crate::recipes#a-status-as-gauges), and
/// [log it when a batch is stuck](crate::recipes#a-watchdog).
#[doc(alias = "metrics", alias = "progress")]
#[derive(Clone, Default)]
pub struct Monitor {
    shared: Arc<Mutex<Option<Arc<Shared>>>>,
}

impl Monitor {
    /// Makes a monitor that has no window yet. Its counts are 0.
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }

    /// The counts after the window's last poll or push, and the times up to now.
    ///
    /// Call it from any thread, whether the window is being polled, stuck or gone. It never waits
    /// for a job, and neither polls nor wakes the window.
    ///
    /// In the body of the window's own loop the bottleneck is just [`Consumer`](crate::Bottleneck::Consumer).
    /// To see what else the window waits for, ask from another task, or use [`Status::time_at`].
    #[must_use]
    pub fn status(&self) -> Status {
        let shared = lock(&self.shared).clone();
        shared.map_or_else(Status::blank, |shared| shared.status())
    }

    pub(crate) fn show(&self, shared: Arc<Shared>) {
        let _old = lock(&self.shared).replace(shared);
    }
}

impl fmt::Debug for Monitor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Monitor").field("status", &self.status()).finish()
    }
}
