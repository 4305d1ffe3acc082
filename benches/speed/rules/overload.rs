//! A service with twice the callers that its rate allows, who leave if they get no answer in time.

use std::cell::Cell;
use std::future::ready;
use std::time::Duration;

use futures::{Stream, StreamExt, stream};
use futures_inflight::{InflightExt, SharedLimit};
use tokio::time::{Instant, sleep, sleep_until, timeout_at};

use super::bucket::Bucket;
use super::meter::Meter;
use crate::plan::Plan;

const N: usize = 16;
const SECOND: Duration = Duration::from_secs(1);
const STARTS: u32 = 10;
const CALLERS: u32 = 1200;
const BETWEEN_CALLERS: Duration = Duration::from_millis(50);
const PATIENCE: Duration = Duration::from_secs(2);
const LATENCY: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
struct Caller {
    /// After this, an answer would come when the caller has left.
    last_start: Instant,
}

impl Caller {
    fn is_too_late(&self) -> bool {
        Instant::now() > self.last_start
    }
}

/// They come on time however slowly this is read, as they would through a queue with no bound.
fn callers() -> impl Stream<Item = Caller> {
    let start = Instant::now();
    stream::iter(0..CALLERS).then(move |caller| async move {
        let arrival = start + caller * BETWEEN_CALLERS;
        sleep_until(arrival).await;
        Caller { last_start: arrival + PATIENCE - LATENCY }
    })
}

/// The starts of each second that begins before the last caller's last chance.
fn bound() -> u32 {
    let last_start = (CALLERS - 1) * BETWEEN_CALLERS + PATIENCE - LATENCY;
    STARTS * (last_start.as_secs() as u32 + 1)
}

#[derive(Default)]
struct Service {
    meter: Meter,
    answered: Cell<u32>,
}

impl Service {
    async fn call(&self, caller: Caller) {
        self.meter.charge(1);
        self.answered.set(self.answered.get() + u32::from(!caller.is_too_late()));
        sleep(LATENCY).await;
    }
}

async fn ours(service: &Service) {
    let calls = callers().schedule(|caller| service.call(caller)).skip_when(Caller::is_too_late);
    let rate = SharedLimit::rate(STARTS as usize, SECOND);
    calls.limit_shared(&rate).buffer_completed(N).count().await;
}

async fn queued(service: &Service, callers: impl Stream<Item = Caller>) {
    let bucket = Bucket::one_every(SECOND / STARTS);
    let admitted = callers.then(async |caller| (bucket.take(1).await, caller).1);
    admitted.map(|caller| service.call(caller)).buffer_unordered(N).count().await;
}

async fn filtered(service: &Service) {
    queued(service, callers().filter(|caller| ready(!caller.is_too_late()))).await;
}

async fn each_on_its_own(service: &Service) {
    let bucket = Bucket::one_every(SECOND / STARTS);
    let handle = async |caller: Caller| {
        if timeout_at(caller.last_start, bucket.take(1)).await.is_ok() {
            service.call(caller).await;
        }
    };
    callers().for_each_concurrent(None, handle).await;
}

async fn row(code: &str, run: impl AsyncFnOnce(&Service)) -> [String; 4] {
    let service = Service::default();
    run(&service).await;
    let (answered, calls) = (service.answered.get(), service.meter.calls());
    assert!(service.meter.peak(SECOND) <= STARTS as usize, "{code} broke the rate");
    assert!(answered <= bound(), "{code} beat the bound");
    let share = format!("{:.1}%", 100.0 * f64::from(answered) / f64::from(bound()));
    [code.to_owned(), answered.to_string(), share, (calls - answered as usize).to_string()]
}

pub async fn table(plan: &Plan) {
    let header = ["code", "answered", "of the bound", "wasted calls"];
    let Some(mut table) = plan.page.table("An overloaded service", header) else { return };
    table.row(row("**`skip_when`**", ours).await);
    table
        .row(row("a queue, then governor", async |service| queued(service, callers()).await).await);
    table.row(row("the same, with a `filter` first", filtered).await);
    table.row(row("no queue: governor under each caller's `timeout`", each_on_its_own).await);
    table.publish();
}
