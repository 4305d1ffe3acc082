//! The demo's check of a host's record must catch rudeness, and must not blame delays on the way.

#[expect(dead_code, reason = "only the demo counts what is in flight")]
#[path = "../../../examples/crawl/record.rs"]
mod example;

use std::time::{Duration, Instant};

use example::{Record, Request};

/// Requests, as their path and their millisecond, to a host with a gap of 10 ms. The first for
/// `/busy` is told to wait for 100.
fn passes(at_once: usize, requests: &[(&str, u64)]) -> bool {
    let (start, mut pause) = (Instant::now(), Some(Duration::from_millis(100)));
    let request = |&(path, ms): &(&str, u64)| Request {
        path: path.to_owned(),
        arrived: start + Duration::from_millis(ms),
        pause: pause.take_if(|_| path == "/busy"),
    };
    let record = Record { requests: requests.iter().map(request).collect(), ..Record::default() };
    record.check(at_once, Duration::from_millis(10)).is_ok()
}

#[test]
fn gaps_may_shrink_on_the_way_but_not_for_long() {
    let arrive = |at_once, times: &[u64]| {
        passes(at_once, &Vec::from_iter(times.iter().map(|&ms| ("/", ms))))
    };
    assert!(arrive(2, &[50, 50, 50, 60, 70]));
    assert!(!arrive(2, &[50, 50, 50, 59]));
    assert!(!arrive(1, &[50, 50, 50]));
    assert!(!arrive(2, &Vec::from_iter((0..30).map(|i| i * 9))));
}

#[test]
fn only_requests_that_were_on_their_way_may_arrive_during_a_pause() {
    assert!(passes(2, &[("/busy", 0), ("/a", 50), ("/busy", 100), ("/b", 110)]));
    assert!(!passes(1, &[("/busy", 0), ("/a", 50), ("/busy", 100), ("/b", 110)]));
    assert!(!passes(2, &[("/busy", 0), ("/a", 40), ("/b", 80), ("/busy", 100), ("/c", 110)]));
    assert!(!passes(2, &[("/busy", 0), ("/busy", 99)]));
}
