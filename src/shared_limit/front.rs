//! The waiters at the front of a line, by rank. Unlike a `BTreeMap`, it can tell in a logarithm of steps
//! how much weight is ahead of a rank, and which sleeper comes next.
//!
//! It is a treap: a search tree by rank, and a heap by a hash of the rank, which keeps it shallow.

use slab::Slab;

use super::waiter::{Rank, Waiter};
use crate::steps;

/// Room that an empty front keeps for the next waiters.
const KEPT_ROOM: usize = 16;

#[derive(Default)]
pub(super) struct Front {
    nodes: Slab<Node>,
    root: Tree,
}

type Tree = Option<usize>;

struct Node {
    rank: Rank,
    waiter: Waiter,
    before: Tree,
    after: Tree,
    /// Of this node and all below it.
    weight: u128,
    has_sleeper: bool,
}

impl Front {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.nodes.len()
    }

    /// Wide enough for a moment with two weights of `usize::MAX`.
    #[inline]
    pub(super) fn weight(&self) -> u128 {
        self.weight_of(self.root)
    }

    /// The rank and the weight of the last waiter.
    #[inline]
    pub(super) fn last(&self) -> Option<(Rank, usize)> {
        let mut node = &self.nodes[self.root?];
        while let Some(after) = node.after {
            node = &self.nodes[after];
        }
        Some((node.rank, node.waiter.weight))
    }

    pub(super) fn has(&self, rank: Rank) -> bool {
        let mut tree = self.root;
        while let Some(node) = tree.map(|index| &self.nodes[index]).filter(|node| node.rank != rank)
        {
            tree = if rank < node.rank { node.before } else { node.after };
        }
        tree.is_some()
    }

    pub(super) fn weight_before(&self, rank: Rank) -> u128 {
        let (mut tree, mut weight) = (self.root, 0);
        while let Some(node) = tree.map(|index| &self.nodes[index]) {
            steps::count();
            if node.rank < rank {
                weight += node.weight - self.weight_of(node.after);
                tree = node.after;
            } else {
                tree = node.before;
            }
        }
        weight
    }

    /// The first sleeper behind `rank`, or the first of all.
    pub(super) fn next_sleeper(&self, rank: Option<Rank>) -> Option<Rank> {
        self.sleeper_in(self.root, rank)
    }

    /// `rank` must be new.
    pub(super) fn insert(&mut self, rank: Rank, waiter: Waiter) {
        let node = Node { rank, waiter, before: None, after: None, weight: 0, has_sleeper: false };
        let new = self.nodes.insert(node);
        self.sum_up(new);
        let (before, after) = self.split(self.root, rank);
        let up_to_new = self.join(before, Some(new));
        self.root = self.join(up_to_new, after);
    }

    pub(super) fn remove(&mut self, rank: Rank) -> Option<Waiter> {
        let (root, waiter) = self.remove_from(self.root, rank)?;
        self.root = root;
        if root.is_none() && self.nodes.capacity() > KEPT_ROOM {
            self.nodes = Slab::new();
        }
        Some(waiter)
    }

    pub(super) fn update<T>(
        &mut self,
        rank: Rank,
        change: impl FnOnce(&mut Waiter) -> T,
    ) -> Option<T> {
        self.update_in(self.root, rank, change)
    }

    #[inline]
    fn weight_of(&self, tree: Tree) -> u128 {
        tree.map_or(0, |index| self.nodes[index].weight)
    }

    fn sum_up(&mut self, index: usize) {
        steps::count();
        let node = &self.nodes[index];
        let (mut weight, mut has_sleeper) = (node.waiter.weight as u128, node.waiter.is_asleep());
        for child in [node.before, node.after].into_iter().flatten() {
            weight += self.nodes[child].weight;
            has_sleeper |= self.nodes[child].has_sleeper;
        }
        (self.nodes[index].weight, self.nodes[index].has_sleeper) = (weight, has_sleeper);
    }

    fn sleeper_in(&self, tree: Tree, behind: Option<Rank>) -> Option<Rank> {
        let node = Some(&self.nodes[tree?]).filter(|node| node.has_sleeper)?;
        steps::count();
        if Some(node.rank) <= behind {
            return self.sleeper_in(node.after, behind);
        }
        self.sleeper_in(node.before, behind)
            .or_else(|| node.waiter.is_asleep().then_some(node.rank))
            .or_else(|| self.sleeper_in(node.after, behind))
    }

    fn update_in<T>(
        &mut self,
        tree: Tree,
        rank: Rank,
        change: impl FnOnce(&mut Waiter) -> T,
    ) -> Option<T> {
        let index = tree?;
        let node = &mut self.nodes[index];
        let value = if node.rank == rank {
            change(&mut node.waiter)
        } else {
            let side = if rank < node.rank { node.before } else { node.after };
            self.update_in(side, rank, change)?
        };
        self.sum_up(index);
        Some(value)
    }

    /// Also gives what is left of `tree`.
    fn remove_from(&mut self, tree: Tree, rank: Rank) -> Option<(Tree, Waiter)> {
        let index = tree?;
        let Node { rank: here, before, after, .. } = self.nodes[index];
        let waiter;
        if here == rank {
            return Some((self.join(before, after), self.nodes.remove(index).waiter));
        } else if rank < here {
            (self.nodes[index].before, waiter) = self.remove_from(before, rank)?;
        } else {
            (self.nodes[index].after, waiter) = self.remove_from(after, rank)?;
        }
        self.sum_up(index);
        Some((tree, waiter))
    }

    /// Into those before `rank`, and the others.
    fn split(&mut self, tree: Tree, rank: Rank) -> (Tree, Tree) {
        let Some(index) = tree else { return (None, None) };
        let Node { rank: here, before, after, .. } = self.nodes[index];
        let (mut low, mut high) = (tree, tree);
        if here < rank {
            (self.nodes[index].after, high) = self.split(after, rank);
        } else {
            (low, self.nodes[index].before) = self.split(before, rank);
        }
        self.sum_up(index);
        (low, high)
    }

    /// All of `low` rank before all of `high`.
    fn join(&mut self, low: Tree, high: Tree) -> Tree {
        let (Some(left), Some(right)) = (low, high) else { return low.or(high) };
        let top = if self.nodes[left].rank.scrambled() > self.nodes[right].rank.scrambled() {
            self.nodes[left].after = self.join(self.nodes[left].after, high);
            left
        } else {
            self.nodes[right].before = self.join(low, self.nodes[right].before);
            right
        };
        self.sum_up(top);
        Some(top)
    }
}
