//! When the consumer is the bottleneck, be it a loop body or a later stage.

use futures::{FutureExt, StreamExt, future};
use futures_inflight::Bottleneck::*;
use futures_inflight::{InflightExt, Monitor, SharedLimit};
use tokio::time::sleep;

use super::{assert_phases, times, unsized_source};
use crate::support::{Rig, Task, Timeline, ms};
use crate::withdrawing::numbers;

#[test]
fn a_window_that_is_new_was_woken_or_has_handed_over_waits_for_its_consumer() {
    let (rig, task, monitor) = (Rig::default(), Task::new(), Monitor::new());
    let cause = || monitor.status().bottleneck.unwrap();
    let mut window = rig.source(9).buffer_completed(2).monitor(&monitor);
    assert_eq!(cause(), Consumer);
    task.idle(&mut window);
    assert_eq!(cause(), Slots);
    rig.wake(0);
    assert_eq!((cause(), task.wakes()), (Consumer, 1));
    task.idle(&mut window);
    assert_eq!(cause(), Slots);
    rig.succeed([0]);
    assert!(task.poll(&mut window).is_ready() && cause() == Consumer);
    task.idle(&mut window);
    window.alongside(async {}).now_or_never().unwrap();
    assert_eq!(cause(), Consumer);
}

#[tokio::test(start_paused = true)]
async fn a_wake_from_the_source_a_limit_a_timer_a_signal_or_a_push_is_the_consumers_to_answer() {
    for way in 0..5 {
        let (t, task, monitor) = (Timeline::new(0), Task::new(), Monitor::new());
        let (sender, source) = futures::channel::mpsc::unbounded();
        let (drain, signal) = futures::channel::oneshot::channel::<()>();
        let limit = SharedLimit::new(0);
        let window = t.schedule_stream(source).limit_shared(&limit).buffer_completed(9);
        let mut window = window.drain_on(signal).monitor(&monitor);
        window.push_at(0, t.at(if way == 1 { 0 } else { 50 }));
        task.idle(&mut window);
        assert_eq!(monitor.status().bottleneck, Some(if way == 1 { Shared(0) } else { Time }));
        match way {
            0 => sender.unbounded_send(1).unwrap(),
            1 => limit.set_capacity(1),
            2 => t.until(60).await,
            3 => drop(drain),
            _ => window.push(1),
        }
        assert_eq!(monitor.status().bottleneck, Some(Consumer), "{way}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_slow_loop_body_gets_the_time_from_each_handover_to_the_next_poll() {
    let (t, monitor) = (Timeline::new(100), Monitor::new());
    let window = t.schedule_stream(unsized_source(2)).buffer_completed(1).monitor(&monitor);
    let phases = [(Slots, 100), (Consumer, 30), (Slots, 100), (Consumer, 30)];
    assert_phases(&monitor, window.for_each(|_| sleep(ms(30))), &phases).await;
}

#[tokio::test(start_paused = true)]
async fn a_window_that_is_kept_turning_blames_the_consumer_only_for_what_its_outputs_take_up() {
    // With room or memory for two outputs, and then with both to spare.
    let cramped = [(Slots, 200), (Consumer, 400), (Slots, 100), (Consumer, 900)];
    let spacious = [(Slots, 300), (Consumer, 1300)];
    for (backlog, memory, phases) in [(1, 9, &cramped[..]), (9, 2, &cramped), (9, 9, &spacious)] {
        for is_driven in [false, true] {
            let (t, monitor) = (Timeline::new(100), Monitor::new());
            let schedule = t.schedule_stream(unsized_source(3)).limit_memory(memory, |_| 1);
            let mut window = schedule.buffer_completed(1).backlog(backlog).monitor(&monitor);
            let batch = async move {
                if is_driven {
                    window.drive(|outputs| outputs.for_each(|_| sleep(ms(500)))).await;
                }
                while window.next().await.is_some() {
                    window.alongside(sleep(ms(500))).await;
                }
            };
            assert_phases(&monitor, batch, phases).await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_loop_body_that_deadlocks_on_its_own_windows_limit_shows_as_the_consumer() {
    let (t, monitor, limit) = (Timeline::new(100), Monitor::new(), SharedLimit::new(2));
    let mut window = t.schedule(0..9).limit_shared(&limit).buffer_ordered(9).monitor(&monitor);
    window.next().await;
    assert!(tokio::time::timeout(ms(5000), limit.acquire(2)).await.is_err());
    assert_eq!(monitor.status().bottleneck, Some(Consumer));
    assert_eq!(times(&monitor), [(Consumer, 5000), (Shared(0), 100)]);
}

#[tokio::test(start_paused = true)]
async fn the_monitors_of_a_pipeline_point_at_its_slow_stage() {
    for (lengths, causes) in [
        ([1000, 10, 10], [Slots, Source, Source]),
        ([10, 1000, 10], [Consumer, Slots, Source]),
        ([10, 10, 1000], [Consumer, Consumer, Slots]),
    ] {
        let ([a, b, c], monitors) = (lengths.map(Timeline::new), [(); 3].map(|()| Monitor::new()));
        let first = a.schedule(0..).buffer_completed(1).monitor(&monitors[0]);
        let second = first.stage(b.maker()).buffer_completed(1).monitor(&monitors[1]);
        let mut last = second.stage(c.maker()).buffer_completed(1).monitor(&monitors[2]);
        c.run_until(5500, &mut last).await;
        for (monitor, cause) in monitors.iter().zip(causes) {
            let times = times(monitor);
            assert_eq!(monitor.status().bottleneck, Some(cause), "{lengths:?}");
            assert_eq!(times.iter().map(|time| time.1).sum::<u64>(), 5500);
            assert!(monitor.status().time_at(cause) >= ms(5400), "{lengths:?}: {times:?}");
        }
    }
}

#[test]
fn every_stage_waits_for_the_consumer_after_a_handover_and_shows_its_end_after_a_failure() {
    use futures_inflight::End::Failed;

    let ([a, b], task) = ([(); 2].map(|()| Rig::default()), Task::new());
    let monitors = [(); 2].map(|()| Monitor::new());
    let causes = || monitors.each_ref().map(|monitor| monitor.status().bottleneck);
    let first = a.source(9).buffer_completed(1).fail_fast().monitor(&monitors[0]);
    let mut last = first.stage(b.maker()).buffer_completed(2).monitor(&monitors[1]);
    a.succeed([0, 1]);
    task.idle(&mut last);
    assert_eq!(causes(), [Some(Slots); 2]);
    b.succeed([0]);
    assert!(task.poll(&mut last).is_ready());
    assert_eq!(causes(), [Some(Consumer); 2]);
    task.stall(last.drive(|outputs| future::join(outputs.count(), future::pending::<()>())));
    task.idle(&mut last);
    assert_eq!(causes(), [Some(Slots), Some(Source)]);
    a.fail(2);
    task.rest(&mut last);
    assert_eq!(causes(), [None; 2]);
    assert_eq!(monitors.map(|monitor| monitor.status().report.end), [Some(Failed); 2]);
}

#[test]
fn every_stage_waits_for_the_consumer_after_a_driven_was_read_apart_from_its_body() {
    let ([a, b], task, monitor) = ([(); 2].map(|()| Rig::default()), Task::new(), Monitor::new());
    let first = a.source(9).buffer_completed(1).monitor(&monitor);
    let (mut last, mut kept) = (first.stage(b.maker()).buffer_completed(1), None);
    let mut drive = last.drive(|outputs| (kept = Some(outputs), future::pending::<()>()).1);
    task.stall(&mut drive);
    a.succeed([0]);
    b.succeed([0]);
    assert!(Task::new().poll(kept.as_mut().unwrap()).is_ready());
    assert_eq!(monitor.status().bottleneck, Some(Consumer));
}

#[test]
fn an_item_that_would_fit_in_memory_without_the_outputs_at_hand_waits_for_the_consumer() {
    for (finishes, bottleneck) in [(60, Consumer), (30, Memory)] {
        let (rig, task, monitor) = (Rig::default(), Task::new(), Monitor::new());
        let schedule = numbers(&rig, [60, 30, 50]).limit_memory(100, |&weight| weight);
        let mut window = schedule.buffer_completed(9).monitor(&monitor);
        rig.succeed([finishes]);
        let mut alongside = std::pin::pin!(window.alongside(future::pending::<()>()));
        assert!(task.run(alongside.as_mut()).is_pending());
        assert_eq!(monitor.status().bottleneck, Some(bottleneck));
    }
}

#[test]
fn a_skipped_position_is_no_output_that_the_consumer_could_take() {
    let (rig, task, monitor) = (Rig::default(), Task::new(), Monitor::new());
    let schedule = numbers(&rig, 0..9).skip_when(|&item| item == 0);
    let mut window = schedule.buffer_ordered(2).backlog(0).monitor(&monitor);
    rig.succeed([2]);
    let mut alongside = std::pin::pin!(window.alongside(future::pending::<()>()));
    assert!(task.run(alongside.as_mut()).is_pending());
    assert_eq!(monitor.status().bottleneck, Some(Order));
}
