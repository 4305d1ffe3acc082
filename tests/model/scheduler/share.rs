//! How a window names a shared limit or a `KeyedLimit`, and what an item then needs of it.

use super::case::{Item, Spec};

/// Of `KeyedLimit`s in one case.
pub const MOST_FAMILIES: usize = 2;

#[derive(Clone, Copy, Debug)]
pub struct Share {
    /// The first of the `spread` limits that the keys are dealt out to.
    pub limit: usize,
    pub spread: usize,
    /// The number of the `KeyedLimit`, if this is one.
    pub family: Option<usize>,
    pub weighted: bool,
    pub settled: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Need {
    pub limit: usize,
    pub weight: usize,
}

impl Share {
    pub fn common(limit: usize, weighted: bool) -> Self {
        Self { limit, spread: 1, family: None, weighted, settled: false }
    }

    pub fn limit_of(&self, key: usize) -> usize {
        self.limit + key % self.spread
    }

    pub fn need(&self, item: &Item) -> Need {
        let weight = match self.family {
            _ if !self.weighted => 1,
            Some(family) => item.traits.key_weights[family],
            None => item.weights[self.limit],
        };
        Need { limit: self.limit_of(item.key), weight }
    }
}

impl Spec {
    /// In the order in which an item queues for them.
    pub fn all_shares(&self) -> impl Iterator<Item = &Share> {
        self.key_shares.iter().chain(&self.shares)
    }

    pub fn shares_a_limit_with(&self, other: &Self) -> bool {
        self.all_shares().any(|ours| other.all_shares().any(|theirs| theirs.limit == ours.limit))
    }
}
