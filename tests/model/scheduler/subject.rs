//! The stream under test, with all its types behind one face.

use std::task::{Context, Poll};

use futures::future::LocalBoxFuture;
use futures::stream::LocalBoxStream;
use futures::{FutureExt, Stream, StreamExt};
use futures_inflight::{InflightExt, Job, Outcome, Outcomes, Schedule, Window};

use super::actors::{Fault, Output, Probe, Source};
use super::case::{Form, Item};
use super::contents::{Load, Merging};
use super::event::{Consumer, Got};
use super::options::{bound, open};
use super::world::Shared;

/// An `alongside` or a `Drive`, or the body of one.
pub type Busy<'a> = LocalBoxFuture<'a, Result<(), Fault>>;

pub trait Subject {
    fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<Got>>;
    fn alongside<'b>(&'b mut self, work: Busy<'b>) -> Busy<'b>;
    fn drive<'b>(&'b mut self, tries: bool, body: Busy<'b>) -> (Busy<'b>, LocalBoxStream<'b, Got>);
    fn push(&mut self, values: Vec<Item>, delay: Option<u64>);
    fn take_waiting(&mut self, pick: &mut dyn FnMut(usize) -> bool) -> Loads;
    fn set_limit(&mut self, limit: usize);
    fn view(&self) -> Consumer;
    fn into_waiting(self: Box<Self>) -> Loads;
    /// Also says whether the source came back.
    fn into_rest(self: Box<Self>) -> (Loads, bool);
}

/// The values of each of several items.
pub type Loads = Vec<Vec<Item>>;

/// A stream, and its `into_rest` if it has one.
pub struct Face<S>(pub S, pub Option<IntoRest<S>>);
type IntoRest<S> = fn(S) -> (Loads, bool);

pub type Make<L> = Box<dyn FnMut(L) -> Labelled>;
type Labelled = Job<usize, Probe>;
type Items<St, L, Fut, const TRY: bool> = Schedule<St, L, Make<L>, Fut, TRY>;

/// The types have the same methods but share no trait. `$try_drive` is `drive` where there is none.
macro_rules! subject {
    ($type:ty, $item:ty, $got:ident, $try_drive:ident) => {
        impl<St, L: Load, Fut, const TRY: bool> Subject for Face<$type>
        where
            $type: Stream<Item = $item> + Unpin,
        {
            fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<Got>> {
                self.0.poll_next_unpin(cx).map(|next| next.map($got))
            }

            fn alongside<'b>(&'b mut self, work: Busy<'b>) -> Busy<'b> {
                self.0.alongside(work).boxed_local()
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
                    true => self.0.$try_drive(keep).boxed_local(),
                    false => self.0.drive(keep).boxed_local(),
                };
                (drive, items.expect("drive calls its body at once").map($got).boxed_local())
            }

            fn push(&mut self, values: Vec<Item>, delay: Option<u64>) {
                let (id, item) = (values[0].id, L::of(values));
                match delay {
                    #[cfg(feature = "tokio")]
                    Some(millis) => self.0.push_at(item, super::clocked::after(millis)),
                    _ if id % 2 == 0 => self.0.extend([item]),
                    _ => self.0.push(item),
                }
            }

            fn take_waiting(&mut self, pick: &mut dyn FnMut(usize) -> bool) -> Loads {
                loads(self.0.take_waiting(|load| pick(load.values()[0].id)))
            }

            fn set_limit(&mut self, limit: usize) {
                self.0.set_limit(limit);
            }

            fn view(&self) -> Consumer {
                Consumer::Sees { report: self.0.report(), size_hint: self.0.size_hint() }
            }

            fn into_waiting(self: Box<Self>) -> Loads {
                loads(self.0.into_waiting())
            }

            fn into_rest(self: Box<Self>) -> (Loads, bool) {
                self.1.expect("a pipeline has no rest")(self.0)
            }
        }
    };
}

subject!(Window<Items<St, L, Fut, TRY>, Fut, Output>, Output, from_output, try_drive);
subject!(Outcomes<Items<St, L, Fut, TRY>, Fut, Output, usize>, Outcome<usize, Output>, from_outcome, drive);

fn loads<L: Load>(items: Vec<L>) -> Loads {
    items.iter().map(|load| load.values().to_vec()).collect()
}

pub fn make<L: Load>(shared: &Shared, window: usize) -> Make<L> {
    let shared = shared.clone();
    Box::new(move |load| {
        let item = load.whole(&shared.case, window);
        Job::new(item.id, Probe::new(&shared, window, item))
    })
}

pub fn build<'a>(shared: &Shared, window: usize, source: Source<'a>) -> Box<dyn Subject + 'a> {
    let spec = &shared.case.windows[window];
    macro_rules! face {
        ($schedule:expr $(, $view:ident)?) => {{
            let schedule = if spec.extras.resumable { $schedule.resumable() } else { $schedule };
            let mut face = Face(open(shared, window, schedule)$(.$view())?, None);
            face.1 = Some(|stream| {
                let (items, source) = stream.into_rest();
                (loads(items), source.is_some())
            });
            Box::new(face)
        }};
    }
    let items = |source: Source<'a>| source.map(Result::unwrap).boxed_local();
    match (spec.extras.merging, spec.fallible, spec.form) {
        (Some(Merging::Batches { most, .. }), ..) => {
            face!(bound(shared, window, items(source).schedule_batches(most, make(shared, window))))
        }
        (_, true, Form::Plain) => face!(source.try_schedule(make(shared, window))),
        (_, true, _) => face!(source.try_schedule(make(shared, window)), outcomes),
        (.., Form::Plain) => face!(items(source).schedule(make(shared, window))),
        (.., Form::Outcomes) => face!(items(source).schedule(make(shared, window)), outcomes),
        (.., Form::JobOutcomes) => {
            face!(items(source).schedule(make(shared, window)), job_outcomes)
        }
    }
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
        Outcome::Finished { id, output: Err(Fault::Interrupted(why)) } => {
            Got::Relayed { why, label: id }
        }
        Outcome::Cancelled { id } => Got::Cancelled { label: id },
        Outcome::Interrupted(why) => Got::Interrupted(why),
    }
}
