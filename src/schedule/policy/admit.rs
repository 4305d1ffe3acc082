//! The decision to start a waiting item, which also names the bottleneck. [`shortcut`](super::shortcut) makes
//! the same one for an item that has just been read, so a change here may be needed there too.

use std::task::Waker;
use std::time::Duration;

use super::{AnyItems, Merging, Policy};
use crate::engine::source::Room;
use crate::monitor::{Bottleneck, Cause};
use crate::schedule::id::Id;
use crate::schedule::limits::{Attempt, HeldUp, Weighed};
use crate::schedule::waiting::Entry;
use crate::shared_limit::WaitsFor;

pub(in crate::schedule) enum Admitted {
    Item {
        id: Id,
        position: u64,
    },
    Withdrawn {
        position: u64,
    },
    /// Another item may be next now.
    Again,
    /// The policy has noted why, and has made sure of a wake.
    Nothing,
}

impl Policy {
    /// Starts the next item if it can.
    pub(in crate::schedule) fn admit(
        &mut self,
        room: &Room,
        waker: &Waker,
        items: &mut dyn AnyItems,
    ) -> Admitted {
        let Some(next) = self.waiting.next() else { return self.wait(None, room, waker) };
        if self.ending.as_ref().is_some_and(|gaps| !gaps.wants(next.position)) {
            return self.wait(None, room, waker);
        }
        if !room.reaches(next.position) {
            return self.wait(Some(Bottleneck::Order), room, waker);
        }
        if self.options.skips && items.is_stale(next.item) {
            return self.skip(next, items);
        }
        if let Err(held_up) = self.charge_next(room, waker, items) {
            return self.hold(held_up, room, waker);
        }
        self.start(&next, room.slot, items);
        Admitted::Item { id: next.item, position: next.position }
    }

    /// Weighs the next item if need be, and takes its weights from every limit.
    #[inline]
    fn charge_next(
        &mut self,
        room: &Room,
        waker: &Waker,
        items: &mut dyn AnyItems,
    ) -> Result<(), HeldUp> {
        let Some((limits, next)) = self.limits.as_mut().zip(self.waiting.first()) else {
            return Ok(());
        };
        let mut is_weighed = next.weights.is_some();
        let row = *next.weights.get_or_insert_with(|| limits.weights.new_row());
        let weighed = Weighed { position: next.position, key: next.key, row };
        if self.options.has_weights {
            if let Some(Merging { items: open, .. }) = self.merging.as_deref_mut() {
                if is_weighed && open.are_batches && *open.has_changed(next.item) {
                    // A batch only grows, so it is not weighed again until the old weight could start.
                    limits.check(weighed, room, waker, items)?;
                }
                is_weighed &= !std::mem::take(open.has_changed(next.item));
            }
            if !is_weighed {
                items.weigh(next.item, row, &mut limits.weights);
            }
        }
        limits.attempt(Attempt::Take, weighed, room, waker, items)
    }

    #[inline]
    fn start(&mut self, next: &Entry, slot: usize, items: &mut dyn AnyItems) {
        let prepares = self.options.has_pace || self.options.keeps_clones;
        let gap = if prepares { items.prepare_start(next.item) } else { Duration::ZERO };
        self.waiting.start(next, slot, gap);
        if self.options.keeps_clones {
            self.clones.started(slot, *next);
        } else {
            self.highest = self.highest.max(next.position);
        }
        if let Some(merging) = &mut self.merging {
            merging.started(next);
        }
        if let Some(gaps) = &mut self.ending {
            gaps.started(next.position);
        }
    }

    /// The limits have refused the item that is next.
    #[inline(never)]
    pub(in crate::schedule) fn hold(
        &mut self,
        held_up: HeldUp,
        room: &Room,
        waker: &Waker,
    ) -> Admitted {
        match held_up {
            HeldUp::WithAll(refusal) => self.wait(Some(refusal), room, waker),
            HeldUp::ByKey(waits_for) => {
                self.waiting.block_next(waits_for == WaitsFor::Time);
                Admitted::Again
            }
        }
    }

    /// There is no `refusal` if no item is next, or if the batch is ending and does not need that one.
    #[inline(never)]
    fn wait(&mut self, refusal: Option<Bottleneck>, room: &Room, waker: &Waker) -> Admitted {
        if refusal == Some(Bottleneck::Order) && self.stop_lingering_for(room) {
            return Admitted::Again;
        }
        self.refusal = refusal;
        let task = (!room.steps_aside).then_some(waker);
        if let Some(limits) = &mut self.limits {
            // The next item is refused by its key only for as long as it gives way at a rate.
            limits.wait(matches!(refusal, Some(Bottleneck::Shared(_) | Bottleneck::Keys)), task);
        }
        if let Some(task) = task {
            self.waiting.set_alarm(task);
        }
        if self.resumes_reading() { Admitted::Again } else { Admitted::Nothing }
    }

    /// Why nothing started. A source that has ended since needs no reading.
    pub(in crate::schedule) fn obstacle(
        &mut self,
        has_source: bool,
        oldest_slot: Option<usize>,
    ) -> Cause {
        let obstacle = self.refusal.or(self.unread.filter(|_| has_source));
        match obstacle.or_else(|| self.waiting.obstacle()).unwrap_or(Bottleneck::Source) {
            bottleneck @ (Bottleneck::Keys | Bottleneck::Lookahead) => Cause {
                bottleneck,
                is_oldest_job: oldest_slot.is_some_and(|slot| self.waiting.waits_for(slot)),
                paused: self.waiting.paused(),
            },
            bottleneck => bottleneck.into(),
        }
    }

    #[inline]
    pub(in crate::schedule) fn leave_lines(&mut self) -> bool {
        self.limits.as_mut().is_some_and(|limits| limits.leave_lines())
    }
}
