//! Runs a batch through a peer, and checks its outputs.

use std::hint::black_box;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Wake, Waker};
use std::time::Instant;

use futures::{Stream, StreamExt, stream};
use tokio::runtime::Builder;

use crate::peers::{Job, Peer};
use crate::rounds::{Case, Order, Sample};

/// Sends `count` jobs through a new window.
pub async fn batch<P: Peer, F: Job>(case: Case, count: u64, job: impl Fn(u64) -> F) {
    let jobs = stream::iter(0..count).map(|position| job(black_box(position)));
    match case.order {
        Order::Completion => check(P::completed(jobs, case.n), count, false).await,
        Order::Source => check(P::ordered(jobs, case.n), count, true).await,
    }
}

pub async fn check(outputs: impl Stream<Item = u64>, count: u64, in_order: bool) {
    let (mut outputs, mut seen, mut squares) = (pin!(outputs), 0, 0_u64);
    while let Some(position) = outputs.next().await {
        assert!(!in_order || position == seen);
        squares = squares.wrapping_add(position * position).wrapping_sub(seen * seen);
        seen += 1;
    }
    assert_eq!((seen, squares), (count, 0));
}

/// Times `work`, which runs `jobs` jobs. `idle` is called whenever it has nothing to do.
///
/// The executor is the least that can be, so that the window is what is measured. Only a peer that
/// spawns gets a tokio runtime.
pub fn timed<P: Peer>(jobs: u64, idle: fn(), work: impl Future<Output = ()>) -> Sample {
    if P::SPAWNS {
        let runtime = Builder::new_current_thread().on_thread_park(idle).build().unwrap();
        return per_job(jobs, || runtime.block_on(work));
    }
    let woken = Arc::new(Flag(AtomicBool::new(false)));
    let (waker, mut work) = (Waker::from(woken.clone()), pin!(work));
    per_job(jobs, || {
        while work.as_mut().poll(&mut Context::from_waker(&waker)).is_pending() {
            while !woken.0.load(Ordering::Relaxed) {
                idle();
            }
            woken.0.swap(false, Ordering::Acquire);
        }
    })
}

/// Times `work` as a task of a current-thread runtime.
pub fn spawned(case: Case, work: impl Future<Output = ()> + Send + 'static) -> Sample {
    spawned_on(&mut Builder::new_current_thread(), case, work)
}

pub fn spawned_on(
    builder: &mut Builder,
    case: Case,
    work: impl Future<Output = ()> + Send + 'static,
) -> Sample {
    let runtime = builder.enable_time().build().unwrap();
    per_job(case.jobs, || runtime.block_on(runtime.spawn(work)).unwrap())
}

pub fn per_job(jobs: u64, run: impl FnOnce()) -> Sample {
    let start = Instant::now();
    run();
    Sample { nanos: start.elapsed().as_nanos() as f64 / jobs as f64, polls: None }
}

struct Flag(AtomicBool);

impl Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.0.store(true, Ordering::Release);
    }
}
