//! Reads the log, and fails at the first event that the rules do not allow.
//!
//! [`batch`], [`admission`] and [`line`] are the model. [`work`] holds against it what a window did,
//! [`turns`] what it answered, and [`rest`] what it left undone.

mod admission;
mod batch;
mod line;
mod rest;
mod turns;
mod work;

use std::collections::{BTreeMap, BTreeSet};

use futures_inflight::End;

use super::coverage::{Reached, Situation};
use super::event::{Act, Event, Measure, Mode, Signal, Task};
use super::world::Shared;
use batch::Batch;
use line::{Lines, Need, Party};

pub struct Checker<'a> {
    shared: &'a Shared,
    events_read: usize,
    now: u64,
    task: Task,
    windows: Vec<Watched<'a>>,
    lines: Lines,
    permits: BTreeMap<usize, Need>,
    reached: Reached,
    /// The rules have allowed two things that look alike, so nothing further can be predicted.
    has_lost_track: bool,
}

/// One window, and what has happened around it.
struct Watched<'a> {
    batch: Batch<'a>,
    seen: Seen,
}

#[derive(Default)]
struct Seen {
    /// The `alongside` or `Drive` under way, and the task that polled it last.
    mode: Option<Mode>,
    driver: Option<Task>,
    has_body: bool,
    body_finished: bool,
    has_driven: bool,
    /// The task that waits for the next item.
    reader: Option<Task>,
    /// Whether a turn is under way, and whether it is one that can hand over an item.
    turn: Option<bool>,
    /// Polls of the source and of jobs in this turn.
    effort: usize,
    /// A trigger that holds unless the next poll of the source finds it ended.
    unconfirmed: Option<End>,
    signals: BTreeSet<Signal>,
    is_spared: bool,
    fell_due_unseen: bool,
    pulled: usize,
    source_waits: bool,
    source_dropped: bool,
    measured: BTreeSet<(usize, Measure)>,
    /// The jobs that were made and not yet dropped, and those among them that are owed a poll.
    alive: BTreeSet<usize>,
    released: BTreeSet<usize>,
    yielded: BTreeSet<usize>,
    unpolled: Option<usize>,
    /// The items handed over, and the least that any `size_hint` has promised in all.
    handed_over: usize,
    promised: usize,
    is_gone: bool,
}

impl<'a> Checker<'a> {
    pub fn new(shared: &'a Shared) -> Self {
        let watch = |spec| Watched { batch: Batch::new(spec), seen: Seen::default() };
        Self {
            shared,
            events_read: 0,
            now: 0,
            task: Task::Consumer(0),
            windows: shared.case.windows.iter().map(watch).collect(),
            lines: Lines::new(&shared.case.capacities),
            permits: BTreeMap::new(),
            reached: Reached::new(),
            has_lost_track: false,
        }
    }

    pub fn read_log(&mut self) {
        let world = self.shared.lock();
        for event in &world.log[self.events_read..] {
            if self.has_lost_track {
                break;
            }
            self.events_read += 1;
            self.read(event);
        }
    }

    pub fn reached(&self) -> Reached {
        let lost = self.has_lost_track.then_some(Situation::LostTrack);
        self.reached.iter().chain(&self.lines.reached).copied().chain(lost).collect()
    }

    fn note(&mut self, situation: Situation, is_reached: bool) {
        if is_reached {
            self.reached.insert(situation);
        }
    }

    fn read(&mut self, event: &Event) {
        match *event {
            Event::Runs(task) => self.switch_to(task),
            Event::Clock(now) => {
                self.now = now;
                for Watched { batch, seen } in &mut self.windows {
                    seen.fell_due_unseen |= batch.admit_due(now);
                }
            }
            Event::Capacity { limit, capacity } => self.lines.capacities[limit] = capacity,
            Event::Acquires { guest, limit, weight, granted } => {
                self.acquires(guest, Need { limit, weight }, granted);
            }
            Event::Leaves(guest) => {
                self.note(Situation::GuestGaveUp, self.lines.stands(Party::Guest(guest)));
                self.lines.leave(Party::Guest(guest));
                self.lines.give_back(self.permits.remove(&guest).as_slice());
            }
            Event::Window(window, ref act) => match *act {
                Act::Consumer(ref act) => self.consumer(window, act),
                Act::Work(ref work) => self.work(window, work),
                Act::Released(id) => _ = self.windows[window].seen.released.insert(id),
                Act::Fed => self.windows[window].seen.source_waits = false,
                Act::Fired(signal) => _ = self.windows[window].seen.signals.insert(signal),
            },
            Event::Rest { ref woken, ref in_use } => self.rest(woken, in_use),
        }
    }

    /// A task that still wants an item from a `Driven` asks again whenever it is polled.
    fn switch_to(&mut self, task: Task) {
        self.task = task;
        for Watched { seen, .. } in &mut self.windows {
            seen.reader.take_if(|reader| *reader == task);
        }
    }

    fn acquires(&mut self, guest: usize, need: Need, granted: bool) {
        let party = Party::Guest(guest);
        if granted {
            self.note(Situation::GuestServedAfterWait, self.lines.stands(party));
            self.lines.take(party, &[need]);
            self.permits.insert(guest, need);
        } else {
            assert!(self.lines.refusal(party, &[need]).is_some(), "acquire waits only if it must");
            self.lines.stand(party, &[need]);
        }
    }
}

/// Also when the panic came from the library, in the middle of a step.
impl Drop for Checker<'_> {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            return;
        }
        eprintln!("{:?}", self.shared.case);
        for (index, event) in self.shared.lock().log.iter().enumerate().take(self.events_read + 30)
        {
            let mark = if index + 1 == self.events_read { "read last:" } else { "" };
            eprintln!("{mark:10} {event:?}");
        }
        eprintln!("{:?}", self.lines);
    }
}
