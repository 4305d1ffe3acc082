//! The item that is scheduled: one URL, and the tries that it has left.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

use url::Url;

use crate::host::Host;

pub const MAX_TRIES: u32 = 4;

#[derive(Clone)]
pub struct Visit {
    pub url: Url,
    pub host: Arc<Host>,
    /// The links that were followed from the first page to this one.
    pub depth: u32,
    /// The count of `retry_when` would start again in the run that resumes. This one is shared,
    /// because what waits for a retry, and may be saved, is a clone from before the try.
    tries_left: Arc<AtomicU32>,
}

impl Visit {
    pub fn new(url: Url, host: Arc<Host>, depth: u32, tries_left: u32) -> Self {
        Self { url, host, depth, tries_left: Arc::new(tries_left.into()) }
    }

    pub fn tries_left(&self) -> u32 {
        self.tries_left.load(Relaxed)
    }

    pub fn may_start(&self) -> bool {
        self.tries_left() > 0 && !self.host.is_banned()
    }

    /// Uses up a try, and notes the `wait` that its answer asked for.
    pub fn note_refusal(&self, wait: Duration) {
        self.tries_left.fetch_sub(1, Relaxed);
        self.host.note_pause(SystemTime::now() + wait);
    }
}
