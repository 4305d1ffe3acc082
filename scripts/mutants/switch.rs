//! Tells a woven copy of the crate which mutant to be: the one whose number is on standard input.
//! With none, it reports the mutants that it passes. Nothing here allocates, as reading a variable
//! of the environment would, because some tests count allocations.

use std::fs::File;
use std::io::{Read, Write, stderr};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static CHOSEN: LazyLock<Option<usize>> = LazyLock::new(|| {
    let mut text = [0; 16];
    let len = File::open("/dev/stdin").unwrap().read(&mut text).unwrap();
    std::str::from_utf8(&text[..len]).unwrap().trim().parse().ok()
});

static REPORTED: [AtomicBool; 1 << 16] = [const { AtomicBool::new(false) }; 1 << 16];

/// The place of the chosen mutant among `mutants`, from 1, or 0 for the original code.
pub fn arm(mutants: &[usize]) -> usize {
    if let Some(chosen) = *CHOSEN {
        return mutants.iter().position(|&mutant| mutant == chosen).map_or(0, |at| at + 1);
    }
    if !REPORTED[mutants[0]].load(Relaxed) {
        REPORTED[mutants[0]].store(true, Relaxed);
        mutants.iter().for_each(|mutant| writeln!(stderr(), "<reached {mutant}>").unwrap());
    }
    0
}
