use futures::{StreamExt, stream};
use futures_inflight::InflightExt;
use std::{cell::Cell, io};
use tokio::sync::mpsc;
use tokio::time::{Duration, Instant, sleep};

use crate::SECOND;

thread_local!(static CALLS: Cell<u32> = Cell::default());

/// Takes `question` seconds, and fails for 0.
async fn ask(question: u32) -> io::Result<u32> {
    CALLS.set(CALLS.get() + 1);
    sleep(question * SECOND).await;
    if question == 0 { Err(io::Error::other("no answer")) } else { Ok(question) }
}

#[derive(Clone)]
struct Request {
    tenant: u32,
    priority: i64,
    question: u32,
    reply: mpsc::Sender<io::Result<u32>>,
}

#[rustfmt::skip]
async fn serve(mut queue: mpsc::UnboundedReceiver<Request>, shutdown: impl Future + Send + 'static) {
    let mut answers = stream::poll_fn(move |cx| queue.poll_recv(cx))
        .schedule(|Request { question, reply, .. }| async move {
            tokio::select! {
                answer = ask(question) => Some((answer, reply)),
                () = reply.closed() => None, // The caller has left.
            }
        })
        .skip_when(|request| request.reply.is_closed())
        .limit_per_key(2, |request| request.tenant)
        .priority(|request| request.priority)
        .lookahead(usize::MAX)
        .buffer_completed(8)
        .retry_when(|done, tries| (matches!(done, Some((Err(_), _))) && tries < 3).then_some(Duration::from_secs(1)))
        .drain_on(shutdown);
    while let Some(done) = answers.next().await {
        if let Some((answer, reply)) = done {
            let _ = reply.try_send(answer);
        }
    }
}

/// Starts the service, and returns what sends it a tenant's question at a priority.
fn service(shutdown: Duration) -> impl Fn(u32, u32, i64) -> mpsc::Receiver<io::Result<u32>> {
    let (service, queue) = mpsc::unbounded_channel();
    tokio::spawn(serve(queue, sleep(shutdown)));
    move |tenant, question, priority| {
        let (reply, answer) = mpsc::channel(1);
        let _ = service.send(Request { tenant, priority, question, reply });
        answer
    }
}

#[tokio::test(start_paused = true)]
async fn an_urgent_request_passes_two_thousand_of_another_tenant() {
    let call = service(3600 * SECOND);
    let _flood: Vec<_> = (0..2000).map(|_| call(0, 1, 0)).collect();
    sleep(SECOND / 2).await;
    let start = Instant::now();
    assert_eq!(call(1, 1, 9).recv().await.unwrap().unwrap(), 1);
    assert_eq!(start.elapsed(), SECOND);
}

#[tokio::test(start_paused = true)]
async fn callers_who_leave_are_cancelled_or_skipped() {
    let (start, call) = (Instant::now(), service(3600 * SECOND));
    let leaving: Vec<_> = (0..100).map(|_| call(0, 600, 0)).collect();
    let mut staying = call(0, 1, 0);
    sleep(SECOND).await;
    drop(leaving);
    assert_eq!(staying.recv().await.unwrap().unwrap(), 1);
    assert_eq!((start.elapsed(), CALLS.get()), (2 * SECOND, 3));
}

#[tokio::test(start_paused = true)]
async fn a_caller_gets_the_error_of_the_last_try_and_the_service_goes_on() {
    let call = service(3600 * SECOND);
    assert!(call(0, 0, 0).recv().await.unwrap().is_err());
    assert_eq!(CALLS.get(), 3);
    let _never_read = [call(0, 1, 0), call(0, 1, 0)];
    assert_eq!(call(0, 1, 0).recv().await.unwrap().unwrap(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_shutdown_answers_what_runs_and_then_tells_the_rest() {
    let (start, call) = (Instant::now(), service(SECOND));
    let mut answers = Vec::new();
    for mut answer in [5; 4].map(|question| call(0, question, 0)) {
        answers.push(answer.recv().await.map(Result::unwrap));
    }
    assert_eq!((answers, start.elapsed()), (vec![Some(5), Some(5), None, None], 5 * SECOND));
}
