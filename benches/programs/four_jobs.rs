//! The jobs of the pipeline whose build `scripts/build-time` times. Each has types of its own.

use std::io::{Error, Result};
use std::time::Duration;

use tokio::time::sleep;

pub const PAGES: u32 = 100;

pub async fn fetch(page: u32) -> Result<String> {
    wait().await;
    Ok(format!("{page} {page}"))
}

pub async fn parse(text: String) -> Result<Vec<u64>> {
    wait().await;
    text.split(' ').map(|word| word.parse().map_err(Error::other)).collect()
}

pub async fn add_up(numbers: Vec<u64>) -> Result<u64> {
    wait().await;
    Ok(numbers.iter().sum())
}

pub async fn store(sum: u64) -> Result<usize> {
    wait().await;
    usize::try_from(sum).map_err(Error::other)
}

pub fn check(stored: &[usize]) {
    assert_eq!(stored.iter().sum::<usize>(), (PAGES * (PAGES - 1)) as usize);
}

async fn wait() {
    sleep(Duration::from_millis(1)).await;
}
