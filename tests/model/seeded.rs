//! Runs numbered cases, names the one that fails, and turns a hang into a failure.

use std::panic::resume_unwind;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

/// Far more than any one case takes, even on a crowded machine.
const PATIENCE: Duration = Duration::from_secs(10);

/// How many cases `PROPTEST_CASES` asks for.
pub fn asked_for() -> Option<u64> {
    number("PROPTEST_CASES")
}

/// Plays the seeds below `cases`, or only the one in `INFLIGHT_SEED`. Gives `tally` back if it has
/// seen them all.
pub fn play<T: Send + 'static>(
    cases: u64,
    mut tally: T,
    case: impl Fn(u64, &mut T) + Send + 'static,
) -> Option<T> {
    let only = number("INFLIGHT_SEED");
    let seeds = only.map_or(0..cases, |seed| seed..seed + 1);
    let (begin, begun) = mpsc::channel();
    let player = thread::spawn(move || {
        for seed in seeds {
            begin.send(seed).unwrap();
            case(seed, &mut tally);
        }
        tally
    });
    let mut seed = 0;
    loop {
        match begun.recv_timeout(PATIENCE) {
            Ok(next) => seed = next,
            Err(RecvTimeoutError::Timeout) => panic!("the case of INFLIGHT_SEED={seed} hangs"),
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    let tally = player.join().unwrap_or_else(|panic| {
        eprintln!("INFLIGHT_SEED={seed} repeats this case");
        resume_unwind(panic)
    });
    only.is_none().then_some(tally)
}

fn number(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().unwrap())
}
