//! Drives the user's own toolchain: a build as steps, trial builds, linked sizes, and the search
//! over flips. It links no LLVM, and knows nothing of the command line.

pub mod command_line;
mod error;
pub mod files;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
pub mod linked;
pub mod plugin_folder;
pub mod process;
pub mod project;
pub mod record;
pub mod rustc_wrapper;
pub mod scratch;
pub mod search;
pub mod toolchain;
pub mod trial;

pub use error::{Error, Result};

/// The LLVM majors that the plugin supports, newest first.
pub const SUPPORTED_LLVM: &[u32] = &include!("../../../llvm-majors.json");
/// The one that the models are trained on, and that messages recommend.
pub const DEFAULT_LLVM: u32 = include!("../../../llvm-default.json");
