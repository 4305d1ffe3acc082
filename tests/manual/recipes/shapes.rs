use futures::{FutureExt, Stream, StreamExt, TryStreamExt, future, stream};
use futures_inflight::InflightExt;
use std::{cell::Cell, io, num::ParseIntError};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep};

use crate::SECOND;

async fn download(name: String) -> Result<u32, ParseIntError> {
    sleep(60 * SECOND).await;
    name.parse()
}

#[rustfmt::skip]
async fn download_all(listing: impl Stream<Item = io::Result<Vec<String>>>) -> anyhow::Result<Vec<u32>> {
    listing.err_into().map_ok(future::ok).try_buffer_ordered(1).fail_fast()
        .stage_with(|pages| pages.flat_map(stream::iter), |name| async move { Ok(download(name).await?) })
        .buffer_ordered_failfast(2)
        .try_collect()
        .await
}

#[tokio::test(start_paused = true)]
async fn a_broken_listing_ends_the_downloads_at_once() {
    let start = Instant::now();
    let pages = [Ok(vec!["1".to_owned(); 3]), Err(io::Error::other("no second page"))];
    let listing = stream::iter(pages).then(|page| sleep(SECOND).map(|()| page));
    let error = download_all(listing).await.unwrap_err();
    assert_eq!((error.to_string(), start.elapsed()), ("no second page".into(), 2 * SECOND));
}

#[rustfmt::skip]
async fn merge<T>(streams: Vec<impl Stream<Item = T>>, n: usize, k: usize, mut write: impl AsyncFnMut(T)) {
    let (senders, queues): (Vec<_>, Vec<_>) = streams.iter().map(|_| mpsc::channel(k)).unzip();
    let jobs = stream::iter(streams.into_iter().zip(senders)).map(|(rows, sender)| async move {
        rows.for_each(|row| sender.send(row).map(drop)).await;
    });
    // The output in hand stays outstanding, so the next stream needs a backlog to start in.
    let mut window = jobs.buffer_ordered(n).backlog(1);
    for mut queue in queues {
        while let Some(row) = window.alongside(queue.recv()).await {
            window.alongside(write(row)).await;
        }
        window.next().await;
    }
}

#[tokio::test(start_paused = true)]
async fn merged_streams_come_in_order_from_the_first_row_on_and_within_the_bound() {
    let (start, read, mut written) = (Instant::now(), &Cell::new(0), Vec::new());
    let table = |table| {
        stream::iter(0..100).then(move |row| async move {
            sleep(SECOND).await;
            read.set(read.get() + 1);
            100 * table + row
        })
    };
    merge((0..8).map(table).collect(), 4, 10, async |row| {
        assert!(read.get() - written.len() <= 5 * 11);
        written.push((row, start.elapsed().as_secs()));
    })
    .await;

    assert_eq!(written[0], (0, 1));
    assert!(written.iter().map(|&(row, _)| row).eq(0..800));
}
