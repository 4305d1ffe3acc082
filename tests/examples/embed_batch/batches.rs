//! Calls with several texts, and estimates that the answer corrects.

use std::{fs, time::Duration};

use axum::{Router, http::StatusCode, routing::post};
use tokio::{process::Command, sync::watch};

use super::{Service, counts, number};
use crate::loopback;
use crate::process::{ctrl_c, finish, read_line, run, soon};

/// A run in batches of four. Its service gives each text back as its vector, says that a call took
/// `used` tokens, and keeps the calls.
async fn echoed(used: &'static str) -> (Command, watch::Receiver<Vec<String>>) {
    let (log, calls) = watch::channel(Vec::new());
    let call = move |texts: String| async move {
        log.send_modify(|calls| calls.push(texts.clone()));
        ([("tokens-used", used)], texts)
    };
    let url = loopback::serve(Router::new().route("/", post(call))).await.unwrap();
    let mut command = Service::start(None).await.batch();
    command.env("EMBED_URL", url).env("EMBED_BATCH_TEXTS", "4");
    (command, calls)
}

#[tokio::test]
async fn batches_keep_both_bounds_and_each_text_gets_its_own_vector() {
    let ((mut command, calls), results) =
        (echoed("1").await, tempfile::NamedTempFile::new().unwrap());
    let stdout = run(command.env("EMBED_BATCH_TOKENS", "230").arg(results.path())).await.success();
    assert_eq!(counts(&stdout), [100, 0, 0, 0]);
    let largest = |size: fn(&String) -> usize| calls.borrow().iter().map(size).max().unwrap();
    assert_eq!(largest(|call| call.lines().count()), 4);
    // A long text has 203 words, and a short one 23.
    assert_eq!(largest(|call| call.split_whitespace().count()), 203 + 23);

    let results = fs::read_to_string(results).unwrap();
    assert_eq!(results.lines().count(), 100);
    for (id, vector) in results.lines().map(|line| line.split_once(' ').unwrap()) {
        assert!(vector.starts_with(&format!("text number {id}:")), "{id} {vector}");
    }
}

#[tokio::test]
async fn tokens_that_a_call_did_not_use_go_to_the_next() {
    // The estimates add up to 4,100.
    let (mut command, _) = echoed("1").await;
    let quota = [("EMBED_TOKENS", "400"), ("EMBED_PERIOD_MS", "3600000")];
    assert_eq!(counts(&run(command.envs(quota)).await.success()), [100, 0, 0, 0]);
}

#[tokio::test]
async fn wild_count_of_tokens_does_not_close_the_quota() {
    let (mut command, _) = echoed("4000000000").await;
    let quota = [("EMBED_TOKENS", "20000"), ("EMBED_PERIOD_MS", "3600000")];
    assert_eq!(counts(&run(command.envs(quota)).await.success()), [100, 0, 0, 0]);
}

#[tokio::test]
async fn low_estimates_are_paid_for_by_later_calls() {
    let (mut command, mut calls) = echoed("5000").await;
    // All estimates would fit, but each call is charged four times its own. One runs at a time.
    command.env("EMBED_TOKENS", "4100").env("EMBED_PERIOD_MS", "3600000");
    let child =
        command.env("EMBED_FIRST_LIMIT", "1").env("EMBED_BATCH_TOKENS", "1").spawn().unwrap();
    let words = |calls: &[String]| calls.join(" ").split(' ').count();
    soon(calls.wait_for(|calls| 4 * words(calls) + 203 > 4_100)).await.unwrap();
    // Long enough for a call that should not be made to show itself.
    tokio::time::sleep(Duration::from_millis(100)).await;
    ctrl_c(&child).await;
    assert_eq!(counts(&finish(child).await.stdout).iter().sum::<usize>(), 100);
    assert!(words(&calls.borrow()) <= 4_100 / 4 + 203);
}

#[tokio::test]
async fn batch_that_is_refused_or_gets_too_few_vectors_fails_whole() {
    for (status, tries) in [(StatusCode::OK, 1), (StatusCode::SERVICE_UNAVAILABLE, 5)] {
        let service = Service::start(Some(status)).await;
        // The corpora have 45, 20, 31 and 4 texts, so no batch has only one.
        let sizes = [("EMBED_BATCH_TEXTS", "16"), ("EMBED_BATCH_TOKENS", "9000")];
        let stdout = run(service.batch().envs(sizes)).await.success();
        assert_eq!((counts(&stdout), service.ids().len()), ([0, 100, 0, 0], 8 * tries));
        assert_eq!(number(&stdout, "refused") > 0, tries > 1);
    }
}

#[tokio::test]
async fn second_ctrl_c_counts_every_text_of_the_batches_that_it_cancels() {
    let service = Service::start(None).await;
    let settings = [("EMBED_BATCH_TEXTS", "4"), ("EMBED_FIRST_LIMIT", "16384")];
    let mut child = service.batch().envs(settings).spawn().unwrap();
    // Archive has 8 calls at once and search 6. Chat's four texts are one batch.
    service.wait_for_calls(15).await;
    ctrl_c(&child).await;
    assert!(read_line(&mut child.stderr).await.starts_with("draining"));
    ctrl_c(&child).await;
    assert_eq!(counts(&finish(child).await.stdout), [0, 0, 60, 40]);
}
