//! Values under small numbers that are used again, so that memory follows the peak.

pub(super) struct Slab<T> {
    cells: Vec<Cell<T>>,
    /// The head of the free list, which ends at `cells.len()`.
    free: u32,
}

enum Cell<T> {
    Free { next: u32 },
    Used(T),
}

impl<T> Slab<T> {
    pub(super) fn new() -> Self {
        Self { cells: Vec::new(), free: 0 }
    }

    #[inline]
    pub(super) fn insert(&mut self, value: T) -> u32 {
        let id = self.free;
        if id as usize == self.cells.len() {
            let next = id.checked_add(1).expect("fewer than 2^32 items wait for their keys");
            self.cells.push(Cell::Free { next });
        }
        match std::mem::replace(&mut self.cells[id as usize], Cell::Used(value)) {
            Cell::Free { next } => self.free = next,
            Cell::Used(_) => unreachable!("the free list holds only free cells"),
        }
        id
    }

    #[inline]
    pub(super) fn remove(&mut self, id: u32) -> T {
        let next = std::mem::replace(&mut self.free, id);
        match std::mem::replace(&mut self.cells[id as usize], Cell::Free { next }) {
            Cell::Used(value) => value,
            Cell::Free { .. } => unreachable!("a value is removed once"),
        }
    }

    #[inline]
    pub(super) fn get(&mut self, id: u32) -> &mut T {
        match &mut self.cells[id as usize] {
            Cell::Used(value) => value,
            Cell::Free { .. } => unreachable!("an id is not used after its value is removed"),
        }
    }

    pub(super) fn into_values(self) -> impl Iterator<Item = T> {
        self.cells.into_iter().filter_map(|cell| match cell {
            Cell::Used(value) => Some(value),
            Cell::Free { .. } => None,
        })
    }
}
