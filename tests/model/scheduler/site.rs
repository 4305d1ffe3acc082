//! The calls that a window makes into its user's code, by name.

/// Where a panic begins, and on which item.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Site {
    Source,
    /// The closure that gives its key, its priority or its size, as it arrives.
    Measure(usize),
    KeyLimit,
    /// On the arrival.
    Merge(usize),
    Skip(usize),
    Settle(usize),
    Weight,
    /// After it has passed the limits.
    #[cfg(feature = "tokio")]
    Gap(usize),
    /// The closure that makes its job.
    Start(usize),
    Job(usize),
    #[cfg(feature = "tokio")]
    Retry(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Measure {
    Key,
    Memory,
    Weight(usize),
    #[cfg(feature = "tokio")]
    Gap,
    Priority,
    Size,
}
