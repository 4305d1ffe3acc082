//! Whatever ends the batches, and whenever, each value is in exactly one, in its key's order.

use futures::channel::oneshot;
use futures_inflight::{End, SharedLimit};

use super::{Feed, Sent, tens_of_batch};
use crate::support::{Fault, Rig, Task};
use crate::withdrawing::{either_order, oks, read_out};

const VALUES: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Ending {
    Cancel,
    Drain,
    Failure,
    Stop,
}

/// Two values come in each step, and every other step one job finishes.
fn run(ending: Ending, step: usize, is_ordered: bool) {
    let case = format!("{ending:?} in step {step}, ordered: {is_ordered}");
    let (rig, sent, task, limit) =
        (Rig::default(), Sent::default(), Task::new(), SharedLimit::new(5));
    let ((feed, source), (sender, signal)) = (Feed::new(), oneshot::channel::<()>());
    let schedule = sent.schedule(source, 3, rig.maker()).limit_per_key(1, |batch| batch[0] % 3);
    let schedule = schedule.limit_weighted(&limit, Vec::len).lookahead(6).resumable();
    let window = either_order!(schedule, is_ordered, 2).backlog(2);
    let mut window = match ending {
        Ending::Cancel => window.cancel_on(signal),
        Ending::Drain => window.drain_on(signal),
        Ending::Failure => window.fail_fast(),
        Ending::Stop => window.stop_when(Result::is_err),
    };
    let newest_running = || rig.made().into_iter().rfind(|job| !rig.dropped().contains(job));
    let mut outputs = Vec::new();
    for now in 0..=step {
        rig.succeed(newest_running().filter(|_| now % 2 == 1));
        feed.send([now * 2, now * 2 + 1]);
        outputs.extend(task.take(&mut window));
    }
    feed.send(step * 2 + 2..VALUES);
    drop((feed, sender));
    let failed = newest_running().unwrap();
    rig.succeed((0..VALUES).filter(|&job| job != failed));
    rig.fail(failed);
    outputs.extend(task.take(&mut window));
    assert!(window.report().end.is_some_and(|end| end != End::Exhausted), "{case}");

    let is_done = |batch: &Vec<usize>| {
        outputs.contains(&Ok(batch[0]))
            || ending != Ending::Failure && outputs.contains(&Err(Fault::Job(batch[0])))
    };
    let (rest, source) = read_out(window.into_rest());
    let batches = Vec::from_iter(sent.all().into_iter().filter(is_done).chain(rest));
    assert!(batches.iter().all(|batch| (1..=3).contains(&batch.len())), "{case}");
    let values = [batches.concat(), source.unwrap_or_default()].concat();
    for key in 0..3 {
        let of_key = Vec::from_iter(values.iter().copied().filter(|value| value % 3 == key));
        assert_eq!(of_key, Vec::from_iter((key..VALUES).step_by(3)), "{case}");
    }
    assert_eq!((limit.in_use(), limit.waiters()), (0, 0), "{case}");
}

#[test]
fn each_value_is_in_a_batch_that_was_done_or_in_the_rest() {
    for ending in [Ending::Cancel, Ending::Drain, Ending::Failure, Ending::Stop] {
        for step in 0..VALUES / 2 - 1 {
            [false, true].into_iter().for_each(|is_ordered| run(ending, step, is_ordered));
        }
    }
}

#[test]
fn a_drain_leaves_a_half_batch_waiting_unless_that_would_be_a_gap() {
    for is_ordered in [false, true] {
        let (rig, sent, task, (feed, source)) =
            (Rig::default(), Sent::default(), Task::new(), Feed::new());
        let schedule = sent.schedule(source, 9, rig.maker()).limit_per_key(1, tens_of_batch);
        let mut window = either_order!(schedule, is_ordered, 9).drain_when(|_| true);
        for value in [10, 11, 20, 12, 21] {
            feed.send([value]);
            task.idle(&mut window);
        }
        rig.succeed([20]);
        task.take(&mut window);
        window.push(vec![13]);
        rig.succeed([10, 11]);
        assert_eq!(task.rest(&mut window), if is_ordered { oks([10, 11, 20]) } else { oks([10]) });
        let waiting = [&[11, 12][..], &[21], &[13]];
        assert_eq!(window.into_waiting(), waiting[usize::from(is_ordered)..]);
    }
}

#[test]
fn batches_from_before_and_after_a_trigger_can_be_taken() {
    let sent = Sent::default();
    let schedule = sent.quick(Feed::new().1, 3).limit_per_key(1, tens_of_batch);
    let mut window = schedule.buffer_ordered(1).drain_on(std::future::ready(()));
    window.extend([10, 11, 12, 13, 14, 20, 21].map(|value| vec![value]));
    assert_eq!(Task::new().rest(&mut window), []);
    assert_eq!(window.take_waiting(|batch| batch[0] == 20), [[20, 21]]);
    window.extend((15..18).map(|value| vec![value]));
    let taken = window.take_waiting(|_| true);
    assert_eq!(taken, [&[10, 11, 12][..], &[13, 14], &[15], &[16], &[17]]);
}
