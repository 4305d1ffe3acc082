use futures::{StreamExt, future, stream};
use futures_inflight::InflightExt;
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use tokio::time::{Duration, Instant};

use crate::SECOND;

#[rustfmt::skip]
fn back_off<T>(deadline: Instant) -> impl FnMut(&io::Result<T>, u32) -> Option<Duration> {
    move |answer, tries| {
        let most = Duration::from_secs(2_u64.saturating_pow(tries).min(60));
        let delay = most.mul_f64(0.5 + fastrand::f64() / 2.0);
        (answer.is_err() && tries < 8 && Instant::now() + delay < deadline).then_some(delay)
    }
}

/// How a call that is always refused ends under a deadline in 10 s, and in which second. The
/// back-off begins at 16 to 32 s, and takes the deadline to be `assumed` seconds away.
async fn refused_call(assumed: u32) -> (ErrorKind, u64) {
    let start = Instant::now();
    let mut rule = back_off::<()>(start + assumed * SECOND);
    let calls = stream::iter([()]).schedule(|()| future::err(ErrorKind::ResourceBusy.into()));
    let calls = calls.buffer_completed(1).retry_when(move |answer, tries| rule(answer, tries + 4));
    let answer = calls.deadline(start + 10 * SECOND).next().await.unwrap();
    (answer.unwrap_err().kind(), start.elapsed().as_secs())
}

#[tokio::test(start_paused = true)]
async fn a_rule_that_knows_the_deadline_gives_the_jobs_own_error_at_once() {
    assert_eq!(refused_call(3600).await, (ErrorKind::TimedOut, 10));
    assert_eq!(refused_call(10).await, (ErrorKind::ResourceBusy, 0));
}

#[tokio::test(start_paused = true)]
async fn the_back_off_doubles_up_to_a_minute_and_gives_up() {
    let mut rule = back_off(Instant::now() + 3600 * SECOND);
    let busy = Err(ErrorKind::ResourceBusy.into());
    for (tries, most) in (1..).zip([2, 4, 8, 16, 32, 60, 60]) {
        assert!((most * SECOND / 2..=most * SECOND).contains(&rule(&busy, tries).unwrap()));
    }
    assert_eq!((rule(&busy, 8), rule(&Ok(()), 1)), (None, None));
}

#[tokio::test(start_paused = true)]
async fn refusals_use_up_no_tries_if_the_item_counts_its_errors() {
    for (answers, last) in [([429, 429, 429, 500, 200], 200), ([500, 429, 500, 500, 200], 500)] {
        let mut answers = answers.into_iter();
        let call = |errors: Arc<AtomicU32>| {
            let status = answers.next().unwrap();
            errors.fetch_add(u32::from(status == 500), Ordering::Relaxed);
            future::ready((status, errors.load(Ordering::Relaxed)))
        };
        let calls = stream::iter([Arc::default()]).schedule(call).buffer_completed(1);
        let mut calls = calls
            .retry_when(|&(status, errors), _| (status != 200 && errors < 3).then_some(SECOND));
        assert_eq!(calls.next().await.unwrap().0, last);
    }
}

#[tokio::test(start_paused = true)]
async fn dead_links_stall_their_host_under_retry_when_but_not_under_push_at() {
    let checks = || {
        let links = stream::repeat(1).take(20).schedule(future::ready::<u32>);
        links.limit_per_key(1, |_| "host").buffer_completed(8)
    };
    let start = Instant::now();
    let dead = checks().retry_when(|_, tries| (tries < 3).then_some(SECOND)).count().await;
    assert_eq!((dead, start.elapsed().as_secs()), (20, 40));

    let (start, mut checks, mut dead) = (Instant::now(), checks(), 0);
    while let Some(tries) = checks.next().await {
        if tries < 3 {
            checks.push_at(tries + 1, Instant::now() + SECOND);
        } else {
            dead += 1;
        }
    }
    assert_eq!((dead, start.elapsed().as_secs()), (20, 2));
}
