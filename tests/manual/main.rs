//! What the manual says and its doctests cannot show: that its links lead somewhere, that its recipes
//! stand up to skew, failures and shutdowns, and that each trap is real and its cure works.

#![cfg(feature = "tokio")]

mod links;
mod migrating;
mod recipes;
mod traps;

use tokio::time::Duration;

const SECOND: Duration = Duration::from_secs(1);
