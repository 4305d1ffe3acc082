//! A host, and how politely it wants to be treated.

use std::hash::{Hash, Hasher};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use url::{Position, Url};

/// A longer pause is a ban, which the crawl does not wait out.
const MAX_WAIT: Duration = Duration::from_secs(600);

/// The schedule's key. Two hosts are the same if their names are.
pub struct Host {
    pub name: String,
    pub at_once: usize,
    /// From the start of one request to the start of the next.
    pub gap: Duration,
    /// The schedule keeps the pauses of this run. This is for the run that resumes, and so it is by
    /// the wall clock.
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

    /// How long a page is held back for `wait`. Under a ban it is only set aside, which needs none.
    pub fn unless_banned(&self, wait: Duration) -> Duration {
        if self.is_banned() { Duration::ZERO } else { wait }
    }

    /// When a page that is found now gets its turn.
    pub fn due(&self) -> Instant {
        Instant::now() + self.unless_banned(self.pause_left())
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
