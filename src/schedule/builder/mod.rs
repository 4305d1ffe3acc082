//! The options of a schedule, in a file for each topic, and what those share.

mod keys;
mod limits;
mod merging;
mod waiting;

use super::Schedule;
use super::items::ItemFn;
use super::limits::{Column, Limits};
use super::policy::Policy;

fn item_fn<Item, T>(closure: impl FnMut(&Item) -> T + Send + 'static) -> ItemFn<Item, T> {
    ItemFn::new(Box::new(closure))
}

impl<St, Item, F, Fut, const TRY: bool> Schedule<St, Item, F, Fut, TRY> {
    /// For an option that can make an item wait.
    fn policy_with_options(&mut self) -> &mut Policy {
        self.policy.is_bare = false;
        &mut self.policy
    }

    fn limits(&mut self) -> &mut Limits {
        self.policy_with_options().limits.get_or_insert_default()
    }

    fn weighed(
        mut self,
        column: Column,
        weight: impl FnMut(&Item) -> usize + Send + 'static,
    ) -> Self {
        self.items.at_start.weighers.push((column, item_fn(weight)));
        self.policy.options.has_weights = true;
        self
    }
}
