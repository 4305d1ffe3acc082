//! A log whose messages are to be handled in order for each key, although some tries fail.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::future::ready;
use std::time::Duration;

use fastrand::Rng;
use futures::{Stream, StreamExt, stream};
use futures_inflight::InflightExt;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep};

use super::{Batch, Record};

const N: usize = 64;
const KEYS: usize = 500;

fn back_off(tries: u32) -> Duration {
    Duration::from_secs(1 << (tries - 1))
}

#[derive(Clone, Copy)]
struct Message {
    offset: usize,
    key: usize,
    latency: Duration,
    failures: u32,
}

struct Failed;

struct Store {
    log: Vec<Message>,
    tries: RefCell<Vec<u32>>,
    /// The offsets that each key has yet to see.
    missing: RefCell<Vec<BTreeSet<usize>>>,
    broken: Cell<usize>,
    start: Instant,
}

impl Store {
    fn new(len: usize) -> Self {
        let (mut keys, mut random) = (Rng::with_seed(1), Rng::with_seed(2));
        let bursts = std::iter::repeat_with(|| {
            std::iter::repeat_n((KEYS as f64 * keys.f64().powi(2)) as usize, keys.usize(1..=30))
        });
        let log = Vec::from_iter(bursts.flatten().take(len).enumerate().map(|(offset, key)| {
            let latency = Duration::from_millis(random.u64(10..=90));
            let failures = (0..).find(|_| random.f64() >= 0.05).unwrap();
            Message { offset, key, latency, failures }
        }));
        let mut missing = vec![BTreeSet::new(); KEYS];
        log.iter().for_each(|message| _ = missing[message.key].insert(message.offset));
        let (tries, missing) = (RefCell::new(vec![0; len]), RefCell::new(missing));
        Self { log, tries, missing, broken: Cell::new(0), start: Instant::now() }
    }

    /// A key's tries and back-offs come one after another.
    fn bound(&self) -> Duration {
        let (mut by_key, mut work) = ([Duration::ZERO; KEYS], Duration::ZERO);
        for message in &self.log {
            let tries = message.latency * (message.failures + 1);
            by_key[message.key] += tries + (1..=message.failures).map(back_off).sum::<Duration>();
            work += tries;
        }
        by_key.into_iter().fold(work / N as u32, Duration::max)
    }

    fn messages(&self) -> impl Stream<Item = Message> {
        stream::iter(self.log.iter().copied())
    }

    async fn handle(&self, message: Message) -> Result<(), Failed> {
        let overtakes = self.missing.borrow()[message.key].first() != Some(&message.offset);
        self.broken.set(self.broken.get() + usize::from(overtakes));
        sleep(message.latency).await;
        let tries = &mut self.tries.borrow_mut()[message.offset];
        *tries += 1;
        if *tries <= message.failures {
            return Err(Failed);
        }
        assert!(self.missing.borrow_mut()[message.key].remove(&message.offset));
        Ok(())
    }

    fn record(&self) -> Record {
        assert!(self.missing.borrow().iter().all(BTreeSet::is_empty));
        Record { time: self.start.elapsed(), broken: self.broken.get() }
    }
}

async fn ours(store: &Store) -> Record {
    let handled = store
        .messages()
        .schedule(|message| store.handle(message))
        .limit_per_key(1, |message| message.key)
        .buffer_completed(N)
        .retry_when(|result, tries| result.is_err().then(|| back_off(tries)));
    handled.count().await;
    store.record()
}

async fn retry_in_the_job(store: &Store) -> Record {
    let locks = [const { Mutex::const_new(()) }; KEYS];
    let jobs = store.messages().map(async |message| {
        let _turn = locks[message.key].lock().await;
        for tries in 1.. {
            let Err(Failed) = store.handle(message).await else { break };
            sleep(back_off(tries)).await;
        }
    });
    jobs.buffer_unordered(N).count().await;
    store.record()
}

async fn retry_in_a_later_pass(store: &Store) -> Record {
    let locks = [const { Mutex::const_new(()) }; KEYS];
    let mut left = store.log.clone();
    for tries in 1.. {
        let jobs = stream::iter(left).map(async |message| {
            let _turn = locks[message.key].lock().await;
            store.handle(message).await.err().map(|Failed| message)
        });
        left = jobs.buffer_unordered(N).filter_map(ready).collect().await;
        if left.is_empty() {
            break;
        }
        sleep(back_off(tries)).await;
    }
    store.record()
}

pub(super) async fn batch(len: usize) -> Batch {
    let store = || Store::new(len);
    let runs = [
        ("**`limit_per_key`, `retry_when`**", ours(&store()).await),
        ("futures: a lock for each key, retries in the job", retry_in_the_job(&store()).await),
        ("futures: the same, retries in a later pass", retry_in_a_later_pass(&store()).await),
    ];
    Batch { name: "log with retries", bound: store().bound(), runs }
}
