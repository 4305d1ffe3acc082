//! The one decision to start an item that a limit applies to, which also names the bottleneck.

use std::task::Waker;

use super::Policy;
use crate::engine::source::Room;
use crate::monitor::Bottleneck;
use crate::schedule::waiting::Entry;

impl<Item> Policy<Item> {
    /// Starts the next item if it can, and else notes why not and makes sure of a wake. `unread` is what
    /// keeps the window from reading more.
    #[inline]
    pub(in crate::schedule) fn admit(
        &mut self,
        unread: Option<Bottleneck>,
        room: Room,
        waker: &Waker,
    ) -> Option<(u64, Item)> {
        match self.pass_limits(room, waker) {
            Ok(next) => Some((next.position, self.start(next, room.slot))),
            Err(refusal) => {
                (self.refusal, self.unread) = (refusal, unread);
                self.wait((!room.steps_aside).then_some(waker));
                None
            }
        }
    }

    /// Charges the next item to every limit. The error has no cause if no item is next, or if the batch
    /// is ending and does not need that one.
    #[inline]
    fn pass_limits(&mut self, room: Room, waker: &Waker) -> Result<Entry, Option<Bottleneck>> {
        let next = self.waiting.next().ok_or(None)?;
        if self.gaps.as_ref().is_some_and(|gaps| !gaps.wants(next.position)) {
            return Err(None);
        }
        if !room.reaches(next.position) {
            return Err(Some(Bottleneck::Order));
        }
        if let Some(limits) = &mut self.limits {
            let row = *next.weights.get_or_insert_with(|| {
                let row = limits.weights.new_row();
                for (column, weigher) in &mut self.weighers {
                    limits.weights.set(row, *column, weigher.get()(&self.items[next.item]));
                }
                row
            });
            limits.take(row, next.position, room, waker)?;
        }
        Ok(*next)
    }

    #[inline]
    fn start(&mut self, next: Entry, slot: usize) -> Item {
        let gap = self.gap_of.as_mut().map(|gap_of| gap_of.get()(&self.items[next.item]));
        let item = match self.clone {
            Some(clone) => {
                let clone = clone(&self.items[next.item]);
                self.clones.started(slot, next);
                std::mem::replace(&mut self.items[next.item], clone)
            }
            None => {
                self.highest = self.highest.max(next.position);
                self.items.remove(next.item)
            }
        };
        self.waiting.start(&next, slot, gap);
        if let Some(gaps) = &mut self.gaps {
            gaps.started(next.position);
        }
        item
    }

    #[inline]
    fn wait(&mut self, waker: Option<&Waker>) {
        if !matches!(self.refusal, Some(Bottleneck::Shared(_))) {
            self.leave_lines();
        }
        if let Some(waker) = waker.filter(|_| !self.is_bare) {
            self.waiting.set_alarm(waker);
        }
    }

    /// Why nothing started. A source that has ended since needs no reading.
    pub(in crate::schedule) fn obstacle(&self, has_source: bool) -> Bottleneck {
        let obstacle = self.refusal.or(self.unread.filter(|_| has_source));
        obstacle.or_else(|| self.waiting.obstacle()).unwrap_or(Bottleneck::Source)
    }

    /// Gives the position of what no limit applies to: an error, or an item of a bare schedule.
    #[inline]
    pub(in crate::schedule) fn admit_freely(&mut self) -> u64 {
        self.highest = self.waiting.next_position();
        self.highest
    }

    #[inline]
    pub(in crate::schedule) fn leave_lines(&mut self) -> bool {
        self.limits.as_mut().is_some_and(|limits| limits.leave_lines())
    }
}
