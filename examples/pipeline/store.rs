//! A store of objects over HTTP. Every answer is checked against what was asked.
//!
//! - `GET URL?after=NAME` gives the next page of names in rising order, as lines of
//!   `SIZE SHA256 NAME`. An empty page is the end.
//! - `GET URL/NAME` gives an object, and `PUT URL/NAME` stores one if its whole body arrives.
//! - A `GET` may be redirected in any way, and a `PUT` by a 307 or a 308.

use anyhow::{Context, Result, ensure};
use reqwest::{Client, Response, Url};

use crate::redirect;

pub struct Store {
    client: Client,
    url: Url,
}

pub struct Entry {
    pub name: String,
    pub size: usize,
    pub sha256: String,
}

impl Store {
    pub fn new(client: Client, url: &str) -> Result<Self> {
        let parsed = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        Ok(Self { client, url: parsed.with_context(|| format!("{url:?} is not an HTTP URL"))? })
    }

    pub async fn list(&self, after: &str) -> Result<Vec<Entry>> {
        let request = self.client.get(self.url.clone()).query(&[("after", after)]);
        let mut page = Vec::<Entry>::new();
        for line in success(request.send().await?)?.text().await?.lines() {
            let entry = parse(line).with_context(|| format!("{line:?} is not SIZE SHA256 NAME"))?;
            // A server that ignored `after` would otherwise be listed for ever.
            let last = page.last().map_or(after, |last| &last.name);
            ensure!(*entry.name > *last, "{:?} does not come after {last:?}", entry.name);
            page.push(entry);
        }
        Ok(page)
    }

    /// Takes no more than the listed size, which is what the budget has counted.
    pub async fn get(&self, Entry { name, size, .. }: &Entry) -> Result<Vec<u8>> {
        let mut response = success(self.client.get(self.url_of(name)).send().await?)?;
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(*size)?;
        while let Some(chunk) = response.chunk().await? {
            ensure!(bytes.len() + chunk.len() <= *size, "it is over the {size} bytes listed");
            bytes.extend_from_slice(&chunk);
        }
        ensure!(bytes.len() == *size, "it has {} of the {size} bytes listed", bytes.len());
        Ok(bytes)
    }

    pub async fn put(&self, name: &str, bytes: Vec<u8>) -> Result<()> {
        let url = self.url_of(name);
        let response = self.client.put(url.clone()).body(bytes).send().await?;
        redirect::check(&url, &response)?;
        success(response).map(drop)
    }

    fn url_of(&self, name: &str) -> Url {
        let mut url = self.url.clone();
        url.path_segments_mut().expect("an HTTP URL has a path").pop_if_empty().push(name);
        url
    }
}

fn success(response: Response) -> Result<Response> {
    ensure!(response.status().is_success(), "the server answered {}", response.status());
    Ok(response)
}

fn parse(line: &str) -> Option<Entry> {
    let (size, rest) = line.split_once(' ')?;
    let (sha256, name) = rest.split_once(' ')?;
    Some(Entry { name: name.to_owned(), size: size.parse().ok()?, sha256: sha256.to_owned() })
}
