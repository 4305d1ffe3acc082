//! governor's token bucket, on tokio's paused clock.

use std::num::NonZeroU32;
use std::time::Duration;

use governor::clock::Clock;
use governor::middleware::NoOpMiddleware;
use governor::state::{InMemoryState, NotKeyed};
use governor::{Quota, RateLimiter};
use tokio::time::{Instant, sleep};

#[derive(Clone)]
struct TokioClock;

impl Clock for TokioClock {
    type Instant = std::time::Instant;

    fn now(&self) -> Self::Instant {
        Instant::now().into_std()
    }
}

pub struct Bucket(
    RateLimiter<NotKeyed, InMemoryState, TokioClock, NoOpMiddleware<std::time::Instant>>,
);

impl Bucket {
    pub fn per_minute(size: usize) -> Self {
        Self(RateLimiter::direct_with_clock(Quota::per_minute(cells(size)), TokioClock))
    }

    /// With no burst, which is how a bucket keeps to a quota in every span.
    pub fn one_every(gap: Duration) -> Self {
        Self(RateLimiter::direct_with_clock(Quota::with_period(gap).unwrap(), TokioClock))
    }

    /// Not `until_n_ready`, whose timer does not follow the paused clock.
    pub async fn take(&self, count: usize) {
        while let Err(early) = self.0.check_n(cells(count)).unwrap() {
            sleep(early.wait_time_from(TokioClock.now())).await;
        }
    }
}

fn cells(count: usize) -> NonZeroU32 {
    NonZeroU32::new(count as u32).unwrap()
}
