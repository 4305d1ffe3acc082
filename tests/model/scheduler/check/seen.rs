//! What has happened around one window, apart from what has become of its items.

use std::collections::BTreeSet;

use futures_inflight::End;

use crate::scheduler::case::MOST_KEYS;
use crate::scheduler::event::{Measure, Mode, Signal, Task};
use crate::scheduler::share::Share;

#[derive(Default)]
pub struct Seen {
    /// The `alongside` or `Drive` under way, and the task that polled it last.
    pub mode: Option<Mode>,
    pub driver: Option<Task>,
    pub has_body: bool,
    pub body_finished: bool,
    pub has_driven: bool,
    /// The task that waits for the next item.
    pub reader: Option<Task>,
    /// Whether a turn is under way, and whether it is one that can hand over an item.
    pub turn: Option<bool>,
    /// Polls of the source and of jobs in this turn.
    pub effort: usize,
    /// Whether a job has started in this turn.
    pub has_started: bool,
    /// Whether a limit may have refused an item in this turn, which gives the window its seniority.
    pub may_have_waited: bool,
    /// Whether any stage of its pipeline has pulled or started an item in this turn, or was dropped.
    pub has_moved: bool,
    /// Whether another stage may have moved it in a line, in any poll of this step.
    pub was_crossed: bool,
    /// A trigger that holds unless the next poll of the source finds it ended.
    pub unconfirmed: Option<End>,
    pub signals: BTreeSet<Signal>,
    pub is_spared: bool,
    pub fell_due_unseen: bool,
    pub pulled: usize,
    pub source_waits: bool,
    /// Whether a turn has left it full with no reason to read, and so with no timer either.
    pub has_stopped_reading: bool,
    pub source_dropped: bool,
    pub measured: BTreeSet<(usize, Measure)>,
    /// The jobs that were made and not yet dropped, and those among them that are owed a poll.
    pub alive: BTreeSet<usize>,
    pub released: BTreeSet<usize>,
    pub yielded: BTreeSet<usize>,
    pub unpolled: Option<usize>,
    /// The job that has finished, and whose output the retry rule has yet to see.
    pub unjudged: Option<usize>,
    /// The limits that have yet to be settled for that job.
    pub unsettled: Vec<Share>,
    /// The item that `skip_when` has just said no to.
    pub is_fresh: Option<usize>,
    /// By key, the seniority of somebody who came just after its last start.
    pub served: [usize; MOST_KEYS],
    /// A key that has turned up, and whose limit has yet to be asked for.
    pub unlimited: Option<usize>,
    /// The key and the id of the item whose key was read last.
    pub keyed: Option<(usize, usize)>,
    /// The items handed over, and the least that any `size_hint` has promised in all.
    pub handed_over: usize,
    pub promised: usize,
    /// Whether the next poll has to end the batch.
    pub has_panicked: bool,
    pub is_made: bool,
    pub is_gone: bool,
    /// Whether it has been polled, and not handed over or returned since.
    pub is_attended: bool,
    #[cfg(feature = "tokio")]
    pub watch: super::monitor::Watch,
}

impl Seen {
    /// The item's weights and its gap may be asked for again. Says whether they had been.
    pub fn forget_weights(&mut self, id: usize) -> bool {
        let before = self.measured.len();
        let stays = |what| matches!(what, Measure::Key | Measure::Priority | Measure::Size);
        self.measured.retain(|&(item, what)| item != id || stays(what));
        self.measured.len() < before
    }
}
