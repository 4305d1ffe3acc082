//! The running jobs: where they live, and how their wakes reach the window.

mod by_position;
#[cfg(all(test, inflight_loom))]
mod loom_models;
mod pinned;
mod slots;
mod stack;
mod wake_queue;
mod wakers;

pub(super) use self::slots::{Slots, Ticket};
pub(super) use self::stack::WakeFlag;
pub(super) use self::wake_queue::WakeQueue;
