//! Bounded reads and atomic writes, with errors that name the file.

use std::fmt::Display;
use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;

/// A kind of file, as error messages speak of it.
#[derive(Debug)]
pub struct Format {
    pub name: &'static str,
    pub max_bytes: u64,
    pub remedy: &'static str,
}

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("cannot use the {} '{}': {cause}. {}", format.name, path.display(), format.remedy)]
    Read { format: &'static Format, path: PathBuf, cause: String },
    #[error(
        "cannot write '{}': {cause}. Check that its folder exists, is writable and has room.",
        path.display()
    )]
    Write { path: PathBuf, cause: std::io::Error },
}

impl Format {
    pub fn error(&'static self, path: &Path, cause: impl Display) -> FileError {
        FileError::Read { format: self, path: path.to_owned(), cause: cause.to_string() }
    }

    pub fn read(&'static self, path: &Path) -> Result<Vec<u8>, FileError> {
        let unreadable = |error| self.error(path, error);
        let file = File::open(path).map_err(unreadable)?;
        let mut bytes = Vec::new();
        // A pipe or a device has no length, so the read is bounded as well.
        let length = file.metadata().map_err(unreadable)?.len();
        if length <= self.max_bytes {
            file.take(self.max_bytes + 1).read_to_end(&mut bytes).map_err(unreadable)?;
        }
        if length.max(bytes.len() as u64) > self.max_bytes {
            let limit = self.max_bytes >> 20;
            return Err(self.error(path, format!("it is larger than the limit of {limit} MiB")));
        }
        Ok(bytes)
    }

    pub fn read_text(&'static self, path: &Path) -> Result<String, FileError> {
        let bytes = self.read(path)?;
        let text = str::from_utf8(&bytes)
            .map_err(|error| self.error(path, format!("it is not UTF-8 text ({error})")))?;
        Ok(text.trim_start_matches('\u{feff}').to_owned())
    }

    pub fn read_json<T: DeserializeOwned>(&'static self, path: &Path) -> Result<T, FileError> {
        serde_json::from_str(&self.read_text(path)?).map_err(|error| self.error(path, error))
    }
}

/// The `version` field of a JSON format whose newest version is `N`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, serde::Serialize)]
#[serde(try_from = "u32", into = "u32")]
pub struct Version<const N: u32>;

impl<const N: u32> TryFrom<u32> for Version<N> {
    type Error = String;

    fn try_from(found: u32) -> Result<Self, String> {
        if (1..=N).contains(&found) {
            Ok(Self)
        } else {
            Err(format!("its format is version {found}, and this ounce reads up to version {N}"))
        }
    }
}

impl<const N: u32> From<Version<N>> for u32 {
    fn from(_: Version<N>) -> u32 {
        N
    }
}

/// Replaces `path` in one step, so that a reader or a crash never sees half a file.
/// It keeps its permissions.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<(), FileError> {
    let write = || {
        // Renaming would replace a link or a device, such as /dev/stdout, by a plain file.
        let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        if target.exists() && !target.is_file() {
            return std::fs::write(path, bytes);
        }
        let mut file = tempfile::Builder::new()
            .permissions(std::fs::Permissions::from_mode(0o666))
            .tempfile_in(target.parent().unwrap_or(&target))?;
        file.write_all(bytes)?;
        if let Ok(old) = target.metadata() {
            file.as_file().set_permissions(old.permissions())?;
        }
        file.persist(&target)?;
        Ok(())
    };
    write().map_err(|cause| FileError::Write { path: path.to_owned(), cause })
}

pub fn write_json(path: &Path, value: &impl serde::Serialize) -> Result<(), FileError> {
    let bytes = serde_json::to_vec(value)
        .map_err(|error| FileError::Write { path: path.to_owned(), cause: error.into() })?;
    write_atomically(path, &bytes)
}
