mod answers;
mod audit;
mod batches;
mod mock;
mod quota;

use std::{collections::HashSet, ops::Range};

use axum::{Router, http::StatusCode, routing::post};
use tokio::sync::watch;

use crate::loopback;
use crate::process::{ctrl_c, example, finish, read_line, run, soon};
use mock::Service;

fn number(stdout: &str, name: &str) -> usize {
    let (_, rest) = stdout.split_once(&format!("{name}=")).expect(name);
    rest.split_whitespace().next().unwrap().parse().unwrap()
}

fn counts(stdout: &str) -> [usize; 4] {
    ["succeeded", "failed", "cancelled", "never started"].map(|name| number(stdout, name))
}

#[tokio::test]
async fn demo_accounts_for_every_input_and_writes_every_success() {
    let results = tempfile::NamedTempFile::new().unwrap();
    let mut demo = example("embed_batch");
    let stdout = run(demo.arg(results.path()).env("EMBED_PERIOD_MS", "80")).await.success();
    let counts = counts(&stdout);
    assert_eq!(counts.iter().sum::<usize>(), 3_000);
    assert!(counts[0] > counts[1], "{stdout}");
    assert!(stdout.contains("; no call started during one, or over a quota\n"), "{stdout}");
    assert!(!stdout.contains("pauses=0;"), "{stdout}");

    let written = std::fs::read_to_string(results).unwrap();
    let ids: HashSet<_> = written.lines().map(|line| line.split_once(" [").unwrap().0).collect();
    assert_eq!(ids.len(), counts[0]);
}

#[tokio::test]
async fn first_ctrl_c_finishes_the_calls_in_flight_and_starts_no_more() {
    let service = Service::start(None).await;
    let child = service.draining_batch().await;
    service.status.send_replace(Some(StatusCode::OK));

    let exit = finish(child).await;
    assert_eq!((exit.code, counts(&exit.stdout)), (Some(1), [16, 0, 0, 84]));
    assert_eq!(service.ids().len(), 16);
}

#[tokio::test]
async fn second_ctrl_c_cancels_the_calls_in_flight() {
    let service = Service::start(None).await;
    let child = service.draining_batch().await;
    ctrl_c(&child).await;

    let exit = finish(child).await;
    assert_eq!((exit.code, counts(&exit.stdout)), (Some(1), [0, 0, 16, 84]));
    assert_eq!(service.ids().len(), 16);
}

#[tokio::test]
async fn deadline_ends_a_batch_that_hangs() {
    let service = Service::start(None).await;
    let exit = run(service.batch().env("EMBED_DEADLINE_MS", "300")).await;
    // On a busy machine the deadline can come before all 16 have started.
    let [succeeded, failed, cancelled, never_started] = counts(&exit.stdout);
    assert_eq!((exit.code, succeeded + failed, cancelled + never_started), (Some(1), 0, 100));
    assert!(exit.stderr.contains("deadline"), "{exit:?}");
}

#[tokio::test]
async fn call_that_times_out_fails_and_the_batch_goes_on() {
    let service = Service::start(None).await;
    let stdout = run(service.batch().env("EMBED_TIMEOUT_MS", "20")).await.success();
    assert_eq!(counts(&stdout), [0, 100, 0, 0]);
}

#[tokio::test]
async fn limit_rises_with_successes_and_falls_to_one_with_429s() {
    for (status, limit) in [(StatusCode::OK, 8_192 + 20 * 16), (StatusCode::TOO_MANY_REQUESTS, 1)] {
        let service = Service::start(Some(status)).await;
        let stdout = run(service.batch().env("EMBED_CALLS", "20")).await.success();
        assert_eq!(number(&stdout, "last limit"), limit);
    }
}

#[tokio::test]
async fn demo_checks_its_own_results() {
    let stdout = run(example("embed_batch").env("EMBED_CALLS", "50")).await.success();
    let verified = format!("verified {} vectors", number(&stdout, "succeeded"));
    assert!(stdout.lines().last().unwrap().starts_with(&verified), "{stdout}");
}

#[tokio::test]
async fn lone_429_halves_the_limit() {
    let service = Service::refusing(1, Some(StatusCode::OK)).await;
    let stdout = run(service.batch().env("EMBED_CALLS", "1")).await.success();
    assert_eq!(number(&stdout, "last limit"), 8_192 / 2 + 16);
}

#[tokio::test]
async fn refused_input_is_retried_four_times_and_no_more() {
    for (refusals, expected) in [(4, [10, 0, 0, 0]), (5, [0, 10, 0, 0])] {
        let service = Service::refusing(refusals, Some(StatusCode::OK)).await;
        let stdout = run(service.batch().env("EMBED_CALLS", "10")).await.success();
        assert_eq!((counts(&stdout), number(&stdout, "refused")), (expected, 10 * refusals));
        assert_eq!(service.ids().len(), 10 * 5);
    }
}

#[tokio::test]
async fn drain_does_not_wait_for_retries_and_counts_them_as_failed() {
    let service = Service::refusing(1, None).await;
    let mut command = service.batch();
    let child = command.env("EMBED_CALLS", "20").env("EMBED_RETRY_MS", "600000").spawn().unwrap();
    service.wait_for_calls(20).await;
    ctrl_c(&child).await;

    let exit = finish(child).await;
    assert_eq!((exit.code, counts(&exit.stdout)), (Some(1), [0, 20, 0, 0]));
    assert_eq!(service.ids().len(), 20);
}

#[tokio::test]
async fn batches_of_one_tenant_share_its_limit() {
    let service = Service::start(None).await;
    let _child = service.draining_batch().await;
    let calls = |ids: Range<usize>| service.ids().iter().filter(|id| ids.contains(id)).count();
    assert_eq!([0..65, 65..96, 96..100].map(calls), [8, 6, 2]);
}

#[tokio::test]
async fn shared_limit_counts_the_bytes_in_flight() {
    let service = Service::start(None).await;
    let mut child = service.batch().env("EMBED_FIRST_LIMIT", "1500").spawn().unwrap();
    service.wait_for_calls(1).await;
    ctrl_c(&child).await;
    assert!(read_line(&mut child.stderr).await.starts_with("draining"));
    service.status.send_replace(Some(StatusCode::OK));
    finish(child).await;

    // The next text is a short one, and found no room.
    let bytes: usize = service.calls.borrow().iter().map(String::len).sum();
    assert!((1_380..=1_500).contains(&bytes), "{bytes}");
}

#[tokio::test]
async fn huge_batch_does_not_starve_a_small_one() {
    // Refusals keep the limit at 1, so all tenants compete for one call at a time.
    let service = Service::refusing(1, None).await;
    let mut command = service.batch();
    let _child = command.env("EMBED_FIRST_LIMIT", "1").env("EMBED_RETRY_MS", "600000").spawn();
    service.wait_for_calls(25).await;
    let ids = &service.ids()[..25];
    assert!((96..100).all(|chat| ids.contains(&chat)), "{ids:?}");
}

#[tokio::test]
async fn slow_reader_of_the_results_holds_the_calls_back_and_loses_none() {
    // A pipe takes only a few vectors of this length.
    let calls = watch::Sender::new(0);
    let counted = calls.clone();
    let call = move || async move {
        counted.send_modify(|calls| *calls += 1);
        "1".repeat(10_000)
    };
    let service = Service::start(None).await;
    let url = loopback::serve(Router::new().route("/", post(call))).await.unwrap();
    let mut command = service.batch();
    command.env("EMBED_URL", url);
    let child = command.env("EMBED_CALLS", "200").arg("/dev/stderr").spawn().unwrap();
    soon(calls.subscribe().wait_for(|&calls| calls >= 64)).await.unwrap();
    tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    // The largest batch has 90 inputs, and its window holds no more than 64 answers.
    assert!(*calls.borrow() < 200);

    let exit = finish(child).await;
    assert_eq!((exit.code, exit.stderr.lines().count()), (Some(0), 200));
    assert!(exit.stdout.contains("waiting for the results to be written"), "{}", exit.stdout);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn results_that_cannot_be_written_end_the_run() {
    let service = Service::start(Some(StatusCode::OK)).await;
    let exit = run(service.batch().arg("/dev/full").env("RUST_BACKTRACE", "0")).await;
    assert!(exit.code == Some(1) && exit.stderr.contains("cannot write the results"), "{exit:?}");
}

#[tokio::test]
async fn bad_settings_are_refused_before_any_call() {
    let service = Service::start(None).await;
    for (name, value, message) in [
        ("EMBED_FIRST_LIMIT", "0", "the first limit must be from 1"),
        ("EMBED_RETRY_MS", "soon", "EMBED_RETRY_MS must be a whole number"),
        ("EMBED_PERIOD_MS", "0", "EMBED_PERIOD_MS must be at least 1"),
        ("EMBED_BATCH_TEXTS", "0", "EMBED_BATCH_TEXTS must be at least 1"),
        ("EMBED_BATCH_TOKENS", "0", "EMBED_BATCH_TOKENS must be at least 1"),
        ("EMBED_URL", "nowhere", "is not an HTTP URL"),
    ] {
        let exit = run(service.batch().env(name, value).env("RUST_BACKTRACE", "0")).await;
        assert!(exit.code == Some(1) && exit.stderr.contains(message), "{exit:?}");
    }
    assert_eq!(service.ids().len(), 0);
}
