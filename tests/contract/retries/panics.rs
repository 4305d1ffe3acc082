//! A panic in a closure that paces, ranks or repeats items, or in a `Clone`, loses one item at most.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex};

use futures::{StreamExt, stream};
use futures_inflight::{End, InflightExt, SharedLimit};

use crate::support::{at_once, ms, paused_runtime};

const SITES: [&str; 9] =
    ["job", "key", "limit", "gap", "priority", "weight", "rule", "clone", "drop of an output"];
const ITEMS: usize = 8;

/// Panics at one call of one site.
#[derive(Clone)]
struct Trap(&'static str, Arc<Mutex<isize>>);

impl Trap {
    fn pass<T>(&self, site: &str, value: T) -> T {
        let mut left = self.1.lock().unwrap();
        *left -= isize::from(site == self.0);
        if site == self.0 && *left == 0 {
            drop(left);
            // Without the panic hook, which would flood the output.
            resume_unwind(Box::new("trapped"));
        }
        value
    }
}

struct Item(usize, Trap);

impl Clone for Item {
    fn clone(&self) -> Self {
        self.1.pass("clone", Self(self.0, self.1.clone()))
    }
}

struct Reply(Item);

impl Drop for Reply {
    fn drop(&mut self) {
        self.0.1.pass("drop of an output", ());
    }
}

/// Returns whether the trap sprang.
fn run_with_a_panic_at(site: &'static str, call: isize, is_ordered: bool) -> bool {
    let (runtime, limit) = (paused_runtime(), SharedLimit::new(3));
    let trap = Trap(site, Arc::new(Mutex::new(call)));
    let (for_keys, mut pulled) = (trap.clone(), 0);
    let items = (0..ITEMS).inspect(|_| pulled += 1).map(|number| Item(number, trap.clone()));
    let schedule = stream::iter(items)
        .schedule(|item| {
            trap.pass("job", async { (tokio::time::sleep(ms(3)).await, Reply(item)).1 })
        })
        .limit_per_key_with(
            |item| item.1.pass("key", item.0 / 2),
            move |_| for_keys.pass("limit", 1),
        )
        .pace_per_key(|item| item.1.pass("gap", ms(5)))
        .limit_weighted(&limit, |item| item.1.pass("weight", 1));
    let window = if is_ordered {
        schedule.buffer_ordered(9)
    } else {
        schedule.priority(|item| item.1.pass("priority", item.0 as i64)).buffer_completed(9)
    };
    let rule = |reply: &Reply, tries| reply.0.1.pass("rule", (tries < 2).then(|| ms(7)));
    let mut outcomes = window.retry_when(rule).outcomes();

    let mut seen = Vec::new();
    let mut read = || runtime.block_on(outcomes.by_ref().map(|one| seen.push(one)).count());
    let sprang = catch_unwind(AssertUnwindSafe(&mut read)).is_err();
    *trap.1.lock().unwrap() = -1;
    read();
    let (case, report) =
        (format!("call {call} of {site}, ordered: {is_ordered}"), outcomes.report());
    assert_eq!(report.end, Some(if sprang { End::Failed } else { End::Exhausted }), "{case}");
    assert_eq!(report.started, report.finished + report.cancelled + report.retried, "{case}");
    assert!(limit.waiters() == 0 && at_once(&limit, 3).is_some(), "{case}");

    let waiting = outcomes.into_waiting();
    assert_eq!(waiting.len(), report.waiting, "{case}");
    let mut known = Vec::from_iter(seen.iter().map(|outcome| *outcome.id().unwrap()));
    known.extend(waiting.iter().map(|item| item.0));
    known.sort_unstable();
    assert!(known.is_sorted_by(|a, b| a < b) && known.len() + 1 >= pulled, "{case}: {known:?}");
    sprang
}

#[test]
fn a_panic_at_any_call_loses_at_most_its_own_item_and_no_weight() {
    for (site, is_ordered) in SITES.into_iter().flat_map(|site| [(site, false), (site, true)]) {
        let calls = (1..).take_while(|&call| run_with_a_panic_at(site, call, is_ordered)).count();
        assert!(calls >= ITEMS / 2 || (site, is_ordered) == ("priority", true), "{site}");
    }
}
