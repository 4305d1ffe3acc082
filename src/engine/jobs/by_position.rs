//! The running jobs from the newest on, for cancelling them. Not generic, so that it is compiled once.

use std::collections::BinaryHeap;

/// From the first cancel on: the position and slot of each running job, and of some that are over. An
/// ordered stop can cancel again for each job, and must not search all slots every time.
#[derive(Default)]
pub(super) struct ByPosition(Option<BinaryHeap<(u64, usize)>>);

impl ByPosition {
    /// For a job that has to wait.
    #[inline]
    pub(super) fn started(&mut self, position: u64, slot: usize) {
        if self.0.is_some() {
            self.add(position, slot);
        }
    }

    #[cold]
    fn add(&mut self, position: u64, slot: usize) {
        self.0.iter_mut().for_each(|jobs| jobs.push((position, slot)));
    }

    /// Takes out the slots of the jobs from position `first` on, newest first. `position_in` gives the
    /// position of the job in a slot, of which there are `slots`.
    pub(super) fn take_from(
        &mut self,
        first: u64,
        slots: usize,
        position_in: &mut dyn FnMut(usize) -> Option<u64>,
    ) -> Vec<usize> {
        // A job that panicked as it started is not here, so a cancel of all does not rely on this.
        let known = self.0.take().filter(|_| first > 0);
        let running = || (0..slots).filter_map(|slot| Some((position_in(slot)?, slot))).collect();
        let (jobs, mut taken) = (self.0.insert(known.unwrap_or_else(running)), Vec::new());
        while let Some(&(position, slot)) = jobs.peek().filter(|job| job.0 >= first) {
            jobs.pop();
            // A retry can bring a position back to the slot that it had.
            if position_in(slot) == Some(position) && taken.last() != Some(&slot) {
                taken.push(slot);
            }
        }
        taken
    }
}
