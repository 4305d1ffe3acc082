//! `retry_when`: an item that is to be tried again waits in its old position.

mod endings;
mod keys;
mod panics;
mod tries;
