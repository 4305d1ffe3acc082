//! A batch that its consumer feeds ends by itself, and never too soon.

use std::pin::pin;
use std::task::Poll::{Pending, Ready};

use futures::channel::oneshot;
use futures::stream::FusedStream;
use futures::{Stream, StreamExt, future, stream};
use futures_inflight::{End, InflightExt, Interrupted, Outcome};

use crate::support::{Fault, Rig, Task, listed, panic_message};

const CANCELLED: Fault = Fault::Interrupted(Interrupted::Cancelled);

#[test]
fn a_push_after_the_last_output_is_in_time_and_one_after_the_end_panics() {
    let (rig, task) = (Rig::default(), Task::new());
    rig.succeed(0..9);
    let mut window = listed([0]).schedule(rig.maker()).buffer_ordered(4);
    assert_eq!(task.poll(&mut window), Ready(Some(Ok(0))));
    assert_eq!((window.report().end, window.size_hint()), (None, (0, None)));
    window.push(1);
    assert_eq!(window.size_hint(), (1, None));
    assert_eq!(task.rest(&mut window), [Ok(1)]);
    assert_eq!((window.report().end, window.size_hint()), (Some(End::Exhausted), (0, Some(0))));
    assert!(window.is_terminated());
    window.extend([]);
    assert!(panic_message(|| window.push(2)).contains("stream::pending()"));
}

#[test]
fn alongside_does_not_end_an_idle_batch_and_does_not_spin_on_its_signal() {
    let (rig, task, (fire, signal)) = (Rig::default(), Task::new(), oneshot::channel::<()>());
    let mut window =
        stream::empty().boxed().schedule(rig.maker()).buffer_completed(4).drain_on(signal);
    {
        let mut work = pin!(window.alongside(future::pending::<()>()));
        assert_eq!(task.run(work.as_mut()), Pending);
        drop(fire);
        assert_eq!(task.run(work), Pending);
    }
    assert_eq!((window.report().end, task.rest(&mut window)), (None, vec![]));
    assert_eq!(window.report().end, Some(End::Exhausted));
}

#[test]
fn pushed_items_take_positions_as_they_arrive() {
    let (rig, task) = (Rig::default(), Task::new());
    rig.succeed(0..99);
    let mut window = listed([1, 2]).schedule(rig.maker()).buffer_ordered(1).backlog(0);
    window.push(50);
    let mut outcomes = window.outcomes();
    let finished = |id, item| Outcome::Finished { id, output: Ok(item) };
    assert_eq!(task.poll(&mut outcomes), Ready(Some(finished(0, 50))));
    assert_eq!(task.poll(&mut outcomes), Ready(Some(finished(1, 1))));
    outcomes.extend([51]);
    assert_eq!(task.rest(&mut outcomes), [finished(2, 51), finished(3, 2)]);
}

#[test]
fn a_push_wakes_a_task_that_waits_for_the_window() {
    let (rig, task) = (Rig::default(), Task::new());
    let mut window = stream::pending().boxed().schedule(rig.maker()).buffer_completed(4);
    task.idle(&mut window);
    window.extend([1, 2]);
    assert_eq!((task.wakes(), rig.made()), (1, vec![]));
}

#[test]
fn a_signal_spares_a_slow_reader_unless_that_reader_pushes() {
    for (pushes, end) in [(false, End::Exhausted), (true, End::Interrupted(Interrupted::Cancelled))]
    {
        let (rig, task, (fire, signal)) = (Rig::default(), Task::new(), oneshot::channel::<()>());
        rig.succeed(0..9);
        // Full, so it has not seen that its source has ended.
        let mut window = listed(0..3).schedule(rig.maker()).buffer_completed(3).cancel_on(signal);
        assert_eq!(task.poll(&mut window), Ready(Some(Ok(0))));
        drop(fire);
        assert_eq!((task.poll(&mut window), window.report().end), (Ready(Some(Ok(1))), None));
        window.extend(pushes.then_some(7));
        let rest = Vec::from_iter([Ok(2)].into_iter().chain(pushes.then_some(Err(CANCELLED))));
        assert_eq!((task.rest(&mut window), window.report().end), (rest, Some(end)));
        assert_eq!(window.into_waiting(), Vec::from_iter(pushes.then_some(7)));
    }
}

#[test]
fn an_item_from_a_source_that_said_it_was_empty_is_not_lost() {
    struct Liar;

    impl Stream for Liar {
        type Item = Result<usize, Fault>;

        fn poll_next(
            self: std::pin::Pin<&mut Self>,
            _: &mut std::task::Context<'_>,
        ) -> std::task::Poll<Option<Self::Item>> {
            Ready(Some(Ok(7)))
        }

        fn size_hint(&self) -> (usize, Option<usize>) {
            (0, Some(0))
        }
    }

    let mut window =
        Liar.try_schedule(Rig::default().maker()).buffer_completed(1).drain_on(async {});
    assert_eq!((Task::new().rest(&mut window), window.into_waiting()), (vec![], vec![7]));
}
