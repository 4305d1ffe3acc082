use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use axum::http::{StatusCode, header::RETRY_AFTER};
use axum::{Router, body::Bytes};

use crate::process::{Exit, example, run};
use crate::{loopback, redirect};

async fn upload_to(url: &str) -> Exit {
    run(example("resumable_upload").arg(url).env("NO_PROXY", "127.0.0.1")).await
}

/// The part numbers on the lines of `round` that start with one of `labels`.
fn parts(round: &str, labels: &[&str]) -> BTreeSet<u32> {
    let lines = round.lines().filter(|line| labels.iter().any(|l| line.trim().starts_with(l)));
    lines.flat_map(|line| line.split(['[', ',', ' ', ']'])).flat_map(str::parse).collect()
}

#[tokio::test]
async fn second_round_sends_only_what_is_missing_or_unknown_and_completes_the_file() {
    let stdout = run(&mut example("resumable_upload")).await.success();
    let (first, second) = stdout.split_once("round 2").unwrap();

    assert_eq!(parts(first, &["failed"]), [7].into());
    assert!(parts(first, &["unknown"]).contains(&5), "{stdout}");
    assert!(!parts(first, &["stored"]).is_empty(), "{stdout}");
    assert_eq!(parts(second, &["stored"]), parts(first, &["failed", "unknown", "unsent"]));
    assert!(stdout.ends_with("\nverified\n"), "{stdout}");
}

#[tokio::test]
async fn part_that_is_led_to_a_login_page_is_not_stored() {
    for status in redirect::TO_A_LOGIN {
        let exit = upload_to(&redirect::to_a_login(status).await).await;
        assert_eq!(parts(&exit.stdout, &["stored"]), [].into(), "{exit:?}");
        assert!(exit.code == Some(1) && exit.stderr.contains("gave up on parts"), "{exit:?}");
    }
}

#[tokio::test]
async fn next_round_waits_for_retry_after() {
    let arrivals = tokio::sync::watch::Sender::new(Vec::new());
    let noted = arrivals.clone();
    let refuse = move |_: Bytes| async move {
        noted.send_modify(|arrivals| arrivals.push(Instant::now()));
        (StatusCode::SERVICE_UNAVAILABLE, [(RETRY_AFTER, "0.2")])
    };
    let exit = upload_to(&loopback::serve(Router::new().fallback(refuse)).await.unwrap()).await;
    assert!(exit.stdout.contains("round 3"), "{exit:?}");
    let arrivals = arrivals.borrow();
    assert!(arrivals[arrivals.len() - 1] - arrivals[0] >= Duration::from_millis(2 * 200));
}
