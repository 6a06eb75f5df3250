//! What can stop a build. Each message names the cause and the remedy.

use std::path::PathBuf;

use ounce_formats::FileError;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    File(#[from] FileError),
    /// From `fs_err`, whose messages name the file.
    #[error("{0}. Check the path, its permissions and the room on the disk.")]
    Io(#[from] std::io::Error),
    #[error("cannot run '{program}': {cause}. Install it, or put it on PATH.")]
    NotRun { program: String, cause: std::io::Error },
    #[error("this command failed ({status}):\n  {command}\n{output}")]
    Failed { command: String, status: String, output: String },
    #[error("'{}' is not a clang, opt, lld or rustc: it calls itself \"{found}\". {remedy}", path.display())]
    UnknownHost { path: PathBuf, found: String, remedy: &'static str },
    #[error("cannot use '{}' as a project: {cause}", path.display())]
    Project { path: PathBuf, cause: String },
    #[error("cannot read the linked image '{}': {cause}", path.display())]
    Image { path: PathBuf, cause: String },
    #[error(
        "ounce is active in none of the {files} files, because none has code compiled at -Oz. \
         Put -Oz last among the optimisation flags."
    )]
    NothingIsMinsize { files: usize },
    #[error(
        "'{}' holds labels that were measured on {found}, and this run uses {wanted}. \
         Collect into another folder.",
        path.display()
    )]
    OtherDataset { path: PathBuf, found: String, wanted: String },
}
