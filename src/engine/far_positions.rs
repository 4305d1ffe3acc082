//! Positions beyond 2^32, reached by moving the counts. `tests/far_positions.rs` gets there for real.

use futures::executor::block_on_stream;
use futures::{StreamExt, stream};

use super::{Engine, EveryJob, Order};
use crate::{Outcome, Outcomes};

#[test]
fn order_and_counts_hold_as_positions_cross_2_to_the_32() {
    let positions = (1 << 32) - 50..(1 << 32) + 50_u64;
    let jobs = stream::iter(positions.clone()).map(|position| async move {
        for _ in 0..position * 5 % 7 {
            smol::future::yield_now().await;
        }
        position
    });
    let view = EveryJob { label: |_, position| position };
    let mut engine = Engine::new(jobs, view, Order::Source, 8, 5);
    let counters = &mut engine.counters;
    [counters.started, counters.ended, counters.released] = [positions.start; 3];
    engine.delivery.begin_at(positions.start);

    let mut outcomes = Outcomes { engine };
    let expected = positions.clone().map(|id| Outcome::Finished { id, output: id });
    assert!(block_on_stream(&mut outcomes).eq(expected));
    let report = outcomes.report();
    assert_eq!((report.finished, report.peak_outstanding), (positions.end, 13));
}
