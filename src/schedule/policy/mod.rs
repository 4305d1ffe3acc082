//! What a schedule decides about its items. No async code. [`read`] says when the source is read, [`admit`]
//! starts an item, [`finish`] follows the end of its job, and [`withdraw`] takes one out that has none.
//! [`merging`] adds what `coalesce` and batches need.
//!
//! # Invariants
//!
//! 1. Every item that is stored has an entry in `waiting`, or is a clone with one in `clones`.
//! 2. Only the item that is next starts. So while it waits for its weight, no later item passes it.
//! 3. An ordered window starts only positions within `n + backlog` of its oldest, and
//!    no later item's output holds up that oldest.
//! 4. The window stands in a common line only for the item that is next, and only if nothing else stops it.
//!    An item that waits for a limit of its key is not next.
//! 5. [`AnyItems`] is called only while all of this is in order. It runs the caller's code, whose panic
//!    then loses at most the item that it was given.

mod admit;
mod finish;
mod merging;
mod read;
mod shortcut;
mod withdraw;

use std::any::Any;
use std::time::Duration;

pub(super) use self::admit::Admitted;
use self::merging::Merging;
pub(super) use self::read::Step;
use super::clones::Clones;
use super::gaps::GapsToFill;
use super::id::Id;
use super::limits::{Limits, Weights};
use super::waiting::{KeyIs, Waiting};
use crate::monitor::Bottleneck;
use crate::shared_limit::Claim;

const DEFAULT_LOOKAHEAD: usize = 1024;

/// What the policy needs of the items, whatever their type.
pub(super) trait AnyItems {
    /// Has an item from `push_at` arrive.
    fn come_due(&mut self, id: Id, policy: &mut Policy);
    fn is_stale(&mut self, id: Id) -> bool;
    fn weigh(&mut self, id: Id, row: Id, weights: &mut Weights);
    /// Makes its clone, if those are kept, and gives its gap.
    fn prepare_start(&mut self, id: Id) -> Duration;
    fn drop_item(&mut self, id: Id);
    fn key(&mut self, key: Id) -> &dyn Any;
    fn forget_key(&mut self, key: Id);
}

/// Which closures the items have. The policy does not ask those that are not there.
#[derive(Default)]
pub(super) struct Options {
    pub(super) has_priority: bool,
    pub(super) skips: bool,
    pub(super) has_weights: bool,
    pub(super) has_pace: bool,
    pub(super) keeps_clones: bool,
}

pub(super) struct Policy {
    pub(super) limits: Option<Box<Limits>>,
    pub(super) waiting: Waiting,
    pub(super) clones: Clones,
    pub(super) merging: Option<Box<Merging>>,
    pub(super) options: Options,
    pub(super) lookahead: usize,
    /// No item has ever had anything to wait for, so there is nothing to keep count of. This spares a
    /// schedule with no limits, as most stages are, a test for each thing that it could have.
    pub(super) is_bare: bool,
    pub(super) is_ordered: bool,
    pub(super) withdrawn: u64,
    pub(super) merged: u64,
    /// In an ordered window, the highest position that is sure to get an outcome.
    highest: u64,
    /// Set by the first trigger.
    pub(super) ending: Option<Box<GapsToFill>>,
    /// What held up the item that was next, when nothing could start.
    refusal: Option<Bottleneck>,
    /// What then kept the window from reading more.
    unread: Option<Bottleneck>,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            limits: None,
            waiting: Waiting::default(),
            clones: Clones::default(),
            options: Options::default(),
            lookahead: DEFAULT_LOOKAHEAD,
            is_bare: true,
            is_ordered: false,
            withdrawn: 0,
            merged: 0,
            merging: None,
            highest: 0,
            ending: None,
            refusal: None,
            unread: None,
        }
    }
}

impl Policy {
    #[inline]
    pub(super) fn is_ending(&self) -> bool {
        self.ending.is_some()
    }

    #[inline]
    pub(super) fn is_resumable(&self) -> bool {
        self.clones.rest.is_some()
    }

    #[inline]
    pub(super) fn claims(&self) -> &[Claim] {
        self.limits.as_ref().map_or(&[], |limits| limits.claims())
    }

    /// Follows each event that may have been a key's last.
    #[inline]
    fn tidy_key(&mut self, key: Id, state: KeyIs, items: &mut dyn AnyItems) {
        if let Some(limits) = self.limits.as_mut().filter(|_| state != KeyIs::InUse) {
            limits.forget_key(key);
        }
        if state == KeyIs::Gone {
            items.forget_key(key);
        }
    }

    /// The first item of a key, or its weight, may have changed. So the key must not stand in line for the old one.
    #[inline(never)]
    fn try_key_again(&mut self, key: Option<Id>) {
        if let Some((limits, key)) = self.limits.as_mut().zip(key) {
            if limits.try_again(key) {
                self.waiting.unblock(key);
            }
        }
    }
}
