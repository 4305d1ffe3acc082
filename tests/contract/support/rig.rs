use std::collections::BTreeMap;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll, Waker};

use futures::Stream;
use futures_inflight::{InflightExt, Interrupted, Window};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Job(usize),
    Interrupted(Interrupted),
}

impl From<Interrupted> for Fault {
    fn from(why: Interrupted) -> Self {
        Self::Interrupted(why)
    }
}

/// A job gives its own number, as `Ok` or as `Fault::Job`.
pub type Output = Result<usize, Fault>;
pub type RigWindow = Window<Source, Probe, Output>;

/// Controls a source of numbered jobs, and records what is done to both.
#[derive(Clone, Default)]
pub struct Rig(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    pulled: usize,
    source_polls: usize,
    source_dropped: bool,
    jobs: BTreeMap<usize, Record>,
    made: Vec<usize>,
    dropped: Vec<usize>,
}

#[derive(Default)]
struct Record {
    polls: usize,
    waker: Option<Waker>,
    output: Option<Output>,
    busy: bool,
    panics_in_poll: bool,
    panics_in_drop: bool,
}

impl Rig {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    fn with<T>(&self, job: usize, action: impl FnOnce(&mut Record) -> T) -> T {
        action(self.state().jobs.entry(job).or_default())
    }

    pub fn source(&self, len: usize) -> Source {
        Source { rig: self.clone(), len }
    }

    /// A closure for `schedule` that makes the job of each number.
    pub fn maker(&self) -> impl FnMut(usize) -> Probe + use<> {
        let rig = self.clone();
        move |job| {
            rig.state().made.push(job);
            Probe { rig: rig.clone(), job }
        }
    }

    /// The jobs that such a closure has made, in that order.
    pub fn made(&self) -> Vec<usize> {
        self.state().made.clone()
    }

    /// A new rig for each order, with a window of limit `n` over `len` jobs.
    pub fn both_orders(len: usize, n: usize) -> [(Self, RigWindow); 2] {
        let (first, second) = (Self::default(), Self::default());
        let completed = first.source(len).buffer_completed(n);
        let ordered = second.source(len).buffer_ordered(n).backlog(0);
        [(first, completed), (second, ordered)]
    }

    /// Makes the jobs ready, in this order. One that has not started will be ready at once.
    pub fn succeed(&self, jobs: impl IntoIterator<Item = usize>) {
        for job in jobs {
            self.with(job, |record| record.output = Some(Ok(job)));
            self.wake(job);
        }
    }

    pub fn fail(&self, job: usize) {
        self.with(job, |record| record.output = Some(Err(Fault::Job(job))));
        self.wake(job);
    }

    /// Makes the jobs wake themselves at every poll.
    pub fn keep_busy(&self, jobs: impl IntoIterator<Item = usize>) {
        jobs.into_iter().for_each(|job| self.with(job, |record| record.busy = true));
    }

    pub fn panic_in_poll(&self, job: usize) {
        self.with(job, |record| record.panics_in_poll = true);
        self.wake(job);
    }

    pub fn panic_in_drop(&self, job: usize) {
        self.with(job, |record| record.panics_in_drop = true);
    }

    /// Fires the job's last waker, also if the job is gone.
    pub fn wake(&self, job: usize) {
        if let Some(waker) = self.with(job, |record| record.waker.clone()) {
            waker.wake();
        }
    }

    pub fn polls(&self, job: usize) -> usize {
        self.with(job, |record| record.polls)
    }

    pub fn total_polls(&self) -> usize {
        self.state().jobs.values().map(|record| record.polls).sum()
    }

    pub fn pulled(&self) -> usize {
        self.state().pulled
    }

    pub fn source_polls(&self) -> usize {
        self.state().source_polls
    }

    pub fn source_dropped(&self) -> bool {
        self.state().source_dropped
    }

    /// Every drop of a job, in the order in which they came.
    pub fn dropped(&self) -> Vec<usize> {
        self.state().dropped.clone()
    }

    /// The jobs that were pulled and not yet dropped.
    pub fn alive(&self) -> Vec<usize> {
        let state = self.state();
        (0..state.pulled).filter(|job| !state.dropped.contains(job)).collect()
    }
}

pub struct Source {
    rig: Rig,
    len: usize,
}

impl Stream for Source {
    type Item = Probe;

    fn poll_next(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Option<Probe>> {
        let mut state = self.rig.state();
        state.source_polls += 1;
        let job = state.pulled;
        state.pulled = self.len.min(job + 1);
        Poll::Ready((job < self.len).then(|| Probe { rig: self.rig.clone(), job }))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let left = self.len - self.rig.pulled();
        (left, Some(left))
    }
}

impl Drop for Source {
    fn drop(&mut self) {
        self.rig.state().source_dropped = true;
    }
}

pub struct Probe {
    rig: Rig,
    job: usize,
}

impl Future for Probe {
    type Output = Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Output> {
        let (output, busy, panics) = self.rig.with(self.job, |record| {
            record.polls += 1;
            record.waker = Some(cx.waker().clone());
            (record.output, record.busy, record.panics_in_poll)
        });
        assert!(!panics, "job {} panics", self.job);
        if busy && output.is_none() {
            cx.waker().wake_by_ref();
        }
        output.map_or(Poll::Pending, Poll::Ready)
    }
}

impl Drop for Probe {
    fn drop(&mut self) {
        self.rig.state().dropped.push(self.job);
        let panics = self.rig.with(self.job, |record| record.panics_in_drop);
        assert!(!panics, "the destructor of job {} panics", self.job);
    }
}
