//! From a finished job to the consumer: where its output waits, and how it is shown.

mod delivery;
mod handover;
mod ranges;
mod view;

pub(super) use self::delivery::Delivery;
pub(crate) use self::delivery::Order;
pub(crate) use self::ranges::Ranges;
pub(crate) use self::view::{EveryJob, Outputs, View};
