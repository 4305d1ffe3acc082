use std::pin::Pin;
use std::task::Poll;

use futures_inflight::{Acquire, Permit, SharedLimit};

use super::Task;

/// An `acquire` with a task of its own.
pub struct Waiter(pub Acquire, pub Task);

impl Waiter {
    #[track_caller]
    pub fn in_line(limit: &SharedLimit, weight: usize) -> Self {
        Self::of(limit.acquire(weight))
    }

    #[track_caller]
    pub fn of(acquire: Acquire) -> Self {
        let mut waiter = Self(acquire, Task::new());
        assert!(waiter.poll().is_none());
        waiter
    }

    pub fn poll(&mut self) -> Option<Permit> {
        match self.1.poll_future(Pin::new(&mut self.0)) {
            Poll::Ready(permit) => Some(permit),
            Poll::Pending => None,
        }
    }

    pub fn wakes(&self) -> usize {
        self.1.wakes()
    }
}
