//! One call, which the gateway and the model take in the same form.

use anyhow::Result;
use axum::extract::Path;
use reqwest::{Client, Url};

/// The body is the prompt. A real gateway would take the tenant from the caller's credentials.
pub const ROUTE: &str = "/{tenant}/{max_tokens}";

#[derive(Clone)]
pub struct Call {
    pub tenant: String,
    pub prompt: String,
    /// The most that the answer may have.
    pub max_tokens: usize,
}

impl Call {
    pub fn received(Path((tenant, max_tokens)): Path<(String, usize)>, prompt: String) -> Self {
        Self { tenant, prompt, max_tokens }
    }

    /// The most tokens that it can take, where a token is a word. At least 1, as 0 passes the line.
    pub fn estimate(&self) -> usize {
        self.prompt.split_whitespace().count().saturating_add(self.max_tokens).max(1)
    }

    /// Sends it to the server at `url`, whose answer here is just the tokens that it took.
    pub async fn send(&self, client: &Client, url: &Url) -> Result<usize> {
        let mut url = url.clone();
        let path = [&self.tenant, &self.max_tokens.to_string()];
        url.path_segments_mut().expect("an HTTP URL has a path").extend(path);
        let response = client.post(url).body(self.prompt.clone()).send().await?;
        let used: usize = response.error_for_status()?.text().await?.parse()?;
        // A wild count would close the tenant's quota for a long time.
        Ok(used.min(self.estimate()))
    }
}
