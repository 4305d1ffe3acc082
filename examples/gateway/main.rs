//! A server in front of a model, with a quota of tokens for each tenant and one of requests for all.
//! A handler takes from both in one step, by an estimate, and settles from the answer. A batch in the
//! background shares the same quotas. All of that is in `gateway.rs`.
//!
//! ```text
//! cargo run --example gateway
//! ```
//!
//! The callers and a mock model run in this process too. The model's record then has to show that no
//! quota was passed, that a small tenant was not held up by a large one, and that callers who hung
//! up in the queue were charged nothing.

mod call;
mod check;
mod gateway;
#[path = "../support/loopback.rs"]
mod loopback;
mod model;

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures_inflight::SharedLimit;
use reqwest::{Client, Url};
use tokio::task::JoinSet;

use self::call::Call;
use self::gateway::{Gateway, REQUESTS};

const PATIENCE: Duration = Duration::from_secs(10);

#[tokio::main]
async fn main() -> Result<()> {
    ensure!(std::env::args_os().len() == 1, "usage: gateway");
    let client = loopback::client().timeout(Duration::from_secs(60)).build()?;
    let record = model::Record::default();
    let model = loopback::serve(model::app(record.clone())).await?.parse()?;
    let gateway = Gateway::new(client.clone(), model);
    let url = loopback::serve(gateway::app(gateway.clone())).await?.parse()?;

    // Nothing starts until all callers are in line, so the story is the same on a busy machine.
    gateway.requests.set_capacity(0);
    let [large, small, hasty] = ["large", "small", "hasty"].map(|name| gateway.tokens.get(name));

    let mut leaving = callers(&client, &url, 5, call("hasty", "leaves"));
    until_in_line(&hasty, 5).await;
    leaving.shutdown().await;
    until_in_line(&hasty, 0).await;
    let charged = hasty.in_use() + gateway.requests.in_use();

    let many = callers(&client, &url, 32, call("large", "waits"));
    until_in_line(&large, 32).await;
    let few = callers(&client, &url, 3, call("small", "waits"));
    until_in_line(&small, 3).await;

    let opened = Instant::now();
    gateway.requests.set_capacity(REQUESTS);
    // The large tenant's part of the batch comes first, and holds up none of the others.
    let mut batch = vec![call("large", "batch"); 8];
    batch.extend((0..60).map(|n| call(&format!("other{}", n % 20), "batch")));
    let (batch, many, few) =
        tokio::join!(gateway.run_batch(batch), many.join_all(), few.join_all());
    let answers = many.into_iter().chain(few).collect::<Result<Vec<_>>>()?;
    println!(
        "{} callers and a batch of {} took {:.2?}",
        answers.len(),
        batch?.len(),
        opened.elapsed()
    );

    let record = record.lock().unwrap();
    check::hang_ups(&record, charged)?;
    println!("verified: the callers who hung up in the queue were charged nothing");
    check::quotas(&record, opened)?;
    println!("verified: no quota was passed by the model's {} calls", record.len());
    let passed = check::overtaking(&record)?;
    println!("verified: the small tenant passed {passed} callers of the large one");
    Ok(())
}

/// Estimated at 200 tokens, of which the model uses about half.
fn call(tenant: &str, prompt: &str) -> Call {
    Call { tenant: tenant.to_owned(), prompt: prompt.to_owned(), max_tokens: 199 }
}

/// Makes `call` on `count` connections at once.
fn callers(client: &Client, url: &Url, count: usize, call: Call) -> JoinSet<Result<usize>> {
    let copies = vec![(client.clone(), url.clone(), call); count].into_iter();
    copies.map(|(client, url, call)| async move { call.send(&client, &url).await }).collect()
}

/// Gives up after a while, or if a caller is charged in line. The checks then say what is wrong.
async fn until_in_line(limit: &SharedLimit, waiters: usize) {
    let start = Instant::now();
    while limit.waiters() != waiters && limit.in_use() == 0 && start.elapsed() < PATIENCE {
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
}
