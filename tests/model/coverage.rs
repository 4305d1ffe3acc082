//! Counts the situations that the cases reach, so that the model cannot go hollow unnoticed.

use std::collections::BTreeSet;

use futures_inflight::{End, Interrupted};

use crate::tally::Tally;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Situation {
    Exhausted,
    Failed,
    Stopped,
    Drained,
    Cancelled,
    Deadline,
    /// A second trigger renamed the end.
    Overtaken,
    /// A signal or deadline found the batch complete.
    Spared,
    PolledAfterPanic,
    DroppedWithJobs,
    SparePoll,
    PassCutShort,
    YieldWithOutputWaiting,
    StartAlongside,
    BudgetRanOut,
}

pub type Reached = BTreeSet<Situation>;

impl From<End> for Situation {
    fn from(end: End) -> Self {
        match end {
            End::Exhausted => Self::Exhausted,
            End::Failed => Self::Failed,
            End::Stopped => Self::Stopped,
            End::Drained => Self::Drained,
            End::Interrupted(Interrupted::Cancelled) => Self::Cancelled,
            End::Interrupted(Interrupted::Deadline) => Self::Deadline,
            _ => panic!("the model knows no {end:?}"),
        }
    }
}

pub type Coverage = Tally<Situation>;

impl Coverage {
    pub fn assert_complete(&self) {
        use Situation::*;
        println!("{self:?}");
        let mut common = vec![Exhausted, Failed, Stopped, Drained, Cancelled];
        common.extend([PolledAfterPanic, DroppedWithJobs, SparePoll, StartAlongside]);
        if cfg!(feature = "tokio") {
            common.extend([Deadline, BudgetRanOut]);
        }
        let count = |situation| self.count(situation);
        for situation in common {
            assert!(count(situation) * 100 >= self.cases, "one case in 100 reaches {situation:?}");
        }
        for situation in [Overtaken, Spared, PassCutShort, YieldWithOutputWaiting] {
            assert!(count(situation) > 0, "some case reaches {situation:?}");
        }
    }
}
