//! Weighs the item that is next, and each item only once.

use std::collections::BTreeMap;

use crate::sync::Exclusive;

pub(super) type Scale<Item> = Box<dyn FnMut(&Item) -> usize + Send>;

/// Items are weighed late, so that those that wait for their turn need no room for weights.
pub(super) struct Scales<Item> {
    /// For memory, and then for each shared limit in the order of naming. Where there is none, the
    /// weight is always the same.
    scales: Exclusive<Vec<Option<Scale<Item>>>>,
    weights: Vec<usize>,
    /// The position of the waiting item that `weights` belong to.
    weighed: Option<u64>,
    /// The weights of items that were next until an earlier one took their place.
    displaced: BTreeMap<u64, Vec<usize>>,
}

impl<Item> Scales<Item> {
    pub(super) fn new() -> Self {
        let scales = Exclusive::new(vec![None]);
        Self { scales, weights: vec![0], weighed: None, displaced: BTreeMap::new() }
    }

    pub(super) fn set_for_memory(&mut self, scale: Scale<Item>) {
        self.scales.get()[0] = Some(scale);
    }

    /// With no scale, every item weighs 1.
    pub(super) fn add_for_share(&mut self, scale: Option<Scale<Item>>) {
        self.scales.get().push(scale);
        self.weights.push(1);
    }

    /// The item's weight in memory, and its weights for the shared limits.
    #[inline]
    pub(super) fn weigh(&mut self, position: u64, item: &Item) -> (usize, &[usize]) {
        if self.weighed != Some(position) {
            if let Some(other) = self.weighed.replace(position) {
                self.displaced.insert(other, self.weights.clone());
            }
            if let Some(known) = self.displaced.remove(&position) {
                self.weights = known;
            } else {
                for (scale, weight) in self.scales.get().iter_mut().zip(&mut self.weights) {
                    *weight = scale.as_mut().map_or(*weight, |scale| scale(item));
                }
            }
        }
        (self.weights[0], &self.weights[1..])
    }

    /// The item that was weighed last has started.
    #[inline]
    pub(super) fn clear(&mut self) {
        self.weighed = None;
    }
}
