//! Pinned, reusable storage for running jobs.
//!
//! # Invariants
//!
//! 1. A slot is made only when none is free, so memory follows the peak of running jobs, not `n`.
//! 2. A slot keeps its place for good, and its waker until it has earned a faster one, once. So a
//!    job in a used slot allocates nothing. The price is that an old job's wake reaches the slot's
//!    next job, as one spare poll.
//! 3. A slot holds its job's ticket until the job is counted as finished or cancelled, even if the
//!    job panics.

use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};

use pin_project::pin_project;

use super::by_position::ByPosition;
use super::pinned::PinnedList;
use super::wake_queue::WakeQueue;
use crate::coop;
use crate::out_of_line::OutOfLine;

/// Wakes for each slot after which wakers of their own have paid for themselves.
const WAKES_TO_PROMOTE: u64 = 3;
/// With more slots than this, such wakers would miss the cache, which costs more than they save.
const MOST_TO_PROMOTE: usize = 8192;

/// Says which job a slot holds.
pub(crate) struct Ticket<Id> {
    /// Counted from the start of the source. 64 bits on every target, so it never wraps.
    pub(crate) position: u64,
    pub(crate) id: Id,
}

pub(crate) struct Slots<Fut, Id> {
    slots: OutOfLine<PinnedList<Slot<Fut, Id>>>,
    /// The head of the free list: the last slot freed, which is the likeliest to be in the cache.
    /// The list ends at `len`.
    free: usize,
    len: usize,
    /// The slots below this have wakers of their own.
    promoted: usize,
    by_position: ByPosition,
    /// The stream has ended, so there is no job to look for at the drop.
    pub(crate) is_finished: bool,
}

/// All in one place, so that polling a job in a large window misses the cache once.
#[pin_project]
struct Slot<Fut, Id> {
    #[pin]
    job: Option<Fut>,
    /// `None` until the slot is first used.
    waker: Option<Waker>,
    state: State<Id>,
}

enum State<Id> {
    Free { next: usize },
    Running(Ticket<Id>),
}

impl<Fut, Id> Default for Slot<Fut, Id> {
    #[inline]
    fn default() -> Self {
        Self { job: None, waker: None, state: State::Free { next: 0 } }
    }
}

/// Jobs that are already counted as cancelled, and are dropped along with this.
pub(crate) struct DropJobs<'a, Fut, Id> {
    slots: &'a mut PinnedList<Slot<Fut, Id>>,
    indices: &'a [usize],
}

impl<Fut, Id> Drop for DropJobs<'_, Fut, Id> {
    #[inline(never)]
    fn drop(&mut self) {
        for (at, &index) in self.indices.iter().enumerate() {
            // Drops the later jobs if this one's destructor panics.
            let mut rest = DropJobs { slots: self.slots, indices: &self.indices[at + 1..] };
            rest.slots.get(index).project().job.set(None);
            rest.indices = &[];
        }
    }
}

impl<Fut: Future, Id> Slots<Fut, Id> {
    /// Polls a new job in a free slot, which it takes off the list only if it has to wait.
    #[inline(always)]
    pub(crate) fn start(
        &mut self,
        job: Fut,
        ticket: Ticket<Id>,
        wakes: &mut WakeQueue,
    ) -> Poll<(Ticket<Id>, Fut::Output)> {
        let mut slot = self.slots.get_or_add(self.free).project();
        if slot.waker.is_none() {
            *slot.waker = Some(wakes.slot_waker(self.len));
            self.len += 1;
            *slot.state = State::Free { next: self.len };
        }
        let mut start = Start { ticket: Some(ticket), state: slot.state, free: &mut self.free };
        slot.job.set(Some(job));
        let output = ready!(poll_job(slot.job, slot.waker));
        Poll::Ready((start.ticket.take().expect("it has just been put there"), output))
    }

    /// Polls the job in a slot. An empty slot, which a stale wake can name, is `Pending`.
    #[inline]
    pub(crate) fn poll(&mut self, index: usize) -> Poll<(Ticket<Id>, Fut::Output)> {
        let slot = self.slots.get(index).project();
        let output = ready!(poll_job(slot.job, slot.waker));
        Poll::Ready((slot.state.vacate(std::mem::replace(&mut self.free, index)), output))
    }
}

/// If the job finishes, it is dropped.
#[inline]
fn poll_job<Fut: Future>(
    mut job: Pin<&mut Option<Fut>>,
    waker: &Option<Waker>,
) -> Poll<Fut::Output> {
    let (Some(running), Some(waker)) = (job.as_mut().as_pin_mut(), waker) else {
        return Poll::Pending;
    };
    let Poll::Ready(output) = running.poll(&mut Context::from_waker(waker)) else {
        coop::after_pending(waker);
        return Poll::Pending;
    };
    job.set(None);
    Poll::Ready(output)
}

/// Gives the slot to a new job that has not finished, be it because it waits or because it panics.
struct Start<'a, Id> {
    ticket: Option<Ticket<Id>>,
    state: &'a mut State<Id>,
    free: &'a mut usize,
}

impl<Id> Drop for Start<'_, Id> {
    #[inline]
    fn drop(&mut self) {
        let Some(ticket) = self.ticket.take() else { return };
        if let State::Free { next } = std::mem::replace(self.state, State::Running(ticket)) {
            *self.free = next;
        }
    }
}

impl<Fut, Id> Slots<Fut, Id> {
    pub(crate) fn new() -> Self {
        let slots = OutOfLine::default();
        Self {
            slots,
            free: 0,
            len: 0,
            promoted: 0,
            by_position: ByPosition::default(),
            is_finished: false,
        }
    }

    /// The most jobs that ran at once, by invariant 1.
    pub(crate) fn peak(&self) -> usize {
        self.len
    }

    /// Gives every slot a waker of its own, if `wakes` so far show that they are used enough.
    #[inline]
    pub(crate) fn promote(&mut self, wakes: u64, queue: &WakeQueue) {
        while self.promoted < self.len
            && self.len <= MOST_TO_PROMOTE
            && wakes > WAKES_TO_PROMOTE * self.len as u64
        {
            *self.slots.get(self.promoted).project().waker = Some(queue.own_waker(self.promoted));
            self.promoted += 1;
        }
    }

    /// The slot that the next job will start in.
    #[inline]
    pub(crate) fn next_free(&self) -> usize {
        self.free
    }

    /// The position of the job that runs in a slot.
    pub(crate) fn position(&mut self, index: usize) -> Option<u64> {
        self.slots.get(index).state.position()
    }

    /// Must be told of a job that may start after a cancel, and has to wait.
    #[inline]
    pub(crate) fn started_late(&mut self, position: u64, index: usize) {
        self.by_position.started(position, index);
    }

    /// Takes the tickets of the jobs from position `first` on, newest first, and frees their slots.
    /// Returns those too, for [`Self::drop_later`].
    #[inline(never)]
    pub(crate) fn cancel_from(&mut self, first: u64) -> (Vec<Ticket<Id>>, Vec<usize>) {
        let position_in = &mut |index| self.slots.get(index).state.position();
        let indices = self.by_position.take_from(first, self.len, position_in);
        let mut tickets = Vec::with_capacity(indices.len());
        for &index in &indices {
            let next = std::mem::replace(&mut self.free, index);
            tickets.push(self.slots.get(index).project().state.vacate(next));
        }
        (tickets, indices)
    }

    /// Dropping the newest job first keeps a job that waits for an older one's lock or thread from
    /// being given it on the way out.
    pub(crate) fn drop_later<'a>(&'a mut self, indices: &'a [usize]) -> DropJobs<'a, Fut, Id> {
        DropJobs { slots: &mut self.slots, indices }
    }
}

impl<Id> State<Id> {
    #[inline]
    fn position(&self) -> Option<u64> {
        match self {
            State::Running(ticket) => Some(ticket.position),
            State::Free { .. } => None,
        }
    }

    #[inline]
    fn vacate(&mut self, next: usize) -> Ticket<Id> {
        match std::mem::replace(self, State::Free { next }) {
            State::Running(ticket) => ticket,
            State::Free { .. } => unreachable!("only a running job leaves its slot"),
        }
    }
}

impl<Fut, Id> Drop for Slots<Fut, Id> {
    #[inline(never)]
    fn drop(&mut self) {
        // For the order alone: the boxes would drop their jobs anyway.
        if !self.is_finished {
            let (_tickets, indices) = self.cancel_from(0);
            drop(self.drop_later(&indices));
        }
    }
}
