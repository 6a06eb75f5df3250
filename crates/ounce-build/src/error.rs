//! What can stop a build. Each message names the cause and the remedy.

use std::path::{Path, PathBuf};

use ounce_formats::FileError;

/// The status of a tool in which the plugin gave up.
pub(crate) const PLUGIN_FAILED: &str = "ounce's plugin failed";

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    File(#[from] FileError),
    /// From `fs_err`, whose messages name the file.
    #[error("{0}. Check the path, its permissions and the room on the disk.")]
    Io(std::io::Error),
    #[error(
        "cannot write in the temporary folder '{folder}': {0}. Create it, or set TMPDIR to another.",
        folder = std::env::temp_dir().display()
    )]
    NoTemporaryFolder(std::io::Error),
    #[error("cannot run '{program}': {cause}. Install it, or put it on PATH.")]
    NotRun { program: String, cause: std::io::Error },
    #[error("this command failed ({status}):\n  {command}\n{output}")]
    Failed { command: String, status: String, output: String },
    #[error("'{}' is not a clang, opt, lld or rustc: it calls itself \"{found}\". {remedy}", path.display())]
    UnknownHost { path: PathBuf, found: String, remedy: &'static str },
    #[error(
        "'{}' cannot load plugins, because it is a fully static program, as `zig cc` is: install \
         clang-{major}, and build with that.",
        .0.display(), major = crate::DEFAULT_LLVM
    )]
    CannotLoadPlugins(PathBuf),
    #[error(
        "rustc cannot load a plugin from '{}', since that path has a colon or a semicolon. Set \
         OUNCE_HOME or TMPDIR to a folder that has neither.",
        .0.display()
    )]
    CannotPreload(PathBuf),
    #[error(
        "'{}' is left as it was, since nothing was measured that could replace its lines. To start \
         afresh, name another file or delete those lines. With them, {cause}",
        path.display()
    )]
    EarlierFileKept { path: PathBuf, cause: String },
    #[error("cannot use '{}' as a project: {cause}", path.display())]
    Project { path: PathBuf, cause: String },
    #[error(
        "'{}' was not written. Review its hand-written lines: with them, {cause}.",
        path.display()
    )]
    HandWrittenHazard { path: PathBuf, cause: String },
    #[error("cannot read the linked image '{}': {cause}", path.display())]
    Image { path: PathBuf, cause: String },
    #[error(
        "ounce is active in 0 of {files} files, because none has code compiled at -Oz. Put -Oz \
         last among the optimisation flags: CMake's MinSizeRel adds -Os, and \
         Cargo needs opt-level = \"z\". `ounce compare --oz` shows what the switch would save."
    )]
    NothingIsMinsize { files: usize },
    #[error(
        "there is no result, since '{input}' holds -Oz code that was not rebuilt. Clean the build, \
         and run it under `ounce record`; `objcopy` and its like are not replayed."
    )]
    NotRebuilt { input: String },
    #[error(
        "'{file}' needs '{missing}', which does not exist. If the build generates it, run the \
         build once first; if not, check the file's path and the include paths."
    )]
    MissingInput { file: String, missing: String },
    #[error(
        "cannot follow the build's processes: {0}. Recording needs ptrace, which a container or \
         another tracer can withhold. A compile_commands.json works without it."
    )]
    Tracing(String),
    #[error(
        "'{}' was tuned for {found}, and this project builds for {wanted}. Name another file.",
        path.display()
    )]
    OtherTarget { path: PathBuf, found: String, wanted: String },
    #[error(
        "this command was stopped after {limit:?}:\n  {command}\nIf it needs longer, set \
         OUNCE_TOOL_SECONDS."
    )]
    Hung { command: String, limit: std::time::Duration },
    #[error("{name} is '{text}'. Set it to a whole number, or unset it.")]
    NoNumber { name: &'static str, text: String },
    #[error("interrupted")]
    Interrupted,
    #[error(
        "'{}' holds labels that were measured on {found}, and this run uses {wanted}. \
         Collect into another folder.",
        path.display()
    )]
    OtherDataset { path: PathBuf, found: String, wanted: String },
}

// Not as a source, which would be printed a second time.
impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Io(error)
    }
}

impl Error {
    /// Whether the user's tools refused a build, as opposed to the plugin or the machine failing.
    pub fn is_refusal(&self) -> bool {
        matches!(self, Self::Failed { status, .. } if status != PLUGIN_FAILED)
    }
}

pub(crate) fn unusable(path: &Path, cause: &str) -> Error {
    Error::Project { path: path.to_owned(), cause: cause.to_owned() }
}

pub(crate) fn no_such_binary(wanted: &str, names: &[&str]) -> String {
    match names {
        [] => format!("it describes no link, so it has no binary '{wanted}'. Drop --binary."),
        _ => format!("it links no binary '{wanted}'. Choose among {}.", names.join(", ")),
    }
}
