//! Which version of a file an answer is from.
//!
//! Every 206 says so, and comparing them needs no help from the server. `If-Range` and `If-Match`
//! would: it may ignore them, and neither takes a weak `ETag`.

use reqwest::Response;
use reqwest::header::{ETAG, HeaderValue, LAST_MODIFIED};

#[derive(PartialEq)]
pub enum Version {
    /// It changes with any byte. The date is left out, since servers of one file may differ in it.
    Strong(HeaderValue),
    /// A weak `ETag` may stay the same while the bytes change.
    Weak { etag: Option<HeaderValue>, modified: Option<HeaderValue> },
}

impl Version {
    pub fn of(response: &Response) -> Self {
        let header = |name| response.headers().get(name).cloned();
        match header(ETAG) {
            Some(etag) if etag.as_bytes().starts_with(b"\"") => Self::Strong(etag),
            etag => Self::Weak { etag, modified: header(LAST_MODIFIED) },
        }
    }

    pub fn shows_changes(&self) -> bool {
        !matches!(self, Self::Weak { modified: None, .. })
    }
}
