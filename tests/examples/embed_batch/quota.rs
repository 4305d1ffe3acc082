//! The two quotas, and what a 429 does to the limits.

use std::time::{Duration, Instant};

use axum::http::StatusCode;

use super::{Service, counts, number};
use crate::process::{ctrl_c, finish, read_line, run};

const AN_HOUR: &str = "3600000";

/// Lets a batch make `calls` calls in a period that never ends, and drains it. Gives its stdout.
async fn spend(service: &Service, quota: [(&str, &str); 2], calls: usize) -> String {
    let child = service.batch().envs(quota).env("EMBED_PERIOD_MS", AN_HOUR).spawn().unwrap();
    service.wait_for_calls(calls).await;
    // Long enough for a call that should not be made to show itself.
    tokio::time::sleep(Duration::from_millis(50)).await;
    ctrl_c(&child).await;
    finish(child).await.stdout
}

#[tokio::test]
async fn every_try_is_charged_to_the_requests() {
    let service = Service::refusing(1, Some(StatusCode::OK)).await;
    let stdout = spend(&service, [("EMBED_REQUESTS", "15"), ("EMBED_CALLS", "10")], 15).await;
    let calls = number(&stdout, "refused") + number(&stdout, "succeeded");
    assert_eq!((service.ids().len(), calls), (15, 15), "{stdout}");
    assert!(stdout.contains("waiting for requests (EMBED_REQUESTS)"), "{stdout}");
}

#[tokio::test]
async fn tokens_are_counted_by_the_word() {
    // Text 0 has 203 words, and the next nine have 23.
    let service = Service::start(Some(StatusCode::OK)).await;
    let stdout = spend(&service, [("EMBED_TOKENS", "350"), ("EMBED_CALLS", "10")], 7).await;
    let words: usize = service.calls.borrow().iter().map(|text| text.split(' ').count()).sum();
    assert_eq!((words, counts(&stdout)), (203 + 6 * 23, [7, 0, 0, 3]), "{stdout}");
    assert!(stdout.contains("waiting for tokens (EMBED_TOKENS)"), "{stdout}");
}

#[tokio::test]
async fn retry_after_pauses_every_tenant() {
    let service = Service::start(None).await;
    *service.retry_after.lock().unwrap() = vec!["0.01", "0.15"];
    // With room for one call, none can be on its way when a refusal comes back.
    let child = service.batch().env("EMBED_FIRST_LIMIT", "1").env("EMBED_CALLS", "10").spawn();
    service.wait_for_calls(1).await;
    let refused = Instant::now();
    service.status.send_replace(Some(StatusCode::OK));
    service.wait_for_calls(2).await;
    assert!(refused.elapsed() >= Duration::from_millis(150));

    let stdout = finish(child.unwrap()).await.success();
    assert_eq!(counts(&stdout), [10, 0, 0, 0]);
    assert!(stdout.contains("\npauses=2; no call started during one"), "{stdout}");
}

#[tokio::test]
async fn endless_pause_outlasts_a_short_one_and_ctrl_c_ends_it() {
    let service = Service::start(None).await;
    *service.retry_after.lock().unwrap() = [vec!["0"; 15], vec!["1e99"]].concat();
    let mut child = service.batch().spawn().unwrap();
    service.wait_for_calls(16).await;
    service.status.send_replace(Some(StatusCode::OK));
    tokio::time::sleep(Duration::from_millis(50)).await;
    ctrl_c(&child).await;
    assert!(read_line(&mut child.stderr).await.starts_with("draining"));

    let exit = finish(child).await;
    assert_eq!((exit.code, counts(&exit.stdout).iter().sum()), (Some(1), 100), "{exit:?}");
    assert!(exit.stdout.contains("\npauses=16; no call started during one"), "{exit:?}");
}

#[tokio::test]
async fn one_wave_of_429s_halves_the_limit_once() {
    let service = Service::start(None).await;
    let child = service.draining_batch().await;
    service.status.send_replace(Some(StatusCode::TOO_MANY_REQUESTS));

    let stdout = finish(child).await.stdout;
    assert_eq!((number(&stdout, "refused"), number(&stdout, "last limit")), (16, 8_192 / 2));
    assert_eq!(counts(&stdout), [0, 16, 0, 84]);
}

#[tokio::test]
async fn text_over_the_whole_quota_still_goes() {
    let service = Service::start(Some(StatusCode::OK)).await;
    let quota = [("EMBED_TOKENS", "100"), ("EMBED_PERIOD_MS", "2"), ("EMBED_CALLS", "12")];
    assert_eq!(counts(&run(service.batch().envs(quota)).await.success()), [12, 0, 0, 0]);
}
