//! All that is known about a waiting item.

use crate::schedule::id::Id;

#[derive(Clone, Copy)]
pub(in crate::schedule) struct Entry {
    pub(in crate::schedule) item: Id,
    pub(in crate::schedule) position: u64,
    pub(in crate::schedule) priority: i64,
    pub(in crate::schedule) key: Option<Id>,
    /// The tries so far.
    pub(in crate::schedule) tries: u32,
    /// Its weights, from when it is first next until it starts.
    pub(in crate::schedule) weights: Option<Id>,
}

impl Entry {
    #[inline]
    pub(in crate::schedule) fn new(item: Id, position: u64, key: Option<Id>) -> Self {
        Self { item, position, priority: 0, key, tries: 0, weights: None }
    }

    /// What waits again if this try is to be repeated.
    #[inline]
    pub(in crate::schedule) fn after_a_try(self) -> Self {
        Self { tries: self.tries.saturating_add(1), weights: None, ..self }
    }

    #[inline]
    pub(super) fn is_retry(&self) -> bool {
        self.tries > 0
    }
}
