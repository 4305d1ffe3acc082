//! A file on an HTTP server, read in ranges. Every answer is checked against what was asked.

use anyhow::{Context, Result, bail, ensure};
use reqwest::header::{CONTENT_RANGE, RANGE};
use reqwest::{Client, Response, StatusCode, Url};

use crate::version::Version;

pub struct Remote {
    client: Client,
    url: Url,
    /// Where `url` led at first. Another mirror may have another `ETag` for the same file.
    mirror: Url,
    pub version: Version,
    pub len: u64,
}

impl Remote {
    /// Learns the length by asking for the first byte, because some servers refuse `HEAD`.
    pub async fn open(client: Client, url: &str) -> Result<Self> {
        let url = Url::parse(url).with_context(|| format!("{url:?} is not a URL"))?;
        let probe = client.get(url.clone()).header(RANGE, "bytes=0-0").send().await?;
        let len = match probe.status() {
            // An empty file has no first byte, and servers say so in either of these ways.
            StatusCode::OK if probe.content_length() == Some(0) => 0,
            StatusCode::RANGE_NOT_SATISFIABLE if content_range(&probe) == "bytes */0" => 0,
            _ => {
                ensure_partial(&probe)?;
                let range = content_range(&probe);
                let total = range.strip_prefix("bytes 0-0/").and_then(|total| total.parse().ok());
                total.context("no length in Content-Range")?
            }
        };
        let mut mirror = probe.url().clone();
        // reqwest has taken these out of the URL. They are for no other server.
        if mirror.origin() == url.origin() {
            _ = (mirror.set_username(url.username()), mirror.set_password(url.password()));
        }
        Ok(Self { client, url, mirror, version: Version::of(&probe), len })
    }

    /// Fetches `size` bytes from `start` on.
    pub async fn part(&self, start: u64, size: u64) -> Result<Vec<u8>> {
        let range = format!("{start}-{}", start + size - 1);
        self.fetch(&range, size as usize).await.with_context(|| format!("bytes {range}"))
    }

    async fn fetch(&self, range: &str, size: usize) -> Result<Vec<u8>> {
        let ask = |url: &Url| self.client.get(url.clone()).header(RANGE, format!("bytes={range}"));
        let mut response = ask(&self.mirror).send().await?;
        // A redirect may lead to a signed link, which expires. Then only `url` has a new one.
        if matches!(response.status().as_u16(), 400..=404 | 410) && self.mirror != self.url {
            response = ask(&self.url).send().await?;
        }
        ensure_partial(&response)?;
        ensure!(Version::of(&response) == self.version, "the file changed on the server");
        let (got, wanted) = (content_range(&response), format!("bytes {range}/{}", self.len));
        ensure!(got == wanted, "Content-Range is {got:?}, not {wanted:?}");

        let mut part = Vec::with_capacity(size);
        while let Some(chunk) = response.chunk().await? {
            ensure!(part.len() + chunk.len() <= size, "the part is too long");
            part.extend_from_slice(&chunk);
        }
        ensure!(part.len() == size, "the part is short: {} of {size} bytes", part.len());
        Ok(part)
    }
}

fn ensure_partial(response: &Response) -> Result<()> {
    match response.status() {
        StatusCode::PARTIAL_CONTENT => Ok(()),
        StatusCode::OK => bail!("the server ignores range requests"),
        status => bail!("the server answered {status}"),
    }
}

/// In lower case, since the unit may come in any.
fn content_range(response: &Response) -> String {
    let range = response.headers().get(CONTENT_RANGE).and_then(|value| value.to_str().ok());
    range.unwrap_or("").to_ascii_lowercase()
}
