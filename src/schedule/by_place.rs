//! What a schedule keeps about each output, under its place in the order of handover.

use std::collections::VecDeque;

/// Takes room for the places from its first value to its last.
pub(super) struct ByPlace<T> {
    /// The place of `values[0]`.
    first: u64,
    values: VecDeque<Option<T>>,
}

impl<T> Default for ByPlace<T> {
    fn default() -> Self {
        Self { first: 0, values: VecDeque::new() }
    }
}

impl<T: Copy> ByPlace<T> {
    #[inline]
    pub(super) fn insert(&mut self, place: u64, value: T) {
        if self.values.is_empty() {
            self.first = place;
        }
        while place < self.first {
            self.values.push_front(None);
            self.first -= 1;
        }
        let index = (place - self.first) as usize;
        if index < self.values.len() {
            self.values[index] = Some(value);
        } else {
            while self.values.len() < index {
                self.values.push_back(None);
            }
            self.values.push_back(Some(value));
        }
    }

    #[inline]
    pub(super) fn get(&self, place: u64) -> Option<T> {
        *self.values.get(place.checked_sub(self.first)?.try_into().ok()?)?
    }

    /// Takes the first value, if it is before `place`.
    #[inline]
    pub(super) fn pop_before(&mut self, place: u64) -> Option<T> {
        while self.first < place {
            let value = self.values.pop_front()?;
            self.first += 1;
            if value.is_some() {
                return value;
            }
        }
        None
    }

    /// Takes the last value, if it is at `place` or after it, and gives its place too.
    pub(super) fn pop_from(&mut self, place: u64) -> Option<(u64, T)> {
        while self.first + self.values.len() as u64 > place {
            if let Some(value) = self.values.pop_back()? {
                return Some((self.first + self.values.len() as u64, value));
            }
        }
        None
    }

    pub(super) fn values(&self) -> impl Iterator<Item = T> {
        self.values.iter().flatten().copied()
    }
}
