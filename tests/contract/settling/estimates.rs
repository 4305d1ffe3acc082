//! Whole batches under a quota of tokens, which is charged by estimates.

use futures_inflight::SharedLimit;

use crate::support::{Timeline, ms};

const MINUTE: u64 = 60_000;
const QUOTA: usize = 100_000;
const AT_ONCE: usize = 16;

/// From 500 to 1,500, in no order.
fn used(call: usize) -> usize {
    500 + call * 619 % 1001
}

/// The tokens that each call used with the time of its start, and the time of the end.
async fn batch(estimate: fn(&usize) -> usize) -> (Vec<(usize, u64)>, u64) {
    let (tokens, clock) = (SharedLimit::rate(QUOTA, ms(MINUTE)), Timeline::new(2000));
    let window = clock.schedule(0..750).limit_weighted(&tokens, estimate).buffer_completed(AT_ONCE);
    let end = clock.run(window.settle(&tokens, |output| output.ok().map(used))).await.1;
    (clock.starts().into_iter().map(|(call, time)| (used(call), time)).collect(), end)
}

/// The most tokens in any span that is shorter than that many minutes.
fn most_in(minutes: u64, starts: &[(usize, u64)]) -> usize {
    let from = |rest: &[(usize, u64)]| {
        let span = rest.iter().take_while(|start| start.1 < rest[0].1 + minutes * MINUTE);
        span.map(|start| start.0).sum()
    };
    let firsts = (0..starts.len()).filter(|&at| at == 0 || starts[at - 1].1 < starts[at].1);
    firsts.map(|first| from(&starts[first..])).max().unwrap()
}

#[tokio::test(start_paused = true)]
async fn high_estimates_never_overrun_a_period_and_cost_little_time() {
    let ((starts, end), (_, exact)) = (batch(|_| 4000).await, batch(|&call| used(call)).await);
    assert!(most_in(1, &starts) <= QUOTA, "{}", most_in(1, &starts));
    assert!(end.abs_diff(exact) <= exact * 15 / 100, "{end} against {exact}");
}

#[tokio::test(start_paused = true)]
async fn low_estimates_overrun_any_span_by_no_more_than_the_errors_of_the_jobs_that_run_at_once() {
    let ((starts, end), (_, exact)) = (batch(|_| 400).await, batch(|&call| used(call)).await);
    assert!(most_in(1, &starts) > QUOTA);
    for minutes in [1, 2, 4, 7] {
        let (most, errors) = (most_in(minutes, &starts), AT_ONCE * (1500 - 400));
        assert!(most <= minutes as usize * QUOTA + errors, "{most} in {minutes} minutes");
    }
    assert!(end.abs_diff(exact) <= exact * 15 / 100, "{end} against {exact}");
}

/// Without the refunds it takes 241 s.
#[tokio::test(start_paused = true)]
async fn calls_that_use_a_tenth_of_what_they_reserve_fit_into_one_period() {
    let (tokens, clock) = (SharedLimit::rate(1000, ms(MINUTE)), Timeline::new(1000));
    let window = clock.schedule(0..10).limit_weighted(&tokens, |_| 500).buffer_completed(10);
    assert_eq!(clock.run(window.settle(&tokens, |_| Some(50))).await.1, 9000);
}
