//! Which files to hash, and in what order.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use tokio_util::sync::CancellationToken;
use walkdir::{DirEntry, WalkDir};

/// The regular files below `folder` and the links to such files, sorted by the bytes of their paths.
///
/// Pipes and devices are left out, because reading one may never end. A broken link stays in, so
/// that it is reported.
pub fn files(folder: &Path, token: &CancellationToken) -> impl Iterator<Item = Result<PathBuf>> {
    WalkDir::new(folder)
        .sort_by_key(sort_key)
        .into_iter()
        .take_while(|_| !token.is_cancelled())
        .map(|entry| entry.map(DirEntry::into_path).map_err(|error| anyhow!("{error}")))
        .filter(|path| !path.as_ref().is_ok_and(|path| path.exists() && !path.is_file()))
}

/// A folder sorts with its slash, which puts `a.txt` before `a/b`, as sorting whole paths would.
fn sort_key(entry: &DirEntry) -> Vec<u8> {
    let slash = if entry.file_type().is_dir() { "/" } else { "" };
    [entry.file_name().as_encoded_bytes(), slash.as_bytes()].concat()
}
