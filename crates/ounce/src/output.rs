//! Checks, before minutes are spent on an output, that the result will not be lost.

use std::fs::{File, TryLockError};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use ounce_build::files::resolved;
use xxhash_rust::xxh3::xxh3_64;

use crate::store;

pub fn check_writable(path: &Path) -> Result<()> {
    let folder = std::path::absolute(path)?.with_file_name("");
    let cannot = || {
        format!(
            "cannot write '{}'. Name a file in a folder that exists and is writable",
            path.display()
        )
    };
    ensure!(!path.is_dir(), "{}", cannot());
    if !path.exists() {
        tempfile::tempfile_in(folder).with_context(cannot)?;
    }
    Ok(())
}

/// Keeps other commands from writing `path` for as long as the result lives.
///
/// The output itself cannot hold the lock, since each save replaces it.
pub fn claim(path: &Path) -> Result<File> {
    let name = xxh3_64(resolved(&std::path::absolute(path)?).as_os_str().as_encoded_bytes());
    let lock = fs_err::File::create(store::folder("locks")?.join(format!("{name:016x}")))?;
    let (lock, _) = lock.into_parts();
    if let Err(TryLockError::WouldBlock) = lock.try_lock() {
        bail!(
            "another ounce command is writing '{}'. Wait for it, or name another output.",
            path.display()
        );
    }
    Ok(lock)
}
