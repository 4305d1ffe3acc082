//! One request, and the links in its answer.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use html5gum::{DefaultEmitter, Token, Tokenizer};
use reqwest::header::{CONTENT_TYPE, HeaderName, LOCATION};
use reqwest::{Client, Response, StatusCode};
use url::Url;

use crate::retry_after;
use crate::visit::{MAX_TRIES, Visit};

const MAX_HTML_BYTES: usize = 4 << 20;
/// For a refusal that does not say how long to wait.
const DEFAULT_WAIT: Duration = Duration::from_secs(5);

pub struct Page {
    pub visit: Visit,
    pub status: Result<StatusCode>,
    /// The links of an HTML page, or the target of a redirect.
    pub links: Vec<Url>,
    /// How long to leave the host alone, before this page comes round again.
    pub retry_after: Option<Duration>,
}

/// Gives `visit` back if its host has banned us. A failure is part of the page, because one dead
/// link must not end a crawl.
pub async fn fetch(client: &Client, visit: Visit) -> Result<Page, Visit> {
    if visit.host.is_banned() {
        return Err(visit);
    }
    // The last refusal pauses the host like any other, so its page comes round again to be given up.
    if visit.tries_left() == 0 {
        return Ok(Page::bare(visit, Err(anyhow!("got a 429 or a 503 on all {MAX_TRIES} tries"))));
    }
    Ok(request(client, &visit).await.unwrap_or_else(|error| Page::bare(visit, Err(error))))
}

impl Page {
    fn bare(visit: Visit, status: Result<StatusCode>) -> Self {
        Self { visit, status, links: Vec::new(), retry_after: None }
    }
}

async fn request(client: &Client, visit: &Visit) -> Result<Page> {
    let response = client.get(visit.url.clone()).send().await?;
    let (url, status) = (&visit.url, response.status());
    let mut page = Page::bare(visit.clone(), Ok(status));
    if retry_after::is_refusal(status) {
        page.retry_after = Some(visit.refused(retry_after::of(&response).unwrap_or(DEFAULT_WAIT)));
    } else if status.is_redirection() {
        let target = header(&response, LOCATION).context("a redirect with no Location")?;
        page.links.push(url.join(target).context("a redirect with a bad Location")?);
    } else if status.is_success() && is_html(&response) {
        page.links = links_in(&body(response).await?, url);
    }
    Ok(page)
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
