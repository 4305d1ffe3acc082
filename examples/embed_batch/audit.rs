//! The example's check on its limits: both quotas were kept, and nothing started during a pause.
//! A program of your own needs none of this.
//!
//! Arrivals at the service could not show that, since calls bunch up on the way, and some are
//! already on it when a refusal comes back. So each call reports here as it starts.

use std::{collections::VecDeque, time::Duration};

use anyhow::{Result, ensure};
use tokio::time::Instant;

#[derive(Default)]
pub struct Audit {
    most_requests: usize,
    most_tokens: usize,
    period: Duration,
    /// The calls that reported within the last period, with their tokens, and the sum of those.
    recent: VecDeque<(Instant, usize)>,
    recent_tokens: usize,
    calls: usize,
    paused_until: Option<Instant>,
    pauses: u64,
    over_quota: u64,
    during_a_pause: u64,
}

impl Audit {
    pub fn new(most_requests: usize, most_tokens: usize, period: Duration) -> Self {
        Self { most_requests, most_tokens, period, ..Self::default() }
    }

    /// All calls must start on one thread, which puts starts, reports and pauses in one order.
    /// Gives the number of the call.
    pub fn started(&mut self, now: Instant, tokens: usize) -> usize {
        self.during_a_pause += u64::from(self.paused_until.is_some_and(|until| now < until));

        while self.recent.front().is_some_and(|&(then, _)| now - then >= self.period) {
            self.recent_tokens -= self.recent.pop_front().map_or(0, |(_, tokens)| tokens);
        }
        self.recent.push_back((now, tokens));
        self.recent_tokens += tokens;
        // The thread may have stalled between the oldest start and its report, so that one may lie
        // before the period. All the others came after that report, and are surely within it.
        let (requests, tokens) = (self.recent.len() - 1, self.recent_tokens - self.recent[0].1);
        // A text that is over the whole quota goes alone.
        let is_over = requests > self.most_requests || (tokens > self.most_tokens && requests > 1);
        self.over_quota += u64::from(is_over);
        self.calls += 1;
        self.calls
    }

    /// What `call` did not use is free for others. If it used more, that was no fault of its start.
    pub fn settled(&mut self, call: usize, used: usize) {
        if let Some((_, tokens)) = self.recent.iter_mut().nth_back(self.calls - call) {
            let unused = tokens.saturating_sub(used);
            *tokens -= unused;
            self.recent_tokens -= unused;
        }
    }

    pub fn paused(&mut self, until: Instant) {
        self.paused_until = self.paused_until.max(Some(until));
        self.pauses += 1;
    }

    /// Gives the number of answers that asked for a pause.
    pub fn check(&self) -> Result<u64> {
        ensure!(self.over_quota == 0, "{} calls started over the quota", self.over_quota);
        ensure!(self.during_a_pause == 0, "{} calls started during a pause", self.during_a_pause);
        Ok(self.pauses)
    }
}
