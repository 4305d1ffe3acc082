use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use futures::future::BoxFuture;
use futures::{FutureExt, Stream, StreamExt, stream};
use futures_inflight::InflightExt;
use tokio::runtime::{Builder, Runtime};
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::{BoxSchedule, Fault, Output, ms};

// Boxed, so that all timed tests share one instance of the engine's generic code.
type Maker = Box<dyn FnMut(usize) -> BoxFuture<'static, Output> + Send>;
type Timed = BoxSchedule<'static, usize, Output>;

/// Makes numbered jobs that take time on tokio's clock, and records their starts. All its times are
/// in milliseconds since it was made.
#[derive(Clone)]
pub struct Timeline {
    origin: Instant,
    usual_length: u64,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    lengths: BTreeMap<usize, u64>,
    failures: BTreeMap<usize, u32>,
    starts: Vec<(usize, u64)>,
}

impl Timeline {
    /// Each job takes `usual_length`. With 0 it is ready at its first poll.
    pub fn new(usual_length: u64) -> Self {
        Self { origin: Instant::now(), usual_length, state: Arc::default() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn lasts(self, item: usize, length: u64) -> Self {
        self.state().lengths.insert(item, length);
        self
    }

    /// Makes the first `tries` jobs of that item fail.
    pub fn fails(self, item: usize, tries: u32) -> Self {
        self.state().failures.insert(item, tries);
        self
    }

    pub fn maker(&self) -> Maker {
        let timeline = self.clone();
        Box::new(move |item| {
            let mut state = timeline.state();
            state.starts.push((item, timeline.now()));
            let length = state.lengths.get(&item).copied().unwrap_or(timeline.usual_length);
            let output = match state.failures.get_mut(&item) {
                Some(left @ 1..) => (*left -= 1, Err(Fault::Job(item))).1,
                _ => Ok(item),
            };
            let job = async move {
                if length > 0 {
                    sleep(ms(length)).await;
                }
                output
            };
            job.boxed()
        })
    }

    pub fn schedule(
        &self,
        items: impl IntoIterator<Item = usize, IntoIter: Send + 'static>,
    ) -> Timed {
        self.schedule_stream(stream::iter(items))
    }

    pub fn schedule_stream(&self, items: impl Stream<Item = usize> + Send + 'static) -> Timed {
        items.boxed().schedule(self.maker())
    }

    pub fn now(&self) -> u64 {
        self.origin.elapsed().as_millis() as u64
    }

    pub fn at(&self, time: u64) -> Instant {
        self.origin + ms(time)
    }

    pub fn until(&self, time: u64) -> tokio::time::Sleep {
        sleep_until(self.at(time))
    }

    /// Each start so far, as the item and the time.
    pub fn starts(&self) -> Vec<(usize, u64)> {
        self.state().starts.clone()
    }

    pub fn times(&self) -> Vec<u64> {
        self.state().starts.iter().map(|start| start.1).collect()
    }

    /// The time at which `work` is done. A lost wake shows as a day.
    pub async fn time_of(&self, work: impl Future) -> u64 {
        timeout(Duration::from_secs(86_400), work).await.expect("it hangs");
        self.now()
    }

    /// All items of the stream, and the time of its end.
    pub async fn run<S: Stream>(&self, stream: S) -> (Vec<S::Item>, u64) {
        let mut items = Vec::new();
        let end = self.time_of(async { items = stream.collect().await }).await;
        (items, end)
    }

    /// The items that come before `time`, from a stream that must not end by then.
    pub async fn run_until<S: Stream>(&self, time: u64, stream: S) -> Vec<S::Item> {
        let items = stream.take_until(self.until(time)).collect().await;
        assert_eq!(self.now(), time, "the stream ends early");
        items
    }
}

/// A rule for `retry_when` that repeats every failure after `delay` milliseconds.
pub fn again(delay: u64) -> impl FnMut(&Output, u32) -> Option<Duration> {
    move |output, _| output.is_err().then(|| ms(delay))
}

/// The most starts in any span shorter than `period`, of times that are in order.
pub fn busiest(times: &[u64], period: u64) -> usize {
    let span = |first: usize| times[first..].partition_point(|&time| time < times[first] + period);
    (0..times.len()).map(span).max().unwrap()
}

/// For tests that need several runtimes, or count allocations around one.
pub fn paused_runtime() -> Runtime {
    Builder::new_current_thread().enable_time().start_paused(true).build().unwrap()
}
