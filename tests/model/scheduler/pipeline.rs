//! Builds a pipeline of two or three stages, of which the consumer has the last.

use std::task::Poll;

use futures::stream::{self, LocalBoxStream};
use futures::{Stream, StreamExt};
use futures_inflight::InflightExt;

use super::actors::{Source, Supply};
use super::case::{Feed, Form, Item};
use super::contents::Merging;
use super::event::Work;
use super::extras::Adapter;
use super::options::{bound, open};
use super::subject::{Face, Subject, make};
use super::world::Shared;

/// Adds the stage `$window`. Each shape of pipeline is a type, so `$then` is compiled for both kinds.
macro_rules! stage {
    ($shared:ident, $earlier:ident, $window:expr, $then:expr) => {
        match $shared.case.windows[$window].feed {
            Feed::Stage(Some(adapter)) => {
                let adapt = |staged| adapt($shared, $window, adapter, staged);
                let stage = $earlier.stage_with(adapt, make($shared, $window));
                let $earlier = open($shared, $window, stage);
                $then
            }
            _ => {
                let $earlier = open($shared, $window, $earlier.stage(make($shared, $window)));
                $then
            }
        }
    };
}

/// A pipeline always begins with window 0.
pub fn build<'a>(shared: &Shared, last: usize, source: Source<'a>) -> Box<dyn Subject + 'a> {
    let window = open(shared, 0, source.try_schedule(make(shared, 0)));
    if let Some(Merging::Batches { most, .. }) = shared.case.windows[1].extras.merging {
        let stage = bound(shared, 1, window.stage_batches(most, make(shared, 1)));
        return Box::new(Face(open(shared, 1, stage), None));
    }
    match (last, shared.case.windows[last].form) {
        (1, Form::Plain) => stage!(shared, window, 1, Box::new(Face(window, None))),
        (1, _) => stage!(shared, window, 1, Box::new(Face(window.outcomes(), None))),
        _ => stage!(shared, window, 1, stage!(shared, window, 2, Box::new(Face(window, None)))),
    }
}

/// The log has what goes into the adapter and what comes out, so the model need not know what it does.
fn adapt<'a>(
    shared: &Shared,
    window: usize,
    adapter: Adapter,
    mut staged: impl Stream<Item = Item> + Unpin + 'a,
) -> LocalBoxStream<'a, Item> {
    let (theirs, dropped) = (shared.clone(), shared.on_drop(window, Work::StagedDropped));
    let taken = stream::poll_fn(move |cx| {
        let _owned = &dropped;
        let next = staged.poll_next_unpin(cx);
        theirs.record(window, Work::Staged(next.map(|next| next.map(|item| item.id))));
        next
    });
    let (items, most) = match adapter {
        Adapter::Flatten => {
            (taken.flat_map(|item| stream::iter(0..item.id % 3)).map(drop).boxed_local(), None)
        }
        Adapter::Pairs => (taken.chunks(2).map(drop).boxed_local(), None),
        Adapter::Take(most) => (taken.take(most).map(drop).boxed_local(), Some(most)),
        Adapter::LetGo(after) => (let_go(taken, after), None),
    };
    Source::new(shared, window, Supply::Adapted { items, most }).map(Result::unwrap).boxed_local()
}

/// Drops `taken` after that many items, and then gives two of its own.
fn let_go<'a>(taken: impl Stream + Unpin + 'a, after: usize) -> LocalBoxStream<'a, ()> {
    let mut taken = Some(taken.take(after).map(drop));
    let first = stream::poll_fn(move |cx| {
        let next = taken.as_mut().map_or(Poll::Ready(None), |taken| taken.poll_next_unpin(cx));
        taken.take_if(|_| next == Poll::Ready(None));
        next
    });
    first.chain(stream::repeat(()).take(2)).boxed_local()
}
