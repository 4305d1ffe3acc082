//! Schedules and pipelines that borrow, inside `tokio::spawn`, and code generic over any window.

use std::rc::Rc;

use futures::{Stream, StreamExt, TryStreamExt, future, stream};
use futures_inflight::{InflightExt, Job, SharedLimit, Window};

struct Client;

impl Client {
    async fn get<'a>(&self, url: &'a str) -> Result<&'a str, String> {
        tokio::task::yield_now().await;
        Ok(url)
    }
}

fn urls() -> Vec<String> {
    Vec::from(["a", "b", "c"].map(String::from))
}

#[tokio::test]
async fn items_jobs_and_the_closure_borrow_under_every_limit() {
    let task = tokio::spawn(async {
        let (urls, client, limit) = (urls(), Client, SharedLimit::new(2));
        let mut pages = stream::iter(&urls)
            .schedule(|url| Job::new(url, client.get(url)))
            .limit_per_key(1, |url| url.len())
            .limit_memory(9, |url| url.len())
            .limit_weighted(&limit, |url| url.len())
            .buffer_ordered_failfast(2)
            .job_outcomes();
        pages.push(&urls[0]);
        while pages.next().await.is_some() {
            pages.alongside(client.get(&urls[1])).await.unwrap();
        }
        (pages.report().finished, pages.into_waiting().len())
    });
    assert_eq!(task.await.unwrap(), (4, 0));
}

#[tokio::test]
async fn three_nested_stages_borrow() {
    let task = tokio::spawn(async {
        let (urls, client, limit) = (urls(), &Client, &SharedLimit::new(2));
        let listing = stream::iter(&urls).map(Ok::<_, String>);
        let first = listing.try_schedule(|url| client.get(url)).limit_shared(limit);
        let mut first = first.buffer_ordered_failfast(2);
        let all = first.try_drive(|pages| async move {
            let mut second =
                pages.map_ok(|page| client.get(page)).try_buffer_ordered(2).fail_fast();
            second
                .try_drive(|pages| {
                    let third = pages.try_schedule(|page| client.get(page)).limit_shared(limit);
                    third.buffer_ordered_failfast(2).try_collect::<Vec<_>>()
                })
                .await
        });
        all.await.unwrap().concat()
    });
    assert_eq!(task.await.unwrap(), "abc");
}

#[tokio::test]
async fn an_async_closure_as_the_body_borrows_too() {
    let task = tokio::spawn(async {
        let (urls, client) = (urls(), Client);
        let mut pages = stream::iter(&urls).map(|url| client.get(url)).buffer_completed(2);
        pages.drive(async |pages| pages.skip(1).count().await).await
    });
    assert_eq!(task.await.unwrap(), 2);
}

#[test]
fn items_need_not_be_send() {
    let mut window = stream::iter([Rc::new(1)]).schedule(future::ready).buffer_completed(1);
    window.push(Rc::new(2));
    let sum = window.drive(|items| items.fold(0, async |sum, item| sum + *item));
    assert_eq!(futures::executor::block_on(sum), 3);
}

#[test]
fn one_bound_covers_any_window() {
    fn count<St, Fut, Out>(window: Window<St, Fut, Out>) -> usize
    where
        Window<St, Fut, Out>: Stream,
    {
        let mut window = window.backlog(1);
        futures::executor::block_on(async {
            window.alongside(async {}).await;
            assert!(window.report().started > 0 && window.next().await.is_some());
            1 + window.drive(StreamExt::count).await
        })
    }

    let schedule = stream::iter(0..3).schedule(future::ready).lookahead(7);
    assert_eq!(format!("{schedule:?}"), "Schedule { lookahead: 7, .. }");
    assert_eq!(count(schedule.buffer_ordered(2)), 3);
    assert_eq!(count(stream::iter(0..2).map(future::ready).buffer_ordered(2)), 2);
}

/// A `Drop` on anything that holds the source or the job closure would break this.
#[test]
fn a_source_and_a_closure_may_borrow_what_is_dropped_before_the_window() {
    let window;
    let text = String::from("ab");
    let first = stream::iter(text.bytes()).map(future::ok::<u8, ()>).buffer_ordered(2);
    window = first.stage(|byte| future::ok((byte, text.len()))).buffer_ordered(2);
    assert_eq!(window.report().started, 0);
}
