//! Taking from a limit outside a window.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

#[cfg(doc)]
use super::SharedLimit;
use super::{Claim, Place, Turn, nesting};
use crate::coop;

/// The future of [`SharedLimit::acquire`]. It borrows nothing, and is `Send` and `Unpin`.
#[must_use = "nothing is acquired until this is awaited"]
pub struct Acquire {
    /// `None` once it has moved to the permit.
    claim: Option<Claim>,
    place: Place,
    turn: Turn,
}

impl Acquire {
    pub(super) fn new(claim: Claim) -> Self {
        Self { claim: Some(claim), place: Place::default(), turn: Turn::Unknown }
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
    /// period**: [keep some of it back](crate::recipes#requests-and-tokens-per-minute).
    ///
    /// # Panics
    ///
    /// If this has been polled.
    #[track_caller]
    pub fn urgent(mut self) -> Self {
        assert!(
            self.claim.is_some() && !self.place.has_waited(),
            "this `Acquire` has been polled, so it has its place in line already: write \
             `limit.acquire(weight).urgent()` before the first poll"
        );
        self.place.is_urgent = true;
        self
    }
}

impl Future for Acquire {
    type Output = Permit;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Permit> {
        let Self { claim, place, turn } = self.get_mut();
        assert!(claim.is_some(), "this `Acquire` has given its permit: call `acquire` for another");
        nesting::check(claim.as_slice());
        // A waker with no data wakes nobody. That is a caller who only asks, as with `now_or_never`.
        let goes_first = place.is_urgent
            || cx.waker().data().is_null()
            || claim.iter().all(|claim| claim.weight == 0);
        if goes_first {
            *turn = Turn::Due;
        }
        if let Err(refused) = place.take(claim.as_slice(), Some(cx.waker()), turn) {
            *turn = Turn::Due;
            if refused.gives_way {
                coop::wake_after_others(cx.waker());
            }
            return Poll::Pending;
        }
        claim.take().map_or(Poll::Pending, |claim| Poll::Ready(Permit(claim)))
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

/// Weight that [`SharedLimit::acquire`] has taken. Dropping it gives the weight back, unless the
/// limit is a rate.
#[must_use = "the weight goes back as soon as the permit is dropped"]
pub struct Permit(pub(super) Claim);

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
