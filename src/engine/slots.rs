//! Pinned, reusable storage for running jobs.
//!
//! # Invariants
//!
//! 1. A slot is made only when none is free, so memory follows the peak of running jobs, not `n`.
//! 2. A slot keeps its place for good, and its waker until it has earned a faster one, once. So a
//!    job in a used slot allocates nothing. The price is that an old job's wake reaches the slot's
//!    next job, as one spare poll.
//! 3. A slot holds its job's ticket until the job is counted as finished or cancelled, even if the
//!    job panics. A panic can break the free list, but nothing starts after one.

use std::cmp::Reverse;
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};

use pin_project::pin_project;

use super::pinned::PinnedList;
use super::wake_queue::WakeQueue;

/// Wakes for each slot after which wakers of their own have paid for themselves.
const WAKES_TO_PROMOTE: u64 = 16;

/// Says which job a slot holds.
pub(super) struct Ticket<Id> {
    /// Counted from the start of the source. 64 bits on every target, so it never wraps.
    pub(super) position: u64,
    pub(super) id: Id,
}

pub(super) struct Slots<Fut, Id> {
    slots: PinnedList<Slot<Fut, Id>>,
    /// The head of the free list: the last slot freed, which is the likeliest to be in the cache.
    /// The list ends at `slots.len()`.
    free: usize,
    /// The slots below this have wakers of their own.
    promoted: usize,
}

/// All in one place, so that polling a job in a large window misses the cache once.
#[pin_project(project = SlotFields)]
struct Slot<Fut, Id> {
    #[pin]
    job: Option<Fut>,
    waker: Waker,
    state: State<Id>,
}

enum State<Id> {
    Free { next: usize },
    Running(Ticket<Id>),
}

impl<Fut, Id> Slot<Fut, Id> {
    fn blank() -> Self {
        Self { job: None, waker: Waker::noop().clone(), state: State::Free { next: usize::MAX } }
    }
}

/// A job that is already counted as cancelled, and is dropped along with this.
pub(super) struct Doomed<'a, Fut>(Pin<&'a mut Option<Fut>>);

impl<Fut> Drop for Doomed<'_, Fut> {
    fn drop(&mut self) {
        self.0.set(None);
    }
}

impl<Fut: Future, Id> Slots<Fut, Id> {
    /// Polls a new job in a free slot, which it takes off the list only if it has to wait.
    #[inline(always)]
    pub(super) fn start(
        &mut self,
        job: Fut,
        ticket: Ticket<Id>,
        wakes: &mut WakeQueue,
    ) -> Poll<(Ticket<Id>, Fut::Output)> {
        if self.free >= self.slots.len() {
            self.grow(wakes);
        }
        let mut slot = self.slots.get(self.free).project();
        let State::Free { next } = std::mem::replace(slot.state, State::Running(ticket)) else {
            unreachable!("the free list holds only free slots");
        };
        slot.job.set(Some(job));
        let poll = slot.poll(next);
        if poll.is_pending() {
            self.free = next;
        }
        poll
    }

    /// Polls the job in a slot. An empty slot, which a stale wake can name, is `Pending`.
    #[inline(always)]
    pub(super) fn poll(&mut self, index: usize) -> Poll<(Ticket<Id>, Fut::Output)> {
        let finished = ready!(self.slots.get(index).project().poll(self.free));
        self.free = index;
        Poll::Ready(finished)
    }
}

impl<Fut: Future, Id> SlotFields<'_, Fut, Id> {
    /// If the job finishes, it is dropped and the slot is linked to the free slot `next`.
    #[inline(always)]
    fn poll(mut self, next: usize) -> Poll<(Ticket<Id>, Fut::Output)> {
        let Some(job) = self.job.as_mut().as_pin_mut() else { return Poll::Pending };
        let output = ready!(job.poll(&mut Context::from_waker(self.waker)));
        self.job.set(None);
        Poll::Ready((self.state.vacate(next), output))
    }
}

impl<Fut, Id> Slots<Fut, Id> {
    pub(super) fn new() -> Self {
        Self { slots: PinnedList::new(), free: 0, promoted: 0 }
    }

    /// The most jobs that ran at once, by invariant 1.
    pub(super) fn peak(&self) -> usize {
        self.slots.len()
    }

    /// Gives every slot a waker of its own, if `wakes` so far show that they are used enough.
    #[inline]
    pub(super) fn promote(&mut self, wakes: u64, queue: &WakeQueue) {
        while self.promoted < self.peak() && wakes / WAKES_TO_PROMOTE > self.peak() as u64 {
            *self.slots.get(self.promoted).project().waker = queue.own_waker(self.promoted);
            self.promoted += 1;
        }
    }

    /// The slot that the next job will start in.
    #[inline]
    pub(super) fn next_free(&self) -> usize {
        self.free
    }

    #[inline(never)]
    fn grow(&mut self, wakes: &mut WakeQueue) {
        let index = self.slots.len();
        let slot = self.slots.push(Slot::blank).project();
        *slot.waker = wakes.slot_waker(index);
        *slot.state = State::Free { next: index + 1 };
    }

    /// Takes the tickets of the jobs from position `first` on, newest first, and frees their slots.
    ///
    /// Dropping the jobs in this order keeps a job that waits for an older one's lock or thread from
    /// being given it on the way out. A `Vec` drops all of its items even when one of them panics.
    pub(super) fn cancel_from(&mut self, first: u64) -> (Vec<Ticket<Id>>, Vec<Doomed<'_, Fut>>) {
        let mut cancelled = Vec::new();
        for (index, slot) in self.slots.iter().map(Slot::project).enumerate() {
            if matches!(slot.state, State::Running(job) if job.position >= first) {
                cancelled.push((slot.state.vacate(self.free), Doomed(slot.job)));
                self.free = index;
            }
        }
        cancelled.sort_unstable_by_key(|(ticket, _)| Reverse(ticket.position));
        cancelled.into_iter().unzip()
    }
}

impl<Id> State<Id> {
    #[inline]
    fn vacate(&mut self, next: usize) -> Ticket<Id> {
        match std::mem::replace(self, State::Free { next }) {
            State::Running(ticket) => ticket,
            State::Free { .. } => unreachable!("only a running job leaves its slot"),
        }
    }
}

impl<Fut, Id> Drop for Slots<Fut, Id> {
    fn drop(&mut self) {
        // For the order alone: the boxes would drop their jobs anyway.
        self.cancel_from(0);
    }
}
