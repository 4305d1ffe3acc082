//! Makes up for the wakes that tokio drops before 1.55. When that is the oldest version, delete this file
//! and the calls of [`after_pending`].
//!
//! `yield_now` and a spent budget leave the waker with tokio, to be woken later. If a current-thread
//! `block_on` returns first, those versions drop it. A future that polls all its parts every time does
//! not notice, but a window polls a job only after its wake, and would wait for ever.
//!
//! So whenever a poll has deferred something, a [`Backup`] is deferred after it, and wakes in its place if
//! it is dropped. A task of a `LocalSet` is not covered: it cannot be told from a spawned task, which is safe.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Wake, Waker};

use tokio::time::Interval;

use super::hand_to_tokio;

/// `Interval::deadline` came with the cure, and hides this method of the same name.
#[allow(dead_code)]
trait Before155 {
    fn deadline(&self) {}
}

impl Before155 for Interval {}

const fn returns_nothing<T>(_: fn(&Interval) -> T) -> bool {
    size_of::<T>() == 0
}

const TOKIO_DROPS_WAKES: bool = returns_nothing(Interval::deadline);

/// Follows a poll with `waker` that returned `Pending`.
#[inline]
pub(crate) fn after_pending(waker: &Waker) {
    if TOKIO_DROPS_WAKES && tokio::task::try_id().is_none() {
        back_up(waker);
    }
}

#[inline(never)]
fn back_up(waker: &Waker) {
    thread_local!(static MARK: Mark = Mark::new());

    _ = MARK.try_with(|mark| {
        if mark.defer() {
            let backup = Backup { waker: waker.clone(), was_woken: AtomicBool::new(false) };
            hand_to_tokio(&Arc::new(backup).into());
            mark.defer();
        }
    });
}

/// Shows whether anything was deferred since it last was itself, because tokio does not keep a waker
/// twice in a row.
struct Mark {
    clones: Arc<Nothing>,
    waker: Waker,
}

impl Mark {
    fn new() -> Self {
        let clones = Arc::new(Nothing);
        Self { waker: Arc::clone(&clones).into(), clones }
    }

    /// Returns whether tokio kept a clone. It also does so for the first wake of all, which costs at
    /// most a spare poll.
    fn defer(&self) -> bool {
        let before = Arc::strong_count(&self.clones);
        hand_to_tokio(&self.waker);
        Arc::strong_count(&self.clones) > before
    }
}

struct Nothing;

#[allow(unknown_lints, clippy::manual_noop_waker, reason = "its clones are counted")]
impl Wake for Nothing {
    fn wake(self: Arc<Self>) {}
}

struct Backup {
    waker: Waker,
    was_woken: AtomicBool,
}

impl Wake for Backup {
    fn wake(self: Arc<Self>) {
        self.was_woken.store(true, Relaxed);
    }
}

impl Drop for Backup {
    fn drop(&mut self) {
        if !*self.was_woken.get_mut() {
            self.waker.wake_by_ref();
        }
    }
}
