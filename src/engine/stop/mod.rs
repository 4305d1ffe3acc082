//! Ending a batch early: what can do that, and what it does to the jobs.

mod ending;
mod triggers;

pub(crate) use self::triggers::Trigger;
pub(super) use self::triggers::{Rules, Signals, Verdict};
