//! One request, and the links in its answer.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use html5gum::{DefaultEmitter, Token, Tokenizer};
use reqwest::header::{CONTENT_TYPE, HeaderName, LOCATION, RETRY_AFTER};
use reqwest::{Client, Response, StatusCode};
use url::Url;

use crate::visit::{Visit, time_until};

const MAX_HTML_BYTES: usize = 4 << 20;
/// For a 429 that does not say how long to wait.
const DEFAULT_WAIT: Duration = Duration::from_secs(5);

pub struct Page {
    pub url: Url,
    pub status: Result<StatusCode>,
    /// The links of an HTML page, or the target of a redirect.
    pub links: Vec<Url>,
    pub retry: Option<Visit>,
}

/// A failure is part of the page, because one dead link must not end a crawl.
pub async fn fetch(client: &Client, visit: Visit) -> Page {
    request(client, &visit).await.unwrap_or_else(|error| Page {
        url: visit.url,
        status: Err(error),
        links: Vec::new(),
        retry: None,
    })
}

async fn request(client: &Client, visit: &Visit) -> Result<Page> {
    let response = client.get(visit.url.clone()).send().await?;
    let (url, status) = (visit.url.clone(), response.status());
    let (mut links, mut retry) = (Vec::new(), None);
    if status == StatusCode::TOO_MANY_REQUESTS {
        retry = visit.retry(retry_after(&response).unwrap_or(DEFAULT_WAIT));
    } else if status.is_redirection() {
        let target = header(&response, LOCATION).context("a redirect with no Location")?;
        links.push(url.join(target).context("a redirect with a bad Location")?);
    } else if status.is_success() && is_html(&response) {
        links = links_in(&body(response).await?, &url);
    }
    Ok(Page { url, status: Ok(status), links, retry })
}

fn header(response: &Response, name: HeaderName) -> Option<&str> {
    std::str::from_utf8(response.headers().get(name)?.as_bytes()).ok()
}

/// The header holds either seconds or a date.
fn retry_after(response: &Response) -> Option<Duration> {
    let text = header(response, RETRY_AFTER)?;
    let seconds = text.parse().map(Duration::from_secs);
    seconds.or_else(|_| httpdate::parse_http_date(text).map(time_until)).ok()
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
