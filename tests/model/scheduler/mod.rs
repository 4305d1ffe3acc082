//! Several scheduled windows under several limits, held against a model of the documented rules.
//!
//! A [`case`] says which windows and limits there are. The [`director`] takes random steps: it
//! changes the [`world`], and gives orders to each window's [`consumer`]. The [`actors`] log every
//! [`event`], and after each step [`check`] reads the log. It predicts which item starts, who stands
//! in which line, and what each stream gives. Whatever could move must have a wake pending.
//!
//! A failure prints its case, its log and its seed.

mod actors;
mod case;
mod check;
mod consumer;
mod coverage;
mod director;
mod event;
mod guests;
mod scope;
mod subject;
mod theme;
mod world;

use crate::seeded;
use coverage::Coverage;

const DEFAULT_CASES: u64 = 2_000;

#[test]
fn scheduled_windows_under_shared_limits_keep_every_rule() {
    let cases = seeded::asked_for().unwrap_or(DEFAULT_CASES);
    let coverage = seeded::play(cases, Coverage::default(), |seed, coverage| {
        coverage.add(director::play(seed));
    });
    // A shorter run may miss the rare situations by chance.
    if let Some(coverage) = coverage.filter(|_| cases >= DEFAULT_CASES) {
        coverage.assert_complete();
    }
}
