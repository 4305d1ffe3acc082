//! The example's check of itself must catch a broken quota, and must not blame a stalled thread.

#[path = "../../../examples/embed_batch/audit.rs"]
mod example;

use tokio::time::{Duration, Instant};

use example::Audit;

/// Calls, as their millisecond and their tokens, under 2 requests and 100 tokens a second.
fn passes(calls: &[(u64, usize)]) -> bool {
    let (mut audit, start) = (Audit::new(2, 100, Duration::from_secs(1)), Instant::now());
    for &(ms, tokens) in calls {
        audit.started(start + Duration::from_millis(ms), tokens);
    }
    audit.check().is_ok()
}

#[test]
fn calls_over_either_quota_are_caught() {
    assert!(!passes(&[(0, 1), (0, 1), (0, 1), (999, 1)]));
    assert!(!passes(&[(0, 1), (0, 60), (999, 60)]));
    assert!(passes(&[(0, 50), (0, 50), (1_000, 50), (1_000, 50)]));
}

#[test]
fn late_report_and_text_over_the_whole_quota_pass() {
    assert!(passes(&[(900, 50), (900, 50), (1_000, 50)]));
    assert!(passes(&[(900, 1), (1_000, 500)]));
}

#[test]
fn start_during_the_longest_pause_is_caught() {
    for (second, passes) in [(4, false), (5, true)] {
        let (mut audit, start) = (Audit::new(2, 100, Duration::from_secs(1)), Instant::now());
        audit.paused(start + Duration::from_secs(5));
        audit.paused(start + Duration::from_secs(1));
        audit.started(start + Duration::from_secs(second), 1);
        assert_eq!(audit.check().is_ok(), passes);
    }
}

#[test]
fn only_the_tokens_that_a_call_did_not_use_are_free_again() {
    for (used, passes) in [(40, true), (41, false)] {
        let (mut audit, now) = (Audit::new(9, 100, Duration::from_secs(1)), Instant::now());
        let calls = [1, 90, 10].map(|tokens| audit.started(now, tokens));
        audit.settled(calls[1], used);
        audit.started(now, 50);
        assert_eq!(audit.check().is_ok(), passes);
    }
}
