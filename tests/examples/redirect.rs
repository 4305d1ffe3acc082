//! Servers that redirect, for the examples that send something. They read each body, or else the
//! client might see a broken connection instead of the answer.

use axum::http::{StatusCode, Uri, header::LOCATION};
use axum::{Router, body::Bytes, response::Html};

use crate::loopback;

/// Those that turn a POST into a GET, and one that keeps it.
pub const TO_A_LOGIN: [StatusCode; 4] = [
    StatusCode::MOVED_PERMANENTLY,
    StatusCode::FOUND,
    StatusCode::SEE_OTHER,
    StatusCode::TEMPORARY_REDIRECT,
];

/// Answers every request with `status`, and the same path under `base`.
pub async fn to(base: String, status: StatusCode) -> String {
    let answer =
        move |uri: Uri, _: Bytes| async move { (status, [(LOCATION, format!("{base}{uri}"))]) };
    loopback::serve(Router::new().fallback(answer)).await.unwrap()
}

/// Leads every request to a page that answers 200 to any method.
pub async fn to_a_login(status: StatusCode) -> String {
    let page = async |_: Bytes| Html("<form>Sign in</form>");
    to(loopback::serve(Router::new().fallback(page)).await.unwrap(), status).await
}
