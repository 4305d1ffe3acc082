//! "Requests and tokens per minute".

use futures::{TryStreamExt, future::join_all, stream};
use futures_inflight::{InflightExt, SharedLimit};
use std::cell::{Cell, RefCell};
use tokio::time::{Duration, Instant, sleep, timeout};

use crate::SECOND;

type Answer = Result<usize, Duration>;

thread_local! {
    static CALLS: RefCell<Vec<Instant>> = RefCell::default();
    static RETRY_AFTER: Cell<Option<Duration>> = Cell::default();
}

async fn ask(_prompt: &str) -> Answer {
    CALLS.with_borrow_mut(|calls| calls.push(Instant::now()));
    RETRY_AFTER.take().map_or(Ok(()), Err)?;
    sleep(SECOND).await;
    Ok(50)
}

#[rustfmt::skip]
async fn batch(prompts: &[&str], requests: &SharedLimit, tokens: &SharedLimit) -> Result<Vec<usize>, Duration> {
    let service = requests.clone();
    stream::iter(prompts.iter().copied())
        .schedule(ask)
        .limit_shared(requests)
        .limit_weighted(tokens, |prompt| prompt.len() / 4 + 500)
        .buffer_ordered_failfast(64)
        .settle(tokens, |answer| answer.ok().map(|used| used.min(10_000)))
        .retry_when(move |answer, tries| {
            let retry_after = answer.err()?.min(Duration::from_secs(600));
            service.pause_until(Instant::now() + retry_after);
            (tries < 5).then_some(retry_after)
        })
        .try_collect()
        .await
}

#[rustfmt::skip]
async fn interactive(prompt: &str, requests: &SharedLimit, tokens: &SharedLimit) -> Answer {
    let mut permit = requests.acquire(1).and(tokens, prompt.len() / 4 + 500).urgent().await;
    ask(prompt).await.inspect(|&used| permit.settle(tokens, used.min(10_000)))
}

fn per_minute(requests: usize, tokens: usize) -> (SharedLimit, SharedLimit) {
    (SharedLimit::rate(requests, 60 * SECOND), SharedLimit::rate(tokens, 60 * SECOND))
}

fn seconds_of_calls(start: Instant) -> Vec<u64> {
    CALLS.take().into_iter().map(|at| (at - start).as_secs()).collect()
}

#[tokio::test(start_paused = true)]
async fn settled_estimates_fit_ten_calls_in_a_quota_for_two() {
    let (start, (requests, tokens)) = (Instant::now(), per_minute(500, 1000));
    assert_eq!(batch(&[""; 10], &requests, &tokens).await, Ok(vec![50; 10]));
    assert_eq!((start.elapsed(), tokens.in_use()), (9 * SECOND, 500));
}

#[tokio::test(start_paused = true)]
async fn a_retry_after_pauses_everybody_for_ten_minutes_at_most() {
    for (retry_after, pause) in [(10 * SECOND, 10), (Duration::MAX, 600)] {
        let (start, (requests, tokens)) = (Instant::now(), per_minute(500, 10_000));
        RETRY_AFTER.set(Some(retry_after));
        let answers = tokio::join!(biased; batch(&[""; 2], &requests, &tokens), interactive("", &requests, &tokens));
        assert_eq!(answers, (Ok(vec![50; 2]), Ok(50)));
        assert_eq!(seconds_of_calls(start), [0, pause, pause, pause]);
    }
}

#[tokio::test(start_paused = true)]
async fn calls_that_waited_for_tokens_keep_to_the_rate_of_requests() {
    let (start, (requests, tokens)) = (Instant::now(), per_minute(10, 100_000));
    drop(tokens.acquire(100_000).await);
    join_all((0..20).map(|_| interactive("", &requests, &tokens))).await;
    assert_eq!(seconds_of_calls(start), [[60; 10], [120; 10]].concat());
}

#[tokio::test(start_paused = true)]
async fn a_capacity_of_zero_is_a_pause_that_can_be_lifted() {
    let (start, (requests, tokens)) = (Instant::now(), per_minute(500, 1000));
    requests.set_capacity(0);
    let lift = async {
        sleep(60 * SECOND).await;
        requests.set_capacity(500);
    };
    let (answers, ()) =
        tokio::join!(timeout(3600 * SECOND, batch(&[""], &requests, &tokens)), lift);
    assert_eq!((answers, seconds_of_calls(start)), (Ok(Ok(vec![50])), vec![60]));
}
