//! `try_drive` ends with its window's error, however busy the body is.

use std::pin::pin;
use std::sync::Arc;
use std::task::Poll::{Pending, Ready};

use futures::channel::oneshot;
use futures::{FutureExt, StreamExt, TryStreamExt, future};
use futures_inflight::Interrupted;

use crate::support::{Fault, Rig, Task};

#[test]
fn a_failure_drops_a_stuck_body_and_the_outputs_that_it_has_not_taken() {
    for (rig, window) in Rig::both_orders(9, 4) {
        let (task, held, mut window) = (Task::new(), Arc::new(()), window.fail_fast());
        {
            let in_body = held.clone();
            let stuck = move |_| (_ = &in_body, future::pending()).1;
            let mut drive = pin!(window.try_drive(|items| items.try_for_each(stuck)));
            rig.succeed([0, 1]);
            assert_eq!(task.run(drive.as_mut()), Pending);
            rig.fail(3);
            assert_eq!(task.poll_future(drive.as_mut()), Ready(Err(Fault::Job(3))));
            assert_eq!((Arc::strong_count(&held), rig.alive()), (1, vec![]));
            assert_eq!(format!("{drive:?}"), "TryDrive { .. }");
        }
        assert_eq!(task.rest(&mut window), []);
    }
}

#[test]
fn a_cancel_wins_over_a_body_that_would_finish_in_that_poll() {
    for (rig, window) in Rig::both_orders(9, 4) {
        let (task, (cancel, signal)) = (Task::new(), oneshot::channel::<()>());
        let mut window = window.cancel_on(signal);
        rig.succeed([0]);
        assert_eq!(window.try_drive(|_| future::ok(7)).now_or_never(), Some(Ok(7)));
        drop(cancel);
        let cancelled = Err(Fault::Interrupted(Interrupted::Cancelled));
        assert_eq!(task.run(pin!(window.try_drive(|_| future::ok(7)))), Ready(cancelled));
    }
}

#[test]
fn a_failure_in_the_bodys_own_poll_wins_unless_the_body_has_taken_it() {
    for (takes, expected) in [(2, Err(Fault::Job(2))), (3, Ok(3))] {
        for (rig, window) in Rig::both_orders(9, 2) {
            rig.succeed([0, 1]);
            rig.fail(2);
            let mut window = window.fail_fast();
            let drive = window.try_drive(|items| items.take(takes).count().map(Ok));
            assert_eq!(drive.now_or_never(), Some(expected));
        }
    }
}

#[test]
fn without_fail_fast_an_error_is_an_item_even_if_it_stops_or_drains_the_batch() {
    for stops in [false, true] {
        for (rig, window) in Rig::both_orders(9, 2) {
            rig.fail(0);
            let mut window = if stops {
                window.stop_when(Result::is_err)
            } else {
                window.drain_when(Result::is_err)
            };
            assert_eq!(window.try_drive(|_| future::ok(())).now_or_never(), Some(Ok(())));
            assert_eq!(Task::new().rest(&mut window), [Err(Fault::Job(0))]);
        }
    }
}

#[test]
fn after_a_caught_panic_the_outputs_that_are_left_go_to_the_body() {
    for (rig, mut window) in Rig::both_orders(9, 2) {
        rig.succeed([0]);
        rig.panic_in_poll(1);
        crate::support::panic_message(|| Task::new().poll(&mut window));
        let all = window.try_drive(TryStreamExt::try_collect::<Vec<_>>);
        assert_eq!(all.now_or_never(), Some(Ok(vec![0])));
    }
}
