//! A consumer adds items to its window, and takes them back.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use super::case::{Item, one_in, pick};
use super::contents::{Name, whole};
use super::event::Consumer;
use super::subject::{Loads, Subject};
use super::world::Shared;

pub fn push(shared: &Shared, window: usize, subject: &mut dyn Subject, delay: Option<u64>) {
    let spec = &shared.case.windows[window];
    let more = if spec.has_batches() { pick(&mut shared.lock().rng, &[0, 0, 1, 2]) } else { 0 };
    let values =
        Vec::from_iter((0..=more).map(|at| Item { follows: at > 0, ..shared.item(window) }));
    let (item, now) = (whole(&values, &shared.case, window), shared.lock().now);
    let delay = delay.filter(|_| spec.takes_delays());
    let act = delay.map_or(Consumer::Pushes(item), |delay| Consumer::PushesAt(item, now + delay));
    shared.record(window, act);
    subject.push(values, delay);
}

pub fn take_waiting(shared: &Shared, window: usize, subject: &mut dyn Subject) {
    struct PickPanics;
    let (mut shown, mut picked, mut rng) = (Vec::new(), Vec::new(), shared.lock().rng.fork());
    let rarely = pick(&mut rng, &[1, 2, 2, 4]);
    // A monitor would not show what has come due and was merged just before a panic.
    let may_panic = shared.case.windows[window].extras.merging.is_none();
    let mut choose = |id| {
        if may_panic && one_in(&mut rng, 12) {
            resume_unwind(Box::new(PickPanics));
        }
        shown.push(id);
        one_in(&mut rng, rarely).then(|| picked.push(id)).is_some()
    };
    let taken = match catch_unwind(AssertUnwindSafe(|| subject.take_waiting(&mut choose))) {
        Ok(taken) => Some(names(shared, window, &taken)),
        Err(payload) if payload.is::<PickPanics>() => None,
        Err(payload) => resume_unwind(payload),
    };
    shared.record(window, Consumer::Takes { shown, picked, taken });
}

/// Gives up the window for its rest, or for its waiting items.
pub fn keep(shared: &Shared, window: usize, subject: Box<dyn Subject + '_>) {
    if shared.case.windows[window].extras.resumable && !one_in(&mut shared.lock().rng, 4) {
        let (items, has_source) = subject.into_rest();
        shared
            .record(window, Consumer::Resumes { items: names(shared, window, &items), has_source });
    } else {
        shared.record(window, Consumer::Keeps(names(shared, window, &subject.into_waiting())));
    }
}

fn names(shared: &Shared, window: usize, loads: &Loads) -> Vec<Name> {
    loads.iter().map(|values| whole(values, &shared.case, window).name()).collect()
}
