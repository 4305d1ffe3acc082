//! Naming the limits of a schedule, and those of them that are settled.

use std::hash::Hash;

use super::memory::Memory;
use super::{Column, Limits};
use crate::shared_limit::Claim;
use crate::{KeyedLimit, SharedLimit};

impl Limits {
    #[track_caller]
    pub(in crate::schedule) fn add_memory(&mut self, max: usize) -> Column {
        assert!(
            self.memory.replace(Memory::new(max)).is_none(),
            "`limit_memory` is called twice, and a window has one memory account: \
             call it once, with the sum of the weights"
        );
        Column::Memory
    }

    #[track_caller]
    pub(in crate::schedule) fn add_common(&mut self, limit: &SharedLimit) -> Column {
        assert!(
            !self.claims().iter().any(|claim| claim.is_on(limit)),
            "this shared limit is named twice, so a job could wait for itself: \
             name it once, with the sum of the weights"
        );
        self.common.claims.push(Claim::new(limit.clone(), 1));
        self.weights.add_common_limit()
    }

    #[track_caller]
    pub(in crate::schedule) fn add_of_keys<K>(&mut self, limits: &KeyedLimit<K>) -> Column
    where
        K: Clone + Hash + Eq + Send + 'static,
    {
        let of_keys = self.of_keys.get_or_insert_default();
        assert!(
            of_keys.index_of(limits.id()).is_none(),
            "this `KeyedLimit` is named twice, so a job could wait for itself: \
             name it once, with the sum of the weights"
        );
        of_keys.add(limits.id(), Box::new(limits.clone()));
        self.weights.add_limit_of_key()
    }

    #[track_caller]
    pub(crate) fn settle_common(&mut self, limit: &SharedLimit) {
        assert!(
            limit.is_rate(),
            "this shared limit is no rate, so a job gives all of its weight back as it ends, and \
             there is nothing to settle: make it with `SharedLimit::rate`, or leave `settle` out"
        );
        let index = self.claims().iter().position(|claim| claim.is_on(limit)).expect(
            "the schedule does not name this limit, so its jobs take nothing from it: call \
             `limit_weighted` with it first, or use `settle_per_key` for the limit of a key",
        );
        self.add_settled(Column::Common(index));
    }

    #[track_caller]
    pub(crate) fn settle_of_keys<K>(&mut self, limits: &KeyedLimit<K>) {
        let index = self.of_keys.as_ref().and_then(|of_keys| of_keys.index_of(limits.id())).expect(
            "the schedule does not name this `KeyedLimit`, so its jobs take nothing from it: call \
             `limit_weighted_per_key` with it first",
        );
        self.add_settled(Column::OfKey(index));
    }

    #[track_caller]
    fn add_settled(&mut self, column: Column) {
        assert!(
            !self.settled.contains(&column),
            "this limit is settled twice, and a job has one weight for it: settle it once, with a \
             closure that gives the whole weight"
        );
        self.settled.push(column);
        self.weights.keep_receipts();
    }
}
