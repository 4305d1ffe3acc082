//! What a schedule allocates, counted on the test's own thread.

use allocation_counter::measure;
use futures::executor::block_on;
use futures::{StreamExt, future, stream};
use futures_inflight::{InflightExt, SharedLimit};

use crate::support::Task;

#[test]
fn a_waiting_item_costs_a_few_words_and_no_future() {
    // Just past a doubling, where the most is spare.
    const WAITING: u64 = 8200;
    let job = async |item: u64| {
        let large = [item; 500];
        future::pending::<()>().await;
        large[0]
    };
    for k in [1, usize::MAX] {
        let schedule = stream::empty().schedule(job).limit_per_key(k, |item| item % 10);
        let mut window = schedule.limit_memory(9, |_| 1).buffer_completed(1);
        let used = measure(|| {
            window.extend(0..WAITING);
            Task::new().idle(&mut window);
        });
        assert!(used.bytes_max <= 96 * WAITING, "{used:?}");
    }
}

#[test]
fn keys_that_never_return_and_every_limit_allocate_nothing_once_warm() {
    let limit = SharedLimit::new(12);
    let schedule = stream::iter(0_u64..).schedule(|_| smol::future::yield_now());
    let schedule = schedule.limit_per_key(1, |item| item / 3).limit_memory(40, |_| 1);
    let mut window = schedule.limit_shared(&limit).buffer_ordered(16);
    let mut run = |outputs| assert_eq!(block_on(window.by_ref().take(outputs).count()), outputs);
    run(10_000);
    assert_eq!(measure(|| run(5_000)).count_total, 0);
}
