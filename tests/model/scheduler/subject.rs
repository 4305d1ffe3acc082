//! The stream under test, with its four types behind one face.

use std::task::{Context, Poll};

use futures::future::LocalBoxFuture;
use futures::stream::LocalBoxStream;
use futures::{FutureExt, StreamExt};
use futures_inflight::{InflightExt, Job, Outcome, Outcomes, Schedule, TryJob, Window};

use super::actors::{self, Fault, Output, Probe, Source};
use super::case::{Form, Item};
use super::event::{Consumer, Got, Measure, Signal, Work};
use super::world::Shared;

/// An `alongside` or a `Drive`, or the body of one.
pub type Busy<'a> = LocalBoxFuture<'a, Result<(), Fault>>;

pub trait Subject {
    fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<Got>>;
    fn alongside<'b>(&'b mut self, work: Busy<'b>) -> Busy<'b>;
    fn drive<'b>(&'b mut self, tries: bool, body: Busy<'b>) -> (Busy<'b>, LocalBoxStream<'b, Got>);
    fn push(&mut self, item: Item, delay: Option<u64>);
    fn set_limit(&mut self, limit: usize);
    fn view(&self) -> Consumer;
    fn into_waiting(self: Box<Self>) -> Vec<Item>;
}

type Make = Box<dyn FnMut(Item) -> Labelled>;
type Labelled = Job<usize, Probe>;
type Fallible = TryJob<Labelled, Fault>;
type Items<'a> = Schedule<LocalBoxStream<'a, Item>, Item, Make, Labelled>;
type TryItems<'a> = Schedule<Source<'a>, Item, Make, Fallible, true>;

/// The types have the same methods but share no trait. `$try_drive` is `drive` where there is none.
macro_rules! subject {
    ($type:ty, $got:ident, $try_drive:ident) => {
        impl Subject for $type {
            fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<Got>> {
                self.poll_next_unpin(cx).map(|next| next.map($got))
            }

            fn alongside<'b>(&'b mut self, work: Busy<'b>) -> Busy<'b> {
                self.alongside(work).boxed_local()
            }

            fn drive<'b>(
                &'b mut self,
                tries: bool,
                body: Busy<'b>,
            ) -> (Busy<'b>, LocalBoxStream<'b, Got>) {
                let mut items = None;
                let keep = |driven| {
                    items = Some(driven);
                    body
                };
                let drive = match tries {
                    true => self.$try_drive(keep).boxed_local(),
                    false => self.drive(keep).boxed_local(),
                };
                (drive, items.expect("drive calls its body at once").map($got).boxed_local())
            }

            fn push(&mut self, item: Item, delay: Option<u64>) {
                match delay {
                    #[cfg(feature = "tokio")]
                    Some(millis) => self.push_at(item, after(millis)),
                    _ if item.id % 2 == 0 => self.extend([item]),
                    _ => self.push(item),
                }
            }

            fn set_limit(&mut self, limit: usize) {
                self.set_limit(limit);
            }

            fn view(&self) -> Consumer {
                Consumer::Sees {
                    report: self.report(),
                    size_hint: futures::Stream::size_hint(self),
                }
            }

            fn into_waiting(self: Box<Self>) -> Vec<Item> {
                (*self).into_waiting()
            }
        }
    };
}

subject!(Window<Items<'_>, Labelled, Output>, from_output, try_drive);
subject!(Window<TryItems<'_>, Fallible, Output>, from_output, try_drive);
subject!(Outcomes<Items<'_>, Labelled, Output, usize>, from_outcome, drive);
subject!(Outcomes<TryItems<'_>, Fallible, Output, usize>, from_outcome, drive);

pub fn build<'a>(shared: &Shared, window: usize, source: Source<'a>) -> Box<dyn Subject + 'a> {
    let spec = &shared.case.windows[window];
    let theirs = shared.clone();
    let make: Make = Box::new(move |item| Job::new(item.id, Probe::new(&theirs, window, item)));
    if spec.fallible {
        let window = open(shared, window, source.try_schedule(make));
        return if spec.form == Form::Plain {
            Box::new(window)
        } else {
            Box::new(window.outcomes())
        };
    }
    let window = open(shared, window, source.map(Result::unwrap).boxed_local().schedule(make));
    match spec.form {
        Form::Plain => Box::new(window),
        Form::Outcomes => Box::new(window.outcomes()),
        Form::JobOutcomes => Box::new(window.job_outcomes()),
    }
}

fn open<St, Fut: Future<Output = Output>, const TRY: bool>(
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
    window
}

fn limit<St, Fut: Future, const TRY: bool>(
    shared: &Shared,
    window: usize,
    mut schedule: Schedule<St, Item, Make, Fut, TRY>,
) -> Schedule<St, Item, Make, Fut, TRY> {
    let spec = &shared.case.windows[window];
    let measure = |what| {
        let shared = shared.clone();
        move |item: &Item| {
            shared.record(window, Work::Measured(item.id, what));
            match what {
                Measure::Key => item.key,
                Measure::Memory => item.memory,
                Measure::Weight(limit) => item.weights[limit],
            }
        }
    };
    if let Some(k) = spec.per_key {
        schedule = schedule.limit_per_key(k, measure(Measure::Key));
    }
    if let Some(max) = spec.memory {
        schedule = schedule.limit_memory(max, measure(Measure::Memory));
    }
    for share in &spec.shares {
        let limit = &shared.limits[share.limit];
        schedule = match share.weighted {
            true => schedule.limit_weighted(limit, measure(Measure::Weight(share.limit))),
            false => schedule.limit_shared(limit),
        };
    }
    spec.lookahead.into_iter().fold(schedule, Schedule::lookahead)
}

#[cfg(feature = "tokio")]
fn after(millis: u64) -> tokio::time::Instant {
    tokio::time::Instant::now() + std::time::Duration::from_millis(millis)
}

pub fn from_output(output: Output) -> Got {
    match output {
        Ok(item) | Err(Fault::Item(item)) => Got::Output { id: item.id, label: None },
        Err(Fault::Interrupted(why)) => Got::Interrupted(why),
    }
}

fn from_outcome(outcome: Outcome<usize, Output>) -> Got {
    match outcome {
        Outcome::Finished { id, output: Ok(item) | Err(Fault::Item(item)) } => {
            Got::Output { id: item.id, label: Some(id) }
        }
        Outcome::Finished { .. } => panic!("an interruption is not the output of a job"),
        Outcome::Cancelled { id } => Got::Cancelled { label: id },
        Outcome::Interrupted(why) => Got::Interrupted(why),
    }
}
