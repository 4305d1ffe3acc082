//! The weights of items, a row for each. An item keeps its row from when it is weighed until its job ends.

use crate::schedule::id::Id;

/// A row has a weight for each shared limit, in the order of naming, and then one for memory.
#[derive(Default)]
pub(in crate::schedule) struct Weights {
    cells: Vec<usize>,
    free: Vec<Id>,
    pub(super) limits: usize,
}

/// Which limit a weight is for.
#[derive(Clone, Copy)]
pub(in crate::schedule) enum Column {
    Shared(usize),
    Memory,
}

impl Weights {
    #[inline]
    pub(in crate::schedule) fn set(&mut self, row: Id, column: Column, weight: usize) {
        match (self.row(row), column) {
            ((shared, _), Column::Shared(limit)) => shared[limit] = weight,
            ((_, in_memory), Column::Memory) => *in_memory = weight,
        }
    }

    /// What no closure sets stays 1, also in a row that is used again.
    #[inline]
    pub(in crate::schedule) fn new_row(&mut self) -> Id {
        self.free.pop().unwrap_or_else(|| self.grow())
    }

    #[cold]
    fn grow(&mut self) -> Id {
        let row = Id::new(self.cells.len() / (self.limits + 1));
        self.cells.resize(self.cells.len() + self.limits + 1, 1);
        row
    }

    #[inline]
    pub(super) fn free(&mut self, row: Id) {
        self.free.push(row);
    }

    /// The weights for the shared limits, and the one for memory.
    #[inline]
    pub(super) fn row(&mut self, row: Id) -> (&mut [usize], &mut usize) {
        let cells = &mut self.cells[row.index() * (self.limits + 1)..][..=self.limits];
        let (in_memory, shared) = cells.split_last_mut().expect("a row is not empty");
        (shared, in_memory)
    }
}
