//! One limit for many windows and tasks. It knows nothing of windows.
//!
//! Tokio's `Semaphore` does not do for this. It grants permits to the first waiter whether or not
//! that one is being polled, and a window is not polled while its consumer works, so a loop body
//! that needs the same permits hangs. Nor can it shrink below the permits that are out. Here
//! capacity is only *reserved* for a waiter, who takes it when polled or steps out of the line.
//!
//! # Invariants
//!
//! 1. No waker, closure or destructor runs under a limit's lock, but for the closure of
//!    `update_capacity`, which runs before anything is changed.
//! 2. Several locks are only ever taken in the order of their addresses.
//! 3. One ticket orders a waiter in every line. The oldest waiter is therefore first in all of its
//!    lines, and no two waiters can wait for each other.

mod line;
#[cfg(all(test, inflight_loom))]
mod loom_models;
pub(crate) mod nesting;
mod place;

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use self::line::{AfterUnlock, Line, Rank};
pub(crate) use self::place::{Claim, Place};
use crate::sync::{Mutex, MutexGuard, lock};

/// One limit for many windows: an API quota, a connection pool, a budget of tokens.
///
/// Name it in [`Schedule::limit_shared`](crate::Schedule::limit_shared) or
/// [`Schedule::limit_weighted`](crate::Schedule::limit_weighted), and [`acquire`](Self::acquire) it
/// for work outside a window. Clones share one limit. It works across threads and executors.
///
/// - Nothing starts that would take [`in_use`](Self::in_use) past the capacity, except that an item
///   heavier than the whole capacity starts when nothing is in use.
/// - First come, first served. A window has one place in line, so busy windows take turns, and a
///   heavy item is not starved. Only a waiter of weight 0 does not wait behind others.
/// - A window stands in line only while it could use the capacity at once.
///
/// Unlike a semaphore, it grants nothing to a waiter that is not being polled, and it can shrink
/// below what is in use.
///
/// # What can still stall others
///
/// Running jobs keep their share, and jobs move only while their window is polled. So put a slow
/// loop body in [`alongside`](crate::Window::alongside), and a later stage in
/// [`drive`](crate::Window::drive). A loop body that waits for the window's own limit hangs outside
/// `alongside`, if the jobs hold all of it. A window cannot notice that its `next()` or `alongside` was
/// abandoned in `select!`: it keeps its place in line until it is polled again or dropped.
///
/// # Panics
///
/// To wait for a limit inside a job or the source of a window under that same limit can deadlock,
/// so it panics, whether or not capacity is free. Work that was spawned cannot be checked.
///
/// # Examples
///
/// ```
/// # use futures::{StreamExt, stream};
/// # use futures_inflight::{InflightExt, SharedLimit};
/// # use tokio::time::{Duration, Instant, sleep};
/// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
/// let (connections, start) = (SharedLimit::new(3), Instant::now());
/// let batch = |requests| {
///     let send = |_| sleep(Duration::from_secs(1));
///     stream::iter(0..requests).schedule(send).limit_shared(&connections).buffer_completed(8).count()
/// };
/// assert_eq!(tokio::join!(batch(10), batch(2)), (10, 2));
/// assert_eq!((start.elapsed().as_secs(), connections.in_use()), (4, 0));
/// # }
/// ```
#[derive(Clone)]
pub struct SharedLimit {
    line: Arc<Mutex<Line>>,
}

impl SharedLimit {
    /// Makes a limit with nothing in use. A capacity of 0 starts it paused.
    ///
    /// # Examples
    ///
    /// ```
    /// assert_eq!(futures_inflight::SharedLimit::new(8).capacity(), 8);
    /// ```
    #[must_use]
    pub fn new(capacity: usize) -> Self {
        Self { line: Arc::new(Mutex::new(Line::new(capacity))) }
    }

    /// The most weight that may be in use at once.
    #[must_use]
    pub fn capacity(&self) -> usize {
        lock(&self.line).capacity()
    }

    /// Changes the capacity. Lowering it cancels nothing, and binds every start from then on. 0
    /// pauses all starts, even those that weigh nothing.
    ///
    /// # Examples
    ///
    /// ```
    /// # use futures::FutureExt;
    /// let limit = futures_inflight::SharedLimit::new(8);
    /// limit.set_capacity(0);
    /// assert!(limit.acquire(0).now_or_never().is_none());
    /// ```
    pub fn set_capacity(&self, capacity: usize) {
        self.update_capacity(|_| capacity);
    }

    /// Changes the capacity in one atomic step, and returns the new one.
    ///
    /// `change` runs under the limit's lock, so it must not use the limit. If it panics, the
    /// capacity stays as it was.
    ///
    /// # Examples
    ///
    /// Halve it without ever reaching 0, which would pause it:
    ///
    /// ```
    /// let limit = futures_inflight::SharedLimit::new(3);
    /// assert_eq!([(); 2].map(|()| limit.update_capacity(|c| (c / 2).max(1))), [1, 1]);
    /// ```
    pub fn update_capacity(&self, mut change: impl FnMut(usize) -> usize) -> usize {
        self.change(|line, after| {
            let capacity = change(line.capacity());
            line.set_capacity(capacity, after);
            capacity
        })
    }

    /// The weight of the jobs that are running and the permits that are held.
    #[must_use]
    pub fn in_use(&self) -> usize {
        lock(&self.line).in_use()
    }

    /// Waits for `weight` of the capacity, for work outside a window. It joins the line when it is
    /// first polled.
    ///
    /// # Panics
    ///
    /// When it is polled inside a job or the source of a window under this limit.
    ///
    /// # Cancel safety
    ///
    /// Dropping the future gives up its place in line, and nothing has been taken.
    ///
    /// # Examples
    ///
    /// ```
    /// # futures::executor::block_on(async {
    /// let limit = futures_inflight::SharedLimit::new(8);
    /// let permit = limit.acquire(5).await;
    /// assert_eq!(limit.in_use(), 5);
    /// drop(permit);
    /// assert_eq!(limit.in_use(), 0);
    /// # });
    /// ```
    pub fn acquire(&self, weight: usize) -> Acquire {
        Acquire { claim: Some(Claim { limit: self.clone(), weight }), place: Place::default() }
    }

    /// The same for all clones, and different for any other limit that is alive.
    #[inline]
    pub(crate) fn id(&self) -> usize {
        Arc::as_ptr(&self.line).addr()
    }

    /// `awake` is the place in line of the one who gives back, which needs no wake.
    #[inline(always)]
    fn give_back(&self, weight: usize, awake: impl FnOnce() -> Option<Rank>) {
        #[inline(never)]
        fn pass_on(mut line: MutexGuard<'_, Line>, awake: Option<Rank>) {
            let mut after = AfterUnlock::default();
            after.awake = awake;
            line.settle(&mut after);
            drop(line);
            after.run();
        }

        let mut line = lock(&self.line);
        line.give_back(weight);
        if !line.is_empty() {
            pass_on(line, awake());
        }
    }

    fn change<T>(&self, change: impl FnOnce(&mut Line, &mut AfterUnlock) -> T) -> T {
        let mut after = AfterUnlock::default();
        let value = change(&mut lock(&self.line), &mut after);
        after.run();
        value
    }
}

impl fmt::Debug for SharedLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (capacity, in_use) = (self.capacity(), self.in_use());
        f.debug_struct("SharedLimit").field("capacity", &capacity).field("in_use", &in_use).finish()
    }
}

/// The future of [`SharedLimit::acquire`]. It borrows nothing, and is `Send` and `Unpin`.
#[must_use = "nothing is acquired until this is awaited"]
pub struct Acquire {
    /// `None` once it has moved to the permit.
    claim: Option<Claim>,
    place: Place,
}

impl Future for Acquire {
    type Output = Permit;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Permit> {
        let Self { claim, place } = self.get_mut();
        assert!(claim.is_some(), "this `Acquire` has given its permit: call `acquire` for another");
        nesting::check(claim.as_slice());
        let is_taken = place.take(claim.as_slice(), Some(cx.waker()));
        claim.take_if(|_| is_taken).map_or(Poll::Pending, |claim| Poll::Ready(Permit(claim)))
    }
}

impl Drop for Acquire {
    fn drop(&mut self) {
        self.place.step_aside(self.claim.as_slice());
    }
}

impl fmt::Debug for Acquire {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Acquire").finish_non_exhaustive()
    }
}

/// Weight that [`SharedLimit::acquire`] has taken. Dropping it gives the weight back.
#[must_use = "the weight goes back as soon as the permit is dropped"]
pub struct Permit(Claim);

impl Drop for Permit {
    fn drop(&mut self) {
        self.0.limit.give_back(self.0.weight, || None);
    }
}

impl fmt::Debug for Permit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Permit").field("weight", &self.0.weight).finish_non_exhaustive()
    }
}
