//! Counts the situations that the cases reach, so that the model cannot go hollow unnoticed.

use std::collections::BTreeSet;

use super::case::TIMERS;
use super::extras::Kit;
use crate::tally::Tally;

macro_rules! situations {
    ($($list:ident { $($(#[$doc:meta])* $name:ident,)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[cfg_attr(not(feature = "tokio"), allow(dead_code))]
        pub enum Situation { $($($(#[$doc])* $name,)*)* }

        $(const $list: &[Situation] = &[$(Situation::$name,)*];)*
    };
}

situations! {
    BASIC {
        Exhausted,
        Failed,
        Stopped,
        Drained,
        Cancelled,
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
        PushedAfterLastJob,
        PushedAfterTrigger,
        SignalRemembered,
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
    }
    BASIC_TIMED {
        Deadline,
        DelayedItemStarted,
        /// An item was pushed after another had fallen due, with no turn between.
        PushedBehindDueItem,
        KeptDelayedItems,
    }
    FULL {
        /// A key that had been forgotten came back with another limit.
        KeyLimitChanged,
        PriorityWithinKey,
        UrgentTookReserved,
        UrgentBehindUrgent,
        ErrorWentThrough,
        ErrorWentRoundAdapter,
        FullStageBrokeOff,
        BrokeOffWithoutRule,
        BreakdownDroppedOutputs,
        BreakdownCrossedTwoStages,
        InterruptionPassedOn,
        /// An earlier stage had drained, and the later one still had work.
        DrainWentThrough,
        LaterDrainDroppedJobs,
        AdapterDroppedJobs,
        FullStageSawAdapterEnd,
        PanicInJob,
        PanicLostItem,
        PanicInEarlierStage,
        PanicInLine,
    }
    FULL_TIMED {
        WaitedForRate,
        RateInLaterLine,
        /// A window that had just taken from a rate let others go first, though there was enough.
        TookTurnsAtRate,
        /// An item heavier than a rate's capacity kept its weight beyond the period.
        WaitedForHeavyItem,
        WaitedOutPause,
        ShorterPauseIgnored,
        StartedAsGapEnded,
        PassedKeyInGap,
        /// An item came to a key that had nothing left but its gap.
        GapOutlivedItems,
        RetriedAtOnce,
        RetryPassedHigherOfKey,
        /// An ordered window tried an item again after a trigger.
        RetryFilledGap,
        RetryLeftWaiting,
        LongerBackOffCounted,
        BackedOffForEver,
        ShownHeldUpByOutputs,
        ShownLastJobs,
        ShownSlots,
        ShownOrder,
        ShownMemory,
        ShownFirstLimit,
        ShownLaterLimit,
        ShownLookahead,
        ShownKeys,
        ShownTime,
        ShownSource,
        ShownAfterDrop,
    }
    WHOLE {
        SkippedInLine,
        /// An item was skipped that an ordered window would have started after a trigger.
        SkippedInGap,
        SkipFreedOutput,
        TakenInLine,
        TakenAfterTrigger,
        PickPanicked,
        RestHadOutput,
        RestHadCancelled,
        RestAfterPanic,
        GuestServedInLaterLine,
        SettledOverCapacity,
        PassedBlockedKey,
        TookKeyAndCommonLimits,
        /// A key's limit was free, and the key stood aside since its window had handed over.
        KeyPassedUpTurn,
        MergedWhileFull,
        MergedAfterWeighing,
        MergedUnderKeyLimit,
        ClosedByPriority,
        DidNotFitInBatch,
        StartedAfterReadingEnough,
        StageStartedBatch,
        SourceFailedWithoutRoom,
        PanicInMerge,
    }
    WHOLE_TIMED {
        SkippedRetry,
        TakenInBackOff,
        TakenWhileLingering,
        RefundedToWaiter,
        /// The weight had come back already.
        RefundCameTooLate,
        DebtWaitedForRoom,
        SettledPerKey,
        SettledRetry,
        MergedWhenDue,
        BatchRetried,
        PassedLingeringItem,
        LingeredToTheEnd,
        /// The lookahead or the order blocked the window.
        LingeringCutShort,
    }
    GUARDED {
        /// The case began with the order of its lines known, and had two stages under one limit.
        StagesSharedLimit,
        /// From there on the lines were checked without their order.
        LostOrder,
        LostOrderOfStages,
        /// The rest of the case went unchecked.
        LostTrack,
    }
}

pub type Reached = BTreeSet<Situation>;

pub type Coverage = Tally<Situation>;

impl Coverage {
    pub fn assert_complete(&self, kit: Kit) {
        println!("{self:?}");
        let [shared, lost_order, lost_of_stages, lost_track] =
            std::array::from_fn(|it| self.count(GUARDED[it]));
        assert!(lost_of_stages * 20 <= shared, "few pipelines that share a limit lose its order");
        assert!((lost_order - lost_of_stages) * 100 < self.cases, "few other cases do");
        assert!(lost_track * 500 < self.cases, "hardly any case goes unchecked");
        let (always, timed) = match kit {
            Kit::Basic => (BASIC, BASIC_TIMED),
            Kit::Full => (FULL, FULL_TIMED),
            Kit::Whole => (WHOLE, WHOLE_TIMED),
        };
        let due = always.iter().chain(timed.iter().filter(|_| TIMERS));
        let missed: Vec<_> = due.filter(|&&it| self.count(it) == 0).collect();
        assert!(missed.is_empty(), "no case reaches {missed:?}");
    }
}
