//! Redirects of a POST or a PUT. Left to itself, reqwest may follow one with a GET that has no body,
//! and a login page that answers 200 then looks like success.

use anyhow::{Result, ensure};
use reqwest::header::{CONTENT_TYPE, LOCATION};
use reqwest::{Response, StatusCode, Url, redirect::Policy};
use url::Position::{AfterQuery, BeforeHost};

/// Follows only the two redirects that mean "send the same request there".
pub fn same_request_only() -> Policy {
    Policy::custom(|attempt| match attempt.status() {
        StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT => {
            Policy::default().redirect(attempt)
        }
        _ => attempt.stop(),
    })
}

/// Fails if the request for `asked` ended at a redirect, which `error_for_status` lets pass, or was
/// led to a web page.
pub fn check(asked: &Url, response: &Response) -> Result<()> {
    let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
    let (status, url) = (response.status(), response.url());
    let to = header(LOCATION).unwrap_or("");
    ensure!(!status.is_redirection(), "the server answered {status}, which leads to {to:?}");

    // reqwest takes the user and the password out of a URL.
    let has_moved = url[BeforeHost..AfterQuery] != asked[BeforeHost..AfterQuery];
    let is_page = header(CONTENT_TYPE).unwrap_or("").to_ascii_lowercase().starts_with("text/html");
    ensure!(!(has_moved && is_page && status.is_success()), "a redirect led to the web page {url}");
    Ok(())
}
