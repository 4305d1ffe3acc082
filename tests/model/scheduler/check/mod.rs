//! Reads the log, and fails at the first event that the rules do not allow.
//!
//! The model of a window is [`batch`], with [`keys`], [`admission`], [`merges`], [`lingering`], [`ending`]
//! and [`delivery`]. That of the limits is [`line`] and [`supply`], or [`rivals`] where the order of a line
//! cannot be known. Against it, [`work`], [`finishes`] and [`withdrawals`] hold what a window did,
//! [`answers`] and [`counts`] what it said, and [`turns`] and [`rest`] what it left undone.

mod acquires;
mod admission;
mod answers;
mod batch;
mod calls;
#[cfg(feature = "tokio")]
mod causes;
mod charges;
mod counts;
mod delivery;
mod ending;
mod entry;
mod finishes;
mod keys;
mod line;
mod lingering;
mod merges;
#[cfg(feature = "tokio")]
mod monitor;
mod noted;
mod panics;
mod queueing;
mod rest;
mod rivals;
mod seen;
mod stages;
mod supply;
mod turns;
mod withdrawals;
mod work;

use std::collections::BTreeMap;

use super::coverage::{Reached, Situation};
use super::event::{Act, Event, Task};
use super::world::Shared;
use acquires::Guest;
use batch::Batch;
use line::Lines;
use seen::Seen;

pub struct Checker<'a> {
    shared: &'a Shared,
    events_read: usize,
    now: u64,
    task: Task,
    /// As of the last rest.
    woken: Vec<Task>,
    windows: Vec<Watched<'a>>,
    lines: Lines,
    guests: BTreeMap<usize, Guest>,
    reached: Reached,
    /// The rules have allowed two things that look alike, so nothing further can be predicted.
    has_lost_track: bool,
}

/// One window, and what has happened around it.
struct Watched<'a> {
    batch: Batch<'a>,
    seen: Seen,
}

impl<'a> Checker<'a> {
    pub fn new(shared: &'a Shared) -> Self {
        let watch = |spec| Watched { batch: Batch::new(spec), seen: Seen::default() };
        Self {
            shared,
            events_read: 0,
            now: 0,
            task: Task::Consumer(0),
            woken: Vec::new(),
            windows: shared.case.windows.iter().map(watch).collect(),
            lines: Lines::new(&shared.case),
            guests: BTreeMap::new(),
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
        let (stages, has_lost_order) = (
            &self.shared.case.windows[..self.shared.case.stages],
            self.reached.contains(&Situation::LostOrder),
        );
        let is_shared = (1..stages.len())
            .any(|later| stages[..later].iter().any(|it| it.shares_a_limit_with(&stages[later])));
        let is_shared = is_shared && (has_lost_order || !self.lines.is_loose);
        let guarded = [
            (Situation::StagesSharedLimit, is_shared),
            (Situation::LostOrderOfStages, is_shared && has_lost_order),
            (Situation::LostTrack, self.has_lost_track),
        ];
        let guarded = guarded.into_iter().filter_map(|(it, is)| is.then_some(it));
        self.reached.iter().chain(&self.lines.reached).copied().chain(guarded).collect()
    }

    fn note(&mut self, situation: Situation, is_reached: bool) {
        if is_reached {
            self.reached.insert(situation);
        }
    }

    fn read(&mut self, event: &Event) {
        self.finish_arrivals(event);
        match *event {
            Event::Runs(task) => self.switch_to(task),
            Event::Clock(now) => {
                self.now = now;
                self.lines.supplies.iter_mut().for_each(|supply| supply.advance(now));
                for Watched { batch, seen } in &mut self.windows {
                    seen.fell_due_unseen |= batch.admit_due(now);
                }
            }
            Event::Capacity { limit, capacity } => self.lines.resize(limit, capacity),
            #[cfg(feature = "tokio")]
            Event::Pause { limit, until } => {
                let is_shorter = self.lines.supplies[limit].pause(until);
                self.note(Situation::ShorterPauseIgnored, is_shorter && until > self.now);
                self.paused_in_poll(limit);
            }
            Event::Acquires { guest, ref needs, urgent, granted } => {
                self.acquires(guest, urgent, needs, granted)
            }
            Event::Settles { guest, need } => self.guest_settles(guest, need),
            Event::Leaves(guest) => self.guest_leaves(guest),
            Event::Window(window, ref act) => match *act {
                Act::Consumer(ref act) => self.consumer(window, act),
                Act::Work(ref work) => {
                    self.work(window, work);
                    self.follow_through(window);
                }
                Act::Released(id) => _ = self.windows[window].seen.released.insert(id),
                Act::Fed => self.windows[window].seen.source_waits = false,
                Act::Fired(signal) => _ = self.windows[window].seen.signals.insert(signal),
                #[cfg(feature = "tokio")]
                Act::Shows(ref shown) => self.shows(window, shown),
            },
            Event::Rest { ref woken, ref in_use, ref waiters } => {
                self.woken.clone_from(woken);
                self.rest(woken, in_use, waiters);
            }
        }
    }

    /// A task that still wants an item from a `Driven` asks again whenever it is polled.
    fn switch_to(&mut self, task: Task) {
        self.task = task;
        for Watched { seen, .. } in &mut self.windows {
            seen.reader.take_if(|reader| *reader == task);
            #[cfg(feature = "tokio")]
            seen.watch.poller.take_if(|poller| *poller == task);
        }
    }

    /// The rules have allowed two orders in a line that look alike.
    fn lose_order_if(&mut self, is_in_doubt: bool) {
        if is_in_doubt && !self.lines.is_loose {
            self.lines.loosen();
            self.note(Situation::LostOrder, true);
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
