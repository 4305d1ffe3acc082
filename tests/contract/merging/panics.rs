//! A merge or a weight that panics loses at most the items that it was given.

use std::panic::{AssertUnwindSafe, catch_unwind};

use futures::StreamExt;
use futures_inflight::{End, SharedLimit};

use super::{Sent, newest};
use crate::support::{Boxing, Fault, Rig, Task, listed, panic_message, tens};
use crate::withdrawing::{Fuse, Log, either_order, numbers, oks, read_out};

/// Each item is a set of bits, so a merged one shows what went into it.
fn merge_with_a_panic_at(call: usize, is_ordered: bool) -> bool {
    let (task, fuse, given) = (Task::new(), Fuse::at_call(call), Log::default());
    let (log, done) = (given.clone(), Log::default());
    let merge = move |open: &mut usize, arrival: usize| {
        log.add(*open | arrival);
        fuse.burn();
        if open.count_ones() == 2 { Some(arrival) } else { (*open |= arrival, None).1 }
    };
    let job = async |item| (smol::future::yield_now().await, Ok::<_, Fault>(item)).1;
    let schedule = listed((0..12).map(|bit| 1_usize << bit)).boxed_schedule(job).coalesce(merge);
    let schedule = schedule.limit_per_key(1, |item| item.trailing_zeros() % 2).resumable();
    let mut window = either_order!(schedule, is_ordered, 2);
    let mut take = || task.take(&mut window.by_ref().map(|item| done.add(item.unwrap())));
    if catch_unwind(AssertUnwindSafe(&mut take)).is_ok() {
        return false;
    }
    take();
    assert_eq!(window.report().end, Some(End::Failed));
    let (rest, source) = read_out(window.into_rest());
    let found = [done.all(), rest, source.unwrap_or_default()].concat();
    let union = found.iter().fold(0, |union, item| union | item);
    assert_eq!(found.iter().sum::<usize>(), union, "no item is there twice");
    assert_eq!(union | given.all().pop().unwrap(), 0xfff, "call {call}");
    true
}

#[test]
fn a_merge_that_panics_at_any_call_loses_only_its_two_items() {
    for is_ordered in [false, true] {
        assert_eq!((1..).take_while(|&call| merge_with_a_panic_at(call, is_ordered)).count(), 10);
    }
}

#[test]
fn after_a_merge_has_panicked_in_a_push_the_window_goes_on_and_merges_again() {
    let rig = Rig::default();
    let merge =
        |open: &mut usize, arrival| (assert!(arrival != 11, "bad"), newest(open, arrival)).1;
    let mut window = numbers(&rig, []).limit_per_key(1, tens).coalesce(merge).buffer_ordered(2);
    assert_eq!(panic_message(|| window.extend([10, 20, 11])), "bad");
    window.extend([12, 13, 21]);
    rig.succeed([10, 13, 21]);
    let outputs = Task::new().rest(&mut window);
    // The item that the merge was given may be gone, or closed, or still open.
    assert!([oks([13, 21]), oks([21, 13]), oks([10, 21, 13])].contains(&outputs), "{outputs:?}");
}

#[test]
fn a_weight_or_a_key_that_panics_at_any_call_loses_only_the_value_that_arrives() {
    let mut panics = 0;
    for (call, is_ordered) in (1..40).flat_map(|call| [(call, false), (call, true)]) {
        let (task, sent, limit) = (Task::new(), Sent::default(), SharedLimit::new(9));
        let (fuse, read) = (Fuse::at_call(call), Log::default());
        let [first, second, key, weight] = [(); 4].map(|()| fuse.clone());
        let log = read.clone();
        let schedule = sent
            .quick(listed((0..9).inspect(move |&value| log.add(value))), 3)
            .limit_batch(2, move |_| (first.burn(), 1).1)
            .limit_batch(9, move |_| (second.burn(), 1).1)
            .limit_per_key(1, move |batch| (key.burn(), batch[0] % 2).1)
            .limit_weighted(&limit, move |batch| (weight.burn(), batch.len()).1);
        let mut window = either_order!(schedule, is_ordered, 2);
        panics += usize::from(catch_unwind(AssertUnwindSafe(|| task.take(&mut window))).is_err());
        task.rest(&mut window);
        let (mut found, read) = ([sent.all(), window.into_waiting()].concat().concat(), read.all());
        found.sort_unstable();
        assert!(found == read || found == read[..read.len() - 1], "call {call}: {found:?}");
        assert_eq!((limit.in_use(), limit.waiters()), (0, 0));
    }
    assert_eq!(panics, 2 * (3 * 9 + 5));
}
