//! Telling one version of a file from another.

use std::fs;

use tempfile::tempdir;

use super::mock::{self, PART};
use super::{assert_fails, download, fetched, third_part};
use crate::process::run;

const WEAK: Option<&str> = Some("W/\"same\"");
const MONDAY: &str = "Mon, 01 Jan 2001 00:00:00 GMT";
const FRIDAY: &str = "Fri, 05 Jan 2001 00:00:00 GMT";

/// A file of two parts, the second of which has the date `second`.
async fn dated(etag: Option<&'static str>, second: &'static str) -> String {
    mock::serve(2 * PART, move |answer| {
        answer.etag = etag;
        answer.modified = Some(if answer.start == 0 { MONDAY } else { second });
    })
    .await
}

#[tokio::test]
async fn file_that_changes_between_parts_is_an_error() {
    assert_fails(&third_part(|answer| answer.total += 1).await, "Content-Range").await;
    assert_fails(&third_part(|answer| answer.etag = Some("\"second\"")).await, "changed").await;
    assert_fails(&dated(None, FRIDAY).await, "changed").await;
}

#[tokio::test]
async fn weak_etag_hides_no_change_of_the_date() {
    assert_fails(&dated(WEAK, FRIDAY).await, "changed").await;
    assert!(fetched(&dated(WEAK, MONDAY).await).await == mock::content(2 * PART));
}

#[tokio::test]
async fn strong_etag_outweighs_the_date() {
    assert!(fetched(&dated(Some("\"same\""), FRIDAY).await).await == mock::content(2 * PART));
}

#[tokio::test]
async fn file_whose_changes_would_not_show_arrives_with_a_warning() {
    for etag in [None, WEAK] {
        let url = mock::serve(2 * PART, move |answer| answer.etag = etag).await;
        let folder = tempdir().unwrap();
        let exit = run(&mut download(&url, folder.path())).await;
        assert!(exit.code == Some(0) && exit.stderr.starts_with("warning: "), "{exit:?}");
        assert!(fs::read(folder.path().join("copy")).unwrap() == mock::content(2 * PART));
    }
}
