//! Runs every example as a real process.

#![cfg(feature = "tokio")]

#[path = "../../examples/support/loopback.rs"]
mod loopback;
#[cfg(unix)]
mod pipeline;
mod process;
mod redirect;

mod completion_window;
mod crawl;
mod download;
#[cfg(unix)]
mod embed_batch;
mod first_success;
mod gateway;
#[cfg(unix)]
mod hash_files;
mod keyed_consumer;
mod ordered_pool;
mod progress;
mod resumable_upload;
