//! The bounds of a batch, and that it is one item from then on.

use futures::{StreamExt, future, stream};
use futures_inflight::{InflightExt, SharedLimit};

use super::{Feed, Sent, tens_of_batch};
use crate::support::{Rig, Task, listed};
use crate::withdrawing::{Log, either_order, finished, oks};

#[test]
fn a_batch_has_one_position_and_one_job_and_the_last_may_be_short() {
    for is_ordered in [false, true] {
        let sent = Sent::default();
        let mut outcomes = either_order!(sent.quick(listed(0..7), 3), is_ordered, 2).outcomes();
        assert_eq!(
            Task::new().rest(&mut outcomes),
            [finished(0, 0), finished(1, 3), finished(2, 6)]
        );
        assert_eq!(sent.all(), [vec![0, 1, 2], vec![3, 4, 5], vec![6]]);
        assert_eq!((outcomes.report().started, outcomes.report().merged), (3, 4));
    }
}

#[test]
fn the_smallest_and_the_largest_size_work_and_no_batch_is_empty() {
    let all = |values: usize, most| {
        let sent = Sent::default();
        Task::new().take(&mut sent.quick(listed(0..values), most).buffer_completed(1));
        sent.all()
    };
    assert_eq!((all(2, 1), all(3, usize::MAX)), (vec![vec![0], vec![1]], vec![vec![0, 1, 2]]));
    assert_eq!(all(0, 3).len(), 0);
}

#[test]
fn a_batch_with_a_free_slot_starts_with_what_is_ready() {
    let (sent, task, (feed, source)) = (Sent::default(), Task::new(), Feed::new());
    let mut window = sent.quick(source, 9).buffer_completed(1);
    feed.send([1, 2]);
    assert_eq!((task.take(&mut window), sent.all()), (oks([1]), vec![vec![1, 2]]));
}

#[test]
fn each_key_has_batches_of_its_own_in_its_own_order() {
    let sent = Sent::default();
    let schedule = sent.quick(listed([10, 20, 11, 30, 12, 21, 13, 14, 22]), 2);
    Task::new().rest(&mut schedule.limit_per_key(1, tens_of_batch).buffer_ordered(1));
    assert_eq!(sent.all(), [&[10, 11][..], &[20, 21], &[30], &[12, 13], &[14], &[22]]);
}

#[test]
fn limit_batch_bounds_the_weight_and_asks_once_for_each_value() {
    let (sent, asked, values) =
        (Sent::default(), Log::default(), [4, 6, 0, 3, 8, 50, 0, 1, 1, 1, 9]);
    let log = asked.clone();
    let schedule =
        sent.quick(listed(values), 3).limit_batch(10, move |&value| (log.add(value), value).1);
    Task::new().rest(&mut schedule.buffer_completed(1));
    assert_eq!(sent.all(), [&[4, 6][..], &[0, 3], &[8], &[50], &[0, 1, 1], &[1, 9]]);
    assert_eq!(asked.all(), values);
}

#[test]
fn every_limit_batch_binds() {
    let sent = Sent::default();
    let schedule = sent.quick(listed([31, 31, 13, 11, 11, 14, 1]), 9);
    let schedule = schedule.limit_batch(5, |value| value / 10).limit_batch(6, |value| value % 10);
    Task::new().rest(&mut schedule.buffer_completed(1));
    assert_eq!(sent.all(), [&[31][..], &[31, 13, 11], &[11, 14, 1]]);
}

#[test]
fn weights_whose_sum_overflows_are_not_one_batch() {
    let (sent, large) = (Sent::default(), usize::MAX / 2 + 1);
    let schedule = sent.quick(listed([large, large, 1]), 9).limit_batch(usize::MAX, |&value| value);
    Task::new().rest(&mut schedule.buffer_completed(1));
    assert_eq!(sent.all(), [vec![large], vec![large, 1]]);
}

#[test]
fn a_pushed_vec_joins_a_batch_whole_or_not_at_all() {
    let sent = Sent::default();
    let mut window = sent.quick(listed([]), 4).limit_batch(20, |&value| value).buffer_ordered(1);
    window.extend([vec![1], vec![2, 3], vec![4, 5], vec![0; 6], vec![6], vec![7, 8], vec![5]]);
    assert_eq!(window.report().merged, 2);
    assert_eq!(window.into_waiting(), [&[1, 2, 3][..], &[4, 5], &[0; 6], &[6], &[7, 8, 5]]);
}

#[test]
fn a_batch_is_charged_once_to_a_shared_limit() {
    let (rig, sent, limit) = (Rig::default(), Sent::default(), SharedLimit::new(2));
    let mut window =
        sent.schedule(listed(0..), 3, rig.maker()).limit_shared(&limit).buffer_completed(9);
    Task::new().idle(&mut window);
    assert_eq!((rig.made(), limit.in_use(), window.report().waiting), (vec![0, 3], 2, 1));
}

#[test]
fn a_batch_is_skipped_or_taken_whole_and_counts_once() {
    let (sent, task) = (Sent::default(), Task::new());
    let mut window =
        sent.quick(listed([]), 2).skip_when(|batch| batch.contains(&1)).buffer_ordered(1);
    window.extend((0..7).map(|value| vec![value]));
    assert_eq!(window.take_waiting(|batch| batch.contains(&5)), [[4, 5]]);
    assert_eq!((task.rest(&mut window), window.report().withdrawn), (oks([2, 6]), 2));
}

#[test]
fn the_weight_of_a_batch_that_was_taken_does_not_count_against_the_next() {
    let sent = Sent::default();
    let mut window = sent.quick(listed([]), 9).limit_batch(10, |&value| value).buffer_ordered(1);
    window.push(vec![8]);
    assert_eq!(window.take_waiting(|_| true), [[8]]);
    window.extend([vec![1], vec![7], vec![3]]);
    assert_eq!(window.into_waiting(), [vec![1, 7], vec![3]]);
}

#[tokio::test]
async fn values_may_borrow_inside_a_spawned_task() {
    let lengths = tokio::spawn(async {
        let texts = ["a", "bb", "ccc", "dddd", "e"].map(String::from);
        let join =
            |batch: Vec<&String>| future::ready(batch.iter().map(|text| text.len()).sum::<usize>());
        let schedule =
            stream::iter(&texts).schedule_batches(9, join).limit_batch(5, |text| text.len());
        schedule.buffer_ordered(2).collect::<Vec<usize>>().await
    });
    assert_eq!(lengths.await.unwrap(), [3, 3, 5]);
}

#[test]
fn a_pushed_vec_joins_a_batch_exactly_if_there_is_room_for_it() {
    for (open, pushed, lengths) in [(3, 2, &[5][..]), (1, 5, &[1, 5])] {
        let mut window = Sent::default().quick(listed([]), 5).buffer_ordered(1);
        window.extend([vec![0; open], vec![0; pushed]]);
        assert_eq!(Vec::from_iter(window.into_waiting().iter().map(Vec::len)), lengths);
    }
}

#[test]
fn the_batch_of_each_key_has_all_the_bounds_to_itself() {
    let schedule = Sent::default().quick(listed([]), 9).limit_per_key(1, tens_of_batch);
    let schedule = schedule.limit_batch(3, |_| 1).limit_batch(6, |value| value % 10);
    let mut window = schedule.buffer_ordered(1);
    window.extend([11, 23, 31, 44, 11, 23, 31, 44, 11, 20, 34, 30].map(|value| vec![value]));
    let batches = [&[11, 11, 11][..], &[23, 23], &[31, 31, 34], &[44], &[44], &[20], &[30]];
    assert_eq!(window.into_waiting(), batches);
}
