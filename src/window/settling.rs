//! Correcting what the jobs of a window were charged.

use std::hash::Hash;

use super::on_both;
use crate::engine::Engine;
use crate::schedule::Limits;
use crate::{KeyedLimit, Outcomes, Schedule, SharedLimit, Window};

on_both!(
    impl<St, Item, F, Fut, Out; const TRY> Both<Schedule<St, Item, F, Fut, TRY>, Fut, Out> {
        /// Corrects what each job was charged to the rate `limit`, by what `weight` says of its output.
        ///
        /// Each call reserves 500 tokens and uses 50, so ten of them fit a quota of 1000:
        ///
        /// ```
        /// # use futures::{StreamExt, stream};
        /// # use futures_inflight::{InflightExt, SharedLimit};
        /// # use tokio::time::{Duration, Instant};
        /// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
        /// # #[cfg(feature = "tokio")] {
        /// let (tokens, start) = (SharedLimit::rate(1000, Duration::from_secs(60)), Instant::now());
        /// let answers = stream::iter(0..10)
        ///     .schedule(async |_| Ok::<_, String>(50))
        ///     .limit_weighted(&tokens, |_| 500)
        ///     .buffer_completed(8)
        ///     .settle(&tokens, |used| used.clone().ok());
        /// assert_eq!((answers.count().await, start.elapsed().as_secs(), tokens.in_use()), (10, 0, 500));
        /// # }}
        /// ```
        ///
        /// It does what [`Permit::settle`](crate::Permit::settle) does: a lower weight gives the difference
        /// back at once, and a higher one is a debt. `None` leaves the charge as it is. Estimate at least 1,
        /// and clamp what a server reports.
        ///
        /// `weight` sees every try, before the rule of `retry_when` and before the next start. A job that is
        /// cancelled keeps its charge. An `Err` from the source or an earlier stage is not shown to it.
        ///
        /// # Panics
        ///
        /// If `limit` is no rate, is not named by the schedule or is settled already, or if the window has
        /// been polled.
        #[doc(alias = "refund", alias = "reconcile")]
        #[track_caller]
        pub fn settle(
            mut self,
            limit: &SharedLimit,
            weight: impl FnMut(&Out) -> Option<usize> + Send + 'static,
        ) -> Self {
            limits_of(&mut self.engine).settle_common(limit);
            self.engine.rules.add_measure(Box::new(weight));
            self
        }

        /// Like [`settle`](Self::settle), for the limit of each job's key. One that is no rate is left alone.
        ///
        /// ```
        /// # use futures::{StreamExt, stream};
        /// # use futures_inflight::{InflightExt, KeyedLimit, SharedLimit};
        /// # use std::time::Duration;
        /// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
        /// # #[cfg(feature = "tokio")] {
        /// let tokens = KeyedLimit::new(|_tenant: &u32| SharedLimit::rate(1000, Duration::from_secs(60)));
        /// let answers = stream::iter([1_u32, 1, 2])
        ///     .schedule(async |_tenant| 50)
        ///     .limit_per_key(8, |&tenant| tenant)
        ///     .limit_weighted_per_key(&tokens, |_| 500)
        ///     .buffer_completed(64)
        ///     .settle_per_key(&tokens, |&used| Some(used));
        /// answers.count().await;
        /// assert_eq!((tokens.get(&1).in_use(), tokens.get(&2).in_use()), (100, 50));
        /// # }}
        /// ```
        ///
        /// # Panics
        ///
        /// If `limits` is not named by the schedule or is settled already, or if the window has been polled.
        #[track_caller]
        pub fn settle_per_key<K: Clone + Hash + Eq + Send + 'static>(
            mut self,
            limits: &KeyedLimit<K>,
            weight: impl FnMut(&Out) -> Option<usize> + Send + 'static,
        ) -> Self {
            limits_of(&mut self.engine).settle_of_keys(limits);
            self.engine.rules.add_measure(Box::new(weight));
            self
        }
    }
);

#[track_caller]
fn limits_of<St, Item, F, Fut, Out, Id, V, const TRY: bool>(
    engine: &mut Engine<Schedule<St, Item, F, Fut, TRY>, Fut, Out, Id, V>,
) -> &mut Limits {
    assert!(
        engine.is_new(),
        "this window has been polled, so it has no receipts for the jobs that run: call `settle` \
         or `settle_per_key` before the first poll"
    );
    engine.source.get().expect("a schedule is never dropped early").limits_to_settle()
}
