//! Counts the situations that the cases reach, so that the model cannot go hollow unnoticed.

use std::collections::BTreeSet;

use super::case::TIMERS;
use crate::tally::Tally;

macro_rules! situations {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Situation { $($(#[$doc])* $name,)* }

        const ALL: &[Situation] = &[$(Situation::$name,)*];
    };
}

situations! {
    Exhausted,
    Failed,
    Stopped,
    Drained,
    Cancelled,
    Deadline,
    SourceFailed,
    /// An item started before an earlier one whose key was full.
    KeyPassed,
    LookaheadFull,
    /// An ordered window had room, but its next item was too far ahead.
    TooFarAhead,
    OldestPassedBacklog,
    OldestPassedMemory,
    HeavierThanMemory,
    GapFilledAfterDrain,
    GapFilledAfterStop,
    /// An item fitted only because the outputs behind a `stop_when` match were dropped.
    TookDroppedMemory,
    OutcomeSkipped,
    DelayedItemStarted,
    /// An item was pushed after another had fallen due, with no turn between.
    PushedBehindDueItem,
    PushedAfterLastJob,
    PushedAfterTrigger,
    SignalRemembered,
    KeptDelayedItems,
    DroppedWithJobs,
    DroppedInLine,
    HeavierThanCapacity,
    Paused,
    CapacityBelowUse,
    HugeWeightsAddedUp,
    WeightlessPassed,
    /// There was capacity, but an earlier waiter needed it.
    HeldBackForEarlier,
    StartedBesideEarlier,
    StoodInLaterLine,
    LeftLaterLine,
    /// An earlier item whose key came free changed what a waiter needs.
    NeedChangedInLine,
    PassedOneWhoWasAway,
    SeniorityKept,
    GuestServedAfterWait,
    GuestGaveUp,
    StartedAlongside,
    StartedByDrive,
    HandoverKeptPlace,
    DriveDroppedInLine,
    ReadAfterDrive,
    ReaderWokenApart,
    ChainUnderOneLimit,
    TryDriveFailed,
    ReaderFoundFailure,
    TryDriveDroppedOutputs,
    ErrorBeatFinishedBody,
    /// The rest of the case went unchecked. This alone must stay rare.
    LostTrack,
}

pub type Reached = BTreeSet<Situation>;

pub type Coverage = Tally<Situation>;

impl Coverage {
    pub fn assert_complete(&self) {
        use Situation::*;
        println!("{self:?}");
        let count = |situation| self.count(situation);
        assert!(count(LostTrack) * 100 < self.cases, "99 cases in 100 are checked to their end");
        let timed = [Deadline, DelayedItemStarted, PushedBehindDueItem, KeptDelayedItems];
        let is_due = |it: &&Situation| **it != LostTrack && (TIMERS || !timed.contains(it));
        let missed: Vec<_> = ALL.iter().filter(is_due).filter(|&&it| count(it) == 0).collect();
        assert!(missed.is_empty(), "no case reaches {missed:?}");
    }
}
