//! One request, and the links in its answer.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use futures_inflight::KeyedLimit;
use html5gum::{DefaultEmitter, Token, Tokenizer};
use reqwest::header::{CONTENT_TYPE, HeaderName, LOCATION};
use reqwest::{Client, Response, StatusCode};
use url::Url;

use crate::visit::{MAX_TRIES, Visit};
use crate::{host::Host, retry_after};

const MAX_HTML_BYTES: usize = 4 << 20;
/// For a refusal that does not say how long to wait.
const DEFAULT_WAIT: Duration = Duration::from_secs(5);

pub struct Page {
    pub visit: Visit,
    pub status: Result<StatusCode>,
    /// The links of an HTML page, or the target of a redirect.
    pub links: Vec<Url>,
    /// Whether the answer was a 429 or a 503.
    pub is_refused: bool,
}

/// A failure is part of the page, because one dead link must not end a crawl.
pub async fn fetch(client: &Client, limits: &KeyedLimit<Arc<Host>>, visit: Visit) -> Page {
    let response = match client.get(visit.url.clone()).send().await {
        Ok(response) => response,
        Err(error) => return Page::bare(visit, Err(error.into())),
    };
    let status = response.status();
    if retry_after::is_refusal(status) {
        // Here in the job, the pause comes before the host's next start, with or without a retry.
        let wait = retry_after::of(&response).unwrap_or(DEFAULT_WAIT);
        limits.get(&visit.host).pause_until(Instant::now() + wait);
        visit.note_refusal(wait);
        return Page::refused(visit);
    }
    match links_of(response, &visit.url).await {
        Ok(links) => Page { links, ..Page::bare(visit, Ok(status)) },
        Err(error) => Page::bare(visit, Err(error)),
    }
}

impl Page {
    /// The log sees it only once it has no try left.
    pub fn refused(visit: Visit) -> Self {
        let error = anyhow!("got a 429 or a 503 on all {MAX_TRIES} tries");
        Self { is_refused: true, ..Self::bare(visit, Err(error)) }
    }

    fn bare(visit: Visit, status: Result<StatusCode>) -> Self {
        Self { visit, status, links: Vec::new(), is_refused: false }
    }
}

async fn links_of(response: Response, url: &Url) -> Result<Vec<Url>> {
    if response.status().is_redirection() {
        let target = header(&response, LOCATION).context("a redirect with no Location")?;
        Ok(vec![url.join(target).context("a redirect with a bad Location")?])
    } else if response.status().is_success() && is_html(&response) {
        Ok(links_in(&body(response).await?, url))
    } else {
        Ok(Vec::new())
    }
}

fn header(response: &Response, name: HeaderName) -> Option<&str> {
    std::str::from_utf8(response.headers().get(name)?.as_bytes()).ok()
}

fn is_html(response: &Response) -> bool {
    let kind = header(response, CONTENT_TYPE).unwrap_or("").to_ascii_lowercase();
    kind.starts_with("text/html") || kind.starts_with("application/xhtml+xml")
}

async fn body(mut response: Response) -> Result<Vec<u8>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        ensure!(body.len() + chunk.len() <= MAX_HTML_BYTES, "longer than {MAX_HTML_BYTES} bytes");
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

fn links_in(html: &[u8], url: &Url) -> Vec<Url> {
    let mut emitter = DefaultEmitter::default();
    // Without this, markup inside a script would count as links.
    emitter.naively_switch_states(true);

    let (mut base, mut hrefs) = (None, Vec::new());
    for Ok(token) in Tokenizer::new_with_emitter(html, emitter) {
        let Token::StartTag(tag) = token else { continue };
        let Some(href) = tag.attributes.get(&b"href"[..]) else { continue };
        let href = String::from_utf8_lossy(href).into_owned();
        match &tag.name[..] {
            b"a" | b"area" => hrefs.push(href),
            b"base" if base.is_none() => base = url.join(&href).ok(),
            _ => (),
        }
    }
    let base = base.as_ref().unwrap_or(url);
    hrefs.iter().filter_map(|href| base.join(href).ok()).collect()
}
