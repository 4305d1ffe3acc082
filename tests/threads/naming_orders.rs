//! Acquires, windows and keys that name the same limits in every order, from several threads.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::thread;

use futures::executor::block_on;
use futures::{StreamExt, stream};
use futures_inflight::{InflightExt, KeyedLimit, SharedLimit};

use crate::watch::watched;
use crate::{Tally, jobs_or};

const KEYS: u64 = 3;
const CAPACITY: usize = 2;

#[test]
fn no_order_of_naming_deadlocks_or_lets_a_limit_be_passed() {
    watched(|progress| {
        let (rig, len) = (&Rig::new(progress), jobs_or(8_000).div_ceil(16));
        thread::scope(|scope| {
            for order in 0..4 {
                scope.spawn(move || block_on(rig.window(order, len)));
            }
            for seed in 0..2 {
                scope.spawn(move || block_on(rig.acquires(seed, len)));
            }
        });
        for limit in (0..KEYS).flat_map(|key| rig.limits_of(key)) {
            assert_eq!((limit.in_use(), limit.waiters()), (0, 0));
        }
    });
}

struct Rig {
    common: [SharedLimit; 2],
    of_keys: [KeyedLimit<u64>; 2],
    /// Of all, and of each key.
    running: (AtomicUsize, [AtomicUsize; KEYS as usize]),
    progress: Arc<AtomicU64>,
}

impl Rig {
    fn new(progress: Arc<AtomicU64>) -> Self {
        Self {
            common: [CAPACITY; 2].map(SharedLimit::new),
            of_keys: [(); 2].map(|()| KeyedLimit::new(|_| SharedLimit::new(1))),
            running: Default::default(),
            progress,
        }
    }

    fn limits_of(&self, key: u64) -> [SharedLimit; 4] {
        let ([a, b], [c, d]) = (&self.common, &self.of_keys);
        [a.clone(), b.clone(), c.get(&key), d.get(&key)]
    }

    /// Some windows are full with one job, and some loop bodies acquire, so that turns are passed up.
    async fn window(&self, order: usize, len: u64) {
        let (common, of_keys) = (order % 2, order / 2);
        let schedule = stream::iter(0..len).schedule(|job| self.job(job));
        let mut window = schedule
            .limit_per_key(2, |job| job % KEYS)
            .limit_shared(&self.common[common])
            .limit_shared_per_key(&self.of_keys[of_keys])
            .limit_shared(&self.common[1 - common])
            .limit_shared_per_key(&self.of_keys[1 - of_keys])
            .buffer_completed(1 + order);
        let (mut tally, mut rng) = (Tally::default(), fastrand::Rng::with_seed(order as u64));
        while let Some(job) = window.next().await {
            tally.add(job);
            if job % 5 == 0 {
                // A job that runs holds its limits, and so must be polled meanwhile.
                match window.report().running {
                    0 => self.acquire(&mut rng).await,
                    _ => window.alongside(self.acquire(&mut rng)).await,
                }
            }
        }
        assert_eq!(tally, Tally::of(len), "every job gives its output once");
    }

    async fn acquires(&self, seed: u64, len: u64) {
        let mut rng = fastrand::Rng::with_seed(100 + seed);
        for _ in 0..len {
            self.acquire(&mut rng).await;
        }
    }

    async fn acquire(&self, rng: &mut fastrand::Rng) {
        let job = rng.u64(..100);
        let mut limits = self.limits_of(job % KEYS);
        rng.shuffle(&mut limits);
        let all = limits[1..].iter().fold(limits[0].acquire(1), |all, limit| all.and(limit, 1));
        let _permit = if job < 10 { all.urgent() } else { all }.await;
        self.job(job).await;
    }

    async fn job(&self, job: u64) -> u64 {
        let (all, of_key) = (&self.running.0, &self.running.1[(job % KEYS) as usize]);
        assert!(all.fetch_add(1, Relaxed) < CAPACITY, "a common limit is passed");
        assert_eq!(of_key.fetch_add(1, Relaxed), 0, "the limit of a key is passed");
        for _ in 0..job % 3 {
            smol::future::yield_now().await;
        }
        [all, of_key].iter().for_each(|count| _ = count.fetch_sub(1, Relaxed));
        self.progress.fetch_add(1, Relaxed);
        job
    }
}
