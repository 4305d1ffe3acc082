mod mock;
mod version;

use std::{fs, io, path::Path, sync::Arc};

use axum::body::{Body, Bytes};
use axum::http::{StatusCode, header};
use futures::stream;
use tempfile::{TempDir, tempdir};
use tokio::{net::TcpListener, process::Command};

use crate::process::{self, Exit, example, run};
use mock::{Answer, PART};

/// Downloads to a bare file name, `copy`, in `folder`.
fn download(url: &str, folder: &Path) -> Command {
    let mut command = example("download");
    command.args([url, "copy"]).current_dir(folder).env("NO_PROXY", "127.0.0.1");
    command
}

async fn fetched(url: &str) -> Vec<u8> {
    let folder = tempdir().unwrap();
    run(&mut download(url, folder.path())).await.success();
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    fs::read(folder.path().join("copy")).unwrap()
}

#[track_caller]
fn assert_one_line_error(exit: &Exit, reason: &str) {
    assert_eq!(
        (exit.code, &*exit.stdout, exit.stderr.lines().count()),
        (Some(1), "", 1),
        "{exit:?}"
    );
    assert!(exit.stderr.contains(reason), "{exit:?}");
}

#[track_caller]
fn assert_failed_cleanly(exit: &Exit, folder: &TempDir, reason: &str) {
    assert_one_line_error(exit, reason);
    assert_eq!(fs::read_dir(folder).unwrap().count(), 0, "a file was left behind");
}

async fn assert_fails(url: &str, reason: &str) {
    let folder = tempdir().unwrap();
    assert_failed_cleanly(&run(&mut download(url, folder.path())).await, &folder, reason);
}

/// A file of four parts, whose third is spoilt.
async fn third_part(spoil: fn(&mut Answer)) -> String {
    mock::serve(4 * PART, move |answer| {
        if answer.start == 2 * PART {
            spoil(answer);
        }
    })
    .await
}

fn stall(answer: &mut Answer) {
    answer.body = Body::from_stream(stream::pending::<io::Result<Bytes>>());
}

#[tokio::test]
async fn demo_ends_with_verified() {
    let stdout = run(&mut example("download")).await.success();
    assert!(stdout.ends_with("\nverified\n"), "{stdout}");
}

#[tokio::test]
async fn file_of_any_length_arrives_whole_from_a_server_that_refuses_head() {
    for len in [1, PART - 1, PART, PART + 1, 40 * PART + 7] {
        assert!(
            fetched(&mock::serve(len, |_| ()).await).await == mock::content(len),
            "{len} bytes"
        );
    }
}

#[tokio::test]
async fn empty_file_arrives_however_the_server_announces_it() {
    let no_range = (StatusCode::RANGE_NOT_SATISFIABLE, [(header::CONTENT_RANGE, "bytes */0")]);
    assert_eq!(fetched(&mock::always(no_range).await).await, b"");
    assert_eq!(fetched(&mock::always(StatusCode::OK).await).await, b"");

    let empty = tempfile::NamedTempFile::new().unwrap();
    let app = axum::Router::new().route_service("/", tower_http::services::ServeFile::new(&empty));
    assert_eq!(fetched(&crate::loopback::serve(app).await.unwrap()).await, b"");
}

#[tokio::test]
async fn success_replaces_an_old_file_and_has_ordinary_permissions() {
    let folder = tempdir().unwrap();
    let copy = folder.path().join("copy");
    fs::write(&copy, "old and longer").unwrap();
    let ordinary = fs::metadata(&copy).unwrap().permissions();

    run(&mut download(&mock::serve(5, |_| ()).await, folder.path())).await.success();
    assert_eq!(fs::read(&copy).unwrap(), mock::content(5));
    assert_eq!(fs::metadata(&copy).unwrap().permissions(), ordinary);
}

#[tokio::test]
async fn failure_leaves_an_old_file_untouched() {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("copy"), "old").unwrap();
    let url = third_part(|answer| answer.status = StatusCode::BAD_GATEWAY).await;

    assert_one_line_error(&run(&mut download(&url, folder.path())).await, "502");
    assert_eq!(fs::read(folder.path().join("copy")).unwrap(), b"old");
}

#[tokio::test]
async fn given_url_goes_through_the_proxy() {
    let (origin, proxy) = (mock::always(StatusCode::FORBIDDEN).await, mock::serve(5, |_| ()).await);
    let folder = tempdir().unwrap();
    run(download(&origin, folder.path()).env_remove("NO_PROXY").env("HTTP_PROXY", proxy))
        .await
        .success();
    assert_eq!(fs::read(folder.path().join("copy")).unwrap(), mock::content(5));
}

#[tokio::test]
async fn unreachable_server_is_an_error() {
    assert_fails(&process::unreachable_url(), "connect").await;
}

#[tokio::test]
async fn error_status_is_an_error() {
    assert_fails(&mock::always(StatusCode::NOT_FOUND).await, "404").await;
}

#[tokio::test]
async fn server_that_ignores_ranges_is_an_error() {
    assert_fails(&mock::always("the whole file").await, "ignores range").await;
    assert_fails(&third_part(|answer| answer.status = StatusCode::OK).await, "ignores range").await;
}

#[tokio::test]
async fn part_of_the_wrong_size_is_an_error() {
    assert_fails(&third_part(|answer| answer.body = vec![0; PART - 1].into()).await, "short").await;
    assert_fails(&third_part(|answer| answer.body = vec![0; PART + 1].into()).await, "long").await;
}

#[tokio::test]
async fn wrong_content_range_is_an_error() {
    assert_fails(&third_part(|answer| answer.start = 0).await, "Content-Range").await;
    assert_fails(&mock::always(StatusCode::PARTIAL_CONTENT).await, "Content-Range").await;
}

#[tokio::test]
async fn unit_of_a_range_may_come_in_any_case() {
    let url = mock::serve(PART + 1, |answer| answer.unit = "Bytes").await;
    assert!(fetched(&url).await == mock::content(PART + 1));

    let no_range = (StatusCode::RANGE_NOT_SATISFIABLE, [(header::CONTENT_RANGE, "BYTES */0")]);
    assert_eq!(fetched(&mock::always(no_range).await).await, b"");
}

#[tokio::test]
async fn redirect_to_mirrors_with_their_own_etags_stays_with_the_first() {
    let other = mock::serve(3 * PART, |answer| answer.etag = Some("\"other\"")).await;
    let url = mock::redirect([mock::serve(3 * PART, |_| ()).await, other]).await;
    assert!(fetched(&url).await == mock::content(3 * PART));
}

#[tokio::test]
async fn redirect_to_a_link_that_expires_is_followed_again() {
    let expiring = third_part(|answer| answer.status = StatusCode::FORBIDDEN).await;
    let url = mock::redirect([expiring, mock::serve(4 * PART, |_| ()).await]).await;
    assert!(fetched(&url).await == mock::content(4 * PART));
}

#[tokio::test]
async fn password_in_the_url_goes_with_every_part_and_to_no_mirror() {
    let with_password = |url: String| url.replace("//", "//user:word@");
    let demand = |is_wanted| {
        mock::serve(2 * PART, move |answer| {
            if answer.authorization.is_some() != is_wanted {
                answer.status = StatusCode::CONFLICT;
            }
        })
    };
    let mirror = demand(false).await;
    for url in [demand(true).await, mock::redirect([mirror.clone(), mirror]).await] {
        assert!(fetched(&with_password(url)).await == mock::content(2 * PART));
    }
}

#[tokio::test]
async fn server_that_stalls_is_an_error() {
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    for url in [format!("http://{}", silent.local_addr().unwrap()), third_part(stall).await] {
        let folder = tempdir().unwrap();
        let exit = run(download(&url, folder.path()).env("DOWNLOAD_STALL_MS", "300")).await;
        assert_failed_cleanly(&exit, &folder, "timed out");
    }
}

#[tokio::test]
async fn failed_part_is_reported_without_waiting_for_an_earlier_one() {
    let url = mock::serve(2 * PART, |answer| match (answer.start, answer.end) {
        (0, 0) => (),
        (0, _) => stall(answer),
        _ => answer.status = StatusCode::BAD_GATEWAY,
    });
    assert_fails(&url.await, "502").await;
}

#[cfg(unix)]
#[tokio::test]
async fn ctrl_c_leaves_no_file() {
    let (folder, stalled) = (tempdir().unwrap(), Arc::new(tokio::sync::Notify::new()));
    let notify = stalled.clone();
    let url = mock::serve(2 * PART, move |answer| {
        if answer.start == PART {
            stall(answer);
            notify.notify_one();
        }
    });
    let child = download(&url.await, folder.path()).spawn().unwrap();

    process::soon(stalled.notified()).await;
    process::ctrl_c(&child).await;
    assert_failed_cleanly(&process::finish(child).await, &folder, "cancelled");
}

#[cfg(unix)]
#[tokio::test]
async fn parts_behind_a_stalled_one_fill_the_byte_budget_and_no_more() {
    let asked = tokio::sync::watch::Sender::new(0);
    let count = asked.clone();
    let url = mock::serve(20 * PART, move |answer| {
        if answer.end > 0 {
            count.send_modify(|bytes| *bytes += answer.end + 1 - answer.start);
        }
        if (answer.start, answer.end) == (0, PART - 1) {
            stall(answer);
        }
    });
    let (folder, budget) = (tempdir().unwrap(), 12 * PART + PART / 2);
    let mut command = download(&url.await, folder.path());
    let child = command.env("DOWNLOAD_MEMORY_BYTES", budget.to_string()).spawn().unwrap();

    process::soon(asked.subscribe().wait_for(|&bytes| bytes >= 12 * PART)).await.unwrap();
    // Leaves time for a request too many to arrive.
    tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    process::ctrl_c(&child).await;
    assert_failed_cleanly(&process::finish(child).await, &folder, "cancelled");
    assert_eq!(*asked.borrow(), 12 * PART);
}

#[tokio::test]
async fn byte_budget_smaller_than_a_part_still_finishes() {
    let (url, folder) = (mock::serve(2 * PART + 1, |_| ()).await, tempdir().unwrap());
    run(download(&url, folder.path()).env("DOWNLOAD_MEMORY_BYTES", "1")).await.success();
    assert!(fs::read(folder.path().join("copy")).unwrap() == mock::content(2 * PART + 1));
}

#[tokio::test]
async fn bad_arguments_are_errors() {
    let (url, folder) = (mock::serve(5, |_| ()).await, tempdir().unwrap());
    let cases: [(&[&str], _); 5] = [
        (&[&url], "usage"),
        (&[&url, "copy", "extra"], "usage"),
        (&["two\nlines", "copy"], "not a URL"),
        (&[&url, "."], "not a regular file"),
        (&[&url, "missing/copy"], "cannot write"),
    ];
    for (args, reason) in cases {
        let mut command = example("download");
        command.args(args).current_dir(&folder).env("NO_PROXY", "127.0.0.1");
        assert_failed_cleanly(&run(&mut command).await, &folder, reason);
    }
}
