//! The items of a schedule, the caller's closures about them, and the decisions that those lead to. No
//! async code. [`arrive`] takes an item in, [`admit`] starts it, and [`finish`] follows the end of its job.
//!
//! # Invariants
//!
//! 1. Every one of `items` has an entry in `waiting`, or is a clone with one in `clones`.
//! 2. Only the item that is next starts. So while it waits for its weight, no later item passes it.
//! 3. An ordered window gives out and starts only positions within `n + backlog` of its oldest, and
//!    no later item's output holds up that oldest.
//! 4. The window stands in line only for the item that is next, and only if nothing else stops it.
//! 5. The caller's code (closures, `Hash`, `Eq`, `Clone`, `Drop`) runs only while all of this is in order,
//!    so its panic loses at most the item that it was given.

mod admit;
mod arrive;
mod finish;

use std::time::Duration;

use super::ItemFn;
use super::clones::Clones;
use super::gaps::GapsToFill;
use super::id::Id;
use super::items::Items;
use super::key_table::KeyTable;
use super::limits::{Column, Limits};
use super::waiting::{KeyIs, Waiting};
use crate::monitor::Bottleneck;
use crate::shared_limit::Claim;
use crate::sync::Exclusive;

const DEFAULT_LOOKAHEAD: usize = 1024;

pub(crate) struct Policy<Item> {
    /// Before the items, so that a destructor which waits for a limit finds it given back.
    pub(super) limits: Option<Box<Limits>>,
    items: Items<Item>,
    pub(super) waiting: Waiting,
    pub(super) key_table: Option<Exclusive<Box<dyn KeyTable<Item> + Send>>>,
    pub(super) priority_of: Option<ItemFn<Item, i64>>,
    pub(super) gap_of: Option<ItemFn<Item, Duration>>,
    /// A limit that has none of these takes 1 for each item.
    pub(super) weighers: Vec<(Column, ItemFn<Item, usize>)>,
    /// A pointer, since only the options that keep clones know that items can be cloned.
    clone: Option<fn(&Item) -> Item>,
    clones: Clones,
    pub(super) lookahead: usize,
    /// No item has ever had anything to wait for, so there is nothing to keep count of. This spares a
    /// schedule with no limits, as most stages are, a test for each thing that it could have.
    pub(super) is_bare: bool,
    /// In an ordered window, the highest position that is sure to get an outcome.
    highest: u64,
    /// Set once the batch is ending.
    pub(super) gaps: Option<Box<GapsToFill>>,
    /// What held up the item that was next, when nothing could start.
    refusal: Option<Bottleneck>,
    /// What then kept the window from reading more.
    unread: Option<Bottleneck>,
}

impl<Item> Policy<Item> {
    pub(super) fn new() -> Self {
        Self {
            limits: None,
            items: Items::new(),
            waiting: Waiting::default(),
            key_table: None,
            priority_of: None,
            gap_of: None,
            weighers: Vec::new(),
            clone: None,
            clones: Clones::default(),
            lookahead: DEFAULT_LOOKAHEAD,
            is_bare: true,
            highest: 0,
            gaps: None,
            refusal: None,
            unread: None,
        }
    }

    pub(crate) fn keep_clones(&mut self)
    where
        Item: Clone,
    {
        self.clone = Some(Item::clone);
        self.is_bare = false;
    }

    #[inline]
    pub(super) fn has_priority(&self) -> bool {
        self.priority_of.is_some()
    }

    #[inline]
    pub(super) fn claims(&self) -> &[Claim] {
        self.limits.as_ref().map_or(&[], |limits| &limits.claims)
    }

    /// Follows each event that may have been a key's last.
    #[inline]
    fn tidy_key(&mut self, key: Id, state: KeyIs) {
        if let Some(table) = self.key_table.as_mut().filter(|_| state == KeyIs::Gone) {
            table.get().forget(key);
        }
    }

    /// Nothing may start afterwards.
    pub(crate) fn take_all_waiting(&mut self) -> Vec<Item> {
        self.waiting.take_all().into_iter().map(|item| self.items.remove(item)).collect()
    }
}
