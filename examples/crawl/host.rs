//! A host, and how politely it wants to be treated.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use url::{Position, Url};

/// A page that asks for a longer wait is given up, so that it cannot hold the crawl open for days.
pub const MAX_WAIT: Duration = Duration::from_secs(600);

/// The schedule's key. Two hosts are the same if their names are.
pub struct Host {
    pub name: String,
    pub at_once: usize,
    /// From the start of one request to the start of the next.
    pub gap: Duration,
    /// The schedule keeps the pauses of this run. This is for the run that resumes, and so it is by
    /// the wall clock.
    paused_until: Mutex<SystemTime>,
}

impl Host {
    pub fn new(name: &str, at_once: usize, gap: Duration) -> Arc<Self> {
        let paused_until = Mutex::new(SystemTime::UNIX_EPOCH);
        Arc::new(Self { name: name.to_owned(), at_once, gap, paused_until })
    }

    pub fn note_pause(&self, until: SystemTime) {
        let mut paused_until = self.paused_until.lock().unwrap();
        *paused_until = until.max(*paused_until);
    }

    pub fn paused_until(&self) -> SystemTime {
        *self.paused_until.lock().unwrap()
    }

    /// When it may next be asked for a page.
    pub fn due(&self) -> Instant {
        let wait = self.paused_until().duration_since(SystemTime::now()).unwrap_or_default();
        Instant::now() + wait.min(MAX_WAIT)
    }
}

impl PartialEq for Host {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Host {}

impl Hash for Host {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

/// The name, with the port unless that is the default. So http and https are the same host.
pub fn name(url: &Url) -> &str {
    &url[Position::BeforeHost..Position::AfterPort]
}

pub fn is_http(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}
