//! A trigger drops the stages before it, and a gentle one is only the end of a source to those after.

use std::task::Poll::Ready;

use futures::channel::oneshot;
use futures_inflight::{End, InflightExt, Interrupted, SharedLimit, Window};

use super::{rigs, running};
use crate::support::{Fault, Output, Rig, Task, at_once, listed};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Ending {
    Failure,
    Cancel,
    Stop,
    Drain,
    Drop,
}

const ENDINGS: [Ending; 5] =
    [Ending::Failure, Ending::Cancel, Ending::Stop, Ending::Drain, Ending::Drop];

/// Lets a test end one stage in any way.
struct Switch {
    rig: Rig,
    /// A job that runs in this stage when the test ends it.
    job: usize,
    cancel: Option<oneshot::Sender<()>>,
    drain: Option<oneshot::Sender<()>>,
}

impl Switch {
    fn new(job: usize) -> Self {
        Self { rig: Rig::default(), job, cancel: None, drain: None }
    }

    fn arm<St, Fut>(
        &mut self,
        ending: Ending,
        window: Window<St, Fut, Output>,
    ) -> Window<St, Fut, Output> {
        let ((cancel, on_cancel), (drain, on_drain)) = (oneshot::channel(), oneshot::channel());
        (self.cancel, self.drain) = (Some(cancel), Some(drain));
        let stop = (ending == Ending::Stop).then_some(self.job);
        window
            .fail_fast()
            .cancel_on(on_cancel)
            .drain_on(on_drain)
            .stop_when(move |o| stop.map(Ok) == Some(*o))
    }

    fn throw(&mut self, ending: Ending) {
        match ending {
            Ending::Failure => self.rig.fail(self.job),
            Ending::Cancel => self.cancel = None,
            Ending::Stop => self.rig.succeed([self.job]),
            Ending::Drain => self.drain = None,
            Ending::Drop => {}
        }
    }
}

#[test]
fn every_ending_at_every_stage_leaves_the_limits_whole_and_is_told_truly() {
    for (stage, ending) in (0..3).flat_map(|stage| ENDINGS.map(|ending| (stage, ending))) {
        let case = format!("{ending:?} in stage {stage}");
        let (task, common) = (Task::new(), SharedLimit::new(9));
        let own = [2; 3].map(SharedLimit::new);
        let mut switches = [7, 4, 1].map(Switch::new);
        let rigs = switches.each_ref().map(|switch| switch.rig.clone());
        let [a, b, c] = &rigs;
        macro_rules! limited {
            ($stage:expr, $schedule:expr) => {{
                let schedule = $schedule.limit_shared(&own[$stage]).limit_shared(&common);
                let window = schedule.buffer_completed(3);
                // A stop rule in another stage would match this item later on.
                if $stage == stage { switches[$stage].arm(ending, window) } else { window }
            }};
        }
        let first = limited!(0, listed(0..99).schedule(a.maker()));
        let second = limited!(1, first.stage(b.maker()));
        let mut last = limited!(2, second.stage(c.maker()));
        a.succeed(0..6);
        b.succeed(0..3);
        task.idle(&mut last);
        assert_eq!(rigs.each_ref().map(running), [[6, 7], [3, 4], [0, 1]]);
        assert_eq!((own.each_ref().map(SharedLimit::waiters), common.in_use()), ([1; 3], 6));

        switches[stage].throw(ending);
        if ending == Ending::Drop {
            drop(last);
        } else {
            let mut outputs = task.take(&mut last);
            assert!(rigs[..stage].iter().all(|rig| running(rig).is_empty()), "{case}");
            assert!(own[..stage].iter().all(|limit| at_once(limit, 2).is_some()), "{case}");
            rigs.iter().for_each(|rig| rig.succeed(0..9));
            outputs.extend(task.take(&mut last));
            outputs.sort_by_key(|output| output.ok());
            assert_eq!((outputs, last.report().end), expected(stage, ending), "{case}");
            assert_eq!(common.in_use(), 0, "{case}");
        }
        assert!(rigs.iter().all(|rig| rig.made().len() == rig.dropped().len()), "{case}");
        for limit in own.iter().chain([&common]) {
            assert!(limit.waiters() == 0 && at_once(limit, limit.capacity()).is_some(), "{case}");
        }
    }
}

/// The sorted outputs of the last stage, and its end. Each stage runs two items and has a third waiting.
fn expected(stage: usize, ending: Ending) -> (Vec<Output>, Option<End>) {
    let (other, job) = [(6, 7), (3, 4), (0, 1)][stage];
    let end = |own, later| Some(if stage == 2 { own } else { later });
    match ending {
        Ending::Failure => (vec![Err(Fault::Job(job))], Some(End::Failed)),
        Ending::Cancel => {
            let why = Interrupted::Cancelled;
            (vec![Err(why.into())], end(End::Interrupted(why), End::Failed))
        }
        Ending::Stop => {
            ((0..other).chain([job]).map(Ok).collect(), end(End::Stopped, End::Exhausted))
        }
        _ => ((0..=job).map(Ok).collect(), end(End::Drained, End::Exhausted)),
    }
}

#[test]
fn a_drain_in_the_last_stage_drops_the_earlier_ones_in_that_poll_and_finishes_its_own_jobs() {
    let ([a, b], task) = (rigs(), Task::new());
    let (drain, signal) = oneshot::channel::<()>();
    let first = a.source(9).buffer_completed(2).fail_fast();
    let mut last = first.stage(b.maker()).buffer_completed(1).drain_on(signal);
    a.succeed([0]);
    task.idle(&mut last);
    drop(drain);
    assert!(task.poll(&mut last).is_pending());
    assert_eq!((a.dropped(), a.source_dropped(), running(&b)), (vec![0, 2, 1], true, vec![0]));
    b.succeed([0]);
    assert_eq!((task.rest(&mut last), last.report().end), (vec![Ok(0)], Some(End::Drained)));
}

#[test]
fn a_drain_in_the_first_stage_lets_its_whole_backlog_through_and_keeps_the_rest_of_the_source() {
    let ([a, b], task) = (rigs(), Task::new());
    let (mut source, (drain, signal)) = (a.source(99), oneshot::channel::<()>());
    let first = (&mut source).buffer_ordered(2).backlog(3).drain_on(signal);
    let mut last = first.stage(b.maker()).buffer_ordered(1);
    a.succeed(0..99);
    task.idle(&mut last);
    drop(drain);
    b.succeed(0..99);
    assert_eq!(task.rest(&mut last), [0, 1, 2, 3, 4, 5].map(Ok));
    assert_eq!((a.pulled(), last.report().end), (6, Some(End::Exhausted)));
}

#[test]
fn a_failure_during_the_first_stages_drain_still_fails_the_pipeline() {
    let ([a, b], task) = (rigs(), Task::new());
    let first = a.source(9).buffer_completed(2).fail_fast().drain_when(Result::is_ok);
    let mut last = first.stage(b.maker()).buffer_completed(1);
    task.idle(&mut last);
    a.succeed([0]);
    task.idle(&mut last);
    a.fail(1);
    assert_eq!((task.rest(&mut last), b.dropped()), (vec![Err(Fault::Job(1))], vec![0]));
}

#[test]
fn a_cancel_after_the_earlier_stage_has_finished_interrupts_nothing() {
    let ([a, b], task) = (rigs(), Task::new());
    let (cancel, signal) = oneshot::channel::<()>();
    let first = a.source(3).buffer_ordered(3).cancel_on(signal);
    let mut last = first.stage(b.maker()).buffer_ordered(1);
    a.succeed(0..3);
    task.idle(&mut last);
    drop(cancel);
    b.succeed(0..3);
    assert_eq!(task.rest(&mut last), [0, 1, 2].map(Ok));
}

#[test]
fn a_cancel_in_the_last_stage_cuts_a_batch_whose_outputs_are_still_in_the_first() {
    let ([a, b], task) = (rigs(), Task::new());
    let (cancel, signal) = oneshot::channel::<()>();
    let mut last = a.source(2).buffer_ordered(2).stage(b.maker()).buffer_completed(1);
    last = last.cancel_on(signal);
    [&a, &b].iter().for_each(|rig| rig.succeed(0..2));
    assert_eq!(task.poll(&mut last), Ready(Some(Ok(0))));
    drop(cancel);
    assert_eq!(task.rest(&mut last), [Err(Interrupted::Cancelled.into())]);
}

#[test]
fn a_cancel_takes_no_output_that_the_stage_before_has_ready() {
    let ([first, second], task, (cancel, cancelled)) = (rigs(), Task::new(), oneshot::channel());
    first.succeed(0..9);
    second.succeed([0]);
    let pipeline = first.source(9).buffer_completed(4).stage(second.maker()).buffer_completed(1);
    let mut pipeline = pipeline.cancel_on(cancelled);
    assert_eq!(task.poll(&mut pipeline), Ready(Some(Ok(0))));
    cancel.send(()).unwrap();
    assert_eq!(task.rest(&mut pipeline), [Err(Interrupted::Cancelled.into())]);
    assert_eq!((second.made(), pipeline.report().waiting), (vec![0], 0));
}

#[test]
fn a_cancel_interrupts_nothing_after_a_spent_stage_or_an_empty_adapter() {
    let ([first, second], task) = (rigs(), Task::new());
    let mut spent = first.source(0).buffer_completed(1);
    assert_eq!(task.rest(&mut spent), []);
    let direct = spent.stage(second.maker()).buffer_completed(1);
    assert_eq!(task.rest(&mut direct.cancel_on(std::future::ready(()))), []);

    let take_none = |items| futures::StreamExt::take(items, 0);
    let adapted = first.source(9).buffer_completed(1).stage_with(take_none, second.maker());
    assert_eq!(task.rest(&mut adapted.buffer_completed(1).cancel_on(std::future::ready(()))), []);
}

#[test]
fn a_failure_while_the_consumer_was_away_is_seen_before_a_cut_pass_is_followed_by_starts() {
    let ([first, second], task) = (rigs(), Task::new());
    let earlier = first.source(99).buffer_completed(8).fail_fast();
    let mut pipeline = earlier.stage(second.maker()).buffer_completed(50);
    first.succeed(0..51);
    task.idle(&mut pipeline);
    second.succeed([0]);
    (1..50).for_each(|job| second.wake(job));
    assert_eq!((task.poll(&mut pipeline), second.made().len()), (Ready(Some(Ok(0))), 50));
    first.fail(51);
    assert_eq!((task.take(&mut pipeline), second.made().len()), (vec![Err(Fault::Job(51))], 50));
}
