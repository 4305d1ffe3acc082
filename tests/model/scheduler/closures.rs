//! The closures that a schedule asks about its items. They log each call, and may panic.

use super::actors::{Fault, Output};
use super::case::{Item, one_in, pick};
use super::contents::Load;
use super::event::{Measure, Site, Work};
use super::world::Shared;

pub fn measure<L: Load, T>(
    shared: &Shared,
    window: usize,
    what: Measure,
    read: impl Fn(&Item) -> T + Send + 'static,
) -> impl FnMut(&L) -> T + Send + 'static {
    let shared = shared.clone();
    move |load| read(&measured(&shared, window, what, load.whole(&shared.case, window)))
}

fn measured(shared: &Shared, window: usize, what: Measure, item: Item) -> Item {
    shared.record(window, Work::Measured(item.id, what));
    let site = match what {
        #[cfg(feature = "tokio")]
        Measure::Gap => Site::Gap(item.id),
        Measure::Memory | Measure::Weight(_) => Site::Weight,
        Measure::Key | Measure::Priority | Measure::Size => Site::Measure(item.id),
    };
    shared.may_panic(window, site);
    item
}

/// The log has only the first value of a `Vec` that is pushed.
pub fn size(shared: &Shared, window: usize) -> impl FnMut(&Item) -> usize + Send + 'static {
    let shared = shared.clone();
    move |&value| {
        let value = shared.case.cast(window, value);
        if value.follows { value } else { measured(&shared, window, Measure::Size, value) }
            .contents
            .size
    }
}

pub fn key_limit(shared: &Shared, window: usize) -> impl FnMut(&usize) -> usize + Send + 'static {
    let shared = shared.clone();
    move |&key| {
        shared.may_panic(window, Site::KeyLimit);
        let limit = pick(&mut shared.lock().rng, &[1, 1, 2, 2, 3, usize::MAX]);
        shared.record(window, Work::KeyLimited { key, limit });
        limit
    }
}

pub fn is_stale<L: Load>(shared: &Shared, window: usize) -> impl FnMut(&L) -> bool + Send + use<L> {
    let shared = shared.clone();
    move |load| {
        let (id, is_stale) = (load.values()[0].id, one_in(&mut shared.lock().rng, 4));
        shared.may_panic(window, Site::Skip(id));
        shared.record(window, Work::Asked { id, is_stale });
        is_stale
    }
}

pub fn merge<L: Load>(
    shared: &Shared,
    window: usize,
) -> impl FnMut(&mut L, L) -> Option<L> + Send + use<L> {
    let shared = shared.clone();
    move |open, arrival| {
        let [mut merged, later] = [&*open, &arrival].map(|it| it.whole(&shared.case, window));
        shared.may_panic(window, Site::Merge(later.id));
        let absorbs = !one_in(&mut shared.lock().rng, 3);
        shared.record(window, Work::Merged { open: merged.id, arrival: later.id, absorbs });
        if !absorbs {
            return Some(arrival);
        }
        merged.absorb(&later, false);
        *open = L::of(vec![merged]);
        None
    }
}

/// `limit` is that of the window's `Share`.
pub fn used(
    shared: &Shared,
    window: usize,
    limit: usize,
) -> impl FnMut(&Output) -> Option<usize> + Send + use<> {
    let shared = shared.clone();
    move |output| {
        let (&Ok(Item { id, .. }) | &Err(Fault::Item(Item { id, .. }))) = output else {
            panic!("an interruption is not settled")
        };
        shared.may_panic(window, Site::Settle(id));
        let weight = {
            let rng = &mut shared.lock().rng;
            (!one_in(rng, 4)).then(|| shared.case.weight(rng))
        };
        shared.record(window, Work::Settled { id, limit, weight });
        weight
    }
}
