//! Items that take in later arrivals: what follows a merge, and how far the source is read to fill them.

use super::{Policy, Step};
use crate::engine::source::Room;
use crate::monitor::Bottleneck;
use crate::schedule::id::Id;
use crate::schedule::open_items::OpenItems;
use crate::schedule::waiting::Entry;

/// Of a schedule with `coalesce` or batches.
#[derive(Default)]
pub(in crate::schedule) struct Merging {
    pub(in crate::schedule) items: OpenItems,
    /// Reads since the last start that could go on for ever: errors, and all arrivals under `coalesce`. A
    /// batch is bounded by itself.
    reads: usize,
    /// Whether any was read since tokio's budget last ran out.
    has_read: bool,
    /// The source has given an error, and the window has had no room since.
    is_after_error: bool,
}

impl Merging {
    #[inline]
    fn has_read_enough(&self, lookahead: usize) -> bool {
        self.reads >= lookahead
    }

    #[inline]
    pub(super) fn started(&mut self, entry: &Entry) {
        self.items.remove(entry);
        self.reads = 0;
    }
}

impl Policy {
    /// Nothing is merged after a trigger.
    #[inline]
    pub(in crate::schedule) fn is_merging(&self) -> bool {
        self.merging.is_some() && !self.is_ending()
    }

    /// The rest of [`Self::first_step`], for a schedule that merges. It is items that fill here, not the window.
    pub(super) fn step_to_fill(&mut self, room: &Room, has_source: bool) -> Step {
        if !has_source {
            self.stop_all_lingering();
        }
        let next = self.waiting.next();
        let Some(merging) = &mut self.merging else { return Step::Admit };
        merging.is_after_error &= !room.has_room();
        let wants_more = match &next {
            Some(next) if !merging.items.is_open(next) => {
                self.options.has_priority && !room.is_full
            }
            _ => true,
        };
        self.unread = if merging.is_after_error {
            Some(Bottleneck::Order)
        } else {
            let waiting = self.waiting.len().saturating_add(merging.items.absorbed());
            (waiting > self.lookahead).then_some(Bottleneck::Lookahead)
        };
        let must_try = next.is_some() && !room.is_full && merging.has_read_enough(self.lookahead);
        if has_source && wants_more && self.unread.is_none() && !must_try {
            Step::Read
        } else if next.is_none() && self.unread.is_some() && self.stop_lingering_for(room) {
            Step::Again
        } else {
            Step::Admit
        }
    }

    /// Does nothing if the item does not linger.
    pub(super) fn stop_lingering(&mut self, position: u64) {
        if let Some(entry) = self.waiting.take_lingering(position) {
            self.queue_newest(entry);
        }
    }

    pub(super) fn stop_all_lingering(&mut self) {
        while let Some(position) = self.waiting.first_lingering() {
            self.stop_lingering(position);
        }
    }

    /// The window is blocked, so it would stand idle for the item that has lingered longest.
    pub(super) fn stop_lingering_for(&mut self, room: &Room) -> bool {
        let oldest = self.waiting.first_lingering().filter(|&it| !room.is_full && room.reaches(it));
        oldest.inspect(|&position| self.stop_lingering(position)).is_some()
    }

    /// Nothing could start. Returns whether only the wish to try that has kept the window from reading on.
    pub(super) fn resumes_reading(&mut self) -> bool {
        let Some(merging) = &mut self.merging else { return false };
        let was_stopped = merging.has_read_enough(self.lookahead);
        if was_stopped {
            merging.reads = 0;
        }
        was_stopped
    }

    /// Counts an item from the source. Returns whether another may follow before an item has had a try.
    #[inline]
    pub(super) fn count_read(&mut self) -> bool {
        self.merging.as_mut().is_some_and(|merging| {
            merging.has_read = true;
            merging.reads = merging.reads.saturating_add(usize::from(!merging.items.are_batches));
            !merging.has_read_enough(self.lookahead)
        })
    }

    /// The source returns `Pending` on a spent budget of tokio's. Returns whether it may well have more.
    pub(in crate::schedule) fn reads_on_next_budget(&mut self) -> bool {
        self.merging.as_mut().is_some_and(|merging| std::mem::take(&mut merging.has_read))
    }

    /// Returns whether the error takes a slot, as it does whenever there is room.
    #[inline]
    pub(in crate::schedule) fn note_error(&mut self, room: &Room) -> bool {
        let Some(merging) = &mut self.merging else { return true };
        (merging.is_after_error, merging.reads) = (true, merging.reads.saturating_add(1));
        room.has_room()
    }

    /// `open` has absorbed an arrival. Returns whether it is still open.
    #[inline]
    pub(in crate::schedule) fn absorbed(
        &mut self,
        key: Option<Id>,
        open: Id,
        is_full: bool,
    ) -> bool {
        self.merged += 1;
        let Some(merging) = &mut self.merging else { return false };
        let is_open = merging.items.end_merge(key, open) && !is_full;
        if !merging.items.are_batches {
            self.weigh_again(key);
        } else if !is_open {
            self.close_open_item(key);
        }
        is_open
    }

    /// A merge may have made the key's open item lighter, and so able to start.
    pub(in crate::schedule) fn weigh_again(&mut self, key: Option<Id>) {
        if self.options.has_weights {
            self.try_key_again(key);
        }
    }

    #[inline(never)]
    fn close_open_item(&mut self, key: Option<Id>) {
        if let Some(closed) = self.merging.as_mut().and_then(|merging| merging.items.close(key)) {
            self.stop_lingering(closed.position);
        }
    }

    /// Gives an item its position, and closes the one before it.
    pub(in crate::schedule) fn add_to_fill(
        &mut self,
        item: Id,
        priority: i64,
        key: Option<Id>,
        is_full: bool,
    ) {
        self.close_open_item(key);
        let entry = self.waiting.add(item, priority, key);
        let Some(Merging { items, .. }) = self.merging.as_deref_mut() else { return };
        items.add_closed(item);
        let is_open = !is_full && items.open(&entry);
        match items.linger.filter(|_| is_open) {
            Some(wait) => self.waiting.linger(entry, wait),
            None => self.queue_newest(entry),
        }
    }
}
