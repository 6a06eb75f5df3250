//! Temporary folders. A killed command leaves its own behind, and the next one removes them.

use std::fs::{File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use tempfile::TempDir;

use crate::{Error, Result};

const PREFIX: &str = "ounce-scratch-";
const RANDOM_LETTERS: usize = 10;
/// A saved compile holds the user's environment.
const PRIVATE: u32 = 0o700;

pub struct Scratch {
    folder: TempDir,
    /// On the folder itself. The kernel releases it however the process ends.
    _lock: File,
}

impl Scratch {
    pub fn new() -> Result<Self> {
        // Compilers run in other folders, and mirrored paths must hold no link.
        let parent = std::env::temp_dir().canonicalize();
        parent.and_then(|parent| Self::inside(&parent)).map_err(Error::NoTemporaryFolder)
    }

    pub fn inside(parent: &Path) -> std::io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        builder
            .prefix(PREFIX)
            .rand_bytes(RANDOM_LETTERS)
            .permissions(Permissions::from_mode(PRIVATE));
        loop {
            let folder = builder.tempdir_in(parent)?;
            // Where a file system has no locks, no other command gets one either.
            let lock = File::open(&folder).inspect(|file| _ = file.lock());
            // Another command may have taken it for abandoned before it was locked.
            if let Ok(own) = folder.path().metadata() {
                remove_abandoned(parent, own.uid());
                return Ok(Self { folder, _lock: lock? });
            }
        }
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

fn remove_abandoned(parent: &Path, user: u32) {
    for entry in std::fs::read_dir(parent).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.strip_prefix(PREFIX).is_some_and(|rest| rest.len() == RANDOM_LETTERS)
            && let Ok(found) = entry.metadata()
            && (found.is_dir(), found.uid(), found.mode() & 0o777) == (true, user, PRIVATE)
            && let Ok(folder) = File::open(entry.path())
            && folder.try_lock().is_ok()
        {
            _ = std::fs::remove_dir_all(entry.path());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_folder_whose_owner_is_gone_is_removed() {
        let parent = tempfile::tempdir().unwrap();
        let new = || Scratch::inside(parent.path()).unwrap();
        let (in_use, users) = (new(), parent.path().join("ounce-scratch-notes"));
        let abandoned = new().folder.keep();
        fs_err::create_dir(&users).unwrap();
        drop(new());
        assert!(in_use.path().exists() && users.exists() && !abandoned.exists());
    }
}
