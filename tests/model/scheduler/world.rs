//! The state that the actors share, and the ways to change it from outside the windows.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Wake, Waker};

use fastrand::Rng;
use futures_inflight::{KeyedLimit, SharedLimit};

use super::case::{Case, Item, one_in};
use super::event::{Act, Consumer, Event, Signal, Site, Task, Work};

/// A schedule's closures must be `Send`, hence the lock. One thread does everything.
#[derive(Clone)]
pub struct Shared {
    pub case: Arc<Case>,
    pub limits: Arc<[SharedLimit]>,
    /// By family. They give out some of `limits`.
    pub keyed: Arc<BTreeMap<usize, KeyedLimit<usize>>>,
    /// By window.
    #[cfg(feature = "tokio")]
    pub monitors: Arc<BTreeMap<usize, futures_inflight::Monitor>>,
    world: Arc<Mutex<World>>,
}

#[derive(Default)]
pub struct World {
    pub rng: Rng,
    pub log: Vec<Event>,
    pub now: u64,
    items: usize,
    tasks: BTreeMap<Task, Arc<Flag>>,
    /// Kept so that no other task gets the address of one, and passes for the same task.
    old_flags: Vec<Arc<Flag>>,
    /// The jobs that wait to be released, by window and id.
    pub held: BTreeMap<(usize, usize), Waker>,
    /// The sources that wait to be fed, by window.
    pub stalled: BTreeMap<usize, Waker>,
    pub fired: BTreeSet<(usize, Signal)>,
    pub listeners: BTreeMap<(usize, Signal), Waker>,
    /// The windows whose streams have given `None`, or that are gone.
    pub done: BTreeSet<usize>,
    /// The windows that have had their panic.
    wrecked: BTreeSet<usize>,
    /// How many polls are under way that would catch a panic.
    catchers: usize,
}

#[derive(Default)]
struct Flag(AtomicBool);

impl Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Relaxed);
    }
}

impl Shared {
    pub fn new(case: Case, rng: Rng) -> Self {
        let limit = |(&capacity, period): (&usize, &Option<u64>)| match *period {
            #[cfg(feature = "tokio")]
            Some(period) => SharedLimit::rate(capacity, super::clocked::duration(period)),
            _ => SharedLimit::new(capacity),
        };
        let limits: Arc<[_]> = case.capacities.iter().zip(&case.periods).map(limit).collect();
        let keyed = case.windows.iter().flat_map(|spec| &spec.key_shares).map(|&share| {
            let limits = limits.clone();
            (
                share.family.unwrap(),
                KeyedLimit::new(move |&key| limits[share.limit_of(key)].clone()),
            )
        });
        Self {
            keyed: Arc::new(keyed.collect()),
            limits,
            #[cfg(feature = "tokio")]
            monitors: {
                let monitored =
                    (0..case.windows.len()).filter(|&it| case.windows[it].extras.monitored);
                Arc::new(monitored.map(|window| (window, Default::default())).collect())
            },
            world: Arc::new(Mutex::new(World { rng, ..World::default() })),
            case: Arc::new(case),
        }
    }

    /// The log must still be readable after a failure, so poison means nothing.
    pub fn lock(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn record(&self, window: usize, act: impl Into<Act>) {
        self.lock().record(Event::Window(window, act.into()));
    }

    pub fn item(&self, window: usize) -> Item {
        let world = &mut *self.lock();
        world.items += 1;
        self.case.cast(window, self.case.item(&mut world.rng, window, world.items))
    }

    /// Panics now and then, if the window is one that should.
    pub fn may_panic(&self, window: usize, site: Site) {
        if self.case.windows[window].extras.panics && self.lock().draws_panic(window) {
            self.record(window, Work::Panics(site));
            // Unlike `panic!`, this prints nothing.
            resume_unwind(Box::new(site));
        }
    }

    /// Polls again for as long as a poll ends in a panic that the case has asked for.
    pub fn catching<T>(&self, window: usize, mut poll: impl FnMut() -> T) -> T {
        loop {
            self.lock().catchers += 1;
            let answer = catch_unwind(AssertUnwindSafe(&mut poll));
            self.lock().catchers -= 1;
            match answer {
                Ok(answer) => return answer,
                Err(payload) if payload.is::<Site>() => self.record(window, Consumer::Catches),
                Err(payload) => resume_unwind(payload),
            }
        }
    }

    pub fn mark_done(&self, window: usize) {
        self.lock().done.extend(self.case.stages(window));
    }

    pub fn in_use(&self) -> Vec<usize> {
        self.limits.iter().map(SharedLimit::in_use).collect()
    }

    /// Logs all that can be seen from outside between two steps.
    pub fn rest(&self) {
        let waiters = self.limits.iter().map(SharedLimit::waiters).collect();
        let (in_use, woken) = (self.in_use(), self.lock().woken());
        self.lock().record(Event::Rest { woken, in_use, waiters });
        #[cfg(feature = "tokio")]
        self.read_monitors();
    }
}

impl World {
    pub fn record(&mut self, event: Event) {
        self.log.push(event);
        // The log is read only between steps, so this is what ends a turn that never would.
        assert!(self.log.len() < 50_000 || std::thread::panicking(), "a window spins");
    }

    /// Begins a poll of `task`. It sometimes has a new waker, and the old one then reaches nobody.
    pub fn run(&mut self, task: Task) -> Waker {
        self.record(Event::Runs(task));
        let flag = self.tasks.entry(task).or_default();
        if one_in(&mut self.rng, 4) {
            self.old_flags.push(std::mem::take(flag));
        }
        flag.0.store(false, Relaxed);
        flag.clone().into()
    }

    fn draws_panic(&mut self, window: usize) -> bool {
        self.catchers > 0 && one_in(&mut self.rng, 10) && self.wrecked.insert(window)
    }

    /// Has the task polled again, though no window asked for that.
    pub fn rouse(&mut self, task: Task) {
        self.tasks.entry(task).or_default().0.store(true, Relaxed);
    }

    pub fn woken(&self) -> Vec<Task> {
        self.tasks.iter().filter(|(_, flag)| flag.0.load(Relaxed)).map(|(&task, _)| task).collect()
    }

    pub fn release_any(&mut self) {
        let job = self.rng.choice(self.held.keys()).copied();
        job.into_iter().for_each(|job| self.release(job));
    }

    pub fn release_newest(&mut self) {
        let job = self.held.keys().next_back().copied();
        job.into_iter().for_each(|job| self.release(job));
    }

    fn release(&mut self, (window, id): (usize, usize)) {
        self.record(Event::Window(window, Act::Released(id)));
        self.held.remove(&(window, id)).unwrap().wake();
    }

    pub fn feed_any(&mut self) {
        if let Some(&window) = self.rng.choice(self.stalled.keys()) {
            self.record(Event::Window(window, Act::Fed));
            self.stalled.remove(&window).unwrap().wake();
        }
    }

    pub fn fire_any(&mut self) {
        if let Some(&(window, signal)) = self.rng.choice(self.listeners.keys()) {
            self.record(Event::Window(window, Act::Fired(signal)));
            self.fired.insert((window, signal));
            self.listeners.remove(&(window, signal)).unwrap().wake();
        }
    }
}
