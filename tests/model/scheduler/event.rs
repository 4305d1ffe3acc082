//! Everything that a user could see happen, in the order in which it did.

use std::task::Poll;

use futures_inflight::{Interrupted, Report};

use super::case::Item;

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
        limit: usize,
        weight: usize,
        urgent: bool,
        granted: bool,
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
    /// The ids from `into_waiting`.
    Keeps(Vec<usize>),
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
    Made {
        id: usize,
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

/// Where a panic begins, and on which item.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Site {
    Source,
    /// The closure that gives its key or its priority, as it arrives.
    Measure(usize),
    KeyLimit,
    Weight,
    /// After it has passed the limits.
    #[cfg(feature = "tokio")]
    Gap(usize),
    /// The closure that makes its job.
    Start(usize),
    Job(usize),
    #[cfg(feature = "tokio")]
    Retry(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Measure {
    Key,
    Memory,
    Weight(usize),
    #[cfg(feature = "tokio")]
    Gap,
    Priority,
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
