//! The calls that exist only with the `tokio` feature. Without it, no case draws them.

use std::time::Duration;

use futures_inflight::{Bottleneck, Report};
use tokio::time::Instant;

use super::actors::{Fault, Output};
use super::case::MOST_LIMITS;
use super::event::{Act, Event, Site, Work};
use super::extras::NEVER;
use super::world::Shared;

/// What a monitor shows, in milliseconds.
#[derive(Clone, Debug)]
pub struct Shown {
    pub report: Report,
    pub held: usize,
    pub longest_running: Option<(usize, u64)>,
    pub bottleneck: Option<Bottleneck>,
    /// In the order of [`CAUSES`].
    pub times: [u64; CAUSES.len()],
}

/// A monitor names the first of these that holds.
pub const CAUSES: [Bottleneck; 9 + MOST_LIMITS] = {
    use Bottleneck::*;
    [
        Consumer,
        LastJobs,
        Slots,
        Order,
        Memory,
        Shared(0),
        Shared(1),
        Shared(2),
        Lookahead,
        Keys,
        Time,
        Source,
    ]
};

pub fn duration(millis: u64) -> Duration {
    if millis == NEVER { Duration::MAX } else { Duration::from_millis(millis) }
}

pub fn after(millis: u64) -> Instant {
    Instant::now() + Duration::from_millis(millis)
}

fn millis(duration: Duration) -> u64 {
    assert_eq!(duration.subsec_nanos() % 1_000_000, 0, "the clock moves by whole milliseconds");
    duration.as_secs() * 1000 + u64::from(duration.subsec_millis())
}

impl Shared {
    pub fn pause(&self, limit: usize, millis: u64) {
        let until = self.lock().now + millis;
        self.lock().record(Event::Pause { limit, until });
        self.limits[limit].pause_until(after(millis));
    }

    pub fn read_monitors(&self) {
        for (&window, monitor) in self.monitors.iter() {
            let status = monitor.status();
            let shown = Shown {
                report: status.report,
                held: status.held,
                longest_running: status.longest_running.map(|(at, age)| (at as usize, millis(age))),
                bottleneck: status.bottleneck,
                times: CAUSES.map(|cause| millis(status.time_at(cause))),
            };
            self.record(window, Act::Shows(Box::new(shown)));
        }
    }
}

pub fn retry_rule(
    shared: &Shared,
    window: usize,
) -> impl FnMut(&Output, u32) -> Option<Duration> + Send + use<> {
    let shared = shared.clone();
    move |output, tries| {
        let (Ok(item) | Err(Fault::Item(item))) = output else {
            panic!("an interruption is not retried")
        };
        shared.may_panic(window, Site::Retry(item.id));
        let delay = (tries <= item.traits.retries).then_some(item.traits.delay);
        shared.record(window, Work::Tried { id: item.id, tries, delay });
        delay.map(duration)
    }
}
