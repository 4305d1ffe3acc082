//! The account of a limit that nobody waits for, in one atomic word. A job then costs no lock.
//!
//! # Invariants
//!
//! 1. While the tally is open it has the weight in use, and the line's own figure is stale.
//! 2. It is opened and closed only under the line's lock, and is closed for as long as that is held.
//! 3. It is open only if the line is empty, no clock applies, and both figures fit 32 bits. So what it
//!    allows, the line would allow.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use super::line::Line;
use crate::sync::{AtomicU64, Mutex, MutexGuard, lock};

/// The capacity is in the high half, and the weight in use in the low one. A capacity of 0 admits
/// nothing, so that stands for closed.
const CLOSED: u64 = 0;

pub(super) struct LineLock {
    tally: AtomicU64,
    line: Mutex<Line>,
}

/// The line under its lock, with the tally closed.
pub(super) struct Locked<'a> {
    tally: &'a AtomicU64,
    line: MutexGuard<'a, Line>,
}

impl LineLock {
    /// The tally opens at the end of the first use of the lock.
    pub(super) fn new(line: Line) -> Self {
        Self { tally: AtomicU64::new(CLOSED), line: Mutex::new(line) }
    }

    /// Returns false if the line has to decide.
    #[inline]
    pub(super) fn try_take(&self, weight: usize) -> bool {
        self.update(|word| {
            let free = (word >> 32).checked_sub(word & u64::from(u32::MAX))?;
            (weight as u64 <= free).then(|| word + weight as u64)
        })
    }

    /// Returns false if the line has to be told.
    #[inline]
    pub(super) fn try_give_back(&self, weight: usize) -> bool {
        self.update(|word| Some(word - weight as u64))
    }

    #[inline]
    fn update(&self, change: impl Fn(u64) -> Option<u64>) -> bool {
        // AcqRel: as with a lock, whoever takes weight sees all that was done while another held it.
        let change = |word| if word == CLOSED { None } else { change(word) };
        self.tally.fetch_update(AcqRel, Relaxed, change).is_ok()
    }

    #[inline]
    pub(super) fn lock(&self) -> Locked<'_> {
        let mut line = lock(&self.line);
        // Relaxed: by invariant 2, the lock orders this load. Acquire: see `update`.
        if self.tally.load(Relaxed) != CLOSED {
            line.in_use = self.tally.swap(CLOSED, Acquire) as u32 as u128;
        }
        Locked { tally: &self.tally, line }
    }
}

impl Drop for Locked<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.timing.is_none() && self.is_empty() {
            if let (Ok(capacity @ 1..), Ok(in_use)) =
                (u32::try_from(self.capacity()), u32::try_from(self.in_use))
            {
                // Release: see `LineLock::update`.
                self.tally.store(u64::from(capacity) << 32 | u64::from(in_use), Release);
            }
        }
    }
}

impl Deref for Locked<'_> {
    type Target = Line;

    #[inline]
    fn deref(&self) -> &Line {
        &self.line
    }
}

impl DerefMut for Locked<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Line {
        &mut self.line
    }
}
