//! The counts of a batch, and the limits that they are held to.
//!
//! Totals have 64 bits on every target, so they never wrap. The other counts are of jobs that are
//! in memory, so those fit a `usize`.

pub(crate) struct Ledger {
    limit: usize,
    backlog: usize,
    /// `limit + backlog`, saturating.
    pub(super) most_outstanding: usize,
    pub(super) started: u64,
    pub(super) cancelled: u64,
    pub(super) running: usize,
    pub(super) outstanding: usize,
    /// The consumer has the outcome of a job, and has not come back for more.
    pub(super) in_hand: bool,
    pub(super) peak_outstanding: usize,
}

impl Ledger {
    #[inline]
    #[track_caller]
    pub(super) fn new(limit: usize, backlog: usize) -> Self {
        let mut ledger = Self {
            limit,
            backlog,
            most_outstanding: 0,
            started: 0,
            cancelled: 0,
            running: 0,
            outstanding: 0,
            in_hand: false,
            peak_outstanding: 0,
        };
        ledger.set_limit(limit);
        ledger
    }

    pub(crate) fn limit(&self) -> usize {
        self.limit
    }

    pub(super) fn backlog(&self) -> usize {
        self.backlog
    }

    #[inline]
    #[track_caller]
    pub(crate) fn set_limit(&mut self, limit: usize) {
        assert!(
            limit > 0,
            "the limit n is 0, so no job could ever run: pass at least 1, or `usize::MAX` for no limit"
        );
        self.limit = limit;
        self.set_backlog(self.backlog);
    }

    #[inline]
    pub(crate) fn set_backlog(&mut self, backlog: usize) {
        self.backlog = backlog;
        self.most_outstanding = self.limit.saturating_add(backlog);
    }

    pub(super) fn finished(&self) -> u64 {
        self.started - self.cancelled - self.running as u64
    }

    #[inline]
    pub(super) fn has_free_slot(&self) -> bool {
        self.running < self.limit
    }

    #[inline]
    pub(super) fn has_room(&self) -> bool {
        self.outstanding < self.most_outstanding && self.has_free_slot()
    }

    #[inline]
    pub(super) fn count_start(&mut self) {
        self.started += 1;
        self.running += 1;
        self.outstanding += 1;
        // Not `max`, which would store on every start.
        if self.outstanding > self.peak_outstanding {
            self.peak_outstanding = self.outstanding;
        }
    }

    pub(super) fn count_cancelled(&mut self, jobs: usize) {
        self.running -= jobs;
        self.cancelled += jobs as u64;
    }

    /// The consumer is back. Returns whether that has released a job.
    #[inline]
    pub(super) fn release(&mut self) -> bool {
        let had_one = std::mem::take(&mut self.in_hand);
        self.outstanding -= usize::from(had_one);
        had_one
    }
}
