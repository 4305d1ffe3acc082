//! Seeded cases on real tokio runtimes.
//!
//! The models poll by hand, so they know of tokio only what they were told. Here the budget, the
//! deferred wakes and the threads are tokio's own, and the checks need no idea of how those work.

mod case;
mod jobs;
mod work;

use tokio::runtime::{Builder, Runtime};

use crate::seeded;
use case::{Case, Host};

const DEFAULT_CASES: u64 = 60;

#[test]
fn a_window_keeps_its_promises_in_a_task_on_one_thread() {
    run(Host::Spawned, one_thread());
}

#[test]
fn a_window_keeps_its_promises_in_a_task_on_two_threads() {
    run(Host::Spawned, Builder::new_multi_thread().worker_threads(2).build().unwrap());
}

#[test]
fn a_window_keeps_its_promises_in_the_future_that_the_runtime_blocks_on() {
    run(Host::Main, one_thread());
}

#[test]
fn a_window_keeps_its_promises_beside_a_sibling_that_is_always_ready() {
    run(Host::Select, one_thread());
}

#[test]
fn a_window_keeps_its_promises_in_a_nested_block_on() {
    run(Host::Nested, one_thread());
}

fn one_thread() -> Runtime {
    Builder::new_current_thread().build().unwrap()
}

fn run(host: Host, runtime: Runtime) {
    // A case here has far more jobs than one of the models.
    let cases = seeded::asked_for().map_or(DEFAULT_CASES, |cases| cases.div_ceil(50));
    seeded::play(cases, runtime, move |seed, runtime| {
        let work = work::run(Case::draw(seed, host));
        match host {
            Host::Main => runtime.block_on(work),
            Host::Spawned | Host::Select => runtime.block_on(runtime.spawn(work)).unwrap(),
            Host::Nested => {
                let task = runtime.spawn(async { futures::executor::block_on(work) });
                runtime.block_on(task).unwrap();
            }
        }
    });
}
