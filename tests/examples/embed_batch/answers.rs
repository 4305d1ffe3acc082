//! Answers that are neither a vector nor a 429.

use std::fs;

use axum::{Router, http::StatusCode, response::Html, routing::post};

use super::{Service, counts, number};
use crate::{loopback, process::run, redirect};

/// Sends ten texts to `url`. Gives the stdout and the results.
async fn send_to(url: &str) -> (String, String) {
    let results = tempfile::NamedTempFile::new().unwrap();
    let mut command = Service::start(None).await.batch();
    command.env("EMBED_URL", url).env("EMBED_CALLS", "10").arg(results.path());
    (run(&mut command).await.success(), fs::read_to_string(results).unwrap())
}

#[tokio::test]
async fn redirect_to_a_login_page_is_a_failure_and_no_result() {
    for status in redirect::TO_A_LOGIN {
        let (stdout, results) = send_to(&redirect::to_a_login(status).await).await;
        assert_eq!((counts(&stdout), &*results), ([0, 10, 0, 0], ""), "{status}");
        assert!(stdout.contains("which leads to") || stdout.contains("led to"), "{stdout}");
    }
}

#[tokio::test]
async fn redirect_that_keeps_the_request_is_followed() {
    for status in [StatusCode::TEMPORARY_REDIRECT, StatusCode::PERMANENT_REDIRECT] {
        let service = Service::start(Some(StatusCode::OK)).await;
        let (stdout, _) = send_to(&redirect::to(service.url.clone(), status).await).await;
        assert_eq!((counts(&stdout), service.ids().len()), ([10, 0, 0, 0], 10));
    }
}

#[tokio::test]
async fn only_one_line_without_markup_is_a_vector() {
    for (body, saved) in [("<form>Sign in</form>", 0), ("Sign\nin", 0), ("[1, 2]\n", 10)] {
        let url = loopback::serve(Router::new().route("/", post(Html(body)))).await.unwrap();
        let (stdout, results) = send_to(&url).await;
        assert_eq!((counts(&stdout)[0], results.lines().count()), (saved, saved), "{body:?}");
    }
}

#[tokio::test]
async fn input_that_gets_a_503_is_retried_and_one_that_gets_a_500_is_not() {
    for (status, calls, refused) in
        [(StatusCode::SERVICE_UNAVAILABLE, 50, 50), (StatusCode::INTERNAL_SERVER_ERROR, 10, 0)]
    {
        let service = Service::start(Some(status)).await;
        let (stdout, _) = send_to(&service.url).await;
        assert_eq!((service.ids().len(), number(&stdout, "refused")), (calls, refused));
    }
}
