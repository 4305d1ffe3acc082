//! Uploads a file in parts, and one of them fails. The outcomes and the unread rest of the source
//! tell which parts are missing or in doubt, and the next round sends only those. It first waits for
//! as long as any `Retry-After` has asked.
//!
//! ```text
//! cargo run --example resumable_upload          # to a demo server in this process
//! cargo run --example resumable_upload -- URL   # to one that speaks as `server.rs` does
//! ```

#[path = "../support/loopback.rs"]
mod loopback;
#[path = "../support/redirect.rs"]
mod redirect;
#[expect(dead_code, reason = "here every failure is tried again")]
#[path = "../support/retry_after.rs"]
mod retry_after;
mod server;

use std::{cell::Cell, env, time::Duration};

use anyhow::{Result, ensure};
use futures::{StreamExt, stream};
use futures_inflight::{InflightExt, Job, Outcome};
use reqwest::{Client, Url};

const PART_SIZE: usize = 64 * 1024;
const MAX_ROUNDS: usize = 3;
const TIMEOUT: Duration = Duration::from_secs(30);

#[tokio::main]
async fn main() -> Result<()> {
    let (client, url) = match env::args().nth(1) {
        Some(url) => (Client::builder(), url),
        None => (loopback::client(), loopback::serve(server::app()).await?),
    };
    let client = client.redirect(redirect::same_request_only()).timeout(TIMEOUT).build()?;
    let mut file = vec![0; 1_500_000];
    fastrand::fill(&mut file);
    let parts: Vec<_> = file.chunks(PART_SIZE).collect();

    let mut to_send: Vec<_> = (0..parts.len()).collect();
    let pause = Cell::new(Duration::ZERO);
    for round in 1..=MAX_ROUNDS {
        if !pause.get().is_zero() {
            println!("waiting {:?}, as the server asks", pause.get());
            tokio::time::sleep(pause.take()).await;
        }
        println!("round {round}");
        to_send = upload(to_send, |number| put(&client, &url, number, parts[number], &pause)).await;
        if to_send.is_empty() {
            break;
        }
    }
    ensure!(to_send.is_empty(), "gave up on parts {to_send:?}");

    let on_server = client.get(&url).send().await?.error_for_status()?.bytes().await?;
    ensure!(on_server == file, "the server has a different file");
    println!("verified");
    Ok(())
}

/// Sends parts until one fails, and gives the numbers of those that must still be sent.
async fn upload<F>(numbers: Vec<usize>, send: impl Fn(usize) -> F) -> Vec<usize>
where
    F: Future<Output = Result<()>>,
{
    let mut source = stream::iter(numbers);
    let outcomes: Vec<_> = source
        .by_ref()
        .map(|number| Job::new(number, send(number)))
        .buffer_completed(4)
        .fail_fast()
        .job_outcomes()
        .collect()
        .await;
    let unsent: Vec<_> = source.collect().await;

    let (mut stored, mut failed, mut unknown) = (Vec::new(), Vec::new(), Vec::new());
    for outcome in outcomes {
        match outcome {
            Outcome::Finished { id, output: Ok(()) } => stored.push(id),
            Outcome::Finished { id, output: Err(error) } => {
                println!("  part {id}: {error:#}");
                failed.push(id);
            }
            // The server may or may not have this part, so sending it twice must be harmless.
            Outcome::Cancelled { id } => unknown.push(id),
            Outcome::Interrupted(_) => unreachable!("this window has no signal or deadline"),
        }
    }
    println!(
        "  stored {stored:?}\n  failed {failed:?}\n  unknown {unknown:?}\n  unsent {unsent:?}"
    );
    [failed, unknown, unsent].concat()
}

async fn put(
    client: &Client,
    url: &str,
    number: usize,
    part: &[u8],
    pause: &Cell<Duration>,
) -> Result<()> {
    let url = Url::parse(&format!("{}/{number}", url.trim_end_matches('/')))?;
    let response = client.put(url.clone()).body(part.to_vec()).send().await?;
    pause.set(pause.get().max(retry_after::of(&response).unwrap_or_default()));
    redirect::check(&url, &response)?;
    response.error_for_status()?;
    Ok(())
}
