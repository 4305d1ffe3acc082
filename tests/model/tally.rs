//! How many cases have reached each situation.

use std::collections::{BTreeMap, BTreeSet};

#[derive(Debug)]
pub struct Tally<Situation> {
    pub cases: usize,
    counts: BTreeMap<Situation, usize>,
}

impl<Situation> Default for Tally<Situation> {
    fn default() -> Self {
        Self { cases: 0, counts: BTreeMap::new() }
    }
}

impl<Situation: Ord> Tally<Situation> {
    pub fn add(&mut self, reached: BTreeSet<Situation>) {
        self.cases += 1;
        reached.into_iter().for_each(|situation| *self.counts.entry(situation).or_default() += 1);
    }

    pub fn count(&self, situation: Situation) -> usize {
        self.counts.get(&situation).copied().unwrap_or(0)
    }
}
