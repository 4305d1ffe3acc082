//! Taking from limits outside a window.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use smallvec::{SmallVec, smallvec};

use super::{Claim, Permit, Place, SharedLimit, Turn, WaitsFor, nesting};
use crate::coop;

/// The future of [`SharedLimit::acquire`]. It borrows nothing, and is `Send` and `Unpin`.
#[must_use = "nothing is acquired until this is awaited"]
pub struct Acquire {
    /// Empty once they have moved to the permit.
    claims: SmallVec<[Claim; 1]>,
    place: Place,
    turn: Turn,
}

impl Acquire {
    #[inline]
    pub(super) fn new(claim: Claim) -> Self {
        Self { claims: smallvec![claim], place: Place::default(), turn: Turn::Unknown }
    }

    /// Also takes `weight` from `limit`, in the same step. The [`Permit`] holds them all.
    ///
    /// ```
    /// # use futures::FutureExt;
    /// # use futures_inflight::SharedLimit;
    /// let (tokens, connections) = (SharedLimit::new(1000), SharedLimit::new(1));
    /// let call = || tokens.acquire(300).and(&connections, 1);
    /// let _first = call().now_or_never().unwrap();
    /// assert!(call().now_or_never().is_none());
    /// assert_eq!(tokens.in_use(), 300);
    /// ```
    ///
    /// Nothing is taken until all of it can be, so no rate is charged before the work can begin. Two acquires
    /// in turn would charge the first while they wait for the second.
    ///
    /// It queues for the limits in the order of naming, and for a later one only when the earlier ones are
    /// ready. So name rates first, and then the narrowest. No order deadlocks. Its seniority in every line is
    /// from its first poll.
    ///
    /// # Panics
    ///
    /// If this names `limit` already, or has been polled.
    #[track_caller]
    pub fn and(mut self, limit: &SharedLimit, weight: usize) -> Self {
        assert!(
            self.is_new(),
            "this `Acquire` has been polled, so it has its place in line already: write \
             `limit.acquire(weight).and(&other, weight)` before the first poll"
        );
        assert!(
            !self.claims.iter().any(|claim| claim.is_on(limit)),
            "this shared limit is named twice, so the acquire could wait for itself: \
             name it once, with the sum of the weights"
        );
        self.claims.push(Claim::new(limit.clone(), weight));
        self
    }

    /// Goes before every waiter that is not urgent, as an interactive call should before a batch.
    ///
    /// ```
    /// # use futures::poll;
    /// # futures::executor::block_on(async {
    /// let limit = futures_inflight::SharedLimit::new(1);
    /// let (held, mut batch) = (limit.acquire(1).await, limit.acquire(1));
    /// assert!(poll!(&mut batch).is_pending());
    /// drop(held);
    /// assert!(poll!(limit.acquire(1).urgent()).is_ready());
    /// # });
    /// ```
    ///
    /// Urgent acquires are served in order of arrival. They take capacity that was only reserved for
    /// others, and obey the capacity and a pause. So **under a rate that is spent, this can wait a whole
    /// period**: [keep some of it back](crate::recipes#requests-and-tokens-per-minute). It covers
    /// every limit that [`and`](Self::and) adds, before or after.
    ///
    /// # Panics
    ///
    /// If this has been polled.
    #[track_caller]
    pub fn urgent(mut self) -> Self {
        assert!(
            self.is_new(),
            "this `Acquire` has been polled, so it has its place in line already: write \
             `limit.acquire(weight).urgent()` before the first poll"
        );
        self.place.is_urgent = true;
        self
    }

    fn is_new(&self) -> bool {
        !self.claims.is_empty() && self.place.seniority().is_none()
    }
}

impl Future for Acquire {
    type Output = Permit;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Permit> {
        let Self { claims, place, turn } = self.get_mut();
        assert!(
            !claims.is_empty(),
            "this `Acquire` has given its permit: call `acquire` for another"
        );
        nesting::check(claims);
        // A waker with no data wakes nobody. That is a caller who only asks, as with `now_or_never`.
        let goes_first = place.is_urgent
            || cx.waker().data().is_null()
            || claims.iter().all(|claim| claim.weight == 0);
        if goes_first {
            *turn = Turn::Due;
        }
        if let Err(refused) = place.take(claims, Some(cx.waker()), turn) {
            *turn = Turn::Due;
            if refused.waits_for == WaitsFor::Yield {
                coop::wake_after_others(cx.waker());
            }
            return Poll::Pending;
        }
        Poll::Ready(Permit::new(std::mem::take(claims)))
    }
}

impl Drop for Acquire {
    fn drop(&mut self) {
        self.place.step_aside(&self.claims);
    }
}

impl fmt::Debug for Acquire {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Acquire").finish_non_exhaustive()
    }
}
