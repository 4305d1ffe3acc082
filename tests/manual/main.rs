//! What the manual says and its doctests cannot show: that its links lead somewhere, and that each
//! trap is real and its cure works.

#![cfg(feature = "tokio")]

mod links;
mod traps;
