//! Gives a schedule the limits and options of its `Spec`, and opens its window.

use futures_inflight::{Schedule, Window};

use super::actors::{self, Output};
use super::case::Item;
#[cfg(feature = "tokio")]
use super::clocked::{after, duration, retry_rule};
use super::closures::{self, key_limit, measure};
use super::contents::{Load, Merging};
use super::event::{Measure, Signal, Work};
use super::subject::{Make, from_output};
use super::world::Shared;

pub fn open<St, L: Load, Fut: Future<Output = Output>, const TRY: bool>(
    shared: &Shared,
    index: usize,
    schedule: Schedule<St, L, Make<L>, Fut, TRY>,
) -> Window<Schedule<St, L, Make<L>, Fut, TRY>, Fut, Output> {
    let spec = &shared.case.windows[index];
    let schedule = limit(shared, index, schedule);
    let mut window = match (spec.ordered, spec.fail_fast) {
        (true, true) => schedule.buffer_ordered_failfast(spec.limit),
        (true, false) => schedule.buffer_ordered(spec.limit),
        (false, true) => schedule.buffer_completed(spec.limit).fail_fast(),
        (false, false) => schedule.buffer_completed(spec.limit),
    };
    if let Some(backlog) = spec.backlog {
        window = window.backlog(backlog);
    }
    if spec.stop_when {
        window = window.stop_when(actors::rule(|item| item.stops));
    }
    if spec.drain_when {
        window = window.drain_when(actors::rule(|item| item.drains));
    }
    if spec.extras.logs_errors {
        let shared = shared.clone();
        window = window.drain_when(move |output: &Output| {
            if output.is_err() {
                shared.record(index, Work::Judged(from_output(*output)));
            }
            false
        });
    }
    if spec.drain_on {
        window = window.drain_on(actors::signal(shared, index, Signal::Drain));
    }
    if spec.cancel_on {
        window = window.cancel_on(actors::signal(shared, index, Signal::Cancel));
    }
    #[cfg(feature = "tokio")]
    if let Some(at) = spec.deadline {
        window = window.deadline(after(at.saturating_sub(shared.lock().now)));
    }
    #[cfg(feature = "tokio")]
    if spec.extras.retries {
        window = window.retry_when(retry_rule(shared, index));
    }
    for share in spec.all_shares().filter(|share| share.settled) {
        let used = closures::used(shared, index, share.limit);
        window = match share.family {
            Some(family) => window.settle_per_key(&shared.keyed[&family], used),
            None => window.settle(&shared.limits[share.limit], used),
        };
    }
    #[cfg(feature = "tokio")]
    if let Some(monitor) = shared.monitors.get(&index) {
        window = window.monitor(monitor);
    }
    window
}

fn limit<St, L: Load, Fut: Future, const TRY: bool>(
    shared: &Shared,
    window: usize,
    mut schedule: Schedule<St, L, Make<L>, Fut, TRY>,
) -> Schedule<St, L, Make<L>, Fut, TRY> {
    let spec = &shared.case.windows[window];
    if let Some(k) = spec.per_key {
        let key = measure(shared, window, Measure::Key, |item| item.key);
        schedule = match spec.extras.limits_each_key {
            true => schedule.limit_per_key_with(key, key_limit(shared, window)),
            false => schedule.limit_per_key(k, key),
        };
    }
    #[cfg(feature = "tokio")]
    if spec.extras.paced {
        let gap = measure(shared, window, Measure::Gap, |item| duration(item.traits.gap));
        schedule = schedule.pace_per_key(gap);
    }
    if spec.extras.prioritized {
        let priority = measure(shared, window, Measure::Priority, |item| item.traits.priority);
        schedule = schedule.priority(priority);
    }
    if let Some(max) = spec.memory {
        schedule = schedule
            .limit_memory(max, measure(shared, window, Measure::Memory, |item| item.memory));
    }
    // A key's limits go first in the lines, even if they are named last.
    for &share in spec.shares.iter().chain(&spec.key_shares) {
        let weight =
            measure(shared, window, Measure::Weight(share.limit), move |it| share.need(it).weight);
        schedule = match (share.family.map(|family| &shared.keyed[&family]), share.weighted) {
            (None, true) => schedule.limit_weighted(&shared.limits[share.limit], weight),
            (None, false) => schedule.limit_shared(&shared.limits[share.limit]),
            (Some(limits), true) => schedule.limit_weighted_per_key(limits, weight),
            (Some(limits), false) => schedule.limit_shared_per_key(limits),
        };
    }
    if spec.extras.skips {
        schedule = schedule.skip_when(closures::is_stale(shared, window));
    }
    if spec.extras.merging == Some(Merging::Coalesce) {
        schedule = schedule.coalesce(closures::merge(shared, window));
    }
    #[cfg(feature = "tokio")]
    if let Some(wait) = spec.extras.linger {
        schedule = schedule.linger(duration(wait));
    }
    spec.lookahead.into_iter().fold(schedule, Schedule::lookahead)
}

/// Adds the `limit_batch` of its `Spec`, if that has one.
pub fn bound<St, F, Fut, const TRY: bool>(
    shared: &Shared,
    window: usize,
    schedule: Schedule<St, Vec<Item>, F, Fut, TRY>,
) -> Schedule<St, Vec<Item>, F, Fut, TRY> {
    match shared.case.windows[window].extras.merging {
        Some(Merging::Batches { most_size: Some(most), .. }) => {
            schedule.limit_batch(most, closures::size(shared, window))
        }
        _ => schedule,
    }
}
