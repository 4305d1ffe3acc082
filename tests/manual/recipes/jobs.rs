//! The recipes of one line.

use futures::{FutureExt, StreamExt, TryStreamExt, future, stream};
use futures_inflight::InflightExt;
use std::{io, panic::AssertUnwindSafe};
use tokio::time::{sleep, timeout};
use tracing::{Instrument, Span, info_span};

use crate::SECOND;

#[tokio::test(start_paused = true)]
async fn a_timeout_counts_from_the_start_and_fails_the_batch() {
    let call = |seconds| sleep(seconds * SECOND).map(move |()| io::Result::Ok(seconds));
    let jobs = [4, 4, 60, 4].map(|item| async move { timeout(5 * SECOND, call(item)).await? });
    let outputs = stream::iter(jobs).buffer_ordered_failfast(1).map_err(|error| error.kind());
    assert_eq!(outputs.collect::<Vec<_>>().await, [Ok(4), Ok(4), Err(io::ErrorKind::TimedOut)]);
}

#[tokio::test]
async fn a_caught_panic_is_an_output() {
    let jobs =
        [2, 0, 5].map(|divisor| AssertUnwindSafe(async move { 10 / divisor }).catch_unwind());
    let outputs: Vec<_> = stream::iter(jobs).buffer_ordered(2).map(Result::ok).collect().await;
    assert_eq!(outputs, [Some(5), None, Some(2)]);
}

#[tokio::test]
async fn a_job_runs_in_its_span() {
    let _subscriber = tracing::subscriber::set_default(tracing_subscriber::registry());
    let upload = |_| tokio::task::yield_now().map(|()| Span::current().metadata().unwrap().name());
    let jobs = stream::iter(0..2).map(|part| upload(part).instrument(info_span!("upload", part)));
    assert_eq!(jobs.buffer_completed(2).collect::<Vec<_>>().await, ["upload"; 2]);
}

#[tokio::test]
async fn a_rule_ends_a_source_that_fails_for_ever() {
    #[derive(Clone, Copy, Debug, PartialEq)]
    enum Error {
        Source,
        Job,
    }
    let messages = stream::iter([Ok(Err(Error::Job)), Ok(Ok(2))]);
    let jobs = messages.chain(stream::repeat(Err(Error::Source))).map_ok(future::ready);
    let mut lost = 0;
    let window = jobs.try_buffer_ordered(8).drain_when(move |output| {
        lost += u32::from(matches!(output, Err(Error::Source)));
        lost >= 3
    });
    let outputs: Vec<_> = window.collect().await;
    assert_eq!(outputs[..2], [Err(Error::Job), Ok(2)]);
    assert_eq!(outputs[2..], [Err(Error::Source); 3]);
}
