//! One item that has a position, and what has become of it.

use std::cell::Cell;

use futures_inflight::Interrupted;

use super::supply::Ticket;
use crate::scheduler::case::Item;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum State {
    #[default]
    Waiting,
    Running,
    Finished,
    Cancelled,
    /// A closure has panicked on the item.
    Lost,
    Withdrawn,
}

#[derive(Default)]
pub struct Entry {
    pub item: Item,
    pub state: State,
    pub outstanding: bool,
    pub was_delayed: bool,
    pub tries: u32,
    pub started_at: u64,
    /// When its last back-off is over.
    pub due: u64,
    /// The interruption of an earlier stage.
    pub stands_for: Option<Interrupted>,
    pub ticket: Ticket,
    /// Whether it has started, and is not done until its output is handed over.
    pub is_kept: bool,
    pub has_failed_batch: bool,
    pub is_open: bool,
    /// How many arrivals have been merged into it.
    pub absorbed: usize,
    /// A batch as it was when it was last weighed. It stands in line for that.
    pub weighed: Option<Item>,
    pub lingers_until: u64,
    /// Whether it has stopped lingering if the window was blocked, which the log does not always show.
    pub may_be_hurried: bool,
    pub is_guessed_hurried: Cell<bool>,
}

impl Entry {
    /// What the limits take it for.
    pub fn load(&self) -> &Item {
        self.weighed.as_ref().unwrap_or(&self.item)
    }

    pub fn close(&mut self) {
        (self.is_open, self.lingers_until) = (false, 0);
    }
}
