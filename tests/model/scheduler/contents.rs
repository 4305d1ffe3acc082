//! What has gone into an item, and the two forms in which a window holds one: alone, or as a batch.

use super::case::{Case, Item};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Merging {
    Coalesce,
    /// `most_size` is the bound of a `limit_batch`.
    Batches {
        most: usize,
        most_size: Option<usize>,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Contents {
    pub values: usize,
    /// What `limit_batch` is told.
    pub size: usize,
    /// A hash of the values' ids in their order, so one that is lost, repeated or moved shows.
    pub digest: u32,
}

/// An item's id and its digest.
pub type Name = (usize, u32);

impl Contents {
    pub fn of(id: usize, size: usize) -> Self {
        Self { values: 1, size, digest: id as u32 + 1 }
    }

    pub fn and(self, later: Self) -> Self {
        let shifted = self.digest.wrapping_mul(1009_u32.wrapping_pow(later.values as u32));
        Self {
            values: self.values + later.values,
            size: self.size.saturating_add(later.size),
            digest: shifted.wrapping_add(later.digest),
        }
    }
}

impl Item {
    pub fn name(&self) -> Name {
        (self.id, self.contents.digest)
    }

    /// A coalesced item weighs as its last arrival does, which may be less. A batch only grows.
    pub fn absorb(&mut self, later: &Self, is_batch: bool) {
        let add = |ours: &mut usize, theirs: &usize| {
            *ours = theirs.saturating_add(if is_batch { *ours } else { 0 });
        };
        add(&mut self.memory, &later.memory);
        let theirs = later.weights.iter().chain(&later.traits.key_weights);
        let ours = self.weights.iter_mut().chain(&mut self.traits.key_weights);
        ours.zip(theirs).for_each(|(ours, theirs)| add(ours, theirs));
        (self.contents, self.traits.gap) = (self.contents.and(later.contents), later.traits.gap);
    }
}

pub trait Load: Clone + 'static {
    fn of(values: Vec<Item>) -> Self;
    fn values(&self) -> &[Item];

    /// As one item, in the view of `window`.
    fn whole(&self, case: &Case, window: usize) -> Item {
        whole(self.values(), case, window)
    }
}

pub fn whole(values: &[Item], case: &Case, window: usize) -> Item {
    let mut whole = case.cast(window, values[0]);
    values[1..].iter().for_each(|&later| whole.absorb(&case.cast(window, later), true));
    whole
}

impl Load for Item {
    fn of(values: Vec<Item>) -> Self {
        values[0]
    }

    fn values(&self) -> &[Item] {
        std::slice::from_ref(self)
    }
}

impl Load for Vec<Item> {
    fn of(values: Vec<Item>) -> Self {
        values
    }

    fn values(&self) -> &[Item] {
        self
    }
}
