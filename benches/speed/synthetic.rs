//! Jobs that do no work, so that the window's own cost shows.

use std::cell::RefCell;
use std::future::ready;
use std::hint::black_box;
use std::sync::mpsc;
use std::task::{Poll, Waker};

use futures::future::poll_fn;

use crate::executor::{batch, timed};
use crate::peers::{Job, Peer};
use crate::rounds::{Case, Sample, Workload};

thread_local! {
    /// Not in the jobs, so that they are `Send` for `JoinSet` without a lock for everyone.
    static PARKED: RefCell<(Vec<Waker>, fastrand::Rng)> =
        const { RefCell::new((Vec::new(), fastrand::Rng::with_seed(1))) };

    static SECOND_THREAD: mpsc::Sender<Vec<Waker>> = {
        let (sender, batches) = mpsc::channel::<Vec<Waker>>();
        std::thread::spawn(move || batches.into_iter().flatten().for_each(Waker::wake));
        sender
    };
}

/// Pending at its first poll, where it calls `wait`, and ready at its second.
pub fn two_polls(position: u64, wait: impl Fn(&Waker) + Send + 'static) -> impl Job {
    let mut waited = false;
    poll_fn(move |cx| {
        if std::mem::replace(&mut waited, true) {
            return Poll::Ready(position);
        }
        wait(cx.waker());
        Poll::Pending
    })
}

fn park(waker: &Waker) {
    PARKED.with_borrow_mut(|(parked, _)| parked.push(waker.clone()));
}

fn parked(position: u64) -> impl Job {
    two_polls(position, park)
}

fn wake_at_random(most: usize) {
    PARKED.with_borrow_mut(|(parked, random)| {
        for _ in 0..most.min(parked.len()) {
            parked.swap_remove(random.usize(..parked.len())).wake();
        }
    });
}

fn wake_all() {
    wake_at_random(usize::MAX);
}

fn wake_all_from_second_thread() {
    PARKED.with_borrow_mut(|(parked, _)| {
        if !parked.is_empty() {
            let wakers = parked.split_off(0);
            SECOND_THREAD.with(|thread| thread.send(wakers).unwrap());
        }
    });
}

fn one_batch<P: Peer, F: Job>(case: Case, idle: fn(), job: impl Fn(u64) -> F) -> Sample {
    timed::<P>(case.jobs, idle, batch::<P, F>(case, case.jobs, job))
}

fn many_batches<P: Peer>(case: Case, batches: u64, jobs: u64) -> Sample {
    timed::<P>(batches * jobs, wake_all, async {
        for _ in 0..batches {
            batch::<P, _>(case, jobs, parked).await;
        }
    })
}

macro_rules! workloads {
    ($($name:ident, $title:literal, |$case:ident| $run:expr;)*) => {$(
        pub struct $name;

        impl Workload for $name {
            const TITLE: &str = $title;

            fn run<P: Peer>($case: Case) -> Sample {
                $run
            }
        }
    )*};
}

workloads! {
    Ready, "Ready at first poll", |case| one_batch::<P, _>(case, || (), ready);

    SelfWaking, "Self-waking", |case| {
        one_batch::<P, _>(case, || (), |position| two_polls(position, Waker::wake_by_ref))
    };

    Parked, "Parked, woken in random order", |case| one_batch::<P, _>(case, wake_all, parked);

    OneWake, "One wake per turn", |case| one_batch::<P, _>(case, || wake_at_random(1), parked);

    SecondThread, "Woken from a second thread", |case| {
        // At most so many round trips, which at a small `n` take far longer than the jobs.
        let case = Case { jobs: case.jobs.min(1024 * case.n as u64), ..case };
        one_batch::<P, _>(case, wake_all_from_second_thread, parked)
    };

    Large, "2 KiB futures", |case| one_batch::<P, _>(case, wake_all, |position| {
        let payload = [position; 256];
        two_polls(position, move |waker| (park(waker), _ = black_box(&payload)).0)
    });

    SlotsOnce, "Each slot used once", |case| {
        many_batches::<P>(case, case.jobs / case.n as u64, case.n as u64)
    };

    // Fewer batches at a large `n`, because one peer allocates all `n` slots for each.
    FreshWindow, "Eight jobs in a fresh window", |case| {
        many_batches::<P>(case, 64 * case.jobs.min(1 << 16) / (case.n as u64 + 512), 8)
    };
}

/// An array of what `$run::<W>($plan)` gives for each workload.
macro_rules! each {
    ($run:ident, $plan:expr) => {
        [
            $run::<synthetic::Ready>($plan),
            $run::<synthetic::SelfWaking>($plan),
            $run::<synthetic::Parked>($plan),
            $run::<synthetic::OneWake>($plan),
            $run::<synthetic::SecondThread>($plan),
            $run::<synthetic::Large>($plan),
            $run::<synthetic::SlotsOnce>($plan),
            $run::<synthetic::FreshWindow>($plan),
        ]
    };
}
pub(crate) use each;
