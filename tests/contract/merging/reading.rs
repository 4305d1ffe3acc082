//! How far a window reads so that its items can fill.

use allocation_counter::measure;
use futures::{StreamExt, future};
use futures_inflight::SharedLimit;

use super::{Feed, Sent, newest, tens_of_batch};
use crate::support::{Boxing, Rig, Task, listed};
use crate::withdrawing::{Log, either_order, numbers};

/// The numbers from 0, which are logged as they are read. A window that reads on and on fails.
fn endless(read: &Log<usize>) -> impl futures::Stream<Item = usize> + use<> {
    let read = read.clone();
    listed(0..).inspect(move |&value| (assert!(value < 10_000), read.add(value)).1)
}

#[test]
fn a_full_window_reads_until_the_next_batch_is_closed() {
    for is_ordered in [false, true] {
        let (rig, read) = (Rig::default(), Log::default());
        let schedule = Sent::default().schedule(endless(&read), 3, rig.maker());
        let mut window = either_order!(schedule, is_ordered, 2).backlog(0);
        Task::new().idle(&mut window);
        assert_eq!((rig.made(), read.all().len(), window.report().waiting), (vec![0, 3], 9, 1));
    }
}

#[test]
fn a_full_window_is_woken_by_its_source_and_gathers_also_alongside_the_consumer() {
    let (rig, sent, task, (feed, source)) =
        (Rig::default(), Sent::default(), Task::new(), Feed::new());
    let mut window = sent.schedule(source, 9, rig.maker()).buffer_completed(1);
    feed.send([0]);
    task.idle(&mut window);
    feed.send([1]);
    assert_eq!(task.wakes(), 1);
    rig.succeed([0]);
    assert_eq!(task.poll(&mut window), Some(Ok(0)).into());
    feed.send([2, 3]);
    task.stall(window.alongside(future::pending::<()>()));
    assert_eq!(window.into_waiting(), [[1, 2, 3]]);
}

#[test]
fn behind_a_busy_key_a_closed_batch_counts_as_its_values_and_an_open_one_as_one() {
    // One batch of 4 runs. The reading stops once more than `lookahead` wait.
    for (lookahead, waiting) in [(1, 4), (3, 4), (4, 5), (5, 8), (8, 9), (10, 12)] {
        let (rig, read) = (Rig::default(), Log::default());
        let schedule = Sent::default().schedule(endless(&read), 4, rig.maker());
        let mut window = schedule.limit_per_key(1, |_| ()).lookahead(lookahead).buffer_completed(9);
        Task::new().idle(&mut window);
        assert_eq!(read.all().len(), 4 + waiting, "lookahead {lookahead}");
    }
}

#[test]
fn batches_that_start_or_are_withdrawn_give_their_part_of_the_lookahead_back() {
    let (rig, task, read) = (Rig::default(), Task::new(), Log::default());
    let schedule = Sent::default().schedule(endless(&read), 4, rig.maker()).lookahead(10);
    let schedule = schedule.limit_per_key(1, |_| ()).skip_when(|batch| batch[0] == 16);
    let mut window = schedule.buffer_completed(9);
    task.idle(&mut window);
    assert_eq!(window.take_waiting(|_| true).len(), 3);
    task.idle(&mut window);
    assert_eq!(read.all().len(), 28);
    rig.succeed([0]);
    task.take(&mut window);
    assert_eq!((rig.made(), read.all().len()), (vec![0, 20], 36));
}

#[test]
fn an_endless_source_of_new_keys_is_read_only_past_the_lookahead() {
    let (rig, read, paused) = (Rig::default(), Log::default(), SharedLimit::new(0));
    let schedule = Sent::default().schedule(endless(&read), 4, rig.maker()).lookahead(10);
    let schedule = schedule.limit_per_key(1, |batch| batch[0]).limit_shared(&paused);
    Task::new().idle(&mut schedule.buffer_ordered(1).backlog(0));
    assert_eq!(read.all().len(), 11);
}

#[test]
fn a_batch_may_be_larger_than_the_lookahead_and_than_a_turn() {
    let sent = Sent::default();
    Task::new().take(&mut sent.quick(listed(0..3100), 3000).lookahead(1).buffer_completed(9));
    assert_eq!(Vec::from_iter(sent.all().iter().map(Vec::len)), [3000, 100]);
}

#[test]
fn a_merge_that_never_refuses_starts_a_job_after_each_lookahead_of_reads() {
    let (rig, read, task) = (Rig::default(), Log::default(), Task::new());
    let schedule = endless(&read).take(45).boxed_schedule(rig.maker()).coalesce(newest);
    task.idle(&mut schedule.lookahead(10).buffer_completed(3));
    assert_eq!((rig.made(), read.all().len()), (vec![9, 19, 29], 45));
}

#[test]
fn an_item_that_cannot_start_goes_on_absorbing_past_a_lookahead_of_reads() {
    let paused = SharedLimit::new(0);
    let schedule = numbers(&Rig::default(), 0..45).coalesce(newest).limit_shared(&paused);
    let mut window = schedule.lookahead(10).buffer_completed(1);
    Task::new().idle(&mut window);
    assert_eq!(window.into_waiting(), [44]);
}

#[test]
fn with_priorities_the_reading_goes_past_a_closed_batch_only_while_a_slot_is_free() {
    let (rig, task, (feed, source)) = (Rig::default(), Task::new(), Feed::new());
    let schedule = Sent::default().schedule(source, 2, rig.maker());
    let mut window = schedule.priority(|batch| batch[0] as i64).buffer_completed(1);
    feed.send([1, 1, 5, 5]);
    task.idle(&mut window);
    feed.send([9, 9]);
    task.idle(&mut window);
    assert_eq!((rig.made(), window.into_waiting()), (vec![5], vec![vec![1, 1]]));
}

#[test]
fn a_full_window_that_absorbs_an_endless_source_yields_and_takes_no_memory() {
    let (rig, task) = (Rig::default(), Task::new());
    let mut window = numbers(&rig, 0..100_000).coalesce(newest).lookahead(10).buffer_ordered(1);
    assert!(task.poll(&mut window).is_pending());
    let turns =
        || (0..4).for_each(|_| assert!(task.poll(&mut window).is_pending() && task.wakes() > 0));
    assert_eq!(measure(turns).bytes_current, 0);
    rig.succeed([9]);
    assert_eq!(task.poll(&mut window), Some(Ok(9)).into());
    assert!(window.report().merged < 10_000);
}

#[test]
fn each_merge_counts_toward_the_work_of_a_turn_however_large_the_lookahead() {
    let schedule = numbers(&Rig::default(), 0..100_000).coalesce(newest).lookahead(usize::MAX);
    let (mut window, task) = (schedule.buffer_completed(1), Task::new());
    assert!(task.poll(&mut window).is_pending() && task.wakes() > 0);
    assert!((1..=2048).contains(&window.report().merged), "{:?}", window.report());
}

#[test]
fn a_full_window_that_gathers_stands_in_no_line() {
    let (rig, task, limit, (feed, source)) =
        (Rig::default(), Task::new(), SharedLimit::new(1), Feed::new());
    let schedule = Sent::default().schedule(source, 9, rig.maker());
    let mut window = schedule.limit_shared(&limit).buffer_completed(2);
    for value in [0, 1] {
        feed.send([value]);
        task.idle(&mut window);
    }
    assert_eq!(limit.waiters(), 1);
    window.set_limit(1);
    feed.send([2]);
    task.idle(&mut window);
    assert_eq!((limit.waiters(), window.into_waiting()), (0, vec![vec![1, 2]]));
}

#[test]
fn an_ordered_window_reads_past_its_backlog_but_starts_nothing_there() {
    let (rig, sent, task, (feed, source)) =
        (Rig::default(), Sent::default(), Task::new(), Feed::new());
    let schedule = sent.schedule(source, 9, rig.maker()).limit_per_key(1, tens_of_batch);
    let mut window = schedule.buffer_ordered(2).backlog(0);
    for value in [10, 11, 20, 30, 21, 12] {
        feed.send([value]);
        task.idle(&mut window);
    }
    assert_eq!(sent.all(), [[10]]);
    assert_eq!(window.into_waiting(), [&[11, 12][..], &[20, 21], &[30]]);
}

#[cfg(feature = "tokio")]
#[tokio::test]
async fn a_batch_from_a_tokio_channel_is_not_cut_short_by_the_budget() {
    // With a filter, the budget also runs out in the middle of one poll of the source.
    for every in [1, 100] {
        let (sender, mut receiver) = tokio::sync::mpsc::unbounded_channel();
        (1..=1000).for_each(|value| sender.send(value).unwrap());
        let values = futures::stream::poll_fn(move |cx| receiver.poll_recv(cx));
        let values = values.filter(move |value| future::ready(value % every == 0));
        let window = Sent::default().quick(values, 400 / every).buffer_completed(4);
        let firsts = tokio::spawn(window.take(3).collect::<Vec<_>>()).await.unwrap();
        assert_eq!(firsts, [every, 400 + every, 800 + every].map(Ok));
    }
}

#[cfg(feature = "tokio")]
#[tokio::test]
async fn a_source_that_spends_every_budget_for_nothing_does_not_hold_back_an_open_batch() {
    let mut polls = 0;
    let greedy = futures::stream::poll_fn(move |cx| {
        polls += 1;
        assert!(polls < 100, "the batch does not start");
        crate::support::spend_budget();
        cx.waker().wake_by_ref();
        std::task::Poll::Pending
    });
    let mut window = Sent::default().quick(listed([7]).chain(greedy), 9).buffer_completed(1);
    assert_eq!(window.next().await, Some(Ok(7)));
}
