//! A user's pipeline of four stages, for `scripts/build-time`.

mod four_jobs;

use four_jobs::{PAGES, add_up, check, fetch, parse, store};
use futures::{StreamExt, TryStreamExt, stream};
use futures_inflight::InflightExt;

#[tokio::main]
async fn main() -> std::io::Result<()> {
    let fetched = stream::iter(0..PAGES).map(fetch).buffer_completed(16).fail_fast();
    let parsed = fetched.stage(parse).buffer_completed(4).fail_fast();
    let sums = parsed.stage(add_up).buffer_completed(4).fail_fast();
    let stored = sums.stage(store).buffer_completed(8).fail_fast();
    check(&stored.try_collect::<Vec<_>>().await?);
    Ok(())
}
