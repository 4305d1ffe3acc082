//! What one of the demo's hosts was asked and when, and the check that it was treated politely.
//!
//! A server sees arrivals, not starts, and a request can be held up on its way for any time. So two
//! that started a gap apart may arrive together. No tolerance is safe from that on a busy machine.
//! The checks use what is certain: at any moment, at most `at_once` requests are on their way.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

#[derive(Default)]
pub struct Record {
    /// In order of arrival.
    pub requests: Vec<Request>,
    pub in_flight: usize,
    /// The most that were in flight.
    pub peak: usize,
}

pub struct Request {
    pub path: String,
    pub arrived: Instant,
    /// The `Retry-After` of its answer.
    pub pause: Option<Duration>,
}

impl Record {
    pub fn check(&self, at_once: usize, gap: Duration) -> Result<()> {
        ensure!(self.peak <= at_once, "it had {} requests at once", self.peak);
        for (i, first) in self.requests.iter().enumerate() {
            let run = &self.requests[i..];
            check_gaps(run, at_once, gap)?;
            first.pause.map_or(Ok(()), |pause| check_pause(run, at_once, pause))?;
        }
        Ok(())
    }
}

/// All but `at_once` of the requests in `run` started after the first one arrived, a gap apart.
fn check_gaps(run: &[Request], at_once: usize, gap: Duration) -> Result<()> {
    for (last, gaps) in run.iter().skip(at_once).zip(0..) {
        let (count, span) = (at_once + gaps as usize + 1, last.arrived - run[0].arrived);
        ensure!(span >= gap * gaps, "it got {count} requests in {span:?}, with a gap of {gap:?}");
    }
    Ok(())
}

/// The pause begins when the crawler hears of it: after the first request of `run` arrived, and
/// before its retry does. Only the `at_once - 1` others already on their way can arrive during it.
fn check_pause(run: &[Request], at_once: usize, pause: Duration) -> Result<()> {
    let path = &run[0].path;
    let retry = (1..run.len()).find(|&i| run[i].path == *path).unwrap_or(run.len());
    let is_apart = |i: usize, j| {
        run.get(j).is_none_or(|later: &Request| later.arrived - run[i].arrived >= pause)
    };
    ensure!(is_apart(0, retry), "{path} was asked for again within its Retry-After");
    ensure!((0..retry).any(|i| is_apart(i, i + at_once)), "it got no pause after refusing {path}");
    Ok(())
}
