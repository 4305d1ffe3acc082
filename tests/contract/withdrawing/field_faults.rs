//! Inputs on which other queues ran work that nobody wanted, or lost what was left.

use futures::StreamExt;
use futures_inflight::SharedLimit;

use super::{oks, quick, read_out};
use crate::support::{Task, Timeline, again, listed, ms};

/// Caller `i` comes at `comes(i)`, and leaves `patience` later. The queue has no bound.
async fn serve(
    callers: usize,
    comes: fn(usize) -> u64,
    patience: u64,
    rate: SharedLimit,
) -> Timeline {
    let t = Timeline::new(0);
    let (clock, arrivals) = (t.clone(), t.clone());
    let source = listed(0..callers).then(move |caller| {
        let arrival = arrivals.until(comes(caller));
        async move { (arrival.await, caller).1 }
    });
    let has_left = move |&caller: &usize| clock.now() >= comes(caller) + patience;
    t.run(t.schedule_stream(source).skip_when(has_left).limit_shared(&rate).buffer_completed(8))
        .await;
    t
}

#[tokio::test(start_paused = true)]
async fn callers_who_timed_out_in_the_queue_do_not_delay_the_next() {
    let comes = |caller| if caller < 5 { 0 } else { 9000 };
    let t = serve(6, comes, 5000, SharedLimit::rate(1, ms(10_000))).await;
    assert_eq!(t.starts(), [(0, 0), (5, 10_000)]);
}

#[tokio::test(start_paused = true)]
async fn an_overloaded_service_spends_its_whole_quota_on_callers_who_still_wait() {
    let t = serve(1200, |caller| caller as u64 * 50, 2000, SharedLimit::rate(10, ms(1000))).await;
    let in_time = |&&(caller, start): &&(usize, u64)| start < caller as u64 * 50 + 2000;
    assert_eq!((t.starts().len(), t.starts().iter().filter(in_time).count()), (620, 620));
}

#[tokio::test(start_paused = true)]
async fn a_revoked_partition_in_its_back_off_does_not_keep_the_consumer() {
    let t = Timeline::new(1000).fails(0, 1);
    let schedule = t.schedule(0..30).limit_per_key(1, |message| message % 3);
    let mut window = schedule.buffer_completed(8).retry_when(again(60_000));
    assert_eq!(t.run_until(2500, &mut window).await.len(), 4);
    let revoked = window.take_waiting(|message| message % 3 == 0);
    assert_eq!(revoked, Vec::from_iter((0..30).step_by(3)));
    let (outputs, end) = t.run(window).await;
    assert_eq!((outputs.len(), end), (16, 10_000));
}

#[test]
fn a_drained_mail_run_has_every_unsent_mail_in_its_rest() {
    let window = quick(0..5000).resumable().buffer_completed(8);
    let mut window = window.drain_when(|sent| *sent == Ok(25));
    assert_eq!(Task::new().rest(&mut window), oks(0..26));
    assert_eq!(read_out(window.into_rest()), (vec![], Some(Vec::from_iter(26..5000))));
}
