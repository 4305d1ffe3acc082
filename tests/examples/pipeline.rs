mod mock;

use std::time::Duration;

use axum::http::StatusCode;
use tokio::{process::Child, time::sleep};

use crate::process::{Exit, ctrl_c, example, finish, read_line, run, unreachable_url};
use crate::redirect;
use mock::Answer::{self, Body, Fail, Hold, Serve};
use mock::Request::{self, Get, List, Put};
use mock::{Mock, OBJECTS, SIZE, pipeline};

/// Long enough for a request that should not be made to show itself.
const A_WHILE: Duration = Duration::from_millis(100);

/// With a budget of six objects, this lets no stage move. Object 0 is stuck in its upload,
/// 1 to 3 wait for that, and the stuck downloads of 4 and 5 take the rest of the budget. The second
/// page is stuck too.
fn every_stage_stuck(request: Request) -> Answer {
    if matches!(request, List(0) | Get(..4)) { Serve } else { Hold }
}

/// The stuck requests get no answer and have no timeout, so to end at all is to end promptly.
async fn stuck_pipeline() -> (Mock, Child) {
    let (mock, mut command) = Mock::start(6, every_stage_stuck).await;
    let child = command.spawn().unwrap();
    mock.wait_for(&[List(1), Get(4), Get(5), Put(0)]).await;
    (mock, child)
}

async fn draining_pipeline() -> (Mock, Child) {
    let (mock, mut child) = stuck_pipeline().await;
    ctrl_c(&child).await;
    assert!(read_line(&mut child.stderr).await.starts_with("draining"));
    (mock, child)
}

async fn fail_while_stuck(broken: Request) -> Exit {
    let (mock, child) = stuck_pipeline().await;
    mock.answer_by(move |request| if request == broken { Fail } else { Hold });
    finish(child).await
}

#[track_caller]
fn assert_error(exit: &Exit, code: i32, message: &str) {
    assert!(exit.code == Some(code) && exit.stderr.contains(message), "{exit:?}");
}

#[tokio::test]
async fn demo_counts_each_stage_and_checks_what_arrived() {
    let stdout = run(&mut example("pipeline")).await.success();
    let counts = "listed=60 downloaded=60 compressed=60 uploaded=60";
    let (account, rest) = stdout.split_at(stdout.find("listed=").unwrap());
    assert_eq!(rest, format!("{counts}\nverified 60 objects, whole and in order\n"));
    for stage in ["list", "reserve", "download", "compress", "upload"] {
        assert!(account.contains(&format!(" {stage} ")), "{account}");
    }
}

#[tokio::test]
async fn failed_listing_ends_a_stuck_pipeline() {
    let exit = fail_while_stuck(List(1)).await;
    assert_error(&exit, 1, "cannot list the objects after \"09\": the server answered 500");
}

#[tokio::test]
async fn failed_download_ends_a_stuck_pipeline() {
    assert_error(&fail_while_stuck(Get(5)).await, 1, "cannot download 05: the server answered 500");
}

#[tokio::test]
async fn failed_compression_ends_a_stuck_pipeline() {
    let only_the_first = |request| if matches!(request, List(0) | Get(0)) { Serve } else { Hold };
    let (mock, mut command) = Mock::start(4, only_the_first).await;
    let child = command.spawn().unwrap();
    mock.wait_for(&[List(1), Get(1), Get(2), Get(3), Put(0)]).await;
    mock.answer_by(|request| if request == Get(1) { Body(&[0xff; SIZE]) } else { Hold });
    let exit = finish(child).await;
    assert_error(&exit, 1, "cannot compress 01: its SHA-256 is");
    assert!(
        exit.stdout.ends_with("\nlisted=10 downloaded=2 compressed=1 uploaded=0\n"),
        "{exit:?}"
    );
}

#[tokio::test]
async fn failed_upload_ends_a_stuck_pipeline() {
    let exit = fail_while_stuck(Put(0)).await;
    assert_error(&exit, 1, "cannot upload 00.gz: the server answered 500");
    assert!(exit.stdout.ends_with(" uploaded=0\n"), "{exit:?}");
}

#[tokio::test]
async fn ctrl_c_sees_every_started_download_through_and_starts_no_more() {
    let (mock, child) = draining_pipeline().await;
    // The page that was being listed is no longer wanted, so its failure must cut nothing off.
    mock.answer_by(|request| if request == List(1) { Fail } else { Serve });

    let exit = finish(child).await;
    assert_error(&exit, 130, "error: the batch was drained");
    assert_eq!(exit.stdout.lines().last(), Some("listed=10 downloaded=6 compressed=6 uploaded=6"));
    assert_eq!(mock.downloads(), 6);
    mock.assert_stored(6);
}

#[tokio::test]
async fn second_ctrl_c_ends_a_drain_that_is_stuck() {
    let (_mock, child) = draining_pipeline().await;
    ctrl_c(&child).await;
    assert_error(&finish(child).await, 130, "error: the batch was cancelled");
}

#[tokio::test]
async fn slow_upload_holds_all_stages_to_one_budget_and_is_named() {
    let (mock, mut command) = Mock::start(6, |r| if r == Put(0) { Hold } else { Serve }).await;
    let child = command.spawn().unwrap();
    mock.wait_for(&[Get(5), Put(0)]).await;
    sleep(A_WHILE).await;
    assert_eq!(mock.downloads(), 6);

    mock.answer_by(|_| Serve);
    let stdout = finish(child).await.success();
    mock.assert_stored(OBJECTS);
    assert_eq!(mock.log.borrow().peak_held, 6);
    for cause in ["the budget (PIPELINE_BUDGET_BYTES)", "the store, one upload at a time"] {
        assert!(stdout.contains(&format!("waiting for {cause}\n")), "{stdout}");
    }
}

#[tokio::test]
async fn downloads_and_uploads_share_four_connections() {
    let only_the_first = |request| if matches!(request, List(_) | Get(0)) { Serve } else { Hold };
    let (mock, mut command) = Mock::start(OBJECTS, only_the_first).await;
    let child = command.spawn().unwrap();
    mock.wait_for(&[Get(1), Get(2), Get(3)]).await;
    sleep(A_WHILE).await;

    mock.answer_by(|_| Serve);
    finish(child).await.success();
    assert_eq!(mock.log.borrow().peak_open, 4);
    mock.assert_stored(OBJECTS);
}

#[tokio::test]
async fn objects_larger_than_the_budget_still_arrive() {
    let (mock, mut command) = Mock::start(0, |_| Serve).await;
    run(&mut command).await.success();
    assert_eq!(mock.log.borrow().peak_held, 1);
    mock.assert_stored(OBJECTS);
}

#[tokio::test]
async fn answers_that_break_the_protocol_are_errors() {
    for (broken, body, message) in [
        (List(0), &b"<html>"[..], "is not SIZE SHA256 NAME"),
        (List(1), b"1000 ff 00", "\"00\" does not come after \"09\""),
        (Get(0), &[0; SIZE + 1], "it is over the 1000 bytes listed"),
        (Get(0), &[0; SIZE - 1], "it has 999 of the 1000 bytes listed"),
    ] {
        let (mock, mut command) = Mock::start(3, |_| Hold).await;
        mock.answer_by(move |request| if request == broken { Body(body) } else { Serve });
        assert_error(&run(&mut command).await, 1, message);
    }
}

#[tokio::test]
async fn upload_that_is_led_to_a_login_page_is_an_error() {
    let (mock, _) = Mock::start(0, |_| Serve).await;
    for status in redirect::TO_A_LOGIN {
        let exit = run(&mut pipeline(&mock.url, &redirect::to_a_login(status).await)).await;
        assert_error(&exit, 1, "cannot upload 00.gz");
    }
}

#[tokio::test]
async fn stores_that_have_moved_are_followed() {
    let (mock, _) = Mock::start(0, |_| Serve).await;
    let from = redirect::to(mock.url.clone(), StatusCode::FOUND).await;
    let to = redirect::to(mock.url.clone(), StatusCode::TEMPORARY_REDIRECT).await;
    run(&mut pipeline(&from, &to)).await.success();
    mock.assert_stored(OBJECTS);
}

#[tokio::test]
async fn bad_arguments_are_refused() {
    let url = unreachable_url();
    assert_error(&run(example("pipeline").arg(&url)).await, 1, "usage: pipeline");
    let exit = run(example("pipeline").args([&url, "nowhere"])).await;
    assert_error(&exit, 1, "\"nowhere\" is not an HTTP URL");
    let exit = run(example("pipeline").args([&url, &url]).env("PIPELINE_CONNECTIONS", "0")).await;
    assert_error(&exit, 1, "PIPELINE_CONNECTIONS must be at least 1");
}
