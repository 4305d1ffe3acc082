//! What one case runs, and where.

use fastrand::Rng;

pub const KEYS: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Host {
    Main,
    Spawned,
    /// Spawned, and read through a `select` that hides the window's yields from tokio.
    Select,
    /// In another executor's `block_on`, where tokio neither refills the budget nor runs a task.
    Nested,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Plain,
    Scheduled,
    /// A plain window, driven into a scheduled one.
    PlainChain,
    /// Two scheduled windows under one limit, the first driven into the second.
    ScheduledChain,
}

/// What a job does before it finishes.
#[derive(Clone, Copy, Debug)]
pub enum Errand {
    Nothing,
    WakesItself,
    SpendsBudget(u8),
    YieldsNow,
    /// Asks another task over a bounded channel, and waits for the reply.
    AsksServer,
}

#[derive(Clone, Debug)]
pub struct Case {
    pub seed: u64,
    pub host: Host,
    pub shape: Shape,
    pub ordered: bool,
    pub len: usize,
    /// Of the first window, and of the second.
    pub limits: [usize; 2],
    pub per_key: usize,
    pub capacity: usize,
    /// Those that the jobs choose from.
    pub errands: Vec<Errand>,
    /// The consumer spends the whole budget before the first item, and then after every so many.
    pub spends_every: Option<usize>,
    /// The job that waits on a tokio channel for its failure, and how many chances are let go by.
    pub victim: Option<(usize, usize)>,
}

impl Case {
    pub fn draw(seed: u64, host: Host) -> Self {
        use {Errand::*, Shape::*};
        let rng = &mut Rng::with_seed(seed);
        let len = rng.choice([3, 20, 100, 300]).unwrap();
        let mut errands = vec![Nothing, WakesItself];
        // When the budget stops a job, tokio owes it a wake that a nested `block_on` never gets.
        if host != Host::Nested {
            errands.extend([SpendsBudget(1), SpendsBudget(rng.u8(2..150)), YieldsNow, AsksServer]);
        }
        rng.shuffle(&mut errands);
        errands.truncate(rng.usize(1..=3));
        Self {
            seed,
            host,
            shape: [Plain, Scheduled, PlainChain, ScheduledChain][seed as usize % 4],
            ordered: rng.bool(),
            len,
            limits: [(); 2].map(|()| rng.choice([1, 3, 16, 200]).unwrap()),
            per_key: rng.choice([1, 2, 100]).unwrap(),
            capacity: rng.choice([3, 8, 500]).unwrap(),
            errands,
            spends_every: rng.choice([None, Some(1), Some(7), Some(usize::MAX)]).unwrap(),
            victim: rng.bool().then(|| (rng.usize(..len), rng.usize(..12))),
        }
    }

    pub fn errand(&self, stage: usize, job: usize) -> Errand {
        let mut rng = Rng::with_seed(self.seed << 16 | (2 * job + stage) as u64);
        self.errands[rng.usize(..self.errands.len())]
    }
}

pub fn key(job: &usize) -> usize {
    job * job % KEYS
}

/// Never more than the least capacity, so that no job is an exception to the limit.
pub fn weight(job: &usize) -> usize {
    job % 4
}
