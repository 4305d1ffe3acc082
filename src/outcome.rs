//! Plain data: what became of one job.

use crate::Interrupted;

/// An item of [`Outcomes`](crate::Outcomes): what became of one job, or the mark of a batch that
/// was cut short.
///
/// ```
/// use futures_inflight::Outcome;
///
/// fn must_resend(outcome: &Outcome<usize, std::io::Result<()>>) -> bool {
///     match outcome {
///         Outcome::Finished { output, .. } => output.is_err(),
///         Outcome::Cancelled { .. } => true,
///         Outcome::Interrupted(_) => false,
///     }
/// }
/// assert!(must_resend(&Outcome::Cancelled { id: 7 }));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Outcome<Id, Out> {
    /// The job ran to its end.
    Finished {
        /// Which job.
        id: Id,
        /// What it gave, which may be an `Err`.
        output: Out,
    },
    /// The job started, and was dropped before it gave an output.
    ///
    /// This means *unknown*, not *undone*. A request that was already sent may still take effect,
    /// and the job may have been ready but not yet polled.
    Cancelled {
        /// Which job.
        id: Id,
    },
    /// The batch was cancelled or reached its deadline. Always the last item.
    Interrupted(Interrupted),
}

impl<Id, Out> Outcome<Id, Out> {
    /// The id of the job, or `None` for [`Outcome::Interrupted`].
    ///
    /// ```
    /// # use futures_inflight::{Interrupted, Outcome};
    /// assert_eq!(Outcome::Finished { id: "a", output: 1 }.id(), Some(&"a"));
    /// assert_eq!(Outcome::<&str, u8>::Interrupted(Interrupted::Deadline).id(), None);
    /// ```
    pub fn id(&self) -> Option<&Id> {
        match self {
            Self::Finished { id, .. } | Self::Cancelled { id } => Some(id),
            Self::Interrupted(_) => None,
        }
    }
}
