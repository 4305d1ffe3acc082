//! `Staged` as a stream of its own: what it says of itself, and how it behaves outside the adapter.

use std::task::Poll::{Pending, Ready};

use futures::{Stream, stream};
use futures_inflight::InflightExt;

use super::rigs;
use crate::support::{Fault, Task};

#[test]
fn one_that_has_left_the_adapter_is_woken_for_each_answer_and_wakes_the_pipeline() {
    let ([first, second], reader, task) = (rigs(), Task::new(), Task::new());
    let mut left = None;
    let adapt = |staged| (left = Some(staged), stream::pending::<usize>()).1;
    let schedule = first.source(9).buffer_ordered(2).backlog(0).stage_with(adapt, second.maker());
    let (mut pipeline, mut staged) = (schedule.buffer_completed(1), left.unwrap());
    assert_eq!(format!("{staged:?}"), "Staged { .. }");
    assert_eq!((reader.poll(&mut staged), staged.size_hint()), (Pending, (0, None)));
    task.idle(&mut pipeline);
    assert_eq!(reader.wakes(), 0, "nothing is ready");

    first.succeed([0]);
    first.fail(1);
    task.idle(&mut pipeline);
    assert_eq!((reader.wakes(), task.wakes()), (1, 0));
    assert_eq!((reader.poll(&mut staged), task.wakes()), (Ready(Some(0)), 1));
    assert_eq!(task.take(&mut pipeline), [Err(Fault::Job(1))]);
    first.succeed([2, 3]);
    task.idle(&mut pipeline);
    assert_eq!((reader.poll(&mut staged), task.wakes()), (Ready(Some(2)), 1));
    assert_eq!(reader.take(&mut staged), [3]);

    drop(pipeline);
    assert_eq!((reader.wakes(), staged.size_hint()), (1, (0, Some(0))));
    assert_eq!(reader.poll(&mut staged), Ready(None));
}

#[test]
fn a_last_value_that_is_taken_outside_wakes_the_pipeline_too() {
    let ([first, second], task) = (rigs(), Task::new());
    let mut left = None;
    let adapt = |staged| (left = Some(staged), stream::pending::<usize>()).1;
    let schedule = first.source(9).buffer_completed(1).stage_with(adapt, second.maker());
    let (mut pipeline, mut staged) = (schedule.buffer_completed(1), left.unwrap());
    first.succeed([0]);
    task.idle(&mut pipeline);
    assert_eq!((Task::new().poll(&mut staged), task.wakes()), (Ready(Some(0)), 1));
}
