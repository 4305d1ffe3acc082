//! Whatever ends a resumable batch, and whenever, each item is in exactly one place.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::task::Poll::{Pending, Ready};

use futures::channel::oneshot;
use futures_inflight::{Outcome, SharedLimit};

use super::{Log, either_order, numbers, read_out};
use crate::support::{Output, Rig, Task};

const ITEMS: usize = 14;
/// The order in which the jobs become ready, one in each step.
const FINISHES: [usize; ITEMS] = [2, 0, 5, 1, 3, 8, 4, 7, 6, 11, 9, 13, 10, 12];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Ending {
    Abandon,
    Cancel,
    Drain,
    Failure,
    Stop,
    Panic,
}

#[derive(Clone, Copy, Debug)]
struct Case {
    ending: Ending,
    step: usize,
    is_ordered: bool,
    /// How often the consumer polls after the ending.
    polls: usize,
}

/// The item that a poll has shown to be done.
trait Done {
    fn done(self) -> Option<usize>;
}

impl Done for Output {
    fn done(self) -> Option<usize> {
        self.ok()
    }
}

impl Done for Outcome<usize, Output> {
    fn done(self) -> Option<usize> {
        let Outcome::Finished { id, output } = self else { return None };
        output.ok().inspect(|&item| assert_eq!(item, id))
    }
}

/// A window and its outcomes have the same methods, but no trait in common.
macro_rules! run {
    ($case:expr $(, $view:ident)?) => {{
        let case @ Case { ending, step, is_ordered, polls } = $case;
        let (rig, task, limit) = (Rig::default(), Task::new(), SharedLimit::new(3));
        let (cancel, cancelled) = oneshot::channel::<()>();
        let (drain, drained) = oneshot::channel::<()>();
        let (mut cancel, mut drain) = (Some(cancel), Some(drain));
        let (skipped, mut gone, culprit) = (Log::default(), Vec::new(), FINISHES[step]);
        let log = skipped.clone();
        let schedule = numbers(&rig, 0..ITEMS)
            .limit_per_key(1, |item| item / 3)
            .limit_memory(9, |item| item % 4)
            .limit_shared(&limit)
            .skip_when(move |&item| item % 5 == 4 && (log.add(item), true).1)
            .resumable();
        let mut window = either_order!(schedule, is_ordered, 4)
            .backlog(4)
            .fail_fast()
            .cancel_on(cancelled)
            .drain_on(drained)
            .stop_when(move |output| ending == Ending::Stop && *output == Ok(culprit))
            $(.$view())?;

        let mut withdrawn = 0;
        for now in 0..=step + polls {
            match ending {
                Ending::Abandon if now == step => break,
                Ending::Cancel if now == step => drop(cancel.take()),
                Ending::Drain if now == step => drop(drain.take()),
                Ending::Failure if now == step => rig.fail(culprit),
                Ending::Panic if now == step => rig.panic_in_poll(culprit),
                _ => {}
            }
            if now != step || ending != Ending::Failure {
                rig.succeed(FINISHES.get(now).copied());
            }
            if now % 4 == 3 {
                let taken = window.take_waiting(|item| item % 6 == 1);
                withdrawn += taken.len();
                gone.extend(taken);
            }
            match catch_unwind(AssertUnwindSafe(|| task.poll(&mut window))) {
                Ok(Ready(item)) => gone.extend(item.and_then(Done::done)),
                Ok(Pending) => {}
                Err(_) => assert_eq!(ending, Ending::Panic, "{case:?}"),
            }
        }
        assert_eq!(window.report().withdrawn as usize, withdrawn + skipped.all().len(), "{case:?}");
        let (rest, source) = read_out(window.into_rest());
        assert!(rest.is_sorted(), "{case:?}: {rest:?}");
        gone.extend([rest, source.unwrap_or_default(), skipped.all()].concat());
        gone.sort_unstable();
        assert_eq!(gone, Vec::from_iter(0..ITEMS), "{case:?}");
        assert_eq!((limit.in_use(), limit.waiters()), (0, 0), "{case:?}");
    }};
}

fn cases() -> impl Iterator<Item = Case> {
    use Ending::*;
    [Abandon, Cancel, Drain, Failure, Stop, Panic].into_iter().flat_map(|ending| {
        (0..ITEMS * 6).map(move |index| Case {
            ending,
            step: index / 6,
            is_ordered: index % 2 == 0,
            polls: [0, 2, 2 * ITEMS][index % 3],
        })
    })
}

#[test]
fn each_item_is_an_output_or_withdrawn_or_in_the_rest() {
    cases().for_each(|case| run!(case));
}

#[test]
fn each_item_is_a_success_among_the_outcomes_or_withdrawn_or_in_the_rest() {
    cases().for_each(|case| run!(case, outcomes));
}
