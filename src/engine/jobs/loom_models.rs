//! Every interleaving of the wake queue's races, checked by loom. `docs/testing.md` has the command.
//!
//! A job here is a relaxed flag that another thread sets just before it wakes the job's slot, so it
//! is seen only if the queue itself orders the two. A lost wake leaves the window parked for good,
//! which loom reports as a deadlock.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Wake, Waker};

use loom::sync::atomic::{AtomicBool, AtomicUsize};
use loom::thread;

use super::stack::{BLOCK_LEN, WakeFlag};
use super::wake_queue::{SLEEPS_TO_REGULAR, WakeQueue};
use crate::loom_support::Parent;

type Flag = Arc<AtomicBool>;

/// Drives the queue the way the engine does.
struct Window {
    wakes: WakeQueue,
    parent: Arc<Parent>,
    slots: Vec<Waker>,
    /// The job in each slot, until it has been seen to be ready.
    jobs: Vec<Option<Flag>>,
    signals: Vec<Flag>,
}

impl Window {
    fn new(slots: usize) -> Self {
        let mut wakes = WakeQueue::new();
        let slots: Vec<_> = (0..slots).map(|index| wakes.slot_waker(index)).collect();
        Self {
            wakes,
            parent: Arc::default(),
            jobs: vec![None; slots.len()],
            slots,
            signals: vec![],
        }
    }

    /// Starts a job that another thread makes ready.
    fn start(&mut self, slot: usize) {
        self.jobs[slot] = Some(set_then_wake(self.slots[slot].clone()));
    }

    fn add_signal(&mut self) {
        self.signals.push(set_then_wake(self.wakes.flag_waker(WakeFlag::Signals)));
    }

    /// Returns whether nothing is left to wait for.
    fn turn(&mut self) -> bool {
        if self.wakes.take_flag(WakeFlag::Signals) {
            self.signals.retain(|signal| !signal.load(Relaxed));
        }
        if self.wakes.has_woken() {
            let mut woken = Vec::new();
            self.wakes.take(&mut woken);
            for (at, &slot) in woken.iter().enumerate() {
                assert!(!woken[..at].contains(&slot), "a slot is on the stack twice");
                self.jobs[slot as usize].take_if(|job| job.load(Relaxed));
            }
        }
        self.signals.is_empty() && self.jobs.iter().all(Option::is_none)
    }

    fn sleep(&mut self) -> bool {
        self.wakes.sleep(&Waker::from(self.parent.clone()))
    }

    fn run(&mut self) {
        while !self.turn() {
            if self.sleep() {
                self.parent.park();
            } else {
                thread::yield_now();
            }
        }
    }
}

fn set_then_wake(waker: Waker) -> Flag {
    let flag = Flag::default();
    let set = flag.clone();
    thread::spawn(move || {
        set.store(true, Relaxed);
        waker.wake();
    });
    flag
}

fn model(slots: usize, scenario: fn(&mut Window)) {
    loom::model(move || {
        let mut window = Window::new(slots);
        scenario(&mut window);
        window.run();
    });
}

#[test]
fn a_wake_races_with_going_to_sleep() {
    model(1, |window| window.start(0));
}

#[test]
fn two_wakes_race_with_each_other_and_with_the_taking_of_the_queue() {
    model(2, |window| (0..2).for_each(|slot| window.start(slot)));
}

#[test]
fn a_wake_of_a_queued_slot_races_with_the_taking_of_the_queue() {
    model(1, |window| {
        window.slots[0].wake_by_ref();
        window.start(0);
    });
}

#[test]
fn a_stale_wake_races_with_the_next_job_in_the_slot() {
    model(1, |window| {
        set_then_wake(window.slots[0].clone());
        window.start(0);
    });
}

#[test]
fn a_slot_is_reused_while_its_last_wake_is_under_way() {
    model(1, |window| {
        window.start(0);
        window.run();
        window.start(0);
    });
}

#[test]
fn a_wake_races_with_two_changes_of_the_parent() {
    model(1, |window| {
        window.start(0);
        for _ in 0..2 {
            window.sleep();
            window.parent = Arc::default();
        }
    });
}

#[test]
fn a_wake_races_with_the_parent_becoming_regular_and_then_changing() {
    model(1, |window| {
        (0..SLEEPS_TO_REGULAR).for_each(|_| _ = window.sleep());
        window.start(0);
        window.sleep();
        window.parent = Arc::default();
    });
}

#[test]
fn a_signal_races_with_the_parent_becoming_regular() {
    model(0, |window| {
        (0..SLEEPS_TO_REGULAR).for_each(|_| _ = window.sleep());
        window.add_signal();
    });
}

#[test]
fn wakes_of_both_kinds_race_in_two_blocks() {
    model(BLOCK_LEN + 1, |window| {
        window.slots[0] = window.wakes.own_waker(0);
        [0, BLOCK_LEN].into_iter().for_each(|slot| window.start(slot));
    });
}

#[test]
fn two_wakes_race_for_a_later_parent() {
    model(2, |window| {
        window.sleep();
        window.parent = Arc::default();
        (0..2).for_each(|slot| window.start(slot));
    });
}

#[test]
fn a_signal_races_with_going_to_sleep() {
    model(0, Window::add_signal);
}

#[test]
fn a_signal_races_with_a_wake() {
    model(1, |window| {
        window.add_signal();
        window.start(0);
    });
}

#[test]
fn two_signals_race_with_each_other() {
    model(0, |window| (0..2).for_each(|_| window.add_signal()));
}

#[test]
fn a_signal_races_with_a_change_of_the_parent() {
    model(0, |window| {
        window.add_signal();
        window.sleep();
        window.parent = Arc::default();
    });
}

#[test]
fn wakes_race_with_the_drop_of_the_window_and_keep_nothing_alive() {
    #[derive(Default)]
    struct Counting(AtomicUsize);

    impl Wake for Counting {
        fn wake(self: Arc<Self>) {
            self.0.fetch_add(1, Relaxed);
        }
    }

    let model = |sleeps| {
        loom::model(move || {
            let (mut wakes, parent) = (WakeQueue::new(), Arc::<Counting>::default());
            let wakers = [wakes.slot_waker(0), wakes.flag_waker(WakeFlag::Signals)];
            assert!((0..sleeps).all(|_| wakes.sleep(&Waker::from(parent.clone()))));
            let threads = wakers.map(|waker| thread::spawn(|| waker.wake()));
            drop(wakes);
            threads.into_iter().for_each(|thread| thread.join().unwrap());
            assert!(parent.0.load(Relaxed) <= 1);
            assert_eq!(Arc::strong_count(&parent), 1);
        })
    };
    model(1);
    model(SLEEPS_TO_REGULAR + 1);
}

#[test]
fn a_wake_races_with_the_taking_of_a_queue_whose_bottom_slot_is_linked_too() {
    fn start_over_two_wakes(window: &mut Window, slot: usize) {
        (0..2).for_each(|_| window.slots[0].wake_by_ref());
        window.start(slot);
    }
    model(2, |window| start_over_two_wakes(window, 0));
    model(2, |window| start_over_two_wakes(window, 1));
}

#[test]
fn a_wake_of_a_linked_slot_races_with_the_taking_of_the_queue() {
    model(2, |window| {
        window.slots.iter().for_each(Waker::wake_by_ref);
        window.start(1);
    });
}
