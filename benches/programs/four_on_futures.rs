//! The pipeline of `four_stages.rs` on futures alone.

mod four_jobs;

use four_jobs::{PAGES, add_up, check, fetch, parse, store};
use futures::{StreamExt, TryStreamExt, stream};

#[tokio::main]
async fn main() -> std::io::Result<()> {
    let fetched = stream::iter(0..PAGES).map(fetch).buffer_unordered(16);
    let parsed = fetched.map_ok(parse).try_buffer_unordered(4);
    let sums = parsed.map_ok(add_up).try_buffer_unordered(4);
    let stored = sums.map_ok(store).try_buffer_unordered(8);
    check(&stored.try_collect::<Vec<_>>().await?);
    Ok(())
}
