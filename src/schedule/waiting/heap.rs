//! A heap that gives the value with the lowest rank, and compares nothing else of the values.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

pub(super) trait Ranked {
    type Rank: Ord;

    fn rank(&self) -> Self::Rank;
}

pub(super) struct Heap<T>(BinaryHeap<Lowest<T>>);

struct Lowest<T>(T);

impl<T: Ranked> Default for Heap<T> {
    fn default() -> Self {
        Self(BinaryHeap::new())
    }
}

impl<T: Ranked> Heap<T> {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub(super) fn push(&mut self, value: T) {
        self.0.push(Lowest(value));
    }

    #[inline]
    pub(super) fn peek(&self) -> Option<&T> {
        self.0.peek().map(|lowest| &lowest.0)
    }

    #[inline]
    pub(super) fn pop(&mut self) -> Option<T> {
        self.0.pop().map(|lowest| lowest.0)
    }

    #[inline]
    pub(super) fn capacity(&self) -> usize {
        self.0.capacity()
    }

    pub(super) fn shrink_to(&mut self, capacity: usize) {
        self.0.shrink_to(capacity);
    }

    /// In no order.
    pub(super) fn iter(&self) -> impl Iterator<Item = &T> {
        self.0.iter().map(|lowest| &lowest.0)
    }

    pub(super) fn retain(&mut self, mut keeps: impl FnMut(&T) -> bool) {
        self.0.retain(|lowest| keeps(&lowest.0));
    }
}

impl<T: Ranked> Ord for Lowest<T> {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        other.0.rank().cmp(&self.0.rank())
    }
}

impl<T: Ranked> PartialOrd for Lowest<T> {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T: Ranked> PartialEq for Lowest<T> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl<T: Ranked> Eq for Lowest<T> {}
