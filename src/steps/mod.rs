//! A count of the steps of loops that could make an ending or a long line quadratic. It exists only in unit tests.

#[cfg(all(test, not(inflight_loom)))]
mod tests;

#[inline]
pub(crate) fn count() {
    #[cfg(all(test, not(inflight_loom)))]
    tests::STEPS.set(tests::STEPS.get() + 1);
}
