//! Gives a schedule the limits and options of its `Spec`, and opens its window.

use futures_inflight::{Schedule, Window};

use super::actors::{self, Output};
use super::case::{Item, pick};
#[cfg(feature = "tokio")]
use super::clocked::{after, duration, retry_rule};
use super::event::{Measure, Signal, Site, Work};
use super::subject::{Make, from_output};
use super::world::Shared;

pub fn open<St, Fut: Future<Output = Output>, const TRY: bool>(
    shared: &Shared,
    index: usize,
    schedule: Schedule<St, Item, Make, Fut, TRY>,
) -> Window<Schedule<St, Item, Make, Fut, TRY>, Fut, Output> {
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
    #[cfg(feature = "tokio")]
    if let Some(monitor) = shared.monitors.get(&index) {
        window = window.monitor(monitor);
    }
    window
}

fn limit<St, Fut: Future, const TRY: bool>(
    shared: &Shared,
    window: usize,
    mut schedule: Schedule<St, Item, Make, Fut, TRY>,
) -> Schedule<St, Item, Make, Fut, TRY> {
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
    for share in &spec.shares {
        let (limit, index) = (&shared.limits[share.limit], share.limit);
        let weight = measure(shared, window, Measure::Weight(index), move |it| it.weights[index]);
        schedule = match share.weighted {
            true => schedule.limit_weighted(limit, weight),
            false => schedule.limit_shared(limit),
        };
    }
    spec.lookahead.into_iter().fold(schedule, Schedule::lookahead)
}

fn measure<T>(
    shared: &Shared,
    window: usize,
    what: Measure,
    read: impl Fn(&Item) -> T + Send + 'static,
) -> impl FnMut(&Item) -> T + Send + 'static {
    let shared = shared.clone();
    move |item| {
        shared.record(window, Work::Measured(item.id, what));
        let site = match what {
            #[cfg(feature = "tokio")]
            Measure::Gap => Site::Gap(item.id),
            Measure::Memory | Measure::Weight(_) => Site::Weight,
            Measure::Key | Measure::Priority => Site::Measure(item.id),
        };
        shared.may_panic(window, site);
        read(&shared.case.cast(window, *item))
    }
}

fn key_limit(shared: &Shared, window: usize) -> impl FnMut(&usize) -> usize + Send + 'static {
    let shared = shared.clone();
    move |&key| {
        shared.may_panic(window, Site::KeyLimit);
        let limit = pick(&mut shared.lock().rng, &[1, 1, 2, 2, 3, usize::MAX]);
        shared.record(window, Work::KeyLimited { key, limit });
        limit
    }
}
