//! The state that the actors share, and the ways to change it from outside the windows.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Wake, Waker};

use fastrand::Rng;
use futures_inflight::SharedLimit;

use super::case::{Case, Item, one_in};
use super::event::{Act, Event, Signal, Task};

/// A schedule's closures must be `Send`, hence the lock. One thread does everything.
#[derive(Clone)]
pub struct Shared {
    pub case: Arc<Case>,
    pub limits: Arc<[SharedLimit]>,
    world: Arc<Mutex<World>>,
}

#[derive(Default)]
pub struct World {
    pub rng: Rng,
    pub log: Vec<Event>,
    pub now: u64,
    items: usize,
    tasks: BTreeMap<Task, Arc<Flag>>,
    /// The jobs that wait to be released, by window and id.
    pub held: BTreeMap<(usize, usize), Waker>,
    /// The sources that wait to be fed, by window.
    pub stalled: BTreeMap<usize, Waker>,
    pub fired: BTreeSet<(usize, Signal)>,
    pub listeners: BTreeMap<(usize, Signal), Waker>,
    /// The windows whose streams have given `None`, or that are gone.
    pub done: BTreeSet<usize>,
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
        let limits = case.capacities.iter().map(|&capacity| SharedLimit::new(capacity)).collect();
        let world = World { rng, ..World::default() };
        Self { case: Arc::new(case), limits, world: Arc::new(Mutex::new(world)) }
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
        self.case.item(&mut world.rng, window, world.items)
    }

    pub fn in_use(&self) -> Vec<usize> {
        self.limits.iter().map(SharedLimit::in_use).collect()
    }

    /// Records `act` when the guard is dropped.
    pub fn on_drop(&self, window: usize, act: impl Into<Act>) -> OnDrop {
        OnDrop { shared: self.clone(), window, act: Some(act.into()) }
    }
}

pub struct OnDrop {
    shared: Shared,
    window: usize,
    act: Option<Act>,
}

impl OnDrop {
    pub fn disarm(&mut self) {
        self.act = None;
    }
}

impl Drop for OnDrop {
    fn drop(&mut self) {
        if let Some(act) = self.act.take() {
            self.shared.record(self.window, act);
        }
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
            *flag = Arc::default();
        }
        flag.0.store(false, Relaxed);
        flag.clone().into()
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
