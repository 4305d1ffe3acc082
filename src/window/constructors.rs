//! Makes a window of a [`Schedule`].

use crate::engine::Order;
use crate::{Schedule, Window};

impl<St, Item, F, Fut: Future, const TRY: bool> Schedule<St, Item, F, Fut, TRY> {
    /// Runs up to `n` jobs at once, and yields their outputs in the order in which they finish. See
    /// [`InflightExt::buffer_completed`](crate::InflightExt::buffer_completed).
    ///
    /// # Panics
    ///
    /// If `n` is 0.
    #[track_caller]
    pub fn buffer_completed(self, n: usize) -> Window<Self, Fut, Fut::Output> {
        Window::new(self, Order::Completion, n)
    }

    /// Runs up to `n` jobs at once, and yields their outputs in the order in which their items
    /// arrived. See [`InflightExt::buffer_ordered`](crate::InflightExt::buffer_ordered).
    ///
    /// It leaves no gap unless it ends with an error. So after a drain, the waiting items before the
    /// last one that has started still start. After a `stop_when` match, those before the match do.
    ///
    /// # Panics
    ///
    /// If `n` is 0, or the schedule has a [`priority`](Self::priority).
    #[track_caller]
    pub fn buffer_ordered(self, n: usize) -> Window<Self, Fut, Fut::Output> {
        assert!(
            !self.has_priority(),
            "this schedule has a `priority`, and an ordered window would hold every urgent output \
             behind the items that it passed: use `buffer_completed`, or leave `priority` out"
        );
        Window::new(self.in_source_order(), Order::Source, n)
    }

    /// This is [`buffer_ordered(n)`](Self::buffer_ordered) with [`Window::fail_fast`].
    ///
    /// # Panics
    ///
    /// If `n` is 0, or the schedule has a [`priority`](Self::priority).
    #[track_caller]
    pub fn buffer_ordered_failfast<T, E>(self, n: usize) -> Window<Self, Fut, Result<T, E>>
    where
        Fut: Future<Output = Result<T, E>>,
    {
        self.buffer_ordered(n).fail_fast()
    }
}
