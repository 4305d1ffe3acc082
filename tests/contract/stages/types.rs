//! A pipeline can be returned, spawned and run anywhere, and may borrow.

use std::rc::Rc;
use std::time::Duration;

use futures::executor::block_on;
use futures::{Stream, StreamExt, TryStreamExt, future, stream};
use futures_inflight::{InflightExt, SharedLimit};

struct Client;

impl Client {
    async fn get<'a>(&self, url: &'a str) -> Result<&'a str, String> {
        smol::future::yield_now().await;
        Ok(url)
    }

    async fn insert(&self, rows: Vec<&str>) -> Result<String, String> {
        Ok(rows.concat())
    }
}

fn pages() -> Vec<Vec<String>> {
    Vec::from(["abc", "de"].map(|page| page.chars().map(String::from).collect()))
}

fn four_stages<'a>(
    client: &'a Client,
    pages: &'a [Vec<String>],
) -> impl Stream<Item = Result<String, String>> + Send + 'a {
    stream::iter(pages)
        .map(future::ok)
        .buffer_ordered_failfast(1)
        .stage_with(|pages| pages.flat_map(stream::iter), |url| client.get(url))
        .limit_shared(&SharedLimit::new(2))
        .buffer_ordered_failfast(8)
        .stage(|page| client.get(page))
        .buffer_ordered_failfast(4)
        .stage_with(|rows| rows.chunks(2), |rows| client.insert(rows))
        .buffer_ordered_failfast(1)
}

#[tokio::test]
async fn four_stages_are_returned_as_a_stream_and_run_under_a_timeout_in_a_spawned_task() {
    let task = tokio::spawn(async {
        let pages = pages();
        let all = four_stages(&Client, &pages).try_collect::<Vec<_>>();
        tokio::time::timeout(Duration::from_secs(60), all).await
    });
    assert_eq!(task.await.unwrap().unwrap().unwrap(), ["ab", "cd", "e"]);
}

#[test]
fn they_need_no_runtime() {
    let all = block_on(four_stages(&Client, &pages()).try_collect::<Vec<_>>());
    assert_eq!(all.unwrap(), ["ab", "cd", "e"]);
}

#[tokio::test]
async fn items_jobs_closures_and_the_adapter_borrow_inside_a_spawned_task() {
    let task = tokio::spawn(async {
        let (urls, client, size) = (pages().concat(), Client, 2);
        let mut batches = stream::iter(&urls)
            .map(|url| client.get(url))
            .buffer_ordered_failfast(2)
            .stage(|page| client.get(page))
            .limit_per_key_with(|page| page.len(), |_| 1)
            .buffer_ordered_failfast(2)
            .stage_with(|rows| rows.chunks(size), |rows| client.insert(rows))
            .buffer_ordered_failfast(1);
        let mut all = Vec::new();
        while let Some(batch) = batches.next().await {
            all.push(batch.unwrap());
            batches.alongside(client.get(&urls[0])).await.unwrap();
        }
        all
    });
    assert_eq!(task.await.unwrap(), ["ab", "cd", "e"]);
}

#[test]
fn items_and_the_adapter_need_not_be_send_or_unpin() {
    let step = Rc::new(10);
    let first = stream::iter([1, 2]).map(|item| future::ok::<_, ()>(Rc::new(item)));
    let add = |item: Rc<i32>| {
        let step = step.clone();
        async move { Rc::new(*item + *step) }
    };
    let stage = first.buffer_ordered(2).stage_with(|items| items.then(add), async |item| Ok(*item));
    assert_eq!(block_on(stage.buffer_ordered(2).try_collect()), Ok(vec![11, 12]));
}
