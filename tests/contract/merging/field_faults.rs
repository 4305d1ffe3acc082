//! Inputs on which a batcher in front of a window closed its batches too early.

use futures_inflight::SharedLimit;

use super::{Sent, arriving};
use crate::support::{Fault, Timeline, ms};

fn sizes(sent: &Sent) -> Vec<usize> {
    sent.all().iter().map(Vec::len).collect()
}

#[tokio::test(start_paused = true)]
async fn requests_behind_a_busy_model_are_batched_as_they_are_with_no_key() {
    let mut runs = Vec::new();
    for has_key in [false, true] {
        let (t, sent) = (Timeline::new(100), Sent::default());
        let requests = arriving(&t, (0..200).map(|request| (request, request as u64 * 5)));
        let schedule = sent.schedule(requests, 32, t.maker());
        let (schedule, n) =
            if has_key { (schedule.limit_per_key(1, |_| ()), 8) } else { (schedule, 1) };
        t.run(schedule.buffer_completed(n)).await;
        runs.push(sizes(&sent));
    }
    assert_eq!(runs, [[1, 20, 20, 20, 20, 20, 20, 20, 20, 20, 19]; 2]);
}

#[tokio::test(start_paused = true)]
async fn a_batch_that_waits_for_a_rate_leaves_with_all_that_came_meanwhile() {
    let (t, sent, rate) = (Timeline::new(50), Sent::default(), SharedLimit::rate(1, ms(1000)));
    let values = arriving(&t, (0..150).map(|value| (value, value as u64 * 20)));
    t.run(sent.schedule(values, 64, t.maker()).limit_shared(&rate).buffer_completed(4)).await;
    assert_eq!((sizes(&sent), t.times()), (vec![1, 50, 50, 49], vec![0, 1000, 2000, 3000]));
}

#[tokio::test(start_paused = true)]
async fn values_that_were_gathered_before_an_earlier_stage_failed_are_not_lost() {
    let (first, second, sent) = (Timeline::new(10).fails(7, 1), Timeline::new(0), Sent::default());
    let values = first.schedule(0..20).buffer_ordered_failfast(1);
    let schedule = values.stage_batches(5, sent.maker(second.maker())).linger(ms(1000));
    let mut window = schedule.buffer_ordered_failfast(1);
    assert_eq!(first.run(&mut window).await, (vec![Ok(0), Err(Fault::Job(7))], 80));
    assert_eq!(window.into_waiting(), [[5, 6]]);
}

#[tokio::test(start_paused = true)]
async fn inserts_overlap_with_the_gathering_of_their_rows() {
    for lingers in [false, true] {
        let (rows, inserts, sent) = (Timeline::new(10), Timeline::new(1000), Sent::default());
        let first = rows.schedule(0..1000).buffer_ordered_failfast(1);
        let schedule = first.stage_batches(100, sent.maker(inserts.maker()));
        let schedule = if lingers { schedule.linger(ms(5000)) } else { schedule };
        let end = rows.run(schedule.buffer_ordered_failfast(1)).await.1;
        assert_eq!(end, if lingers { 11_000 } else { 11_010 });
        assert_eq!(sent.all().concat(), Vec::from_iter(0..1000));
    }
}
