//! A panic in any of a schedule's closures, keys or items loses no other item, and no capacity.

use std::hash::{Hash, Hasher};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

use futures::{future, stream};
use futures_inflight::{End, InflightExt, SharedLimit};

use crate::support::{Rig, Task, assert_panics, listed, panic_message};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Site {
    Closure,
    Key,
    Memory,
    Weight,
    Hash,
    Eq,
    KeyDrop,
    ItemDrop,
}

/// Panics at one call of one site, and logs the drops of items.
#[derive(Clone)]
struct Trap(Arc<Mutex<(Site, isize, Vec<usize>)>>);

impl Trap {
    fn pass(&self, site: Site) {
        let mut state = self.0.lock().unwrap();
        state.1 -= isize::from(state.0 == site);
        let springs = state.0 == site && state.1 == 0;
        drop(state);
        if springs {
            // Without the panic hook, which would flood the output.
            std::panic::resume_unwind(Box::new("trapped"));
        }
    }
}

struct Item(usize, Trap);

impl Drop for Item {
    fn drop(&mut self) {
        self.1.0.lock().unwrap().2.push(self.0);
        self.1.pass(Site::ItemDrop);
    }
}

struct Key(usize, Trap);

impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.1.pass(Site::Hash);
        self.0.hash(state);
    }
}

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        self.1.pass(Site::Eq);
        self.0 == other.0
    }
}

impl Eq for Key {}

impl Clone for Key {
    fn clone(&self) -> Self {
        unreachable!("a key is never cloned, so that cannot panic")
    }
}

impl Drop for Key {
    fn drop(&mut self) {
        self.1.pass(Site::KeyDrop);
    }
}

const ITEMS: usize = 12;

/// Returns whether the trap sprang.
fn run_with_a_panic_at(site: Site, call: isize, is_ordered: bool) -> bool {
    let (task, limit) = (Task::new(), SharedLimit::new(3));
    let trap = Trap(Arc::new(Mutex::new((site, call, Vec::new()))));
    let mut pulled = 0;
    let items = (0..ITEMS).inspect(|_| pulled += 1).map(|number| Item(number, trap.clone()));
    let schedule = stream::iter(items)
        .schedule(|item: Item| {
            item.1.pass(Site::Closure);
            smol::future::yield_now()
        })
        .limit_per_key(1, |item| (item.1.pass(Site::Key), Key(item.0 / 3, item.1.clone())).1)
        .limit_memory(5, |item| (item.1.pass(Site::Memory), 1).1)
        .limit_weighted(&limit, |item| (item.1.pass(Site::Weight), 1).1);
    let window = if is_ordered { schedule.buffer_ordered(9) } else { schedule.buffer_completed(9) };
    let mut outcomes = window.outcomes();
    let mut seen = 0;
    let all = || {
        while let std::task::Poll::Ready(Some(_)) =
            task.run(std::pin::Pin::new(&mut futures::StreamExt::next(&mut outcomes)))
        {
            seen += 1;
        }
    };
    if catch_unwind(AssertUnwindSafe(all)).is_ok() {
        return false;
    }
    let waiting = outcomes.report().waiting;
    seen += task.rest(&mut outcomes).len() as u64;
    assert_eq!((outcomes.report().end, outcomes.report().started), (Some(End::Failed), seen));
    assert_eq!(limit.in_use(), 0);
    let mut other =
        stream::iter(0..9).schedule(async |_| ()).limit_shared(&limit).buffer_ordered(9);
    assert_eq!(task.take(&mut other).len(), 9);

    let gone = trap.0.lock().unwrap().2.len();
    assert!(gone as u64 <= seen + 1, "at most one item is lost");
    assert_eq!(outcomes.into_waiting().len(), waiting);
    let mut dropped = trap.0.lock().unwrap().2.clone();
    dropped.sort_unstable();
    assert_eq!((gone + waiting, dropped), (pulled, Vec::from_iter(0..pulled)));
    true
}

#[test]
fn a_panic_at_any_call_leaves_every_other_item_started_or_waiting() {
    use Site::*;
    for site in [Closure, Key, Memory, Weight, Hash, Eq, KeyDrop, ItemDrop] {
        for is_ordered in [false, true] {
            let calls = (1..).take_while(|&call| run_with_a_panic_at(site, call, is_ordered));
            assert!(calls.count() >= 4, "{site:?}");
        }
    }
}

#[test]
fn a_key_that_panics_in_a_push_loses_only_that_item() {
    let schedule = stream::empty().schedule(async |item: u8| item);
    let mut window = schedule.limit_per_key(1, |&item| assert!(item != 2, "bad")).buffer_ordered(2);
    assert_eq!(panic_message(|| window.extend([1, 2])), "bad");
    window.push(3);
    assert_eq!((window.report().waiting, Task::new().take(&mut window)), (2, vec![1, 3]));
}

#[test]
fn a_waiting_item_whose_destructor_panics_keeps_neither_the_others_nor_the_capacity() {
    let (rig, limit) = (Rig::default(), SharedLimit::new(2));
    let trap = Trap(Arc::new(Mutex::new((Site::ItemDrop, 4, Vec::new()))));
    let mut make = rig.maker();
    let schedule = stream::empty().schedule(move |item: Item| make(item.0));
    let mut window =
        schedule.limit_per_key(2, |item| item.0 % 2).limit_shared(&limit).buffer_ordered(9);
    window.extend((0..ITEMS).map(|number| Item(number, trap.clone())));
    Task::new().idle(&mut window);
    assert_eq!(panic_message(|| drop(window)), "trapped");
    assert_eq!((trap.0.lock().unwrap().2.len(), limit.in_use()), (ITEMS, 0));
}

#[test]
fn a_job_that_panics_gives_its_weight_back_when_the_window_is_dropped() {
    let (rig, limit) = (Rig::default(), SharedLimit::new(9));
    let schedule = listed([2, 3]).schedule(rig.maker()).limit_weighted(&limit, |&item| item);
    let mut window = schedule.buffer_completed(9);
    rig.panic_in_poll(3);
    panic_message(|| Task::new().poll(&mut window));
    assert_eq!(limit.in_use(), 5);
    drop(window);
    assert_eq!(limit.in_use(), 0);
}

#[test]
fn an_item_whose_weight_panics_is_still_waiting() {
    let schedule = stream::empty().schedule(future::ready::<usize>);
    let mut window = schedule.limit_memory(9, |_| panic!("no weight")).buffer_completed(1);
    window.extend([7, 8]);
    assert_panics(&["no weight"], || Task::new().idle(&mut window));
    assert_eq!(window.into_waiting(), [7, 8]);
}
