//! Random sources, jobs, options and consumers, held against a model of the documented rules.
//!
//! A [`case`] is a script. The [`consumer`] plays it on a real window whose source, jobs, rules and
//! signals are [`actors`] that log each [`event`]. After every step, [`check`] reads the log. It
//! sees only what a user could see, and knows nothing of how the engine works.
//!
//! That covers one plain window. [`scheduler`] is a model of its own for schedules, shared limits and
//! driving, and `real_tokio` runs both kinds on real runtimes.
//!
//! The long run is `PROPTEST_CASES=1000000 cargo test --release --test model`.

mod actors;
mod case;
mod check;
mod consumer;
mod coverage;
mod event;
mod generate;
#[cfg(feature = "tokio")]
mod real_tokio;
mod runtime;
mod scheduler;
mod seeded;
mod subject;
mod tally;
mod world;

use std::cell::RefCell;

use proptest::test_runner::{Config, RngAlgorithm, TestCaseError, TestRng, TestRunner};

use case::Pace;
use coverage::Coverage;

/// For both orders together.
const DEFAULT_CASES: u32 = 6_000;

#[test]
fn a_completed_window_keeps_every_rule() {
    run(false, b"completion order");
}

#[test]
fn an_ordered_window_keeps_every_rule() {
    run(true, b"the source order");
}

/// Random cases are seldom this large, and a trigger cuts most of those short.
#[test]
fn a_batch_too_large_for_one_turn_keeps_every_rule() {
    for ordered in [false, true] {
        for pace in [Pace::Ready, Pace::Late, Pace::Timer, Pace::Yields(1), Pace::Busy] {
            let case = generate::crowd(ordered, pace);
            consumer::play(&case).unwrap_or_else(|broken| panic!("{broken}\n{case:?}"));
        }
    }
}

fn run(ordered: bool, seed: &[u8; 16]) {
    let cases = std::env::var("PROPTEST_CASES").map_or(DEFAULT_CASES, |text| text.parse().unwrap());
    let config = Config {
        cases: cases.div_ceil(2),
        failure_persistence: None,
        max_shrink_iters: 20_000,
        ..Config::default()
    };
    let rng = TestRng::from_seed(RngAlgorithm::XorShift, seed);
    let coverage = RefCell::new(Coverage::default());
    let result = TestRunner::new_with_rng(config, rng).run(&generate::case(ordered), |case| {
        let reached = consumer::play(&case).map_err(TestCaseError::fail)?;
        coverage.borrow_mut().add(reached);
        Ok(())
    });
    if let Err(failure) = result {
        panic!("{failure}");
    }
    // A shorter run may miss the rare situations by chance.
    if cases >= DEFAULT_CASES {
        coverage.borrow().assert_complete();
    }
}
