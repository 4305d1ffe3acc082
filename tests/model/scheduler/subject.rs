//! The stream under test, with all its types behind one face.

use std::task::{Context, Poll};

use futures::future::LocalBoxFuture;
use futures::stream::LocalBoxStream;
use futures::{FutureExt, StreamExt};
use futures_inflight::{InflightExt, Job, Outcome, Outcomes, Schedule, Window};

use super::actors::{Fault, Output, Probe, Source};
use super::case::{Form, Item};
use super::event::{Consumer, Got};
use super::options::open;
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

pub type Make = Box<dyn FnMut(Item) -> Labelled>;
type Labelled = Job<usize, Probe>;
type Items<St, Fut, const TRY: bool> = Schedule<St, Item, Make, Fut, TRY>;

/// The types have the same methods but share no trait. `$try_drive` is `drive` where there is none.
macro_rules! subject {
    ($type:ty, $item:ty, $got:ident, $try_drive:ident) => {
        impl<St, Fut, const TRY: bool> Subject for $type
        where
            Self: futures::Stream<Item = $item> + Unpin,
        {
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
                    Some(millis) => self.push_at(item, super::clocked::after(millis)),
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

subject!(Window<Items<St, Fut, TRY>, Fut, Output>, Output, from_output, try_drive);
subject!(Outcomes<Items<St, Fut, TRY>, Fut, Output, usize>, Outcome<usize, Output>, from_outcome, drive);

pub fn make(shared: &Shared, window: usize) -> Make {
    let shared = shared.clone();
    Box::new(move |item| {
        Job::new(item.id, Probe::new(&shared, window, shared.case.cast(window, item)))
    })
}

pub fn build<'a>(shared: &Shared, window: usize, source: Source<'a>) -> Box<dyn Subject + 'a> {
    let spec = &shared.case.windows[window];
    let make = make(shared, window);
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
