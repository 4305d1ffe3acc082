//! Weight that is held outside a window.

use std::fmt;

use smallvec::SmallVec;

use super::{Claim, Receipts, SharedLimit};

/// Weight that [`SharedLimit::acquire`] has taken, from one limit or [several](crate::Acquire::and).
/// Dropping it gives the weight back, except to a rate.
#[must_use = "the weight goes back as soon as the permit is dropped"]
pub struct Permit {
    claims: SmallVec<[Claim; 1]>,
    /// For each claim, once any has been settled.
    receipts: Vec<Receipts>,
}

impl Permit {
    #[inline]
    pub(super) fn new(claims: SmallVec<[Claim; 1]>) -> Self {
        Self { claims, receipts: Vec::new() }
    }

    /// Changes the weight that this took from `limit`, at once and without waiting. Use it to correct an
    /// estimate when the answer has come.
    ///
    /// ```
    /// # use futures_inflight::SharedLimit;
    /// # use std::time::Duration;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
    /// # #[cfg(feature = "tokio")] {
    /// let tokens = SharedLimit::rate(1000, Duration::from_secs(60));
    /// let mut permit = tokens.acquire(500).await;
    /// permit.settle(&tokens, 50);
    /// assert_eq!(tokens.in_use(), 50);
    /// # }}
    /// ```
    ///
    /// Under a rate, **a lower weight gives the difference back at once**, unless it has come back already.
    /// **A higher one is a debt**: it is out from now, and comes back a period after there is room for it. So
    /// high estimates never overrun a period. Low ones can, by the errors of all calls that run at once, and
    /// later periods make up for it.
    ///
    /// Estimate at least 1, since a weight of 0 passes the line. Clamp what a server reports: a debt of a
    /// thousand times the capacity closes the rate for a thousand periods.
    ///
    /// Under an ordinary limit the permit then holds `weight`, also above the capacity. It may be settled any
    /// number of times.
    ///
    /// # Panics
    ///
    /// If the permit did not take from `limit`.
    #[doc(alias = "refund", alias = "reconcile")]
    #[track_caller]
    pub fn settle(&mut self, limit: &SharedLimit, weight: usize) {
        let index = self.claims.iter().position(|claim| claim.is_on(limit)).expect(
            "this permit took nothing from that limit: pass the limit that `acquire` was called on, \
             or one that was added with `and`",
        );
        if self.receipts.is_empty() {
            self.receipts
                .extend(self.claims.iter().map(|claim| Receipts::from_iter(claim.receipt)));
        }
        let old = std::mem::replace(&mut self.claims[index].weight, weight);
        limit.settle(old, weight, &mut self.receipts[index]);
    }
}

impl Drop for Permit {
    #[inline]
    fn drop(&mut self) {
        for claim in self.claims.iter().rev() {
            claim.limit.give_back(claim.weight, || None);
        }
    }
}

impl fmt::Debug for Permit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Permit");
        self.claims.iter().for_each(|claim| _ = fields.field("weight", &claim.weight));
        fields.finish_non_exhaustive()
    }
}
