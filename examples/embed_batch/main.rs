//! Several tenants send their texts to one slow service, in batches of up to 8 texts and 300 tokens.
//! Together they keep its quotas of requests and of tokens, and pause when `Retry-After` says so.
//! Tokens are charged by an estimate, which the answer corrects. The tenants also share a limit on
//! the bytes in flight, which each wave of refusals halves, and each has a limit on its own calls.
//! A batch that is refused, with a 429 or a 503, is sent again later, and a huge corpus does not
//! starve a small one. The limits are in `batch.rs`. Each corpus shows which one it waits for, and
//! at the end where its time went.
//!
//! A call follows a 307 or a 308. Any other redirect fails it, and so does a web page for an answer.
//!
//! Each call has a timeout, and the run has a deadline. The first Ctrl-C lets the calls in flight
//! finish, and the second cancels them. However it ends, every input is accounted for, so
//! it always waits until the results that it has are written.
//!
//! ```text
//! cargo run --example embed_batch            # checks the results, and throws them away
//! cargo run --example embed_batch -- PATH    # keeps them, one to a line
//! ```
//!
//! It starts its own service unless `EMBED_URL` names one, whose results it cannot check. A call
//! posts one text to a line. The answer has one vector to a line, and may have a `Tokens-Used`
//! header. A service at `EMBED_URL` gets one text at a time, unless `EMBED_BATCH_TEXTS` allows more.
//!
//! `EMBED_REQUESTS`, `EMBED_TOKENS` and `EMBED_PERIOD_MS` override the numbers in `quota.rs`, and
//! `EMBED_CALLS` (the number of texts), `EMBED_BATCH_TOKENS`, `EMBED_FIRST_LIMIT`, `EMBED_TIMEOUT_MS`,
//! `EMBED_RETRY_MS` and `EMBED_DEADLINE_MS` those below. The exit is non-zero if a corpus was cut short.

mod audit;
mod batch;
#[path = "../support/loopback.rs"]
mod loopback;
#[path = "../support/progress.rs"]
mod progress;
mod quota;
#[path = "../support/redirect.rs"]
mod redirect;
#[path = "../support/retry_after.rs"]
mod retry_after;
mod server;
mod service;
#[path = "../support/settings.rs"]
mod settings;
mod summary;
mod tenants;

use std::{env, fs, path::PathBuf, process::ExitCode, time::Duration};

use anyhow::{Context, Result, bail};
use futures::{FutureExt, future};
use reqwest::Client;
use tokio::io::{AsyncWriteExt, BufWriter};
use tokio::{signal::ctrl_c, sync::Mutex, time::Instant};

use batch::Run;
use progress::{Meter, Progress};
use quota::Quota;
use service::Service;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<ExitCode> {
    let millis = |name, default| settings::number(name, default).map(Duration::from_millis);
    let texts = settings::number("EMBED_CALLS", 3_000)?;
    let first_limit = settings::number("EMBED_FIRST_LIMIT", 8_192)?.try_into()?;
    let timeout = millis("EMBED_TIMEOUT_MS", 500)?;
    let first_retry = millis("EMBED_RETRY_MS", 100)?;
    let deadline = Instant::now() + millis("EMBED_DEADLINE_MS", 60_000)?;
    let quota = Quota::from_settings()?;
    let (client, url, is_demo) = match env::var_os("EMBED_URL") {
        Some(url) => (Client::builder(), url.to_string_lossy().into_owned(), false),
        None => (loopback::client(), loopback::serve(server::app(quota.period)).await?, true),
    };
    let batch_texts = quota::positive("EMBED_BATCH_TEXTS", if is_demo { 8 } else { 1 })?;
    // A batch must not outgrow the quota that it waits for.
    let batch_tokens = quota::positive("EMBED_BATCH_TOKENS", 300)?.min(quota.tokens.capacity());
    let client = client.timeout(timeout).redirect(redirect::same_request_only()).build()?;
    let service = Service::new(client, &url, quota, first_limit)?;

    let scratch = tempfile::tempdir()?;
    let (path, is_checked) = match &env::args_os().collect::<Vec<_>>()[1..] {
        [] => (scratch.path().join("results"), is_demo),
        [path] => (PathBuf::from(path), false),
        _ => bail!("usage: embed_batch [PATH]"),
    };
    let results = fs::File::create(&path).with_context(|| format!("cannot create {path:?}"))?;

    let progress = Progress::default();
    let run = Run {
        service,
        batch_texts,
        batch_tokens,
        first_retry,
        deadline,
        // A window polls its signals before its first job, so no call precedes the Ctrl-C handler.
        drain: first_ctrl_c(progress.clone()).boxed().shared(),
        cancel: second_ctrl_c().boxed().shared(),
        results: Mutex::new(BufWriter::new(results.into())),
    };
    let corpora = tenants::corpora(texts);
    let meters = corpora.each_ref().map(|corpus| {
        let inputs = corpus.ids.end - corpus.ids.start;
        progress.meter(corpus.name, batch::WAITS_FOR, move |_| inputs)
    });
    let sent = corpora.into_iter().zip(&meters).map(|(corpus, meter)| run.send(corpus, meter));
    let summaries = future::try_join_all(sent).await;
    meters.iter().for_each(Meter::finish);
    let summaries = summaries?;
    run.results.into_inner().flush().await.context("cannot write the results")?;

    println!("{}", progress::account(&meters));
    println!("input={texts} last limit={}", run.service.bytes.capacity());
    summary::print(&summaries);
    let pauses = run.service.quota.audit.lock().unwrap().check()?;
    println!("pauses={pauses}; no call started during one, or over a quota");
    if let Some(why) = summaries.iter().find_map(|summary| summary.cut_short) {
        eprintln!("{why}");
        return Ok(ExitCode::FAILURE);
    }
    if is_checked {
        let vectors = summary::check(&summaries, texts, &fs::read_to_string(path)?)?;
        println!("verified {vectors} vectors, and that the counts add up");
    }
    Ok(ExitCode::SUCCESS)
}

async fn first_ctrl_c(progress: Progress) {
    ctrl_c().await.expect("Ctrl-C can be caught");
    progress.suspend(|| eprintln!("draining: press Ctrl-C again to cancel the calls in flight"));
}

async fn second_ctrl_c() {
    ctrl_c().await.and(ctrl_c().await).expect("Ctrl-C can be caught");
}
