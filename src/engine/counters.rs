//! The counts of a batch, and the limits that they are held to.
//!
//! Counts have 64 bits on every target, so they never wrap. Their differences count jobs that are
//! in memory, so those fit a `usize`.

pub(crate) struct Counters {
    limit: usize,
    backlog: usize,
    /// `limit + backlog`, saturating.
    pub(super) most_outstanding: usize,
    pub(super) started: u64,
    pub(super) cancelled: u64,
    pub(super) retried: u64,
    /// Jobs that have finished, were cancelled or were retried.
    pub(super) ended: u64,
    /// Jobs that the consumer has come back after, or that it will never hear of.
    pub(super) released: u64,
    /// Of those, the second kind.
    unheard: u64,
    pub(super) peak_outstanding: usize,
}

impl Counters {
    #[inline]
    #[track_caller]
    pub(super) fn new(limit: usize, backlog: usize) -> Self {
        let mut counters = Self {
            limit,
            backlog,
            most_outstanding: 0,
            started: 0,
            cancelled: 0,
            retried: 0,
            ended: 0,
            released: 0,
            unheard: 0,
            peak_outstanding: 0,
        };
        counters.set_limit(limit);
        counters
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

    /// Spares the turns that are left their look for a job, which shows in a short batch.
    #[inline]
    pub(super) fn take_no_more(&mut self) {
        self.most_outstanding = 0;
    }

    #[inline]
    pub(super) fn running(&self) -> usize {
        (self.started - self.ended) as usize
    }

    #[inline]
    pub(super) fn outstanding(&self) -> usize {
        (self.started - self.released) as usize
    }

    #[inline]
    pub(super) fn has_free_slot(&self) -> bool {
        self.running() < self.limit
    }

    #[inline]
    pub(super) fn has_room(&self) -> bool {
        self.outstanding() < self.most_outstanding && self.has_free_slot()
    }

    #[inline]
    pub(super) fn count_start(&mut self) {
        self.started += 1;
        // Not `max`, which would store on every start.
        if self.outstanding() > self.peak_outstanding {
            self.peak_outstanding = self.outstanding();
        }
    }

    pub(super) fn count_cancelled(&mut self, jobs: usize) {
        self.ended += jobs as u64;
        self.cancelled += jobs as u64;
    }

    /// The job has been counted as ended.
    pub(super) fn count_retried(&mut self) {
        self.retried += 1;
        self.count_dropped(1);
    }

    /// The consumer will never hear of these jobs, so they are outstanding no longer.
    pub(super) fn count_dropped(&mut self, jobs: usize) {
        self.unheard += jobs as u64;
        self.released += jobs as u64;
    }

    /// The consumer is back, after `received` jobs in all.
    #[inline]
    pub(super) fn release(&mut self, received: u64) {
        self.released = received + self.unheard;
    }

    /// The jobs that the consumer had received when it last came back.
    #[inline]
    pub(super) fn received(&self) -> u64 {
        self.released - self.unheard
    }
}
