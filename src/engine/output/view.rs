//! What the consumer is shown of a batch: its outputs, or an outcome for every job.

use crate::{Interrupted, Outcome};

pub(crate) trait View<Fut, Out, Id> {
    type Item;

    /// Whether cancelled jobs, and outputs behind a gap, are handed over too.
    const ACCOUNTS_FOR_ALL: bool;

    /// Names a job as it starts.
    fn label(&self, job: &mut Fut, position: u64) -> Id;

    fn finished(id: Id, output: Out) -> Self::Item;

    fn unfinished(&self, outcome: Outcome<Id, Out>) -> Self::Item;
}

/// The view of a `Window`.
pub(crate) struct Outputs<Out> {
    /// Set by every option that can interrupt, where `Out` is known to be a `Result`.
    pub(crate) interruption: Option<fn(Interrupted) -> Out>,
}

/// The view of `Outcomes`.
pub(crate) struct EveryJob<Fut, Id> {
    pub(crate) label: fn(&mut Fut, u64) -> Id,
}

impl<Fut, Out> View<Fut, Out, ()> for Outputs<Out> {
    type Item = Out;

    const ACCOUNTS_FOR_ALL: bool = false;

    #[inline]
    fn label(&self, _: &mut Fut, _: u64) {}

    #[inline]
    fn finished((): (), output: Out) -> Out {
        output
    }

    #[inline]
    fn unfinished(&self, outcome: Outcome<(), Out>) -> Out {
        match (outcome, self.interruption) {
            (Outcome::Interrupted(why), Some(into_output)) => into_output(why),
            _ => unreachable!("a plain window queues only what it can turn into an output"),
        }
    }
}

impl<Fut, Out, Id> View<Fut, Out, Id> for EveryJob<Fut, Id> {
    type Item = Outcome<Id, Out>;

    const ACCOUNTS_FOR_ALL: bool = true;

    #[inline]
    fn label(&self, job: &mut Fut, position: u64) -> Id {
        (self.label)(job, position)
    }

    #[inline]
    fn finished(id: Id, output: Out) -> Self::Item {
        Outcome::Finished { id, output }
    }

    #[inline]
    fn unfinished(&self, outcome: Outcome<Id, Out>) -> Self::Item {
        outcome
    }
}
