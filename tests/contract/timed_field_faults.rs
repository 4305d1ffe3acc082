//! Inputs from public reports about other libraries that need rates, pauses, gaps, priorities or retries.

use futures::{StreamExt, stream};
use futures_inflight::SharedLimit;

use crate::support::{Timeline, again, busiest, ms, tens};

/// p-queue 126
#[tokio::test(start_paused = true)]
async fn no_burst_follows_a_stall() {
    let t = (0..10).fold(Timeline::new(0), |t, item| t.lasts(item, 10_000));
    let schedule = t.schedule(0..300).limit_per_key(1, |item| item % 10);
    let window = schedule.limit_shared(&SharedLimit::rate(50, ms(1000))).buffer_completed(300);
    let (outputs, end) = t.run(window).await;
    assert_eq!((outputs.len(), busiest(&t.times(), 1000), end), (300, 50, 15_000));
}

/// MemberJunction/MJ PR 3896
#[tokio::test(start_paused = true)]
async fn retries_count_toward_the_rate() {
    let t = (0..50).fold(Timeline::new(0), |t, item| t.fails(item, 2));
    let schedule = t.schedule(0..50).limit_shared(&SharedLimit::rate(10, ms(1000)));
    let (outputs, end) = t.run(schedule.buffer_ordered_failfast(50).retry_when(again(0))).await;
    assert_eq!(outputs, Vec::from_iter((0..50).map(Ok)));
    assert_eq!((t.times().len(), busiest(&t.times(), 1000), end), (150, 10, 14_000));
}

/// Equibles PR 312
#[tokio::test(start_paused = true)]
async fn a_short_pause_does_not_cut_a_long_one_short() {
    let (t, limit) = (Timeline::new(1000).lasts(1, 2000), SharedLimit::new(2));
    let mut pauses = [300_000, 1000].into_iter();
    let window = t.schedule(0..3).limit_shared(&limit).buffer_completed(2);
    t.run(window.inspect(|_| {
        pauses.next().inspect(|&pause| limit.pause_until(t.at(t.now() + pause)));
    }))
    .await;
    assert_eq!(t.times(), [0, 0, 301_000]);
}

/// scrapy 110
#[tokio::test(start_paused = true)]
async fn a_gap_for_each_host_idles_no_slot() {
    let t = Timeline::new(100);
    let schedule = t.schedule((0..200).step_by(10)).limit_per_key(1, tens);
    let mut pages = schedule.pace_per_key(|_| ms(1000)).buffer_completed(4);
    while let Some(page) = pages.next().await {
        pages.extend(Some(page.unwrap() + 1).filter(|link| link % 10 < 3));
    }
    let mut starts = t.starts();
    starts.sort_unstable();
    assert_eq!((starts.len(), t.now()), (60, 2500));
    assert!(starts.chunks(3).all(|host| [1, 2].map(|at| host[at].1 - host[at - 1].1) == [1000; 2]));
}

/// reddb 1803
#[tokio::test(start_paused = true)]
async fn keys_that_back_off_keep_their_order_and_let_another_key_run() {
    let [a1, b1, a2, c1] = [11, 21, 12, 31];
    let t = Timeline::new(1000).fails(a1, 1).fails(b1, 1);
    let window = t.schedule([a1, b1, a2, c1]).limit_per_key(1, tens).buffer_completed(2);
    let ends = window.retry_when(again(60_000)).map(|output| (output.unwrap(), t.now()));
    assert_eq!(t.run(ends).await.0, [(c1, 2000), (a1, 62_000), (b1, 62_000), (a2, 63_000)]);
}

/// controller-runtime PR 3330
#[tokio::test(start_paused = true)]
async fn an_urgent_item_starts_when_it_is_due_whatever_waits() {
    let (t, urgent) = (Timeline::new(1000), 999);
    let schedule =
        t.schedule_stream(stream::empty()).priority(move |&item| (item == urgent).into());
    let mut window = schedule.buffer_completed(1);
    window.extend(0..100);
    window.push_at(urgent, t.at(2000));
    assert_eq!(t.run(window).await.1, 101_000);
    assert_eq!(t.starts()[2], (urgent, 2000));
}
