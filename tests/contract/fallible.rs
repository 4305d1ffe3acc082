//! An error from the source is a job that fails at once.

use std::cell::Cell;

use futures::{Stream, StreamExt, TryStreamExt, future, stream};
use futures_inflight::{End, InflightExt, Outcome};

use crate::support::{Fault, Probe, Rig, Task, panic_message};

const BROKEN: Fault = Fault::Job(99);

/// The rig's jobs 0 and 1, an error, and then its jobs 2 and 3.
fn broken(rig: &Rig) -> impl Stream<Item = Result<Probe, Fault>> + use<> {
    let jobs = rig.source(4).map(Ok).enumerate();
    jobs.flat_map(|(at, job)| {
        stream::iter([job].into_iter().chain((at == 1).then_some(Err(BROKEN))))
    })
}

#[test]
fn without_a_rule_the_error_has_its_own_position_and_the_source_goes_on() {
    let (rig, task) = (Rig::default(), Task::new());
    let mut window = broken(&rig).try_buffer_ordered(3);
    task.idle(&mut window);
    assert_eq!((window.report().started, window.report().finished), (4, 1));
    rig.succeed([3, 2, 1, 0]);
    assert_eq!(task.take(&mut window), [Ok(0), Ok(1), Err(BROKEN), Ok(2), Ok(3)]);
    assert_eq!(window.report().end, Some(End::Exhausted));
}

#[test]
fn in_completion_order_the_error_comes_at_once() {
    let (rig, task) = (Rig::default(), Task::new());
    let mut window = broken(&rig).try_buffer_completed(3);
    assert_eq!(task.take(&mut window), [Err(BROKEN)]);
    assert_eq!(rig.alive(), [0, 1, 2]);
}

#[test]
fn under_fail_fast_the_error_cancels_the_running_jobs_and_has_an_outcome() {
    let (rig, task) = (Rig::default(), Task::new());
    let mut outcomes = broken(&rig).try_buffer_ordered(9).outcomes().fail_fast();
    let [first, second] = [0, 1].map(|id| Outcome::Cancelled { id });
    let failure = Outcome::Finished { id: 2, output: Err(BROKEN) };
    assert_eq!(task.rest(&mut outcomes), [first, second, failure]);
    assert_eq!((rig.pulled(), rig.alive(), outcomes.report().end), (2, vec![], Some(End::Failed)));
}

#[test]
fn a_source_that_fails_for_ever_yields_to_the_executor_and_a_rule_ends_it() {
    let (task, polls) = (Task::new(), Cell::new(0));
    let failing = || {
        stream::repeat_with(|| {
            Err::<future::Ready<Result<(), _>>, _>(polls.replace(polls.get() + 1))
        })
    };
    let mut endless = failing().try_buffer_completed(4);
    assert_eq!((0..1000).take_while(|_| task.poll(&mut endless).is_ready()).count(), 256);

    polls.set(0);
    let mut window = failing().try_buffer_completed(4).drain_when(|output| *output == Err(2));
    assert_eq!((task.rest(&mut window), polls.get()), (vec![Err(0), Err(1), Err(2)], 3));
}

#[test]
fn size_hint_counts_errors_and_a_limit_of_0_is_refused() {
    let source = || stream::iter([Ok(future::ready(Ok(()))), Err(())]);
    assert_eq!(source().try_buffer_ordered(1).size_hint(), (2, Some(2)));
    assert!(panic_message(|| source().try_buffer_ordered(0)).contains("at least 1"));
    assert!(panic_message(|| source().try_buffer_completed(0)).contains("at least 1"));
}

#[tokio::test]
async fn a_fallible_source_may_borrow_inside_spawn() {
    let task = tokio::spawn(async {
        let names = vec![String::from("one"), String::from("three")];
        let listing = stream::iter(&names).map(Ok::<_, &str>);
        let sizes = listing.map_ok(|name| async move { Ok(name.len()) }).try_buffer_ordered(2);
        sizes.try_collect::<Vec<_>>().await.unwrap()
    });
    assert_eq!(task.await.unwrap(), [3, 5]);
}
