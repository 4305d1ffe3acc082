//! A host, and how politely it wants to be treated.

use std::hash::{Hash, Hasher};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use futures_inflight::SharedLimit;
use url::{Position, Url};

/// A longer pause is a ban, which the crawl does not wait out.
const MAX_WAIT: Duration = Duration::from_secs(600);

/// The schedule's key. Two hosts are the same if their names are.
pub struct Host {
    pub name: String,
    pub at_once: usize,
    /// From the start of one request to the start of the next.
    pub gap: Duration,
    /// Its limit keeps the pauses of this run. This is for the run that resumes, and so it is by the
    /// wall clock.
    paused_until: Mutex<SystemTime>,
    is_banned: AtomicBool,
}

impl Host {
    pub fn new(name: &str, at_once: usize, gap: Duration) -> Arc<Self> {
        let (paused_until, is_banned) = (Mutex::new(SystemTime::UNIX_EPOCH), false.into());
        Arc::new(Self { name: name.to_owned(), at_once, gap, paused_until, is_banned })
    }

    pub fn note_pause(&self, until: SystemTime) {
        let mut paused_until = self.paused_until.lock().unwrap();
        *paused_until = until.max(*paused_until);
        self.is_banned.fetch_or(until > SystemTime::now() + MAX_WAIT, Relaxed);
    }

    /// Whether it is left alone for the rest of this run.
    pub fn is_banned(&self) -> bool {
        self.is_banned.load(Relaxed)
    }

    pub fn paused_until(&self) -> SystemTime {
        *self.paused_until.lock().unwrap()
    }

    pub fn pause_left(&self) -> Duration {
        self.paused_until().duration_since(SystemTime::now()).unwrap_or_default()
    }

    /// A limit on its requests at once, with what is left of a pause from the run before.
    pub fn limit(&self) -> SharedLimit {
        let limit = SharedLimit::new(self.at_once);
        limit.pause_until(Instant::now() + self.pause_left());
        limit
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
