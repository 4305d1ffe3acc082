//! What a schedule keeps about each running job, under the number of its slot.

use crate::engine::source::Closing;

pub(super) struct BySlot<T>(Vec<Option<T>>);

impl<T> Default for BySlot<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> BySlot<T> {
    #[inline]
    pub(super) fn set(&mut self, slot: usize, value: T) {
        if slot >= self.0.len() {
            self.grow(slot);
        }
        self.0[slot] = Some(value);
    }

    #[cold]
    #[inline(never)]
    fn grow(&mut self, slot: usize) {
        self.0.resize_with(slot + 1, || None);
    }

    #[inline]
    pub(super) fn get(&self, slot: usize) -> Option<&T> {
        self.0.get(slot)?.as_ref()
    }

    #[inline]
    pub(super) fn take(&mut self, slot: usize) -> Option<T> {
        self.0.get_mut(slot)?.take()
    }

    pub(super) fn values(&self) -> impl Iterator<Item = &T> {
        self.0.iter().flatten()
    }

    /// Takes what is kept about the jobs that a trigger has cancelled. If that is all of them, there may be one
    /// more that the engine knows nothing of, because making it panicked.
    pub(super) fn take_closed(&mut self, closing: Closing<'_>) -> Vec<T> {
        let mut taken =
            Vec::from_iter(closing.cancelled.iter().filter_map(|&slot| self.take(slot)));
        if closing.first_unwanted == 0 {
            taken.extend(self.0.drain(..).flatten());
        }
        taken
    }
}
