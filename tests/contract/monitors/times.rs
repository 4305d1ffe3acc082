//! `time_at`, and a status as a line of text.

use std::collections::HashSet;

use futures::{FutureExt, StreamExt, stream};
use futures_inflight::Bottleneck::*;
use futures_inflight::{InflightExt, Monitor};
use tokio::time::{advance, sleep};

use super::{ALL, times};
use crate::support::{Rig, Task, Timeline, ms};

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
    assert_eq!(t.run(jobs.buffer_completed(2).monitor(&monitor)).await.1, 90);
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
    let mut window = stream::empty().schedule(rig.maker()).buffer_completed(13).monitor(&monitor);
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
