//! A list of pinned values that only grows.
//!
//! Safe code can pin a value in a box or in a field, but not in an array. Large values get a box
//! each. For small ones the allocator would be the main cost, so four share a box.

use std::pin::Pin;

use pin_project::pin_project;

use crate::steps;

/// Uses either `singles` or the fours, according to the size of `T`.
pub(super) struct PinnedList<T> {
    singles: Vec<Pin<Box<T>>>,
    fours: Vec<Pin<Box<Four<T>>>>,
}

/// Pairs of pairs, because a `match` over four fields compiles to a jump that is hard to predict.
type Four<T> = Pair<Pair<T>>;

#[pin_project]
#[derive(Default)]
struct Pair<T>(#[pin] T, #[pin] T);

impl<T> Pair<T> {
    #[inline]
    fn half(self: Pin<&mut Self>, is_second: bool) -> Pin<&mut T> {
        let pair = self.project();
        if is_second { pair.1 } else { pair.0 }
    }
}

impl<T> Default for PinnedList<T> {
    fn default() -> Self {
        Self { singles: Vec::new(), fours: Vec::new() }
    }
}

impl<T> PinnedList<T> {
    const IS_SMALL: bool = size_of::<T>() <= 256;

    #[inline]
    pub(super) fn get(&mut self, index: usize) -> Pin<&mut T> {
        steps::count();
        if !Self::IS_SMALL {
            return self.singles[index].as_mut();
        }
        let four = self.fours[index / 4].as_mut();
        four.half(index & 2 != 0).half(index & 1 != 0)
    }

    /// Like [`Self::get`], but `index` may also be the first past the end, where it makes a default.
    #[inline]
    pub(super) fn get_or_add(&mut self, index: usize) -> Pin<&mut T>
    where
        T: Default,
    {
        // Loops, so that the compiler can drop the check of the bounds in `get`.
        while Self::IS_SMALL && index / 4 >= self.fours.len() {
            add_box(&mut self.fours);
        }
        while !Self::IS_SMALL && index >= self.singles.len() {
            add_box(&mut self.singles);
        }
        self.get(index)
    }
}

#[inline(never)]
fn add_box<T: Default>(boxes: &mut Vec<Pin<Box<T>>>) {
    // Not `Box::pin`, which would make the value on the stack and copy it.
    boxes.push(Box::into_pin(Box::default()));
}
