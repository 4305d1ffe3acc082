//! A closure, a `Clone` or a destructor that panics loses at most the item that it was given.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::task::Poll::Ready;

use futures::StreamExt;
use futures_inflight::{End, SharedLimit};

use super::{Fuse, Log, either_order, oks, quick, read_out};
use crate::support::{Boxing, Fault, Task, listed, panic_message, tens};

const ITEMS: usize = 9;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Site {
    Skip,
    Clone,
    Closure,
    Drop,
    /// A rule of the window, which is given an output.
    Rule,
}

struct Item {
    number: usize,
    site: Site,
    fuse: Fuse,
    /// The items that have passed the site, so the last is the one that panicked.
    passed: Log<usize>,
}

impl Item {
    fn pass(&self, site: Site) {
        if site == self.site && !std::thread::panicking() {
            self.passed.add(self.number);
            self.fuse.burn();
        }
    }
}

impl Clone for Item {
    fn clone(&self) -> Self {
        self.pass(Site::Clone);
        Self { fuse: self.fuse.clone(), passed: self.passed.clone(), ..*self }
    }
}

impl Drop for Item {
    fn drop(&mut self) {
        self.pass(Site::Drop);
    }
}

/// Returns whether there were that many calls.
fn run_with_a_panic_at(site: Site, call: usize, is_ordered: bool) -> bool {
    let (task, limit, fuse) = (Task::new(), SharedLimit::new(2), Fuse::at_call(call));
    let (passed, skipped) = (Log::default(), Log::default());
    let (log, skips) = (passed.clone(), skipped.clone());
    let rule_fuse = fuse.clone();
    let items = (0..ITEMS).map(move |number| Item {
        number,
        site,
        fuse: fuse.clone(),
        passed: log.clone(),
    });
    let job = |item: Item| {
        item.pass(Site::Closure);
        let number = item.number;
        async move { (smol::future::yield_now().await, Ok::<_, Fault>(number)).1 }
    };
    let schedule = listed(items).boxed_schedule(job).limit_per_key(1, |item| item.number / 3);
    let schedule = schedule.limit_shared(&limit).resumable().skip_when(move |item| {
        item.pass(Site::Skip);
        item.number % 4 == 1 && (skips.add(item.number), true).1
    });
    let rule = move |_: &_| site == Site::Rule && (rule_fuse.burn(), false).1;
    let mut window = either_order!(schedule, is_ordered, 3).stop_when(rule);
    let mut found = Vec::new();
    let all = || {
        while let Ready(Some(output)) = task.run(std::pin::pin!(window.next())) {
            found.push(output.unwrap());
        }
    };
    if catch_unwind(AssertUnwindSafe(all)).is_ok() {
        return false;
    }
    let culprit = passed.all().pop();
    found.extend(task.rest(&mut window).into_iter().flatten());
    assert_eq!(
        (window.report().end, limit.in_use(), limit.waiters()),
        (Some(End::Failed), 0, 0),
        "{site:?}, call {call}"
    );
    let (rest, source) = read_out(window.into_rest());
    found.extend(rest.iter().chain(source.iter().flatten()).map(|item| item.number));
    found.extend(skipped.all());
    found.extend(culprit.filter(|culprit| !found.contains(culprit)));
    found.sort_unstable();
    assert_eq!(found, Vec::from_iter(0..ITEMS), "{site:?}, call {call}, ordered: {is_ordered}");
    true
}

#[test]
fn a_panic_at_any_call_leaves_every_other_item_done_or_withdrawn_or_in_the_rest() {
    for site in [Site::Skip, Site::Clone, Site::Closure, Site::Rule, Site::Drop] {
        for is_ordered in [false, true] {
            let calls = (1..).take_while(|&call| run_with_a_panic_at(site, call, is_ordered));
            assert!(calls.count() >= 7, "{site:?}");
        }
    }
}

#[test]
fn a_pick_that_panics_at_any_call_takes_nothing_and_the_batch_goes_on() {
    let items = [10, 11, 20, 12, 21, 30];
    for call in 1..=items.len() {
        let (fuse, mut window) =
            (Fuse::at_call(call), quick([]).limit_per_key(1, tens).buffer_ordered(2));
        window.extend(items);
        assert_eq!(panic_message(|| window.take_waiting(|_| (fuse.burn(), true).1)), "blown");
        assert_eq!((window.report().waiting, window.report().withdrawn), (6, 0));
        assert_eq!(Task::new().rest(&mut window), oks(items));
    }
}
