//! The item that is scheduled: one try at one URL.

use std::time::{Duration, Instant, SystemTime};

use url::{Position, Url};

pub const MAX_TRIES: u32 = 4;
/// A page that asks for a longer wait is given up, so that it cannot hold the crawl open for days.
pub const MAX_WAIT: Duration = Duration::from_secs(600);

#[derive(Clone)]
pub struct Visit {
    pub url: Url,
    pub tries_left: u32,
    /// By the wall clock, because it must mean the same to the run that resumes.
    pub not_before: SystemTime,
}

impl Visit {
    pub fn first(url: Url) -> Self {
        Self { url, tries_left: MAX_TRIES, not_before: SystemTime::UNIX_EPOCH }
    }

    /// The next try, unless the tries are used up or the wait is too long.
    pub fn retry(&self, wait: Duration) -> Option<Self> {
        (self.tries_left > 1 && wait <= MAX_WAIT).then(|| Self {
            url: self.url.clone(),
            tries_left: self.tries_left - 1,
            not_before: SystemTime::now() + wait,
        })
    }

    pub fn due(&self) -> Instant {
        let wait = time_until(self.not_before);
        Instant::now() + wait.min(MAX_WAIT)
    }
}

pub fn time_until(then: SystemTime) -> Duration {
    then.duration_since(SystemTime::now()).unwrap_or_default()
}

/// The name, with the port unless that is the default. So a move from http to https stays on a host.
pub fn host(url: &Url) -> &str {
    &url[Position::BeforeHost..Position::AfterPort]
}

pub fn is_http(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}
