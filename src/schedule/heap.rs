//! A heap that gives the value with the lowest rank, and never compares the values.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

pub(super) struct Heap<Rank, T>(BinaryHeap<Ranked<Rank, T>>);

struct Ranked<Rank, T>(Rank, T);

impl<Rank: Ord + Copy, T> Heap<Rank, T> {
    pub(super) fn new() -> Self {
        Self(BinaryHeap::new())
    }

    #[cfg(feature = "tokio")]
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub(super) fn push(&mut self, rank: Rank, value: T) {
        self.0.push(Ranked(rank, value));
    }

    #[inline]
    pub(super) fn peek(&self) -> Option<(Rank, &T)> {
        self.0.peek().map(|Ranked(rank, value)| (*rank, value))
    }

    #[inline]
    pub(super) fn pop(&mut self) -> Option<(Rank, T)> {
        self.0.pop().map(|Ranked(rank, value)| (rank, value))
    }

    /// Takes out everything, lowest rank first.
    pub(super) fn drain(&mut self) -> impl Iterator<Item = (Rank, T)> {
        std::iter::from_fn(|| self.pop())
    }
}

impl<Rank: Ord, T> Ord for Ranked<Rank, T> {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        other.0.cmp(&self.0)
    }
}

impl<Rank: Ord, T> PartialOrd for Ranked<Rank, T> {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<Rank: Ord, T> PartialEq for Ranked<Rank, T> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl<Rank: Ord, T> Eq for Ranked<Rank, T> {}
