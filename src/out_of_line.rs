//! Keeps the code that drops a field in one place.
//!
//! The compiler copies the code that drops a type into every part of a user's build that may drop it, also
//! on a panic, and optimises each copy. For a pipeline that was half of all the code.

use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};

/// The default of `T` is leaked, so it must own nothing.
///
/// Never put a window's source in one. Whatever has a `Drop` must outlive all that it borrows, and a
/// source need not.
#[derive(Default)]
pub(crate) struct OutOfLine<T: Default>(ManuallyDrop<T>);

impl<T: Default> Drop for OutOfLine<T> {
    #[inline(never)]
    fn drop(&mut self) {
        std::mem::take(&mut *self.0);
    }
}

impl<T: Default> Deref for OutOfLine<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Default> DerefMut for OutOfLine<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}
