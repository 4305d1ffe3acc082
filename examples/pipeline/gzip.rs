//! The blocking work: one object's checksum and compression.

use std::io::Write;

use anyhow::{Result, ensure};
use flate2::{Compression, write::GzEncoder};
use sha2::{Digest, Sha256};
use tokio_util::sync::CancellationToken;

/// Bytes worked on between two looks at the token.
const STEP: usize = 64 * 1024;

/// Compresses `bytes`, and fails unless they have the checksum `sha256`.
pub fn pack(bytes: &[u8], sha256: &str, token: &CancellationToken) -> Result<Vec<u8>> {
    let (mut hasher, mut gzip) = (Sha256::new(), GzEncoder::new(Vec::new(), Compression::fast()));
    for step in bytes.chunks(STEP) {
        ensure!(!token.is_cancelled(), "cancelled");
        hasher.update(step);
        gzip.write_all(step)?;
    }
    let found = format!("{:x}", hasher.finalize());
    ensure!(found.eq_ignore_ascii_case(sha256), "its SHA-256 is {found}, not {sha256} as listed");
    Ok(gzip.finish()?)
}
