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
//! 3. One seniority orders a waiter in every line, within its class. Of those that wait for several
//!    limits the oldest is therefore first in all of them, and no two can wait for each other.

mod acquire;
mod claim;
mod front;
mod keyed;
mod line;
#[cfg(all(test, inflight_loom))]
mod loom_models;
pub(crate) mod nesting;
mod permit;
mod place;
mod rate;
mod returns;
mod tally;
mod timing;
mod waiter;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

pub use self::acquire::Acquire;
pub(crate) use self::claim::Claim;
pub use self::keyed::KeyedLimit;
pub(crate) use self::keyed::LimitByKey;
use self::line::Line;
pub use self::permit::Permit;
pub(crate) use self::place::{Place, Refused, Spots, Turn, WaitsFor};
use self::rate::Rate;
pub(crate) use self::rate::{Receipt, Receipts};
use self::tally::LineLock;
use self::timing::Timing;
pub(crate) use self::waiter::Seniority;
use self::waiter::{AfterUnlock, Rank};
use crate::clock::Instant;

/// One limit for many windows: an API quota, a connection pool, a budget of tokens.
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
///
/// Name it in [`Schedule::limit_shared`](crate::Schedule::limit_shared) or
/// [`Schedule::limit_weighted`](crate::Schedule::limit_weighted), and [`acquire`](Self::acquire) it
/// for work outside a window. Clones share one limit. It works across threads and executors. A
/// [`KeyedLimit`] has one for each tenant or host.
///
/// - Nothing starts that would take [`in_use`](Self::in_use) past the capacity, except that an item
///   heavier than the whole capacity starts when nothing is in use.
/// - First come, first served. A window has one place in line, so busy windows take turns, and a
///   heavy item is not starved. Only a waiter of weight 0, or an
///   [urgent](Acquire::urgent) one, goes ahead of others.
/// - A window stands in line only while it could use the capacity at once.
///
/// Unlike a semaphore, it grants nothing to a waiter that is not being polled, and it can shrink
/// below what is in use.
///
/// # What can still stall others
///
/// Running jobs keep their share, and jobs move only while their window is polled.
///
/// - **Waiting for a window's own limit while that window is not polled can hang.** In the body of a
///   loop, wait [`alongside`](crate::Window::alongside) it. With `zip`, `flat_map` or `then`, put the
///   adapter in a [`drive`](crate::Window::drive). Join windows with [`stage`](crate::Window::stage).
/// - **A window whose last poll was `Pending` stays in line**, with capacity reserved for it, until it is
///   polled again or dropped. That happens when its `next()` or `alongside` loses in `select!`, and behind
///   an adapter that reads ahead, such as `ready_chunks`. Do the work that follows `alongside` it.
///
/// [The rules](crate::rules#what-can-still-stall-others) have the whole list.
///
/// # Panics
///
/// To wait for a limit inside a job or the source of a window under that same limit can deadlock,
/// so it panics, whether or not capacity is free. Work that was spawned cannot be checked.
#[doc(alias = "Semaphore")]
#[derive(Clone)]
pub struct SharedLimit {
    line: Arc<LineLock>,
    /// Known without the lock, since a rate is given nothing back.
    is_rate: bool,
}

impl SharedLimit {
    /// Makes a limit with nothing in use. A capacity of 0 starts it paused.
    ///
    /// ```
    /// assert_eq!(futures_inflight::SharedLimit::new(8).capacity(), 8);
    /// ```
    #[must_use]
    pub fn new(capacity: usize) -> Self {
        Self::with(capacity, None)
    }

    /// Makes a quota: in any span shorter than `period`, at most `capacity` starts. Needs the `tokio`
    /// feature.
    ///
    /// ```
    /// # use futures::{StreamExt, stream};
    /// # use futures_inflight::{InflightExt, SharedLimit};
    /// # use tokio::time::{Duration, Instant};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
    /// let (requests, start) = (SharedLimit::rate(2, Duration::from_secs(60)), Instant::now());
    /// let calls = stream::iter(0..5).schedule(async |_| start.elapsed().as_secs());
    /// let starts = calls.limit_shared(&requests).buffer_ordered(8);
    /// assert_eq!(starts.collect::<Vec<_>>().await, [0, 0, 60, 60, 120]);
    /// # }
    /// ```
    ///
    /// A rate is a limit whose weight comes back `period` after the start, and not when the job ends or
    /// the [`Permit`] is dropped. An item heavier than the capacity keeps its weight for longer, in
    /// proportion. A batch does not wait for its weight to come back before it ends.
    ///
    /// Name rates before other limits: a window that waits for one reserves those that it named earlier.
    ///
    /// The whole capacity can start at once. To spread starts evenly, use a small capacity and a short period.
    /// The recipes say [how this differs from a token bucket](crate::recipes#a-rate-or-a-token-bucket), and
    /// what a very short period costs.
    ///
    /// # Panics
    ///
    /// If `period` is zero. Waiting for a rate panics outside a tokio runtime with timers.
    #[cfg(feature = "tokio")]
    #[doc(alias = "throttle", alias = "rate_limit", alias = "quota")]
    #[must_use]
    #[track_caller]
    pub fn rate(capacity: usize, period: Duration) -> Self {
        assert!(
            !period.is_zero(),
            "the period of this rate is zero, so it would limit nothing: pass the time that the \
             quota is for, or use `SharedLimit::new` to limit what runs at once"
        );
        Self::with(capacity, Some(period))
    }

    fn with(capacity: usize, period: Option<Duration>) -> Self {
        let timing = period.map(|period| Box::new(Timing::of(Rate::new(period))));
        Self {
            line: Arc::new(LineLock::new(Line::new(capacity, timing))),
            is_rate: period.is_some(),
        }
    }

    /// Holds up every start and `acquire` under this limit until `at`. Needs the `tokio` feature.
    ///
    /// ```
    /// # use futures_inflight::SharedLimit;
    /// # use tokio::time::{Duration, Instant};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
    /// let (service, start) = (SharedLimit::new(8), Instant::now());
    /// service.pause_until(start + Duration::from_secs(30)); // Retry-After: 30
    /// service.pause_until(start + Duration::from_secs(1));
    /// let _permit = service.acquire(1).await;
    /// assert_eq!(start.elapsed().as_secs(), 30);
    /// # }
    /// ```
    ///
    /// A later call can only lengthen the pause. It leaves the capacity alone, and cancels nothing.
    /// Called from a job or a rule, it binds the very next start.
    ///
    /// # Panics
    ///
    /// Waiting for the end of a pause panics outside a tokio runtime with timers.
    #[cfg(feature = "tokio")]
    pub fn pause_until(&self, at: impl Into<tokio::time::Instant>) {
        let at = Some(at.into());
        let mut line = self.line.lock();
        let timing = line.timing.get_or_insert_default();
        timing.paused_until = timing.paused_until.max(at);
    }

    /// How many windows and acquires stand in line.
    ///
    /// ```
    /// # use futures::poll;
    /// # futures::executor::block_on(async {
    /// let limit = futures_inflight::SharedLimit::new(1);
    /// let (_held, mut next) = (limit.acquire(1).await, limit.acquire(1));
    /// assert!(poll!(&mut next).is_pending());
    /// assert_eq!(limit.waiters(), 1);
    /// # });
    /// ```
    #[must_use]
    pub fn waiters(&self) -> usize {
        self.line.lock().len()
    }

    /// The most weight that may be in use at once.
    #[must_use]
    pub fn capacity(&self) -> usize {
        self.line.lock().capacity()
    }

    /// Changes the capacity. Lowering it cancels nothing, and binds every start from then on. 0
    /// pauses all starts, even those that weigh nothing.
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
    /// Halve it without ever reaching 0, which would pause it:
    ///
    /// ```
    /// let limit = futures_inflight::SharedLimit::new(3);
    /// assert_eq!([(); 2].map(|()| limit.update_capacity(|c| (c / 2).max(1))), [1, 1]);
    /// ```
    ///
    /// `change` runs under the limit's lock, so it must not use the limit. If it panics, the
    /// capacity stays as it was.
    ///
    /// If every refused job halves it, one wave of refusals takes it to 1. Halve
    /// [the capacity that the job started under](crate::recipes#a-limit-that-follows-refusals) instead.
    pub fn update_capacity(&self, mut change: impl FnMut(usize) -> usize) -> usize {
        self.change(|line, after| {
            let capacity = change(line.capacity());
            line.set_capacity(capacity, after);
            capacity
        })
    }

    /// The weight of the jobs that are running and the permits that are held. For a rate, the weight
    /// that has not come back yet.
    #[must_use]
    pub fn in_use(&self) -> usize {
        self.line.lock().weight_out().try_into().unwrap_or(usize::MAX)
    }

    /// Waits for `weight` of the capacity, for work outside a window. It joins the line when it is
    /// first polled.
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
    ///
    /// **This can hang in the body of a loop over a window under the same limit**, since the window's jobs
    /// may hold all of it. Write `window.alongside(limit.acquire(1)).await`. It can also hang in
    /// [a `zip` or a `flat_map`](Self#what-can-still-stall-others) of that window.
    ///
    /// # Panics
    ///
    /// When it is polled inside a job or the source of a window under this limit.
    ///
    /// # Cancel safety
    ///
    /// Dropping the future gives up its place in line, and nothing has been taken.
    pub fn acquire(&self, weight: usize) -> Acquire {
        Acquire::new(Claim::new(self.clone(), weight))
    }

    /// The same for all clones, and different for any other limit that is alive.
    #[inline]
    pub(crate) fn id(&self) -> usize {
        Arc::as_ptr(&self.line).addr()
    }

    #[inline]
    pub(crate) fn is_rate(&self) -> bool {
        self.is_rate
    }

    /// Changes a weight that was taken from `old` to `new`.
    pub(crate) fn settle(&self, old: usize, new: usize, receipts: &mut Receipts) {
        if old != new {
            self.change(|line, after| line.settle(old, new, receipts, after));
        }
    }

    /// Whether nobody could tell it from a new limit of `capacity`. A waiter or a permit has a clone.
    fn is_as_new(&self, capacity: usize) -> bool {
        Arc::strong_count(&self.line) == 1 && {
            let line = self.line.lock();
            let is_paused = line.timing.as_ref().is_some_and(|timing| timing.is_paused());
            line.capacity() == capacity && !is_paused && line.weight_out() == 0
        }
    }

    /// `awake` is the place in line of the one who gives back, which needs no wake.
    #[inline]
    pub(crate) fn give_back(&self, weight: usize, awake: impl FnOnce() -> Option<Rank>) {
        if !self.is_rate && weight > 0 && !self.line.try_give_back(weight) {
            self.pass_on(weight, awake());
        }
    }

    #[inline(never)]
    fn pass_on(&self, weight: usize, awake: Option<Rank>) {
        self.change(|line, after| {
            line.in_use -= weight as u128;
            after.awake = awake;
            line.rebalance(after);
        });
    }

    fn change<T>(&self, change: impl FnOnce(&mut Line, &mut AfterUnlock) -> T) -> T {
        let mut after = AfterUnlock::default();
        let value = change(&mut self.line.lock(), &mut after);
        after.run();
        value
    }
}

/// Leaves out what does not apply.
impl fmt::Debug for SharedLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let in_use = self.in_use();
        let line = self.line.lock();
        let (capacity, waiters, reserved) = (line.capacity(), line.len(), line.reserved());
        let timing = line.timing.as_ref();
        let period = timing.and_then(|timing| Some(timing.rate.as_ref()?.period));
        let pause = timing.and_then(|timing| timing.paused_until);
        drop(line);

        let mut fields = f.debug_struct("SharedLimit");
        fields.field("capacity", &capacity);
        period.inspect(|period| _ = fields.field("period", period));
        fields.field("in_use", &in_use);
        if waiters > 0 {
            fields.field("waiters", &waiters).field("reserved", &reserved);
        }
        let pause = pause.map(|until| until.saturating_duration_since(Instant::now()));
        pause.filter(|left| !left.is_zero()).inspect(|left| _ = fields.field("paused_for", left));
        fields.finish()
    }
}
