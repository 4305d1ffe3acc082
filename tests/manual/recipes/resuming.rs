use futures::{StreamExt, future, stream};
use futures_inflight::{InflightExt, Interrupted};
use std::{cell::RefCell, io};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep};
use tokio_stream::wrappers::ReceiverStream;

use crate::SECOND;

const REFUSED: u32 = 1234;

thread_local!(static SENT: RefCell<Vec<u32>> = RefCell::default());

/// Every hundredth mail is slow.
async fn send(mail: u32) -> io::Result<()> {
    sleep(if mail % 100 == 0 { 60 * SECOND } else { SECOND }).await;
    if mail == REFUSED {
        return Err(io::Error::other("refused"));
    }
    SENT.with_borrow_mut(|sent| sent.push(mail));
    Ok(())
}

#[rustfmt::skip]
async fn send_all(mails: Vec<u32>, shutdown: impl Future + Send + 'static) -> Vec<u32> {
    let mails = stream::iter(mails).schedule(send).resumable();
    let mut sent = mails.buffer_completed(8).fail_fast().drain_on(shutdown);
    while let Some(result) = sent.next().await {
        if let Err(error) = result {
            eprintln!("stopped: {error}");
        }
    }
    let (items, source) = sent.into_rest();
    stream::iter(items).chain(stream::iter(source).flatten()).collect().await
}

#[tokio::test(start_paused = true)]
async fn each_mail_is_sent_or_saved_after_a_shutdown_or_a_failure() {
    // At the failure, the slow mails from 1000 on are cut off.
    for (shutdown, first_unsent) in [(0, 0), (2500, 22), (3_600_000, 1000)] {
        let mut mails = send_all((0..5000).collect(), sleep(shutdown * SECOND / 1000)).await;
        assert_eq!((mails[0], mails.contains(&REFUSED)), (first_unsent, true));
        mails.extend(SENT.take());
        mails.sort_unstable();
        assert!(mails.into_iter().eq(0..5000));
    }
}

#[tokio::test(start_paused = true)]
async fn a_channel_comes_back_open_with_its_requests() {
    let (service, queue) = mpsc::channel(8);
    (1..=6).for_each(|request| service.try_send(request).unwrap());
    let requests = ReceiverStream::new(queue).schedule(send).resumable();
    let mut window = requests.buffer_completed(2).drain_on(sleep(SECOND / 2));
    while window.next().await.is_some() {}

    let (items, queue) = window.into_rest();
    let mut queue = queue.unwrap();
    service.try_send(7).unwrap();
    queue.close();
    assert_eq!(stream::iter(items).chain(queue).collect::<Vec<_>>().await, [3, 4, 5, 6, 7]);
}

#[tokio::test(start_paused = true)]
async fn a_cancel_does_not_wait_out_the_back_offs_that_an_ordered_drain_does() {
    let window = || {
        let items = stream::iter([0, 1]).schedule(future::ok::<u32, Interrupted>).resumable();
        let rule = |item: &_, tries| (*item == Ok(0) && tries < 5).then_some(600 * SECOND);
        items.buffer_ordered(2).retry_when(rule)
    };
    let start = Instant::now();
    window().drain_on(sleep(SECOND)).count().await;
    assert_eq!(start.elapsed(), 2400 * SECOND);

    let start = Instant::now();
    let mut cancelled = window().cancel_on(sleep(SECOND));
    cancelled.by_ref().count().await;
    assert_eq!((start.elapsed(), cancelled.into_rest().0), (SECOND, vec![0, 1]));
}
