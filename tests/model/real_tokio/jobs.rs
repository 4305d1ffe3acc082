//! Jobs that use tokio, and that check the limits as they start.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::Poll;

use futures::FutureExt;
use futures::future::{self, BoxFuture};
use tokio::sync::{mpsc, oneshot};
use tokio::task::{coop, yield_now};

use super::case::{Case, Errand, KEYS, key, weight};
use crate::runtime;

/// The number of the job, also if it fails.
pub type Output = Result<usize, usize>;

pub struct Jobs {
    pub case: Case,
    server: mpsc::Sender<oneshot::Sender<()>>,
    counts: Mutex<Counts>,
}

#[derive(Default)]
pub struct Counts {
    pub started: [usize; 2],
    pub running: [usize; 2],
    by_key: [[usize; KEYS]; 2],
    /// The first stage's latest job of each key.
    latest: [Option<usize>; KEYS],
    weight: usize,
    /// Fails the victim, once that has started.
    fuse: Option<oneshot::Sender<()>>,
    chances: usize,
    /// Changes at least once between any two turns.
    turn: usize,
    /// The first window's last answer went to the consumer, and was an item.
    is_away: bool,
    failure: Failure,
}

/// A pass over the woken jobs can be cut short, and a failure that comes before it is resumed is
/// like one that comes during a turn: the fill that follows that pass may miss it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Failure {
    #[default]
    NotYet,
    MustBeSeen,
    MayBeMissed,
    MissedInTurn(usize),
}

/// Counts a job as running until it is dropped.
struct Running {
    jobs: Arc<Jobs>,
    stage: usize,
    job: usize,
    weight: usize,
}

impl Drop for Running {
    fn drop(&mut self) {
        let mut counts = self.jobs.counts();
        counts.running[self.stage] -= 1;
        counts.by_key[self.stage][key(&self.job)] -= 1;
        counts.weight -= self.weight;
    }
}

impl Jobs {
    pub fn new(case: Case) -> Arc<Self> {
        let (server, mut requests) = mpsc::channel::<oneshot::Sender<()>>(2);
        tokio::spawn(async move {
            while let Some(reply) = requests.recv().await {
                _ = reply.send(());
            }
        });
        Arc::new(Self { case, server, counts: Mutex::default() })
    }

    /// A failed check poisons the lock, and jobs are still dropped after it.
    pub fn counts(&self) -> MutexGuard<'_, Counts> {
        self.counts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn maker(
        self: &Arc<Self>,
        stage: usize,
        is_scheduled: bool,
    ) -> impl FnMut(usize) -> BoxFuture<'static, Output> + use<> {
        let jobs = self.clone();
        move |job| {
            let weight = if is_scheduled { weight(&job) } else { 0 };
            jobs.start(stage, job, weight, is_scheduled);
            let running = Running { jobs: jobs.clone(), stage, job, weight };
            async move {
                let running = running;
                running.jobs.run(stage, job).await
            }
            .boxed()
        }
    }

    fn start(&self, stage: usize, job: usize, weight: usize, is_scheduled: bool) {
        let (case, counts, key) = (&self.case, &mut *self.counts(), key(&job));
        counts.started[stage] += 1;
        counts.running[stage] += 1;
        counts.by_key[stage][key] += 1;
        counts.weight += weight;
        assert!(counts.running[stage] <= case.limits[stage], "at most n jobs run: {case:?}");
        assert!(counts.weight <= case.capacity, "the shared limit holds: {case:?}");
        let key_has_room = counts.by_key[stage][key] <= case.per_key;
        assert!(key_has_room || !is_scheduled, "the limit per key holds: {case:?}");
        if stage == 0 {
            assert!(counts.latest[key].replace(job) < Some(job), "a key keeps its order: {case:?}");
            if counts.failure == Failure::MayBeMissed {
                counts.failure = Failure::MissedInTurn(counts.turn);
            }
            let failure = counts.failure;
            let may_start =
                [Failure::NotYet, Failure::MissedInTurn(counts.turn)].contains(&failure);
            assert!(
                may_start,
                "nothing starts past a failure that was ready: {failure:?}, {case:?}"
            );
        }
    }

    async fn run(&self, stage: usize, job: usize) -> Output {
        if stage == 0 && self.case.victim.is_some_and(|(victim, _)| victim == job) {
            let (fuse, failure) = oneshot::channel();
            self.counts().fuse = Some(fuse);
            failure.await.unwrap();
            return Err(job);
        }
        match self.case.errand(stage, job) {
            Errand::Nothing => {}
            Errand::WakesItself => wake_itself().await,
            Errand::SpendsBudget(units) => {
                for _ in 0..units {
                    coop::consume_budget().await;
                }
            }
            Errand::YieldsNow => yield_now().await,
            Errand::AsksServer => {
                let (reply, answer) = oneshot::channel();
                self.server.send(reply).await.unwrap();
                answer.await.unwrap();
            }
        }
        Ok(job)
    }

    pub fn note_turn(&self, is_away: bool) {
        let mut counts = self.counts();
        counts.turn += 1;
        counts.is_away = is_away;
    }

    /// A chance to fail the victim, to be taken between turns. Says whether another is needed.
    pub fn offer_failure(&self) -> bool {
        let counts = &mut *self.counts();
        let Some((_, delay)) = self.case.victim.filter(|_| counts.fuse.is_some()) else {
            return false;
        };
        counts.chances += 1;
        if let Some(fuse) = counts.fuse.take_if(|_| counts.chances > delay) {
            let is_between_passes = counts.is_away || counts.running[0] == 1;
            counts.failure =
                if is_between_passes { Failure::MustBeSeen } else { Failure::MayBeMissed };
            _ = fuse.send(());
            // Without budget, the channel denies that the failure is there.
            if self.case.spends_every.is_some() {
                runtime::leave(0);
            }
        }
        counts.fuse.is_some()
    }
}

async fn wake_itself() {
    let mut is_first = true;
    future::poll_fn(|cx| {
        if std::mem::take(&mut is_first) {
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        Poll::Ready(())
    })
    .await;
}
