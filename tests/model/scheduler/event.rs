//! Everything that a user could see happen, in the order in which it did.

use std::task::Poll;

use futures_inflight::{Interrupted, Report};

use super::case::Item;
use super::contents::Name;
use super::share::Need;
pub use super::site::{Measure, Site};

#[derive(Clone, Debug)]
pub enum Event {
    /// Every poll from here to the next such event is under this task's waker.
    Runs(Task),
    Clock(u64),
    Capacity {
        limit: usize,
        capacity: usize,
    },
    #[cfg(feature = "tokio")]
    Pause {
        limit: usize,
        until: u64,
    },
    Acquires {
        guest: usize,
        needs: Vec<Need>,
        urgent: bool,
        granted: bool,
    },
    Settles {
        guest: usize,
        need: Need,
    },
    /// The guest drops its `Acquire` or its `Permit`.
    Leaves(usize),
    Window(usize, Act),
    /// A step is over.
    Rest {
        woken: Vec<Task>,
        in_use: Vec<usize>,
        waiters: Vec<usize>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Task {
    /// Polls a window's `next()`, `alongside` or `Drive`.
    Consumer(usize),
    /// Polls a window's `Driven`, apart from its `Drive`.
    Reader(usize),
    /// Polls an `Acquire`.
    Guest(usize),
}

#[derive(Clone, Debug)]
pub enum Act {
    Consumer(Consumer),
    Work(Work),
    Released(usize),
    Fed,
    Fired(Signal),
    /// The window's monitor is read, just after a `Rest`.
    #[cfg(feature = "tokio")]
    Shows(Box<super::clocked::Shown>),
}

/// What the code around a window does, and is told.
#[derive(Clone, Debug)]
pub enum Consumer {
    /// A poll of the window or of its `Driven` begins.
    Asks,
    /// A panic has come out of that poll, or out of a turn. The next poll follows at once.
    Catches,
    Gets(Poll<Option<Got>>),
    Enters(Mode),
    /// A poll of the `alongside` or the `Drive` begins.
    Turns,
    BodyPolled {
        finishes: bool,
    },
    BodyWaits,
    BodyDropped,
    Turned(Poll<Result<(), Got>>),
    /// The `alongside` or the `Drive` is dropped unfinished.
    Abandons,
    DropsDriven,
    Pushes(Item),
    PushesAt(Item, u64),
    SetsLimit(usize),
    Sees {
        report: Report,
        size_hint: (usize, Option<usize>),
    },
    DropsWindow,
    /// The ids that the closure of `take_waiting` saw and chose, and what came back if it did not panic.
    Takes {
        shown: Vec<usize>,
        picked: Vec<usize>,
        taken: Option<Vec<Name>>,
    },
    /// What `into_waiting` gives.
    Keeps(Vec<Name>),
    /// What `into_rest` gives.
    Resumes {
        items: Vec<Name>,
        has_source: bool,
    },
}

/// What a window does to its source, closures and jobs. Items are named by id.
#[derive(Clone, Debug)]
pub enum Work {
    Pulled(Poll<Option<Result<Item, Item>>>),
    SourceDropped,
    /// An adapter has polled its `Staged`.
    Staged(Poll<Option<usize>>),
    StagedDropped,
    /// A rule of a later stage sees an error.
    Judged(Got),
    Panics(Site),
    Measured(usize, Measure),
    /// The limit of a key is asked for.
    KeyLimited {
        key: usize,
        limit: usize,
    },
    /// `skip_when` sees an item.
    Asked {
        id: usize,
        is_stale: bool,
    },
    Merged {
        open: usize,
        arrival: usize,
        absorbs: bool,
    },
    /// `limit` is that of the window's `Share`.
    Settled {
        id: usize,
        limit: usize,
        weight: Option<usize>,
    },
    Made {
        id: usize,
        digest: u32,
        in_use: Vec<usize>,
    },
    Polled {
        id: usize,
        ready: bool,
    },
    /// The retry rule sees an output.
    #[cfg(feature = "tokio")]
    Tried {
        id: usize,
        tries: u32,
        delay: Option<u64>,
    },
    Dropped(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Signal {
    Cancel,
    Drain,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    Alongside,
    Drive,
    TryDrive,
}

/// An item of a stream. `label` is the id of an outcome.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Got {
    Output {
        id: usize,
        label: Option<usize>,
    },
    Cancelled {
        label: usize,
    },
    Interrupted(Interrupted),
    /// The outcome that stands for the interruption of an earlier stage.
    Relayed {
        why: Interrupted,
        label: usize,
    },
}

impl From<Consumer> for Act {
    fn from(act: Consumer) -> Self {
        Self::Consumer(act)
    }
}

impl From<Work> for Act {
    fn from(work: Work) -> Self {
        Self::Work(work)
    }
}
