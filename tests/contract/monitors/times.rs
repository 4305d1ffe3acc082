//! `time_at`, and a status as a line of text.

use std::collections::HashSet;

use futures::{FutureExt, StreamExt, stream};
use futures_inflight::Bottleneck::*;
use futures_inflight::{InflightExt, Monitor};
use tokio::time::{advance, sleep};

use super::{ALL, times};
use crate::support::{Boxing, Rig, Task, Timeline, again, ms, paused_runtime};

#[tokio::test(start_paused = true)]
async fn the_time_runs_from_the_first_poll_up_to_now_and_stops_with_the_window() {
    for is_dropped in [false, true] {
        let (rig, task, monitor) = (Rig::default(), Task::new(), Monitor::new());
        let mut window = rig.source(2).buffer_completed(1).monitor(&monitor);
        sleep(ms(500)).await;
        assert_eq!(times(&monitor), []);
        task.idle(&mut window);
        sleep(ms(30)).await;
        let earlier = monitor.status();
        sleep(ms(40)).await;
        rig.succeed(0..2);
        sleep(ms(20)).await;
        assert_eq!(times(&monitor), [(Consumer, 20), (Slots, 70)]);
        if is_dropped {
            drop(window);
        } else {
            task.rest(&mut window);
        }
        sleep(ms(500)).await;
        assert_eq!(times(&monitor), [(Consumer, 20), (Slots, 70)]);
        assert_eq!(earlier.clone().time_at(Slots), ms(30), "a status is a snapshot");
    }
}

#[tokio::test(start_paused = true)]
async fn time_inside_a_poll_goes_to_the_last_cause_other_than_the_consumer() {
    let (rig, task, monitor) = (Rig::default(), Task::new(), Monitor::new());
    let blocking = rig.source(9).map(|job| job.map(|_| advance(ms(40)).now_or_never()));
    let mut window = blocking.buffer_completed(1).monitor(&monitor);
    task.idle(&mut window);
    sleep(ms(10)).await;
    rig.succeed([0, 1]);
    for polls in [1, 2] {
        sleep(ms(20)).await;
        assert!(task.poll(&mut window).is_ready());
        assert_eq!(times(&monitor), [(Consumer, polls * 20), (Slots, 10 + polls * 40)]);
    }
}

#[tokio::test(start_paused = true)]
async fn the_times_add_up_although_every_job_blocks_and_the_window_never_waits() {
    let (t, monitor) = (Timeline::new(0), Monitor::new());
    let jobs = stream::iter(0..9).map(|_| async { advance(ms(10)).now_or_never() });
    assert_eq!(t.run(jobs.boxed_jobs().buffer_completed(2).monitor(&monitor)).await.1, 90);
    assert_eq!(times(&monitor).iter().map(|time| time.1).sum::<u64>(), 90);
}

#[tokio::test(start_paused = true)]
async fn another_thread_reads_the_windows_own_paused_clock() {
    let (t, monitor) = (Timeline::new(60_000), Monitor::new());
    let mut window = t.schedule(0..9).buffer_completed(1).monitor(&monitor);
    t.run_until(7000, &mut window).await;
    let status = std::thread::spawn(move || monitor.status()).join().unwrap();
    assert_eq!((status.time_at(Slots), status.longest_running), (ms(7000), Some((0, ms(7000)))));
}

#[tokio::test(start_paused = true)]
async fn a_status_is_one_line_with_the_counts_the_bottleneck_and_how_long_it_has_lasted() {
    let (rig, task, monitor) = (Rig::default(), Task::new(), Monitor::new());
    let mut window =
        stream::empty().boxed().schedule(rig.maker()).buffer_completed(13).monitor(&monitor);
    window.extend(0..99);
    task.idle(&mut window);
    sleep(ms(5000)).await;
    rig.succeed(0..27);
    sleep(ms(1000)).await;
    task.take(&mut window);
    sleep(ms(20_000)).await;
    // A spare poll does not begin the bottleneck anew.
    task.idle(&mut window);
    sleep(ms(22_000)).await;
    let line = monitor.status().to_string();
    assert!(
        ["27", "13", "59", "42", &Slots.to_string()].iter().all(|part| line.contains(part)),
        "{line}"
    );
    assert_eq!(line.lines().count(), 1);
    assert_eq!(Monitor::new().status().to_string().lines().count(), 1);
}

#[test]
fn each_bottleneck_has_plain_words_of_its_own() {
    let words = HashSet::from(ALL.map(|cause| cause.to_string()));
    assert_eq!(words.len(), ALL.len());
    assert!(words.iter().all(|text| text.lines().count() == 1), "{words:?}");
}

#[tokio::test(start_paused = true)]
async fn the_line_names_retries_cancels_and_jobs_that_stand_still_only_if_there_are_any() {
    let (t, task, monitor) =
        (Timeline::new(500).lasts(0, 0).fails(0, 1), Task::new(), Monitor::new());
    let mut window = t.schedule(0..9).buffer_completed(2).retry_when(again(0)).monitor(&monitor);
    let (line, waits) = (|| monitor.status().to_string(), "; waiting 0.0s for");
    assert_eq!(line(), format!("0 finished, 0 running, 0 waiting, 0 held{waits} the consumer"));
    assert_eq!(window.next().await, Some(Ok(0)));
    let counts = "1 finished, 1 running, 0 waiting, 0 held, 1 retried";
    assert_eq!(line(), format!("{counts}{waits} the consumer"));
    tokio::time::advance(ms(1000)).now_or_never();
    let advice = "to poll (jobs stand still, unless its work is in `alongside`)";
    assert_eq!(line(), format!("{counts}; waiting 1.0s for the consumer {advice}"));
    task.idle(&mut window);
    assert_eq!(
        line(),
        format!("1 finished, 2 running, 0 waiting, 0 held, 1 retried{waits} a free slot")
    );
    drop(window);
    assert_eq!(line(), "1 finished, 0 running, 0 waiting, 0 held, 1 retried, 2 cancelled");
    assert!(format!("{monitor:?}").contains("cancelled: 2"));
}

#[tokio::test(start_paused = true)]
async fn the_line_says_that_jobs_stand_still_only_if_one_runs() {
    let (t, monitor) = (Timeline::new(0), Monitor::new());
    let mut window = t.schedule(0..9).buffer_completed(1).monitor(&monitor);
    assert_eq!(window.next().await, Some(Ok(0)));
    sleep(ms(1000)).await;
    let line = monitor.status().to_string();
    assert!(line.ends_with("waiting 1.0s for the consumer"), "{line}");
}

#[tokio::test(start_paused = true)]
async fn a_drive_that_is_never_polled_starts_no_clock() {
    let monitor = Monitor::new();
    let mut window = Rig::default().source(2).buffer_completed(1).monitor(&monitor);
    drop(window.drive(|outputs| outputs.count()));
    sleep(ms(30)).await;
    assert_eq!(times(&monitor), []);
}

#[tokio::test(start_paused = true)]
async fn work_alongside_sees_the_windows_own_cause() {
    let (rig, monitor) = (Rig::default(), Monitor::new());
    let mut window = rig.source(9).buffer_ordered(2).backlog(1).monitor(&monitor);
    rig.succeed(1..9);
    assert_eq!(window.alongside(async { monitor.status().bottleneck }).await, Some(Order));
}

#[test]
fn a_drive_that_is_dropped_outside_the_runtime_books_the_time_of_that_runtime() {
    let (runtime, monitor) = (paused_runtime(), Monitor::new());
    let mut window = Rig::default().source(2).buffer_completed(1).monitor(&monitor);
    let mut drive = Box::pin(window.drive(|outputs| outputs.count()));
    runtime.block_on(async {
        assert!(futures::poll!(&mut drive).is_pending());
        sleep(ms(30_000)).await;
    });
    drop(drive);
    assert_eq!(times(&monitor), [(Slots, 30_000)]);
}
