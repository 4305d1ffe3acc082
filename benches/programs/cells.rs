//! The workloads of `scripts/instructions`, which makes a program of each `pub async fn` here.
//!
//! They are built against the last release too, so a cell that uses something newer has the
//! `cfg` of `schedule_batches` on the line above it.

use std::cell::RefCell;
use std::convert::Infallible;
use std::future::{poll_fn, ready};
use std::hint::black_box;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use futures::{FutureExt, Stream, StreamExt, stream};
use futures_inflight::{InflightExt, Monitor, SharedLimit};
use tokio::runtime::Builder;

const JOBS: u64 = 50_000;
const N: usize = 16;

pub async fn plain_completed_ready() {
    check(items().map(at_once).buffer_completed(n())).await;
}

pub async fn plain_completed_yields() {
    check(items().map(yields_once).buffer_completed(n())).await;
}

pub async fn plain_completed_parked() {
    check(items().map(parked).buffer_completed(n())).await;
}

pub async fn plain_ordered_ready() {
    check(items().map(at_once).buffer_ordered(n())).await;
}

pub async fn plain_ordered_yields() {
    check(items().map(yields_once).buffer_ordered(n())).await;
}

pub async fn plain_ordered_parked() {
    check(items().map(parked).buffer_ordered(n())).await;
}

/// Only a tokio task has a budget to keep to.
pub async fn plain_spawned_ready() {
    spawned(check(items().map(at_once).buffer_completed(n())));
}

pub async fn plain_spawned_yields() {
    spawned(check(items().map(yields_once).buffer_completed(n())));
}

pub async fn schedule_bare() {
    check(items().schedule(at_once).buffer_completed(n())).await;
}

pub async fn schedule_keyed() {
    check(items().schedule(at_once).limit_per_key(1, key).buffer_completed(n())).await;
}

/// No key's limit binds, and none has weight out for long, so keys are forgotten and made again.
#[cfg(not(feature = "earlier"))]
pub async fn schedule_keyed_shared() {
    let limits = futures_inflight::KeyedLimit::new(|_: &u64| SharedLimit::new(1));
    let keyed = items().schedule(at_once).limit_per_key(1, key);
    check(keyed.limit_shared_per_key(&limits).buffer_completed(n())).await;
}

pub async fn schedule_shared() {
    let limit = SharedLimit::new(N);
    check(items().schedule(at_once).limit_shared(&limit).buffer_completed(n())).await;
}

pub async fn schedule_weighted() {
    let limit = SharedLimit::new(100 * N);
    let weighed = items().schedule(at_once).limit_weighted(&limit, |item| *item as usize % 100);
    check(weighed.limit_memory(100 * N, |_| 1).buffer_completed(n())).await;
}

/// All items wait before the first starts.
pub async fn schedule_waiting() {
    let keyed = stream::empty().schedule(yields_once).limit_per_key(1, |item| item % 100);
    let mut window = keyed.limit_shared(&SharedLimit::new(N)).buffer_completed(n());
    window.extend(0..JOBS);
    check(window).await;
}

pub async fn schedule_retries() {
    check(items().schedule(at_once).buffer_completed(n()).retry_when(|_, _| None)).await;
}

/// The rate never binds.
pub async fn schedule_rate() {
    let rate = SharedLimit::rate(1_000_000_000, Duration::from_secs(1));
    check(items().schedule(at_once).limit_shared(&rate).buffer_completed(n())).await;
}

/// Each job gives back half of its weight.
#[cfg(not(feature = "earlier"))]
pub async fn schedule_rate_settled() {
    let rate = SharedLimit::rate(1_000_000_000, Duration::from_secs(1));
    let weighted = items().schedule(at_once).limit_weighted(&rate, |_| 2);
    check(weighted.buffer_completed(n()).settle(&rate, |_| Some(1))).await;
}

/// The count is for one value, in batches of 64.
#[cfg(not(feature = "earlier"))]
pub async fn schedule_batches() {
    let sum = |batch: Vec<u64>| at_once(batch.iter().sum());
    check(items().schedule_batches(64, sum).buffer_ordered(n())).await;
}

pub async fn monitored_ready() {
    check(items().map(at_once).buffer_completed(n()).monitor(&Monitor::new())).await;
}

pub async fn monitored_yields() {
    check(items().map(yields_once).buffer_completed(n()).monitor(&Monitor::new())).await;
}

/// A macro, since each stage adds to the type.
macro_rules! pipeline {
    ($first:expr $(, $next:expr)*) => {
        items().map($first).buffer_completed(n()).fail_fast()
            $(.stage($next).buffer_completed(n()).fail_fast())*
            .map(Result::unwrap)
    };
}

pub async fn stages_three() {
    spawned(check(pipeline!(succeeds, succeeds, succeeds)));
}

pub async fn stages_six() {
    spawned(check(pipeline!(succeeds, succeeds, succeeds, succeeds, succeeds, succeeds)));
}

/// Runs a cell, and prints how many jobs that was.
pub fn run(cell: impl Future<Output = ()>) {
    counted(pin!(cell));
    println!("{JOBS}");
}

/// The least that an executor can be. Callgrind counts what happens inside it.
#[inline(never)]
fn counted(mut cell: Pin<&mut dyn Future<Output = ()>>) {
    let waker = Waker::from(Arc::new(AlwaysPolled));
    while cell.as_mut().poll(&mut Context::from_waker(&waker)).is_pending() {
        PARKED.with_borrow_mut(|parked| parked.drain(..).rev().for_each(Waker::wake));
    }
}

/// Not `Waker::noop`, whose clones would cost nothing.
struct AlwaysPolled;

impl Wake for AlwaysPolled {
    fn wake(self: Arc<Self>) {}

    fn wake_by_ref(self: &Arc<Self>) {}
}

thread_local! {
    static PARKED: RefCell<Vec<Waker>> = const { RefCell::new(Vec::new()) };
}

fn spawned(work: impl Future<Output = ()> + Send + 'static) {
    let runtime = Builder::new_current_thread().build().unwrap();
    runtime.block_on(runtime.spawn(work)).unwrap();
}

fn n() -> usize {
    black_box(N)
}

fn items() -> impl Stream<Item = u64> {
    stream::iter(0..black_box(JOBS))
}

fn key(item: &u64) -> u64 {
    (item.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) % 1000
}

async fn check(outputs: impl Stream<Item = u64>) {
    let (mut outputs, mut sum) = (pin!(outputs), 0);
    while let Some(item) = outputs.next().await {
        sum += item;
    }
    assert_eq!(sum, JOBS * (JOBS - 1) / 2);
}

fn at_once(item: u64) -> impl Future<Output = u64> {
    ready(black_box(item))
}

fn succeeds(item: u64) -> impl Future<Output = Result<u64, Infallible>> {
    at_once(item).map(Ok)
}

fn yields_once(item: u64) -> impl Future<Output = u64> {
    waits_once(item, Waker::wake_by_ref)
}

fn parked(item: u64) -> impl Future<Output = u64> {
    waits_once(item, |waker| PARKED.with_borrow_mut(|parked| parked.push(waker.clone())))
}

fn waits_once(item: u64, wait: impl Fn(&Waker)) -> impl Future<Output = u64> {
    let mut wait = Some(wait);
    poll_fn(move |cx| match wait.take() {
        Some(wait) => (wait(cx.waker()), Poll::Pending).1,
        None => Poll::Ready(black_box(item)),
    })
}
