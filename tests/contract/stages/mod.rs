//! `stage` and `stage_with`: a pipeline is one stream.

mod adapters;
mod endings;
mod failures;
mod panics;
mod shared_limits;
mod staged;
#[cfg(feature = "tokio")]
mod timed;
mod turning;
mod types;
mod work;

use crate::support::Rig;

/// One for each stage.
fn rigs<const N: usize>() -> [Rig; N] {
    std::array::from_fn(|_| Rig::default())
}

/// The jobs that a stage has made and not dropped.
fn running(rig: &Rig) -> Vec<usize> {
    let dropped = rig.dropped();
    rig.made().into_iter().filter(|job| !dropped.contains(job)).collect()
}
