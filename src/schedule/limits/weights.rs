//! The weights of items, a row for each. An item keeps its row from when it is weighed until its job ends.

use crate::schedule::id::Id;
use crate::shared_limit::{Claim, Receipt};

/// A row has a weight for each limit of the item's key, then for each common limit, and then for memory.
#[derive(Default)]
pub(in crate::schedule) struct Weights {
    cells: Vec<usize>,
    /// For each cell, if any weight is to be settled.
    receipts: Option<Vec<Option<Receipt>>>,
    free: Vec<Id>,
    of_key: usize,
    /// Those of the key, and the common ones.
    shared: usize,
}

/// Which limit a weight is for. Each kind is numbered in the order of naming.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Column {
    OfKey(usize),
    Common(usize),
    Memory,
}

impl Weights {
    pub(super) fn add_limit_of_key(&mut self) -> Column {
        (self.of_key, self.shared) = (self.of_key + 1, self.shared + 1);
        Column::OfKey(self.of_key - 1)
    }

    pub(super) fn add_common_limit(&mut self) -> Column {
        self.shared += 1;
        Column::Common(self.shared - self.of_key - 1)
    }

    pub(super) fn keep_receipts(&mut self) {
        self.receipts.get_or_insert_default();
    }

    /// Where a column is in a row, and so among the claims of an item.
    #[inline]
    pub(super) fn index(&self, column: Column) -> usize {
        match column {
            Column::OfKey(limit) => limit,
            Column::Common(limit) => self.of_key + limit,
            Column::Memory => self.shared,
        }
    }

    #[inline]
    fn start(&self, row: Id) -> usize {
        row.index() * (self.shared + 1)
    }

    #[inline]
    pub(in crate::schedule) fn set(&mut self, row: Id, column: Column, weight: usize) {
        let cell = self.start(row) + self.index(column);
        self.cells[cell] = weight;
    }

    /// What no closure sets stays 1, also in a row that is used again.
    #[inline]
    pub(in crate::schedule) fn new_row(&mut self) -> Id {
        self.free.pop().unwrap_or_else(|| self.grow())
    }

    #[cold]
    fn grow(&mut self) -> Id {
        let row = Id::new(self.cells.len() / (self.shared + 1));
        self.cells.resize(self.cells.len() + self.shared + 1, 1);
        if let Some(receipts) = &mut self.receipts {
            receipts.resize(self.cells.len(), None);
        }
        row
    }

    #[inline]
    pub(super) fn free(&mut self, row: Id) {
        self.free.push(row);
    }

    /// The weights for the shared limits, and the one for memory.
    #[inline]
    pub(super) fn row(&self, row: Id) -> (&[usize], usize) {
        let cells = &self.cells[self.start(row)..][..=self.shared];
        (&cells[..self.shared], cells[self.shared])
    }

    /// `claims` have just been taken for this row.
    #[inline]
    pub(super) fn note_receipts(&mut self, row: Id, claims: &[Claim]) {
        if let Some(receipts) = &mut self.receipts {
            let start = row.index() * (self.shared + 1);
            receipts[start..]
                .iter_mut()
                .zip(claims)
                .for_each(|(kept, claim)| *kept = claim.receipt);
        }
    }

    /// The weight that a job took from a limit, and its receipt if that is a rate.
    pub(super) fn charge(&self, row: Id, column: Column) -> Option<(usize, Receipt)> {
        let cell = self.start(row) + self.index(column);
        Some((self.cells[cell], self.receipts.as_ref()?[cell]?))
    }
}
