//! Several scheduled windows under several limits, held against a model of the documented rules.
//!
//! A [`case`] says which windows and limits there are. The [`director`] takes random steps: it
//! changes the [`world`], and gives orders to each window's [`consumer`]. The [`actors`] log every
//! [`event`], and after each step [`check`] reads the log. It predicts which item starts, who stands
//! in which line, and what each stream gives. Whatever could move must have a wake pending.
//!
//! A second set of cases adds the [`extras`]: rates, pauses, urgent acquires, gaps, priorities,
//! retries, monitors, panics, and a [`pipeline`] of stages. A third has the [`whole_kit`]: also skips,
//! withdrawals, the rest, acquires of several limits, settling, limits per key, merges and batches.
//!
//! A failure prints its case, its log and its seed.

mod actors;
mod case;
mod check;
#[cfg(feature = "tokio")]
mod clocked;
mod closures;
mod consumer;
mod contents;
mod coverage;
mod director;
mod event;
mod extras;
mod guests;
mod handling;
mod on_drop;
mod options;
mod pipeline;
mod play;
mod scope;
mod share;
mod site;
mod subject;
mod theme;
mod whole_kit;
mod world;

use crate::seeded;
use coverage::Coverage;
use extras::Kit;

#[test]
fn scheduled_windows_under_shared_limits_keep_every_rule() {
    run(Kit::Basic, 2_000);
}

#[test]
fn stages_rates_and_retries_among_all_the_rest_keep_every_rule() {
    run(Kit::Full, 550);
}

#[test]
fn merges_withdrawals_and_limits_per_key_among_all_the_rest_keep_every_rule() {
    run(Kit::Whole, 500);
}

fn run(kit: Kit, default_cases: u64) {
    let cases = seeded::asked_for().unwrap_or(default_cases);
    let coverage = seeded::play(cases, Coverage::default(), move |seed, coverage| {
        coverage.add(play::play(seed, kit));
    });
    // A shorter run may miss the rare situations by chance.
    if let Some(coverage) = coverage.filter(|_| cases >= default_cases) {
        coverage.assert_complete(kit);
    }
}
