//! Reads the log, and fails at the first event that the rules do not allow.
//!
//! The model of a window is [`batch`], with [`keys`], [`admission`], [`ending`] and [`delivery`], and
//! that of the limits is [`line`] and [`supply`]. Against it, [`work`] holds what a window did,
//! [`answers`] and [`counts`] what it said, and [`turns`] and [`rest`] what it left undone.

mod admission;
mod answers;
mod batch;
#[cfg(feature = "tokio")]
mod causes;
mod counts;
mod delivery;
mod ending;
mod keys;
mod line;
#[cfg(feature = "tokio")]
mod monitor;
mod noted;
mod panics;
mod queueing;
mod rest;
mod seen;
mod stages;
mod supply;
mod turns;
mod work;

use std::collections::BTreeMap;

use super::coverage::{Reached, Situation};
use super::event::{Act, Event, Task};
use super::world::Shared;
use batch::Batch;
use line::{Lines, Need, Party};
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
                self.lines.supplies.iter_mut().for_each(|supply| supply.advance(now));
                for Watched { batch, seen } in &mut self.windows {
                    seen.fell_due_unseen |= batch.admit_due(now);
                }
            }
            Event::Capacity { limit, capacity } => self.lines.supplies[limit].resize(capacity),
            #[cfg(feature = "tokio")]
            Event::Pause { limit, until } => {
                let is_shorter = self.lines.supplies[limit].pause(until);
                self.note(Situation::ShorterPauseIgnored, is_shorter && until > self.now);
            }
            Event::Acquires { guest, limit, weight, urgent, granted } => {
                self.acquires(Party::Guest { guest, urgent }, Need { limit, weight }, granted);
                self.permits.extend(granted.then_some((guest, Need { limit, weight })));
            }
            Event::Leaves(guest) => {
                for party in [false, true].map(|urgent| Party::Guest { guest, urgent }) {
                    self.note(Situation::GuestGaveUp, self.lines.stands(party));
                    self.lines.leave(party);
                }
                self.lines.give_back(self.permits.remove(&guest).as_slice());
            }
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

    fn acquires(&mut self, party: Party, need: Need, granted: bool) {
        if granted {
            self.note(Situation::GuestServedAfterWait, self.lines.stands(party));
            self.lines.take(party, &[need]);
        } else {
            assert!(self.lines.refusal(party, &[need]).is_some(), "acquire waits only if it must");
            self.lines.begin_arrivals();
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
